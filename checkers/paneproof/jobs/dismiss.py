"""`dismiss`: give up on a dispatch whose pane is gone. Its work is recorded as unknown."""

import os

from paneproof.errors import PaneproofError, Refused
from paneproof.jobs import waiting
from paneproof.jobs.context import Context
from paneproof.observe.ledger import Ledger
from paneproof.proof.evidence import Json
from paneproof.proof.verdict import Refusal
from paneproof.store import assignment, locks, own, rows, writer

_PATIENCE = 5.0  # seconds; enough to wait out the short steps of dispatches in flight


def dismiss(dispatch: str, context: Context | None = None, *, reason: str) -> Json:
    """Closes nothing. A second call changes nothing and returns the first one's words."""
    context = context or Context()
    if not (reason := reason.strip()) or not reason.isprintable():
        raise PaneproofError("usage_error", "--reason must be one line that is not blank.")
    exists = os.path.exists(context.paths.state)
    with locks.transaction(context.paths, create=exists, patience=_PATIENCE):
        ledger = Ledger(context.paths.state)
        own.require_ours(ledger, "Settle its dispatches with the foreman.")
        ours = ledger.dispatch(dispatch)["paneproof"]
        if "dismissal" not in ours:
            row = waiting.require_waiting(ledger, dispatch)
            if isinstance(verdict := waiting.check_gone(context, row), Refusal):
                raise Refused([verdict])
            words = f"Dismissed, work unknown: {reason}"
            assignment.settle_member(ledger.path, dispatch, context.now, words)
            ours["dismissal"] = {"at": context.now, "reason": reason, "work": "unknown"}
            rows.add_event(ledger.state, context.now, "dispatch_dismissed", row, reason=reason)
            writer.write_json(ledger.path, ledger.state)
        said = {key: ours["dismissal"][key] for key in ("at", "reason", "work")}
        return {"dispatch": dispatch, "dismissed": True, **said}
