"""`resolve-probe`: close a retained probe, and lift its gate. It sends no input."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec import to_builtins

from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import Json, Look, Observation, Terms
from paneproof.core.policy import Policy
from paneproof.core.verdict import Proof, Refusal, refusals_in
from paneproof.dispatch.checks.started import (
    PROBE,
    UNUSED_PANE,
    Binding,
    Probe,
    UnusedPane,
    agent_is_at_rest,
    own_session,
    registration_of,
)
from paneproof.dispatch.context import BY_NAME, OWN_CLOSE, Context, preview
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.config import is_foremans_launch, load_workers
from paneproof.dispatch.foreman.gate import Gate, probe_of, unused_pane_of
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.executor import protocol as executor
from paneproof.executor.acts import CLOSE
from paneproof.executor.archive import seal
from paneproof.executor.protocol import Progress, Request

_STARTUP_SECONDS = 10.0


class RetainedProbe:
    """A probe's row with its config. Raises `Refused` unless that config is the original one."""

    def __init__(self, gate: Gate, row: Json, config_path: str, workers: dict[str, Json]) -> None:
        self.row, self._gate, self._worker = row, gate, workers.get(row["worker_kind"])
        is_same_file = canonical(row["config_path"]) == config_path
        self._config_path = row["config_path"] if is_same_file else config_path
        self.may_bind = True  # whether a first session that shows up may still be bound
        if refusals_in(verdicts := PROBE.check_files(self._probe())):
            raise Refused(verdicts)

    def request(self, seconds: float | None, terms: Terms) -> Request[Probe]:
        return agent_request(PROBE, self._probe(), seconds, self._evidence, terms)

    def _probe(self) -> Probe:
        return probe_of(self.row, self._config_path, self._worker)

    def _evidence(self, look: Observation) -> Probe:
        """An agent that was retained at a dialog gets its session only once that is answered."""
        probe = self._probe()
        unbound = self.may_bind and self.row["phase"] == "startup" and probe.session is None
        if not (unbound and isinstance(look, Look) and (session := own_session(look, probe))):
            return probe
        if isinstance(agent_is_at_rest(look, probe), Proof):
            self.row["startup_native"] = to_builtins(session)
            self._gate.save()
        return self._probe()


def resolve_probe(agent: str, context: Context | None = None, *, dry_run: bool = False) -> Json:
    """Close a retained probe, and return its row. Raises `PaneproofError` if it is preserved."""
    return resolve(agent, Context.for_one_job(context), dry_run, _STARTUP_SECONDS, BY_NAME)


def resolve(
    agent: str, context: Context, dry_run: bool, seconds: float | None, terms: Terms
) -> Json:
    """The same, waiting up to `seconds` for an agent that is starting. None takes one look."""
    with transaction(context.paths, dry_run=dry_run):
        workers = load_workers(context.paths.config)
        gate = Gate(context.paths.state, read_only=dry_run)
        row = gate.find(agent)
        if row.get("status") == "closed":
            return row | {"replayed": True}
        probe = (
            RetainedProbe(gate, row, context.paths.config, workers) if "process" in row else None
        )
        try:
            if probe is None:
                return _resolve_unbound(context, gate, row, dry_run, terms)
            if "status" not in row:  # A killed run left it in flight.
                probe.row = gate.retain(row)
            return _resolve(context, gate, probe, dry_run, seconds, terms)
        except (Refused, HerdrError) as error:
            error.code = "herdr_error"
            add_recovery(error, context, row, FAILURE_KINDS["cleanup"])
            raise


def _resolve(
    context: Context,
    gate: Gate,
    probe: RetainedProbe,
    dry_run: bool,
    seconds: float | None,
    terms: Terms,
) -> Json:
    row, request = probe.row, probe.request(seconds, terms)
    if dry_run:
        return _preview(context, request)

    def stop_binding(_archived: object) -> None:
        probe.may_bind = False

    report = executor.run(context.herdr, CLOSE, [request], context.shelf, stop_binding)
    row |= _closed(row, report[request])
    seal(row)
    try:
        gate.save()
    except PaneproofError as error:
        error.message += " The pane is closed."
        error.finish_with(resolve_command(context, row))
        raise
    gate.forget(row)
    return row


def _resolve_unbound(context: Context, gate: Gate, note: Json, dry_run: bool, terms: Terms) -> Json:
    request = unbound_request(context, note, terms)
    if dry_run:
        return _preview(context, request)
    receipt = note | _closed(note, executor.close(context.herdr, request, context.shelf))
    gate.forget(note)
    return receipt


def _closed(row: Json, progress: Progress[Any]) -> Json:
    """The keys that make a row a receipt. Raises the error if the probe was preserved."""
    closure = rows.closure(progress.cleared().look.subject, progress.acted)
    ours = row.get("paneproof", {}) | {"archive": to_builtins(progress.archives[-1])}
    return {"status": "closed", "closure": closure, "paneproof": ours}


def _preview(context: Context, request: Request[Any]) -> Json:
    return {"agent": request.subject.agent, **preview(executor.prove(context.herdr, request))}


def unbound_request(context: Context, note: Json, terms: Terms) -> Request[UnusedPane]:
    """For a probe whose process was never bound."""
    pane_id = note.get("pane_id") or context.herdr.pane_named(note["agent"]) or ""
    return pane_request(unused_pane_of(note, pane_id), terms)


FAILURE_KINDS = {"startup": "startup_dialog_pending", "cleanup": "probe_cleanup_unproved"}
_OURS_ONLY = (
    "Use paneproof's resolve-probe: the foreman's accepts only a live probe that was started "
    "with its permission-bypass flag."
)


def resolve_command(context: Context, row: Json) -> str:
    return context.command("resolve-probe", "--config", row["config_path"], "--agent", row["agent"])


def add_recovery(error: PaneproofError, context: Context, row: Json, failure_kind: str) -> None:
    """Make `error` name the retained probe and the exact command that resolves it."""
    command = resolve_command(context, row)
    helps = dict.fromkeys(each["help"] for each in error.details.get("refusals", []))
    needs_ours = "process" in row and not is_foremans_launch(row) and _has_a_foreman(context)
    whose = [_OURS_ONLY] if needs_ours else []
    condition = " ".join([*(helps or ["Look at the pane and settle what it shows."]), *whose])
    error.details |= {
        "agent": row["agent"],
        "pane_id": row.get("pane_id"),
        "failure_kind": failure_kind,
        "failure_message": error.message,
        "recovery": {
            "outcome": "blocked",
            "operation": command,
            "condition": condition,
            "evidence": {},
        },
    }
    error.message = " ".join([error.message, *whose])
    error.finish_with(command)


def _has_a_foreman(context: Context) -> bool:
    try:
        return not LiveState(context.paths.state).is_ours
    except PaneproofError:
        return False


B = TypeVar("B", bound=Binding)

_BRIEF_SECONDS = 0.5
# What a start-up outgrows; and what a stale frame or a helper that is ending can cause.
_OUTGROWN = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
_BRIEF = _OUTGROWN | {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}
_BRIEF |= {rules.RECORDS_UNREADABLE, rules.TURN_OPEN}


def pane_request(launch: UnusedPane, terms: Terms = OWN_CLOSE) -> Request[UnusedPane]:
    """For a pane whose agent is dead, and never got any input."""
    recorded = (launch.shell.pid,) if launch.shell else ()
    return Request(UNUSED_PANE, launch.subject, terms, lambda _: launch, recorded)


def agent_request(
    policy: Policy[B],
    bound: B,
    seconds: float | None,
    evidence: Callable[[Observation], B] | None = None,
    terms: Terms = OWN_CLOSE,
) -> Request[B]:
    """For a live agent. Wait up to `seconds` while it starts; with None, take the first look."""

    def retry_seconds(look: Observation, refusals: Sequence[Refusal]) -> float:
        broken = {refusal.rule for refusal in refusals}
        agent = registration_of(look) if isinstance(look, Look) else None
        if bound.watched and agent and not agent.kind:  # Herdr has yet to recognise it.
            broken.discard(rules.AGENT_REPLACED)
        if seconds is None or not broken <= _BRIEF:
            return 0
        return seconds if broken <= _OUTGROWN else _BRIEF_SECONDS

    recorded = (bound.pid, *([bound.shell.pid] if bound.shell else []))
    return Request(
        policy, bound.subject, terms, evidence or (lambda _: bound), recorded, retry_seconds
    )
