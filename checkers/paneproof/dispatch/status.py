"""`status`: what waits, with its verdict and the next command. It writes and locks nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.last_words import exit_message, last_error
from paneproof.checks.agent import dialog_refusal
from paneproof.checks.occupant import agent_process
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import Json, Look, Observation, Screen, Subject
from paneproof.core.verdict import Refusal, refusals_in
from paneproof.dispatch import advice
from paneproof.dispatch.capture import (
    pane_of,
    rehearse,
    saved_snapshot,
    unsigned_record,
    what_is_left,
)
from paneproof.dispatch.claims import Claims
from paneproof.dispatch.context import BY_NAME, Context
from paneproof.dispatch.foreman.config import load_workers
from paneproof.dispatch.foreman.gate import Gate, unsupported
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.foreman.rows import pane_id_of
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import is_running
from paneproof.dispatch.gather import RECORD, dispatch_file, gather
from paneproof.dispatch.reconcile import prove
from paneproof.dispatch.resolve import RetainedProbe, resolve_command, unbound_request
from paneproof.executor import protocol as executor
from paneproof.executor.observer import look_at
from paneproof.host import files
from paneproof.host.processes import birth_of
from paneproof.panes.judge import CLOSING, Judge
from paneproof.panes.result import PaneResult, PaneVerdict

_DOING = {
    "working": "Codex is working.",
    "blocked": "Codex waits at a dialog.",
    "idle": "Codex is idle.",
    "exited": "Codex has exited.",
    "unknown": "Its shell is alive, but this Herdr session does not have its pane.",
}


class _Advice(NamedTuple):
    verdict: str
    reason: str
    next: str | None
    refusals: Sequence[Refusal] = ()
    pane_id: str | None = None  # if the row has none
    close_recovers: bool = False  # whether `close` alone would finish it
    more: Json | None = None  # the keys that only a worker has


def status(context: Context | None = None, *, prompt_endings: Sequence[str] = ()) -> list[Json]:
    """An item for each dispatch and probe that waits, and for each worker whose pane is open."""
    context = Context.for_one_job(context)
    state, gate = LiveState(context.paths.state), Gate(context.paths.state, read_only=True)
    report = _Report(context, state, gate, prompt_endings)
    for row in state.unsettled():
        kind = "recovery" if state.outcome(row) else "dispatch"
        report.add(kind, row["id"], pane_id_of(row), row["task"], partial(report.dispatch, row))
    for row in gate.pending:
        report.add("probe", row["agent"], row.get("pane_id"), None, partial(report.probe, row))
    for row in _started_workers(state):
        report.add("worker", row["id"], pane_id_of(row), row["task"], partial(report.worker, row))
    return report.items


def _started_workers(state: LiveState) -> list[Json]:
    """The dispatches of ours whose turn started, and whose shell is still alive."""
    started = [row for row in state.dispatches.values() if row["status"] == "applied"]
    shells = [(row, row.get("paneproof", {}).get("shell")) for row in started]
    return [row for row, shell in shells if shell and birth_of(shell["pid"]) == shell["birth"]]


class _Report:
    def __init__(
        self, context: Context, state: LiveState, gate: Gate, endings: Sequence[str]
    ) -> None:
        self.context, self.state, self.gate, self.endings = context, state, gate, endings
        self.items: list[Json] = []
        self._flags = advice.ending_flags(endings)
        self._again = context.command("status", *self._flags)
        self._is_ours = state.is_ours
        self._silence = SilenceGuard()

    def add(
        self,
        kind: str,
        name: str,
        pane_id: str | None,
        task: str | None,
        advise: Callable[[], _Advice],
    ) -> None:
        try:
            with self._silence.step():
                advice = advise()
        except PaneproofError as error:
            advice = _Advice("unknown", error.message, self._again)
        item: Json = {"kind": kind, "id": name, "task": task, "pane_id": pane_id or advice.pane_id}
        item |= {"verdict": advice.verdict, "reason": advice.reason}
        item |= {"refusals": [each.as_json() for each in advice.refusals], "next": advice.next}
        item["close_recovers"] = advice.close_recovers
        self.items.append(item | (advice.more or {}))

    def probe(self, row: Json) -> _Advice:
        if is_running(self.state.path, row["agent"]):
            return _Advice("in-flight", "`measure` is still running.", self._again)
        if refusal := unsupported(row):
            return _Advice("preserved", refusal.message, None, [refusal])
        command = resolve_command(self.context, row)
        try:
            if "process" in row:
                path = canonical(row["config_path"])
                probe = RetainedProbe(self.gate, row, path, load_workers(path))
                executor.prove(self.context.herdr, probe.request(None, BY_NAME))
            else:
                executor.prove(self.context.herdr, unbound_request(self.context, row, BY_NAME))
        except Refused as error:
            return _Advice("preserved", error.message, command, error.refusals)
        return _Advice("ready", "The probe holds no work.", command, close_recovers=self._is_ours)

    def worker(self, row: Json) -> _Advice:
        pane_id, ours = pane_id_of(row), row["paneproof"]
        judge = Judge(self.context, self.context.herdr, Claims(self.context), CLOSING)
        [result] = judge.check({pane_id: ours["shell"]["terminal_id"]})
        if result.error:
            raise result.error
        verdict, said = _doing(judge.looks[pane_id], result)
        reported = files.presence(ours["report"]) is True
        reason = [
            _DOING[verdict],
            f"Its report {'is' if reported else 'is not'} at {ours['report']}.",
        ]
        reason += [f"Its last error: {said}."] if said else []
        # A worker that stopped with no report may be waiting for an answer, or may have failed.
        command = self.context.command("close", pane_id) if reported else None
        command = command or advice.look(self.context, pane_id)
        is_closable = result.verdict is PaneVerdict.CLOSABLE
        more = {"report_exists": reported, "last_error": said and said.strip('"')}
        return _Advice(
            verdict, " ".join(reason), command if is_closable else None, result.refusals, more=more
        )

    def dispatch(self, row: Json) -> _Advice:
        if is_running(self.state.path, row["id"]):
            return _Advice("in-flight", "`apply` is still running.", self._again)
        try:
            return self._recoverable(row)
        except Refused as error:
            return self._refused(row, error)

    def _recoverable(self, row: Json) -> _Advice:
        """Raises `Refused` unless a record is all that the recovery needs."""
        context, state, name = self.context, self.state, row["id"]
        path = dispatch_file(state.path, name, RECORD)
        outcome, record = state.outcome(row), self._record(path, name)
        needed = outcome["input"] if outcome else record
        evidence = gather(state, needed or unsigned_record(state, row), self.endings)
        if not (needed or saved_snapshot(state, row)):
            if refusals_in(verdicts := rehearse(context, evidence).verdicts):
                raise Refused(verdicts)
            reason = "The screen shows only the failure. Capture it if nobody has used the shell."
            command = advice.capture(context, name, "--untouched", *self._flags)
            return _Advice("needs-record", reason, command)
        prove(context, evidence)
        if record and record == needed:
            command = advice.reconcile(context, [path], self.endings)
            return _Advice("ready", "Every proof holds.", command, close_recovers=self._is_ours)
        if needed:
            reason = "The recovery was begun, and `capture` writes its record out again."
            words = needed["authorization"]
        else:
            reason, words = "Every proof holds, but there is no record yet.", advice.BLANKS
        command = advice.capture(context, name, *self._flags, authorization=words)
        return _Advice("needs-record", reason, command, close_recovers=self._is_ours)

    def _record(self, path: str, name: str) -> Json | None:
        """A damaged record is as good as none, since `capture` replaces it."""
        with suppress(Refused):
            record = self.state.load_record(path)
            return record if record["dispatch"] == name else None
        return None

    def _refused(self, row: Json, error: Refused) -> _Advice:
        context = self.context
        advice.for_dispatch(error, context, row["id"], is_ours=self._is_ours)
        if self._is_ours:
            left = what_is_left(context, row)
            if left is None:
                reason = "The pane is gone, so nothing can be proved."
                return _Advice("gone", reason, advice.dismiss(context, row["id"]))
            if left.rule is not rules.PANE_STILL_THERE:  # The rest is about some other pane.
                return _Advice("preserved", left.message, self._again, [left])
        if any(refusal.rule.code == rules.PANE_MISSING.code for refusal in error.refusals):
            return _Advice("gone", error.message, None, error.refusals)
        pane_id = pane_of(context, row) or None
        look = look_at(context.herdr, Subject(row["agent"], pane_id or ""))
        command = advice.look(context, look.pane.id) if isinstance(look, Look) else self._again
        screen = _codex_screen(look)
        if self._is_ours and screen and screen.shows is Shows.DIALOG:
            asks = dialog_refusal(screen, look.subject.pane_id).message
            error.message = f"{asks} Answer it, and run the same `apply` again. {error.message}"
        elif self._is_ours and screen and screen.shows is Shows.EMPTY:
            error.message = f"The same `apply` carries on if Codex is unused. {error.message}"
        return _Advice("preserved", error.message, command, error.refusals, pane_id)


def _doing(look: Observation, result: PaneResult) -> tuple[str, str | None]:
    """A word of `_DOING` for a worker whose turn started, and its last error."""
    if not isinstance(look, Look) or result.verdict is PaneVerdict.GONE:
        return "unknown", None
    if not (screen := _codex_screen(look)):
        return "exited", exit_message("codex", text_of(look))
    codes = {each.rule.code for each in result.refusals}
    if rules.DIALOG_OPEN.code in codes:
        return "blocked", None
    is_busy = codes & {rules.TURN_OPEN.code, rules.AGENT_BUSY.code, rules.BACKGROUND_WORK.code}
    return "working" if is_busy else "idle", last_error(screen.above)


def _codex_screen(look: Observation) -> AgentScreen | None:
    if not (isinstance(look, Look) and agent_process(look, "codex") and text_of(look)):
        return None
    assert isinstance(look.screen, Screen)
    codex = agents.usage("codex")
    return codex.composer.read(look.screen.text)
