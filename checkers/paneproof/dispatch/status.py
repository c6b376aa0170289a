"""`status`: what waits, with its verdict and the next command. It writes and locks nothing."""

from collections.abc import Callable, Sequence

from paneproof.agents.codex.composer import COMPOSER
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.last_words import exit_message, last_error
from paneproof.checks.agent import dialog_refusal
from paneproof.checks.occupant import agent_process
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import Json, Look, Observation, Screen, Subject
from paneproof.core.verdict import Refusal
from paneproof.dispatch import advice
from paneproof.dispatch.capture import rehearse, saved_record, saved_snapshot, unsigned_record
from paneproof.dispatch.claims import Claims
from paneproof.dispatch.context import BY_NAME, Context
from paneproof.dispatch.dismiss import pane_of, what_is_left
from paneproof.dispatch.foreman.config import load_workers
from paneproof.dispatch.foreman.gate import Gate, unsupported
from paneproof.dispatch.foreman.rows import pane_id_of
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import is_running
from paneproof.dispatch.gather import RECORD, dispatch_file, gather
from paneproof.dispatch.reconcile import prove
from paneproof.dispatch.resolve import RetainedProbe, resolve_command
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


def _advice(
    verdict: str, reason: str, next: str | None, refusals: Sequence[Refusal] = (), **more: object
) -> Json:
    """`close_recovers` says whether `close` alone would finish the item."""
    said = {"verdict": verdict, "reason": reason, "refusals": [each.as_json() for each in refusals]}
    return said | {"next": next, "close_recovers": False} | more


def status(context: Context | None = None, *, prompt_endings: Sequence[str] = ()) -> list[Json]:
    """An item for each dispatch and probe that waits, and for each worker whose pane is open."""
    context, items, silence = Context.for_one_job(context), [], SilenceGuard()
    state, gate = LiveState(context.paths.state), Gate(context.paths.state, read_only=True)
    adviser = _Adviser(context, state, gate, prompt_endings)

    def add(kind: str, row: Json, advise: Callable[[Json], Json]) -> None:
        is_probe = kind == "probe"
        item = {"kind": kind, "id": row["agent" if is_probe else "id"], "task": row.get("task")}
        item["pane_id"] = (row.get("pane_id") if is_probe else pane_id_of(row)) or None
        try:
            with silence.step():
                items.append(item | advise(row))
        except PaneproofError as error:
            items.append(item | _advice("unknown", error.message, adviser.again))

    for row in state.unsettled():
        add("recovery" if state.outcome(row) else "dispatch", row, adviser.dispatch)
    for row in gate.pending:
        add("probe", row, adviser.probe)
    for row in state.dispatches.values():
        shell = row.get("paneproof", {}).get("shell")  # Only our own dispatches have it.
        birth = shell and shell["birth"]
        if row["status"] == "applied" and birth and birth_of(shell["pid"]) == birth:
            add("worker", row, adviser.worker)
    return items


class _Adviser:
    """Judges one row, and says what to do next."""

    def __init__(
        self, context: Context, state: LiveState, gate: Gate, endings: Sequence[str]
    ) -> None:
        self.context, self.state, self.gate, self.endings = context, state, gate, endings
        self._flags = advice.ending_flags(endings)
        self.again = context.command("status", *self._flags)
        self._is_ours = state.is_ours

    def probe(self, row: Json) -> Json:
        if is_running(self.state.path, row["agent"]):
            return _advice("in-flight", "`measure` is still running.", self.again)
        if refusal := unsupported(row):
            return _advice("preserved", refusal.message, None, [refusal])
        command = resolve_command(self.context, row)
        try:
            context = self.context.with_files(self.state.path, row["config_path"])
            workers = load_workers(context.paths.config) if "process" in row else {}
            probe = RetainedProbe(context, self.gate, row, workers)
            executor.prove(self.context.herdr, probe.request(None, BY_NAME))
        except Refused as error:
            return _advice("preserved", error.message, command, error.refusals)
        return _advice("ready", "The probe holds no work.", command, close_recovers=self._is_ours)

    def worker(self, row: Json) -> Json:
        pane_id, ours = pane_id_of(row), row["paneproof"]
        judge = Judge(self.context, self.context.herdr, Claims(self.context), CLOSING)
        [result] = judge.check({pane_id: ours["shell"]["terminal_id"]})
        if result.error:
            raise result.error
        verdict, said = _doing(judge.looks[pane_id], result)
        reported = files.presence(report := ours["report"]) is True
        reason = f"{_DOING[verdict]} Its report {'is' if reported else 'is not'} at {report}."
        reason += f" Its last error: {said}." if said else ""
        # A worker that stopped with no report may be waiting for an answer, or may have failed.
        close, look = self.context.command("close", pane_id), advice.look(self.context, pane_id)
        command = (close if reported else look) if result.verdict is PaneVerdict.CLOSABLE else None
        more = {"report_exists": reported, "last_error": said and said.strip('"')}
        return _advice(verdict, reason, command, result.refusals, **more)

    def dispatch(self, row: Json) -> Json:
        if is_running(self.state.path, row["id"]):
            return _advice("in-flight", "`apply` is still running.", self.again)
        try:
            return self._recoverable(row)
        except Refused as error:
            return self._refused(row, error)

    def _recoverable(self, row: Json) -> Json:
        """Raises `Refused` unless a record is all that the recovery needs."""
        context, state, name = self.context, self.state, row["id"]
        outcome, record = state.outcome(row), saved_record(state, row)
        needed = outcome["input"] if outcome else record
        evidence = gather(state, needed or unsigned_record(state, row), self.endings)
        if not (needed or saved_snapshot(state, row)):
            rehearse(context, evidence)
            reason = "The screen shows only the failure. Capture it if nobody has used the shell."
            command = advice.capture(context, name, "--untouched", *self._flags)
            return _advice("needs-record", reason, command)
        prove(context, evidence)
        if record and record == needed:
            path = dispatch_file(state.path, name, RECORD)
            command = advice.reconcile(context, [path], self.endings)
            return _advice("ready", "Every proof holds.", command, close_recovers=self._is_ours)
        if needed:
            reason = "The recovery was begun, and `capture` writes its record out again."
            words = needed["authorization"]
        else:
            reason, words = "Every proof holds, but there is no record yet.", advice.BLANKS
        command = advice.capture(context, name, *self._flags, authorization=words)
        return _advice("needs-record", reason, command, close_recovers=self._is_ours)

    def _refused(self, row: Json, error: Refused) -> Json:
        context = self.context
        advice.for_dispatch(error, context, row["id"], is_ours=self._is_ours)
        if self._is_ours:
            left = what_is_left(context, row)
            if left is None:
                reason = "The pane is gone, so nothing can be proved."
                return _advice("gone", reason, advice.dismiss(context, row["id"]))
            if left.rule is not rules.PANE_STILL_THERE:  # The error is then about another pane.
                return _advice("preserved", left.message, self.again, [left])
        if any(refusal.rule.code == rules.PANE_MISSING.code for refusal in error.refusals):
            return _advice("gone", error.message, None, error.refusals)
        pane_id = pane_of(context, row) or None
        look = look_at(context.herdr, Subject(row["agent"], pane_id or ""))
        command = advice.look(context, look.pane.id) if isinstance(look, Look) else self.again
        screen = _codex_screen(look)
        if self._is_ours and screen and screen.shows is Shows.DIALOG:
            asks = dialog_refusal(screen, look.subject.pane_id).message
            error.message = f"{asks} Answer it, and run the same `apply` again. {error.message}"
        elif self._is_ours and screen and screen.shows is Shows.EMPTY:
            error.message = f"The same `apply` carries on if Codex is unused. {error.message}"
        return _advice("preserved", error.message, command, error.refusals, pane_id=pane_id)


def _doing(look: Observation, result: PaneResult) -> tuple[str, str | None]:
    """What a worker whose turn started is doing, as a key of `_DOING`, and its last error."""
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
    return COMPOSER.read(look.screen.text)
