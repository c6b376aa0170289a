"""`status`: what waits, with its verdict and the next command. It writes and locks nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from paneproof.errors import PaneproofError, Refused
from paneproof.jobs import commands, waiting
from paneproof.jobs.context import Context, ending_flags
from paneproof.jobs.deadline import OneDeadline
from paneproof.jobs.launch import prove_unused
from paneproof.jobs.probe_proof import launch_of, probe_of, prove_probe
from paneproof.jobs.reconcile import prove
from paneproof.observe import dossier, files
from paneproof.observe.ledger import Ledger
from paneproof.observe.probes import load_workers
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Json, subject_of
from paneproof.proof.verdict import Refusal, refusals_in
from paneproof.store import flight, own
from paneproof.store.gate import Gate
from paneproof.store.paths import canonical


class _Advice(NamedTuple):
    verdict: str
    reason: str
    next: str | None
    refusals: Sequence[Refusal] = ()
    pane_id: str | None = None  # if the row has none


def status(context: Context | None = None, *, prompt_endings: Sequence[str] = ()) -> list[Json]:
    context = context or Context()
    ledger, gate = Ledger(context.paths.state), Gate(context.paths.state, read_only=True)
    report = _Report(context, ledger, gate, prompt_endings)
    for row in waiting.waiting(ledger):
        kind = "dispatch" if ledger.outcome(row) is ABSENT else "recovery"
        report.add(kind, row["id"], subject_of(row).pane_id, partial(report.dispatch, row))
    for row in gate.pending:
        report.add("probe", row["agent"], row.get("pane_id"), partial(report.probe, row))
    return report.items


class _Report:
    def __init__(
        self, context: Context, ledger: Ledger, gate: Gate, endings: Sequence[str]
    ) -> None:
        self.context, self.ledger, self.gate, self.endings = context, ledger, gate, endings
        self.items: list[Json] = []
        self._flags = ending_flags(endings)
        self._again = context.command("status", *self._flags)
        self._is_ours = own.is_ours(ledger)
        self._deadline = OneDeadline()

    def add(self, kind: str, name: str, pane_id: str | None, advise: Callable[[], _Advice]) -> None:
        try:
            with self._deadline.step():
                advice = advise()
        except PaneproofError as error:
            advice = _Advice("unknown", error.message, self._again)
        item: Json = {"kind": kind, "id": name, "pane_id": pane_id or advice.pane_id}
        item |= {"verdict": advice.verdict, "reason": advice.reason}
        item |= {"refusals": [each.as_json() for each in advice.refusals], "next": advice.next}
        self.items.append(item)

    def probe(self, row: Json) -> _Advice:
        if flight.is_marked(self.ledger.path, row["agent"]):
            return _Advice("in-flight", "`measure` is still running.", self._again)
        command = commands.resolve(self.context, row)
        try:
            if "process" in row:
                path = canonical(row["config_path"])
                probe = probe_of(row, path, load_workers(path))
                prove_probe(self.context, probe, self.gate)
            else:
                prove_unused(self.context.herdr, launch_of(self.context, row))
        except Refused as error:
            return _Advice("preserved", error.message, command, error.refusals)
        return _Advice("ready", "The probe holds no work.", command)

    def dispatch(self, row: Json) -> _Advice:
        if flight.is_marked(self.ledger.path, row["id"]):
            return _Advice("in-flight", "`apply` is still running.", self._again)
        try:
            return self._recoverable(row)
        except Refused as error:
            return self._refused(row, error)

    def _recoverable(self, row: Json) -> _Advice:
        """Raises `Refused` unless a record is all that the recovery needs."""
        context, ledger, name = self.context, self.ledger, row["id"]
        path = dossier.path(ledger.path, name, dossier.RECORD)
        outcome, record = ledger.outcome(row), self._record(path, name)
        needed = record if outcome is ABSENT else outcome["input"]
        case = ledger.case(needed or waiting.unsigned_record(ledger, row), self.endings)
        if not (needed or waiting.saved_snapshot(ledger, row)):
            if refusals_in(verdicts := waiting.rehearse(context, case)[1]):
                raise Refused(verdicts)
            reason = "The screen shows only the failure. Capture it if nobody has used the shell."
            command = commands.capture(context, name, "--untouched", *self._flags)
            return _Advice("needs-record", reason, command)
        prove(context, case)
        if record and record == needed:
            command = commands.reconcile(context, [path], self.endings)
            return _Advice("ready", "Every proof holds.", command)
        if needed:
            reason = "The recovery was begun, and `capture` writes its record out again."
            words = needed["authorization"]
        else:
            reason, words = "Every proof holds, but there is no record yet.", commands.BLANKS
        command = commands.capture(context, name, *self._flags, authorization=words)
        return _Advice("needs-record", reason, command)

    def _record(self, path: str, name: str) -> Json | None:
        """A damaged record is as good as none, since `capture` replaces it."""
        with suppress(Refused):
            record = self.ledger.record(files.require(path, files.SMALL_LIMIT))
            return record if record["dispatch"] == name else None
        return None

    def _refused(self, row: Json, error: Refused) -> _Advice:
        context = self.context
        if self._is_ours:
            left = waiting.check_gone(context, row)
            if not isinstance(left, Refusal):
                reason = "The pane is gone, so nothing can be proved."
                return _Advice("gone", reason, commands.dismiss(context, row["id"]))
            if left.rule is not rules.PANE_STILL_THERE:  # The rest is about some other pane.
                return _Advice("preserved", left.message, self._again, [left])
        if any(refusal.rule is rules.PANE_MISSING for refusal in error.refusals):
            return _Advice("gone", error.message, None, error.refusals)
        pane_id = waiting.pane_of(context, row) or None
        is_open = pane_id and context.herdr.about(pane_id, "pane.get", "pane")
        command = commands.look(context, pane_id) if pane_id and is_open else self._again
        return _Advice("preserved", error.message, command, error.refusals, pane_id)
