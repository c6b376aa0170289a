"""`resolve-probe`: close a retained probe, and lift its gate. It sends no input."""

from typing import Any

from msgspec import to_builtins

from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import Json, Look, Observation, Terms
from paneproof.core.verdict import Proof, refusals_in
from paneproof.dispatch.checks.started import PROBE, Probe, agent_is_at_rest, own_session
from paneproof.dispatch.context import BY_NAME, Context, preview
from paneproof.dispatch.driver import agent_request, pane_request
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.config import is_foremans_launch, load_workers
from paneproof.dispatch.foreman.gate import Gate, probe_of, unused_pane_of
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.executor import protocol as executor
from paneproof.executor.acts import CLOSE
from paneproof.executor.archive import seal
from paneproof.executor.protocol import Request

FAILURE_KINDS = {"startup": "startup_dialog_pending", "cleanup": "probe_cleanup_unproved"}
_STARTUP_SECONDS = 10.0
_OURS_ONLY = (
    "Use paneproof's resolve-probe: the foreman's accepts only a live probe that was started "
    "with its permission-bypass flag."
)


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
        if (row := gate.find(agent)).get("status") == "closed":
            return row | {"replayed": True}
        probe = RetainedProbe(context, gate, row, workers)
        try:
            if "process" in row and "status" not in row:  # A killed run left it in flight.
                probe.row = gate.retain(row)
            request = probe.request(seconds, terms)
            if dry_run:
                return {"agent": agent, **preview(executor.prove(context.herdr, request))}
            return probe.close(request)
        except (Refused, HerdrError) as error:
            error.code = "herdr_error"
            add_recovery(error, context, row, FAILURE_KINDS["cleanup"])
            raise


class RetainedProbe:
    """A probe's row in the gate, or only its note if its process was never bound.

    `workers` are those of the context's config. Raises `Refused` unless that is the original one.
    """

    def __init__(self, context: Context, gate: Gate, row: Json, workers: dict[str, Json]) -> None:
        self.row, self._context, self._gate = row, context, gate
        self._worker = workers.get(row["worker_kind"])
        self._may_bind = True  # whether a first session that shows up may still be bound
        if "process" in row and refusals_in(verdicts := PROBE.check_files(self._probe())):
            raise Refused(verdicts)

    def request(self, seconds: float | None, terms: Terms) -> Request[Any]:
        if "process" in self.row:
            return agent_request(PROBE, self._probe(), seconds, self._evidence, terms)
        pane_id = self.row.get("pane_id") or self._context.herdr.pane_named(self.row["agent"])
        return pane_request(unused_pane_of(self.row, pane_id or ""), terms)

    def close(self, request: Request[Any]) -> Json:
        """Returns the row, which is now a receipt. Raises if the probe is preserved."""
        row, context = self.row, self._context
        report = executor.run(context.herdr, CLOSE, [request], context.shelf, self._stop_binding)
        progress = report[request]
        closure = rows.closure(progress.cleared().look.subject, progress.acted)
        ours = row.get("paneproof", {}) | {"archive": to_builtins(progress.archives[-1])}
        row |= {"status": "closed", "closure": closure, "paneproof": ours}
        if "process" in row:
            seal(row)
            try:
                self._gate.save()
            except PaneproofError as error:
                error.message += " The pane is closed."
                error.finish_with(resolve_command(context, row))
                raise
        self._gate.forget(row)
        return row

    def _stop_binding(self, _archived: object) -> None:
        self._may_bind = False

    def _probe(self) -> Probe:
        then, now = self.row["config_path"], self._context.paths.config
        return probe_of(self.row, then if canonical(then) == now else now, self._worker)

    def _evidence(self, look: Observation) -> Probe:
        """An agent that was retained at a dialog gets its session only once that is answered."""
        probe = self._probe()
        unbound = self._may_bind and self.row["phase"] == "startup" and probe.session is None
        if not (unbound and isinstance(look, Look) and (session := own_session(look, probe))):
            return probe
        if isinstance(agent_is_at_rest(look, probe), Proof):
            self.row["startup_native"] = to_builtins(session)
            self._gate.save()
        return self._probe()


def resolve_command(context: Context, row: Json) -> str:
    return context.command("resolve-probe", "--config", row["config_path"], "--agent", row["agent"])


def add_recovery(error: PaneproofError, context: Context, row: Json, failure_kind: str) -> None:
    """Make `error` name the retained probe and the exact command that resolves it."""
    command = resolve_command(context, row)
    helps = dict.fromkeys(each["help"] for each in error.details.get("refusals", []))
    needs_ours = "process" in row and not is_foremans_launch(row) and _has_a_foreman(context)
    whose = [_OURS_ONLY] if needs_ours else []
    condition = " ".join([*(helps or ["Look at the pane and settle what it shows."]), *whose])
    recovery: Json = {"outcome": "blocked", "operation": command, "condition": condition}
    error.details |= {
        "agent": row["agent"],
        "pane_id": row.get("pane_id"),
        "failure_kind": failure_kind,
        "failure_message": error.message,
        "recovery": recovery | {"evidence": {}},
    }
    error.message = " ".join([error.message, *whose])
    error.finish_with(command)


def _has_a_foreman(context: Context) -> bool:
    try:
        return not LiveState(context.paths.state).is_ours
    except PaneproofError:
        return False
