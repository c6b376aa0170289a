"""Checkers of the origin: which shell launched Codex, and what has become of those two."""

from paneproof.checks.processes import describe
from paneproof.core import rules
from paneproof.core.model import (
    File,
    Look,
    Observation,
    Process,
    Root,
    Unknown,
    Vacancy,
    argv_digest,
    process_with_pid,
)
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.checks.evidence import FailedStart, OriginArchive, SavedProcess, Verified
from paneproof.dispatch.checks.shared import Trace, not_gone, replaced_root, survivor, traces_of


@proves("The shell that launched Codex is on record")
def origin_is_known(evidence: FailedStart) -> Answer:
    if not (evidence.dispatch.process and evidence.dispatch.pane_id):
        return None
    if refusal := _archive_refusal(evidence):
        return refusal
    shell_pid = original_shell_pid(evidence)
    if shell_pid is None:
        return Refusal(rules.ORIGIN_MISSING, "No origin was recorded for this dispatch's process.")
    return _disagreement(evidence) or Proved(shell_pid=shell_pid)


def original_shell_pid(evidence: FailedStart) -> int | None:
    """From the recorded origin, or else from an archive that shows the verified Codex."""
    if evidence.origin:
        return evidence.origin.shell_pid
    if isinstance(evidence.origin_archive, OriginArchive) and not _archive_refusal(evidence):
        return evidence.origin_archive.shell_pid
    return None


def recorded_pids(evidence: FailedStart) -> tuple[int, ...]:
    """The shell and the Codex of the dispatch, as far as they are on record."""
    codex = evidence.dispatch.process
    return tuple(filter(None, [original_shell_pid(evidence), codex.pid if codex else None]))


def unreadable_archive(evidence: FailedStart) -> Refusal | None:
    """Refuse if the record names an origin archive that could not be read."""
    path, archive = evidence.record.origin_evidence, evidence.origin_archive
    if not path or isinstance(archive, OriginArchive):
        return None
    cause = archive.reason if isinstance(archive, Unknown) else f"There is no file at {path}."
    return Refusal(rules.ORIGIN_ARCHIVE_UNREADABLE, cause, Place(path))


def _archive_refusal(evidence: FailedStart) -> Refusal | None:
    path, archive = evidence.record.origin_evidence, evidence.origin_archive
    if not (path and isinstance(archive, OriginArchive)):
        return unreadable_archive(evidence)
    if flaw := _mismatch(archive, evidence.dispatch.process, evidence.subject.pane_id):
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


def _disagreement(evidence: FailedStart) -> Refusal | None:
    archive, origin = evidence.origin_archive, evidence.origin
    if origin and isinstance(archive, OriginArchive):
        if archive.shell_pid != origin.shell_pid:
            return Refusal(rules.ORIGINS_DISAGREE, "The archive and the origin name other shells.")
        if origin.imported_from not in (None, archive.file):
            return Refusal(rules.ORIGINS_DISAGREE, "The origin came from another archive.")
    if evidence.outcome and evidence.outcome.origin_sha256 != (origin and origin.sha256):
        return Refusal(rules.ORIGINS_DISAGREE, "This recovery was begun with another origin.")
    return None


_CLOCK_SLACK = 1.0  # seconds; some file systems keep times no finer


@proves("The shell is the one that launched Codex")
def shell_is_original(look: Look, evidence: FailedStart) -> Answer:
    pid, live, shell = original_shell_pid(evidence), look.root, look.root_process
    if not (pid and live and shell):
        return None
    for recorded in (Root(pid, live.birth, live.terminal_id), *_recorded_shells(evidence)):
        if refusal := replaced_root(live, recorded):
            return refusal
    if not isinstance(evidence.snapshot, File):
        return None
    # A recorded birth has settled the matter, and unlike a file's time no clock can move it.
    if not _recorded_shells(evidence) and _started_after_snapshot(shell, evidence):
        message = f"The shell, pid {pid}, started after the snapshot was saved."
        return Refusal(rules.SHELL_TOO_YOUNG, message)
    return Proved(shell_pid=pid, started=shell.started)


def _recorded_shells(evidence: FailedStart) -> list[Root]:
    witnesses = evidence.origin, evidence.attestation, evidence.outcome
    return [each.shell for each in witnesses if each and each.shell]


def _started_after_snapshot(process: Process, evidence: FailedStart) -> bool:
    snapshot = evidence.snapshot
    return isinstance(snapshot, File) and process.started > snapshot.modified + _CLOCK_SLACK


@proves("The verified Codex process has ended")
def codex_is_dead(look: Observation, evidence: FailedStart) -> Answer:
    if not (codex := evidence.dispatch.process) or isinstance(look.processes, Unknown):
        return None
    process = process_with_pid(look, codex.pid)
    if process and _may_be_the_worker(process, evidence):
        return Refusal(rules.AGENT_PRESENT, f"The worker, {describe([process])}, is alive.")
    return Proved(pid=codex.pid)


def _may_be_the_worker(process: Process, evidence: FailedStart) -> bool:
    if evidence.dispatch.process_birth is not None:
        return process.birth == evidence.dispatch.process_birth
    # The clock may have stepped, so a late start alone does not make it another process.
    return process.command.agent == "codex" or not _started_after_snapshot(process, evidence)


@proves("The pane is gone, and its shell with it")
def pane_is_gone(look: Vacancy, evidence: FailedStart) -> Answer:
    pid = original_shell_pid(evidence)
    # With no start time on record, only a process that leads no session is surely another.
    undated = [Trace(pid, leads_a_session=True)] if pid else []
    if refusal := not_gone(look, traces_of(*_recorded_shells(evidence)) or undated):
        return refusal
    if evidence.outcome is None:
        return Refusal(rules.PANE_MISSING, f"Herdr has no pane {look.subject.pane_id}.")
    if evidence.report_exists is not False and evidence.dispatch.status not in (
        "applied",
        "not_sent",
    ):
        return Refusal(rules.REPORT_EXISTS, "There may be a report, so the prompt may have run.")
    return Proved(shell_pid=pid)


def remains_of(look: Observation, shell: Root | None, worker: Trace | None) -> Refusal | None:
    """Refuse to give a dispatch up while its pane or its worker can still be running.

    After a restart the pane's id may name a new pane. Ours is gone if its shell is.
    """
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.reason)
    still_open = Refusal(rules.PANE_STILL_THERE, f"Pane {look.subject.pane_id} is still open.")
    if isinstance(look, Look) and shell is None:
        return still_open
    if elsewhere := not_gone(look, traces_of(shell)):
        is_here = isinstance(look, Look) and shell and look.pane.terminal_id == shell.terminal_id
        return still_open if is_here else elsewhere
    if any(each.name == look.subject.agent for each in look.agents):
        return still_open
    if worker and worker.birth and (codex := survivor(look.processes, [worker])):
        return Refusal(rules.AGENT_PRESENT, f"The worker, {describe([codex])}, outlives its pane.")
    return None
