"""Checker of the origin: which shell launched the verified Codex."""

from posixpath import basename

from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Case, Json, OriginArchive, Unknown, verified_of
from paneproof.proof.verdict import Finding, Place, Refusal, proves


@proves("The shell that launched Codex is on record")
def origin_is_known(case: Case) -> Finding:
    if not (verified_of(case.dispatch) and case.subject.pane_id):
        return None
    if refusal := _archive_refusal(case):
        return refusal
    shell_pid = original_shell_pid(case)
    if shell_pid is None:
        return Refusal(rules.ORIGIN_MISSING, "No origin was recorded for this dispatch's process.")
    return _disagreement(case) or {"shell_pid": shell_pid}


def original_shell_pid(case: Case) -> int | None:
    if case.origin is not ABSENT:
        return int(case.origin["shell_pid"])
    if isinstance(case.origin_archive, OriginArchive) and not _archive_refusal(case):
        return int(case.origin_archive.process_info["shell_pid"])
    return None


def recorded_pids(case: Case) -> list[int]:
    """The shell and the Codex of the dispatch, as far as they are on record."""
    return list(filter(None, [original_shell_pid(case), verified_of(case.dispatch).get("pid")]))


def unreadable_archive(case: Case) -> Refusal | None:
    path, archive = case.record.get("origin_evidence"), case.origin_archive
    if not path or isinstance(archive, OriginArchive):
        return None
    cause = archive.unknown if isinstance(archive, Unknown) else f"There is no file at {path}."
    return Refusal(rules.ORIGIN_ARCHIVE_UNREADABLE, cause, Place(path))


def _archive_refusal(case: Case) -> Refusal | None:
    path, archive = case.record.get("origin_evidence"), case.origin_archive
    if not (path and isinstance(archive, OriginArchive)):
        return unreadable_archive(case)
    if flaw := _mismatch(archive.process_info, verified_of(case.dispatch), case.subject.pane_id):
        return Refusal(rules.ORIGIN_ARCHIVE_DIFFERS, f"The origin archive {flaw}.", Place(path))
    return None


def _mismatch(info: Json, verified: Json, pane_id: str) -> str | None:
    if not info["pane_id"] == verified.get("pane_id") == pane_id:
        return "is of another pane"
    listed = info["foreground_processes"]
    others = [
        each
        for each in listed
        if (each["pid"], each.get("argv")) != (verified["pid"], verified["argv"])
    ]
    if len(listed) - len(others) != 1 or info["shell_pid"] == verified["pid"]:
        return f"does not show the verified Codex (pid {verified['pid']}) under a shell"
    if len(others) > 1 or not all(_is_launcher(each, info, verified) for each in others):
        return "shows another process beside Codex"
    return None


def _is_launcher(process: Json, info: Json, verified: Json) -> bool:
    """npm's launcher is `node <path>/codex ARGS`, and it leads the foreground group."""
    argv = process.get("argv") or []
    return (
        [basename(word).removesuffix(".js") for word in argv[:2]] == ["node", "codex"]
        and argv[2:] == verified["argv"][1:]
        and process["pid"] == info.get("foreground_process_group_id", process["pid"])
        and process["pid"] != info["shell_pid"]
    )


def _disagreement(case: Case) -> Refusal | None:
    archive, origin = case.origin_archive, case.origin
    if origin is not ABSENT and isinstance(archive, OriginArchive):
        if archive.process_info["shell_pid"] != origin["shell_pid"]:
            return Refusal(rules.ORIGINS_DISAGREE, "The archive and the origin name other shells.")
        if origin.get("evidence", archive.receipt) != archive.receipt:
            return Refusal(rules.ORIGINS_DISAGREE, "The origin came from another archive.")
    if case.outcome is not ABSENT and case.outcome["origin"] != origin:
        return Refusal(rules.ORIGINS_DISAGREE, "This recovery was begun with another origin.")
    return None
