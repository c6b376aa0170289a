"""Checker of the origin: which shell launched the verified Codex."""

from paneproof.core import rules
from paneproof.core.model import Unknown, argv_digest
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.recovery.case import Case, OriginArchive, SavedProcess, Verified


@proves("The shell that launched Codex is on record")
def origin_is_known(case: Case) -> Answer:
    if not (case.dispatch.process and case.dispatch.pane_id):
        return None
    if refusal := _archive_refusal(case):
        return refusal
    shell_pid = original_shell_pid(case)
    if shell_pid is None:
        return Refusal(rules.ORIGIN_MISSING, "No origin was recorded for this dispatch's process.")
    return _disagreement(case) or Proved(shell_pid=shell_pid)


def original_shell_pid(case: Case) -> int | None:
    """From the recorded origin, or else from an archive that shows the verified Codex."""
    if case.origin:
        return case.origin.shell_pid
    if isinstance(case.origin_archive, OriginArchive) and not _archive_refusal(case):
        return case.origin_archive.shell_pid
    return None


def recorded_pids(case: Case) -> tuple[int, ...]:
    """The shell and the Codex of the dispatch, as far as they are on record."""
    codex = case.dispatch.process
    return tuple(filter(None, [original_shell_pid(case), codex.pid if codex else None]))


def unreadable_archive(case: Case) -> Refusal | None:
    """Refuse if the record names an origin archive that could not be read."""
    path, archive = case.record.origin_evidence, case.origin_archive
    if not path or isinstance(archive, OriginArchive):
        return None
    cause = archive.reason if isinstance(archive, Unknown) else f"There is no file at {path}."
    return Refusal(rules.ORIGIN_ARCHIVE_UNREADABLE, cause, Place(path))


def _archive_refusal(case: Case) -> Refusal | None:
    path, archive = case.record.origin_evidence, case.origin_archive
    if not (path and isinstance(archive, OriginArchive)):
        return unreadable_archive(case)
    if flaw := _mismatch(archive, case.dispatch.process, case.subject.pane_id):
        return Refusal(rules.ORIGIN_ARCHIVE_DIFFERS, f"The origin archive {flaw}.", Place(path))
    return None


def _mismatch(archive: OriginArchive, codex: Verified | None, pane_id: str) -> str | None:
    if not (codex and archive.pane_id == codex.pane_id == pane_id):
        return "is of another pane"
    wanted = codex.pid, argv_digest(codex.argv)
    others = [each for each in archive.foreground if (each.pid, each.argv_sha256) != wanted]
    if len(archive.foreground) - len(others) != 1 or archive.shell_pid == codex.pid:
        return f"does not show the verified Codex (pid {codex.pid}) under a shell"
    if len(others) > 1 or not all(_is_launcher(each, archive, codex) for each in others):
        return "shows another process beside Codex"
    return None


def _is_launcher(process: SavedProcess, archive: OriginArchive, codex: Verified) -> bool:
    """npm's launcher passes on the same arguments, and it leads the foreground group."""
    return (
        process.launches_sha256 == argv_digest(codex.argv[1:])
        and archive.foreground_group in (None, process.pid)
        and process.pid != archive.shell_pid
    )


def _disagreement(case: Case) -> Refusal | None:
    archive, origin = case.origin_archive, case.origin
    if origin and isinstance(archive, OriginArchive):
        if archive.shell_pid != origin.shell_pid:
            return Refusal(rules.ORIGINS_DISAGREE, "The archive and the origin name other shells.")
        if origin.imported_from not in (None, archive.file):
            return Refusal(rules.ORIGINS_DISAGREE, "The origin came from another archive.")
    if case.outcome and case.outcome.origin_sha256 != (origin and origin.sha256):
        return Refusal(rules.ORIGINS_DISAGREE, "This recovery was begun with another origin.")
    return None
