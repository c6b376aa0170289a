"""Checkers that hold the live pane to the files of a bootstrap recovery."""

from paneproof.agents.codex_failure import Failure, read_failure
from paneproof.checks.gone import Trace, not_gone, traces_of
from paneproof.checks.pane import visible_text
from paneproof.checks.processes import describe, replaced_root
from paneproof.core import rules
from paneproof.core.model import (
    File,
    Look,
    Observation,
    Process,
    Root,
    Terminal,
    Unknown,
    Vacancy,
    holder_of,
)
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.recovery.case import Case
from paneproof.recovery.checks.origin import original_shell_pid
from paneproof.recovery.checks.snapshot import failure_in, use_of_shell
from paneproof.screen.flat import flat, shared_length, without_clock
from paneproof.screen.safe import quoted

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
    process = holder_of(look, codex.pid)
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


@proves("No key was read after the snapshot, where an input mark can show that")
def no_key_was_read(look: Look, case: Case) -> Answer:
    terminal = look.terminal
    if case.mark is None or _is_another_pane(look, case):
        return Proved(marked=False)
    if isinstance(terminal, Unknown) or terminal.read_at is None:
        return Refusal(rules.TERMINAL_UNKNOWN, "The terminal's input mark cannot be read.")
    if terminal.read_at != case.mark:
        return Refusal(rules.SCREEN_CHANGED, "A key was pressed in the pane after its snapshot.")
    return Proved(marked=True)


def _mark_stands(look: Look, case: Case) -> bool:
    """In line mode no process reads a half-typed line, so the mark says nothing of one."""
    terminal = look.terminal
    is_sure = isinstance(terminal, Terminal) and not terminal.line_mode and case.mark is not None
    return is_sure and isinstance(terminal, Terminal) and terminal.read_at == case.mark


def _is_another_pane(look: Look, case: Case) -> bool:
    """If so, `shell_is_original` refuses, and no advice on this pane's screen would be right."""
    return look.root is not None and original_shell_pid(case) not in (None, look.root.pid)


@proves("The live screen is the snapshot's")
def screen_is_the_snapshots(look: Look, case: Case) -> Answer:
    path, text = case.record.evidence, visible_text(look)
    saved = failure_in(case.snapshot, path)
    if isinstance(saved, Refusal) or isinstance(text, Refusal):
        return None
    if _is_another_pane(look, case):
        return None
    live = read_failure(text)
    if not isinstance(live, Failure):
        message = "The pane no longer shows the whole failure."
        return Refusal(rules.SCREEN_CHANGED, message, Place(path))
    unkeyed = _mark_stands(look, case)  # Then the prompt may redraw itself as it likes.
    if difference := _first_difference(saved, live, in_the_prompt=not unkeyed):
        line, column = saved.screen.position(difference[0])
        then, now = (
            quoted(each.screen.line_at(at))
            for each, at in zip((saved, live), difference, strict=True)
        )
        message = f"Line {line} of the snapshot is {then}, and the live screen has {now}."
        return Refusal(rules.SCREEN_CHANGED, message, Place(path, line, column))
    if unkeyed:
        return Proved(screen_sha256=live.digest)
    if case.outcome and case.outcome.screen_sha256 not in (None, live.digest):
        return Refusal(rules.SCREEN_CHANGED, "The screen changed after the first proof.")
    # The live text has whole lines and the scrollback, so it can show what the snapshot could not.
    if (refusal := use_of_shell(live, path)) and not use_of_shell(saved, path):
        return refusal._replace(place=None)
    return Proved(screen_sha256=live.digest)


def _first_difference(
    saved: Failure, live: Failure, *, in_the_prompt: bool
) -> tuple[int, int] | None:
    """The offsets in the snapshot and in the live screen at which their contents part."""
    above = [flat(each.screen.text[: each.heading]) for each in (saved, live)]

    def offsets(past_heading: int) -> tuple[int, int]:
        then, now = (len(each) + past_heading for each in above)
        return saved.screen.start(then), live.screen.start(now)

    # Either text may reach further back into the scrollback.
    if not (above[0].endswith(above[1]) or above[1].endswith(above[0])):
        return offsets(-shared_length(above[0][::-1], above[1][::-1]) - 1)
    # Only the unwrapped live text shows where the error stops and the prompt starts.
    fixed = flat(live.screen.text[live.heading : live.error_end])
    shared = shared_length(saved.screen.flat[len(above[0]) :], fixed)
    if shared < len(fixed):
        return offsets(shared)
    end = saved.screen.end(len(above[0]) + shared)
    prompts = saved.screen.text[end:], live.screen.text[live.error_end :]
    if not in_the_prompt or without_clock(prompts[0]) == without_clock(prompts[1]):
        return None
    shared += shared_length(flat(prompts[0]), flat(prompts[1]))
    return saved.screen.end(len(above[0]) + shared), offsets(shared)[1]
