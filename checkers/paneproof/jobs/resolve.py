"""`resolve-probe`: close a retained probe, and lift its gate. It sends no input."""

from paneproof import executor
from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.jobs import commands
from paneproof.jobs.context import Context, preview
from paneproof.jobs.launch import prove_unused
from paneproof.jobs.probe_proof import await_proof, launch_of, probe_of, prove_probe
from paneproof.jobs.retained import FAILURE_KINDS, add_recovery
from paneproof.observe.probes import load_workers
from paneproof.proof import rules
from paneproof.proof.evidence import Json, Launch, Probe, Vacancy
from paneproof.proof.policy import Clearance
from paneproof.proof.verdict import Refusal
from paneproof.store import archive, locks, rows
from paneproof.store.gate import Gate
from paneproof.text.safe import quoted

_STARTUP_SECONDS = 10.0


def resolve_probe(agent: str, context: Context | None = None, *, dry_run: bool = False) -> Json:
    """Returns the gate's row, closed. Raises `PaneproofError` if the probe is preserved."""
    context = context or Context()
    with locks.transaction(context.paths, dry_run=dry_run):
        workers = load_workers(context.paths.config)
        gate = Gate(context.paths.state, read_only=dry_run)
        row = next((each for each in gate.rows + gate.in_flight if each["agent"] == agent), None)
        if row is None:
            raise Refused([Refusal(rules.PROBE_UNKNOWN, f"No probe is named {quoted(agent)}.")])
        if row.get("status") == "closed":
            return row | {"replayed": True}
        probe = probe_of(row, context.paths.config, workers) if "process" in row else None
        try:
            if probe is None:
                return _resolve_unbound(context, gate, row, dry_run)
            if "status" not in row:  # A killed run left it in flight.
                probe = probe._replace(row=gate.retain(row))
            return _resolve(context, gate, probe, dry_run)
        except (Refused, HerdrError) as error:
            error.code = "herdr_error"
            add_recovery(error, context, row, FAILURE_KINDS["cleanup"])
            raise


def _resolve(context: Context, gate: Gate, probe: Probe, dry_run: bool) -> Json:
    row, clearance = probe.row, await_proof(context, probe, gate, _STARTUP_SECONDS)
    if dry_run:
        return _preview(clearance)
    ours = _archive(context, probe, clearance)
    closed_now = executor.close(context.herdr, clearance, lambda: prove_probe(context, probe))
    row |= {"status": "closed", "closure": rows.closure(probe.subject, closed_now)}
    if ours:
        row["paneproof"] = row.get("paneproof", {}) | ours
        archive.seal(row)
    try:
        gate.save()
    except PaneproofError as error:
        error.message += " The pane is closed."
        error.finish_with(commands.resolve(context, row))
        raise
    gate.forget(row)
    return row


def _resolve_unbound(context: Context, gate: Gate, note: Json, dry_run: bool) -> Json:
    launch = launch_of(context, note)
    clearance = prove_unused(context.herdr, launch)
    if dry_run:
        return _preview(clearance)
    ours = note["paneproof"] | _archive(context, launch, clearance)
    closed_now = executor.close(
        context.herdr, clearance, lambda: prove_unused(context.herdr, launch)
    )
    gate.forget(note)
    closure = rows.closure(launch.subject, closed_now)
    return note | {"status": "closed", "closure": closure, "paneproof": ours}


def _archive(context: Context, case: Probe | Launch, clearance: Clearance) -> Json:
    """What the receipt says of the archive. A pane that is gone has none."""
    if isinstance(clearance.look, Vacancy):
        return {}
    return {"archive": archive.save(context.paths.state, context.now, case, clearance)}


def _preview(clearance: Clearance) -> Json:
    return {"agent": clearance.look.subject.agent, **preview(clearance)}
