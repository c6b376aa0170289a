"""`resolve-probe`: close a retained probe, and lift its gate. It sends no input."""

from typing import Any

from msgspec import to_builtins

from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import Json, Terms
from paneproof.dispatch.context import BY_NAME, Context, preview
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.config import load_workers
from paneproof.dispatch.foreman.gate import Gate
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.usage.advice import FAILURE_KINDS, add_recovery, resolve_command
from paneproof.dispatch.usage.requests import RetainedProbe, unbound_request
from paneproof.executor import protocol as executor
from paneproof.executor.acts import CLOSE
from paneproof.executor.archive import seal
from paneproof.executor.protocol import Progress, Request

_STARTUP_SECONDS = 10.0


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
