"""What an error says of a probe that was retained."""

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import ownership
from paneproof.dispatch.foreman.config import is_foremans_launch
from paneproof.dispatch.foreman.state import LiveState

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
        return not ownership.is_ours(LiveState(context.paths.state))
    except PaneproofError:
        return False
