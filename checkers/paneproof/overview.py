"""`status`: what waits, with its verdict and the next command. It writes and locks nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from paneproof.context import Context
from paneproof.core import executor, rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json
from paneproof.core.silence import SilenceGuard
from paneproof.core.verdict import Refusal, refusals_in
from paneproof.foreman import ownership, running
from paneproof.foreman.config import load_workers
from paneproof.foreman.gate import Gate
from paneproof.foreman.paths import canonical
from paneproof.foreman.rows import pane_id_of
from paneproof.foreman.state import LiveState
from paneproof.recovery import folder, next_steps, unsettled
from paneproof.recovery.gather import gather
from paneproof.recovery.reconcile import prove
from paneproof.usage.advice import resolve_command
from paneproof.usage.requests import RetainedProbe, unbound_request


class _Advice(NamedTuple):
    verdict: str
    reason: str
    next: str | None
    refusals: Sequence[Refusal] = ()
    pane_id: str | None = None  # if the row has none


def status(context: Context | None = None, *, prompt_endings: Sequence[str] = ()) -> list[Json]:
    """One item for each dispatch and probe that waits, in the shape of the `status` schema."""
    context = context or Context()
    state, gate = LiveState(context.paths.state), Gate(context.paths.state, read_only=True)
    report = _Report(context, state, gate, prompt_endings)
    for row in state.unsettled():
        kind = "recovery" if state.outcome(row) else "dispatch"
        report.add(kind, row["id"], pane_id_of(row), partial(report.dispatch, row))
    for row in gate.pending:
        report.add("probe", row["agent"], row.get("pane_id"), partial(report.probe, row))
    return report.items


class _Report:
    def __init__(
        self, context: Context, state: LiveState, gate: Gate, endings: Sequence[str]
    ) -> None:
        self.context, self.state, self.gate, self.endings = context, state, gate, endings
        self.items: list[Json] = []
        self._flags = next_steps.ending_flags(endings)
        self._again = context.command("status", *self._flags)
        self._is_ours = ownership.is_ours(state)
        self._silence = SilenceGuard()

    def add(self, kind: str, name: str, pane_id: str | None, advise: Callable[[], _Advice]) -> None:
        try:
            with self._silence.step():
                advice = advise()
        except PaneproofError as error:
            advice = _Advice("unknown", error.message, self._again)
        item: Json = {"kind": kind, "id": name, "pane_id": pane_id or advice.pane_id}
        item |= {"verdict": advice.verdict, "reason": advice.reason}
        item |= {"refusals": [each.as_json() for each in advice.refusals], "next": advice.next}
        self.items.append(item)

    def probe(self, row: Json) -> _Advice:
        if running.is_running(self.state.path, row["agent"]):
            return _Advice("in-flight", "`measure` is still running.", self._again)
        command = resolve_command(self.context, row)
        try:
            if "process" in row:
                path = canonical(row["config_path"])
                probe = RetainedProbe(self.gate, row, path, load_workers(path))
                executor.prove(self.context.herdr, probe.request(None))
            else:
                executor.prove(self.context.herdr, unbound_request(self.context, row))
        except Refused as error:
            return _Advice("preserved", error.message, command, error.refusals)
        return _Advice("ready", "The probe holds no work.", command)

    def dispatch(self, row: Json) -> _Advice:
        if running.is_running(self.state.path, row["id"]):
            return _Advice("in-flight", "`apply` is still running.", self._again)
        try:
            return self._recoverable(row)
        except Refused as error:
            return self._refused(row, error)

    def _recoverable(self, row: Json) -> _Advice:
        """Raises `Refused` unless a record is all that the recovery needs."""
        context, state, name = self.context, self.state, row["id"]
        path = folder.path(state.path, name, folder.RECORD)
        outcome, record = state.outcome(row), self._record(path, name)
        needed = outcome["input"] if outcome else record
        case = gather(state, needed or unsettled.unsigned_record(state, row), self.endings)
        if not (needed or unsettled.saved_snapshot(state, row)):
            if refusals_in(verdicts := unsettled.rehearse(context, case)[1]):
                raise Refused(verdicts)
            reason = "The screen shows only the failure. Capture it if nobody has used the shell."
            command = next_steps.capture(context, name, "--untouched", *self._flags)
            return _Advice("needs-record", reason, command)
        prove(context, case)
        if record and record == needed:
            command = next_steps.reconcile(context, [path], self.endings)
            return _Advice("ready", "Every proof holds.", command)
        if needed:
            reason = "The recovery was begun, and `capture` writes its record out again."
            words = needed["authorization"]
        else:
            reason, words = "Every proof holds, but there is no record yet.", next_steps.BLANKS
        command = next_steps.capture(context, name, *self._flags, authorization=words)
        return _Advice("needs-record", reason, command)

    def _record(self, path: str, name: str) -> Json | None:
        """A damaged record is as good as none, since `capture` replaces it."""
        with suppress(Refused):
            record = self.state.load_record(path)
            return record if record["dispatch"] == name else None
        return None

    def _refused(self, row: Json, error: Refused) -> _Advice:
        context = self.context
        if self._is_ours:
            left = unsettled.what_is_left(context, row)
            if left is None:
                reason = "The pane is gone, so nothing can be proved."
                return _Advice("gone", reason, next_steps.dismiss(context, row["id"]))
            if left.rule is not rules.PANE_STILL_THERE:  # The rest is about some other pane.
                return _Advice("preserved", left.message, self._again, [left])
        if any(refusal.rule is rules.PANE_MISSING for refusal in error.refusals):
            return _Advice("gone", error.message, None, error.refusals)
        pane_id = unsettled.pane_of(context, row) or None
        is_open = pane_id and context.herdr.panes([pane_id])
        command = next_steps.look(context, pane_id) if pane_id and is_open else self._again
        return _Advice("preserved", error.message, command, error.refusals, pane_id)
