"""`status`: what waits, with its verdict and the next command. It writes nothing, takes no lock."""

import shlex
import time
from collections.abc import Callable, Sequence
from functools import partial

from paneproof.errors import HerdrSilent, PaneproofError, Refused
from paneproof.jobs import resolve, waiting
from paneproof.jobs.context import Context, clear, ending_flags
from paneproof.jobs.launch import labelled_pane, prove_unused
from paneproof.jobs.reconcile import prove
from paneproof.observe import files
from paneproof.observe.ledger import Ledger
from paneproof.observe.pane import look_at
from paneproof.observe.probes import load_workers
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Case, Json, Look, subject_of
from paneproof.proof.policy import BOOTSTRAP
from paneproof.proof.verdict import Proof, Refusal
from paneproof.store import own
from paneproof.store.gate import Gate
from paneproof.store.paths import canonical

Advice = tuple[str, str, str | None]  # verdict, reason, next command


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
        self._is_ours = own.is_ours(ledger)
        self._silence: HerdrSilent | None = None

    def add(self, kind: str, name: str, pane_id: str | None, advise: Callable[[], Advice]) -> None:
        refusals = []
        try:
            if self._silence:
                raise self._silence
            verdict, reason, command = advise()
        except Refused as error:
            verdict, reason, refusals = "preserved", error.message, error.details["refusals"]
            pane_id = pane_id or error.details.get("pane_id")
            command = error.details.get("next") or self._look_command(pane_id)
        except PaneproofError as error:
            self._silence = error if isinstance(error, HerdrSilent) else None
            verdict, reason, command = "unknown", error.message, self.context.command("status")
        item = {"kind": kind, "id": name, "pane_id": pane_id or None, "verdict": verdict}
        self.items.append(item | {"reason": reason, "refusals": refusals, "next": command})

    def _look_command(self, pane_id: str | None) -> str | None:
        program = self.context.herdr.program or "herdr"
        words = [program, "pane", "read", pane_id or "", "--source", "visible"]
        return shlex.join(words) if pane_id else None

    def probe(self, row: Json) -> Advice:
        command = resolve.resolve_command(self.context, row)
        try:
            if "process" in row:
                path = canonical(row["config_path"])
                probe = resolve.probe_of(row, path, load_workers(path))
                resolve.prove_probe(self.context, probe, self.gate)
            else:
                prove_unused(self.context.herdr, resolve.launch_of(self.context, row))
        except Refused as error:
            error.details["next"] = command
            raise
        return "ready", "The probe holds no work.", command

    def dispatch(self, row: Json) -> Advice:
        context, name = self.context, row["id"]
        gone = self._is_ours and isinstance(waiting.check_gone(context, row), Proof)
        try:
            return self._recovery(row)
        except Refused as error:
            if gone:
                reason = "The pane is gone, so nothing can be proved."
                return "gone", reason, waiting.dismiss_command(context, name)
            if not subject_of(row).pane_id:
                error.details["pane_id"] = labelled_pane(context.herdr, row["agent"])
            raise

    def _recovery(self, row: Json) -> Advice:
        context, ledger, name = self.context, self.ledger, row["id"]
        if row["status"] == "reserved":
            message = "The dispatch stopped before its prompt was sent, and its pane is open."
            raise Refused([Refusal(rules.SEND_NOT_RECORDED, message)])
        outcome, path = ledger.outcome(row), waiting.record_path(ledger, row)
        saved = files.read(path, files.SMALL_LIMIT)
        record = None if saved is ABSENT else ledger.record(saved)
        needed = record if outcome is ABSENT else outcome["input"]
        unsigned = {"dispatch": name, "evidence": waiting.snapshot_path(ledger, row)}
        case, flags = ledger.case(needed or unsigned, self.endings), ending_flags(self.endings)
        if not (needed or waiting.has_snapshot(ledger, row)):
            self._try_live_screen(case)
            reason = "The screen shows only the failure. Capture it if nobody has used the shell."
            return (
                "needs-record",
                reason,
                waiting.capture_command(context, name, "--untouched", *flags),
            )
        prove(context, case)
        if record and record == needed:
            command = waiting.reconcile_command(context, [path], self.endings)
            return "ready", "Every proof holds.", command
        reason = "Every proof holds, but there is no record yet."
        return "needs-record", reason, waiting.capture_command(context, name, *flags)

    def _try_live_screen(self, case: Case) -> None:
        look = look_at(self.context.herdr, case.subject)
        if not isinstance(look, Look):
            raise Refused(
                [Refusal(rules.PANE_MISSING, f"Herdr has no pane {look.subject.pane_id}.")]
            )
        if look.agents:
            raise Refused([Refusal(rules.AGENT_PRESENT, "The agent is alive in its pane.")])
        clear(BOOTSTRAP, waiting.with_screen_as_snapshot(case, look, time.time()), look)
