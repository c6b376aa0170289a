"""`dismiss`: give up on a dispatch whose pane is gone. Its work is recorded as unknown."""

from paneproof.context import Context
from paneproof.core.errors import Refused
from paneproof.core.model import Json
from paneproof.foreman import ownership, rows
from paneproof.foreman.state import LiveState
from paneproof.foreman.transaction import transaction
from paneproof.host import writer
from paneproof.recovery import unsettled
from paneproof.recovery.dispatch_rows import settle_member
from paneproof.recovery.words import checked_reason


def dismiss(dispatch: str, context: Context | None = None, *, reason: str) -> Json:
    """Closes nothing. A second call changes nothing and returns the first one's words."""
    context = context or Context()
    reason = checked_reason(reason)
    with transaction(context.paths):
        state = LiveState(context.paths.state)
        ownership.require_ours(state, "Settle its dispatches with the foreman.")
        ours = state.dispatch(dispatch)["paneproof"]
        if "dismissal" not in ours:
            row = unsettled.require(state, dispatch)
            if refusal := unsettled.what_is_left(context, row):
                raise Refused([refusal])
            words = f"Dismissed, work unknown: {reason}"
            settle_member(state.path, dispatch, context.now, words)
            ours["dismissal"] = {"at": context.now, "reason": reason, "work": "unknown"}
            rows.add_event(state.document, context.now, "dispatch_dismissed", row, reason=reason)
            writer.write_json(state.path, state.document)
        said = {key: ours["dismissal"][key] for key in ("at", "reason", "work")}
        return {"dispatch": dispatch, "dismissed": True, **said}
