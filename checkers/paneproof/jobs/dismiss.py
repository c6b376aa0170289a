"""`dismiss`: give up on a dispatch whose pane is gone. Its work is recorded as unknown."""

from paneproof.errors import Refused
from paneproof.jobs import waiting
from paneproof.jobs.context import Context, checked_reason
from paneproof.observe.ledger import Ledger
from paneproof.proof.evidence import Json
from paneproof.proof.verdict import Refusal
from paneproof.store import assignment, locks, own, rows, writer


def dismiss(dispatch: str, context: Context | None = None, *, reason: str) -> Json:
    """Closes nothing. A second call changes nothing and returns the first one's words."""
    context = context or Context()
    reason = checked_reason(reason)
    with locks.transaction(context.paths):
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
