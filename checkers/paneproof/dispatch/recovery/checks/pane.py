"""Checkers that hold the live pane to the files of a bootstrap recovery."""

from paneproof.checks.processes import describe, replaced_root
from paneproof.core import rules
from paneproof.core.model import (
    File,
    Look,
    Observation,
    Process,
    Root,
    Unknown,
    Vacancy,
    process_with_pid,
)
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.dispatch.gone import Trace, not_gone, traces_of
from paneproof.dispatch.recovery.case import Case
from paneproof.dispatch.recovery.checks.origin import original_shell_pid

_CLOCK_SLACK = 1.0  # seconds; some file systems keep times no finer


@proves("The shell is the one that launched Codex")
def shell_is_original(look: Look, case: Case) -> Answer:
    pid, live, shell = original_shell_pid(case), look.root, look.root_process
    if not (pid and live and shell):
        return None
    for recorded in (Root(pid, live.birth, live.terminal_id), *_recorded_shells(case)):
        if refusal := replaced_root(live, recorded):
            return refusal
    if not isinstance(case.snapshot, File):
        return None
    # A recorded birth has settled the matter, and unlike a file's time no clock can move it.
    if not _recorded_shells(case) and _started_after_snapshot(shell, case):
        message = f"The shell, pid {pid}, started after the snapshot was saved."
        return Refusal(rules.SHELL_TOO_YOUNG, message)
    return Proved(shell_pid=pid, started=shell.started)


def _recorded_shells(case: Case) -> list[Root]:
    return [
        each.shell for each in (case.origin, case.attestation, case.outcome) if each and each.shell
    ]


def _started_after_snapshot(process: Process, case: Case) -> bool:
    snapshot = case.snapshot
    return isinstance(snapshot, File) and process.started > snapshot.modified + _CLOCK_SLACK


@proves("The verified Codex process has ended")
def codex_is_dead(look: Observation, case: Case) -> Answer:
    if not (codex := case.dispatch.process) or isinstance(look.processes, Unknown):
        return None
    process = process_with_pid(look, codex.pid)
    if process and _may_be_the_worker(process, case):
        return Refusal(rules.AGENT_PRESENT, f"The worker, {describe([process])}, is alive.")
    return Proved(pid=codex.pid)


def _may_be_the_worker(process: Process, case: Case) -> bool:
    if case.dispatch.process_birth is not None:
        return process.birth == case.dispatch.process_birth
    # The clock may have stepped, so a late start alone does not make it another process.
    return process.command.agent == "codex" or not _started_after_snapshot(process, case)


@proves("The pane is gone, and its shell with it")
def pane_is_gone(look: Vacancy, case: Case) -> Answer:
    pid = original_shell_pid(case)
    # With no start time on record, only a process that leads no session is surely another.
    undated = [Trace(pid, leads_a_session=True)] if pid else []
    if refusal := not_gone(look, traces_of(*_recorded_shells(case)) or undated):
        return refusal
    if case.outcome is None:
        return Refusal(rules.PANE_MISSING, f"Herdr has no pane {look.subject.pane_id}.")
    if case.report_exists is not False and case.dispatch.status not in ("applied", "not_sent"):
        return Refusal(rules.REPORT_EXISTS, "There may be a report, so the prompt may have run.")
    return Proved(shell_pid=pid)
