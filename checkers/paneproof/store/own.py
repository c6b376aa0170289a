"""A state of paneproof's own: the foreman's shapes, marked as ours."""

from paneproof.errors import PaneproofError
from paneproof.observe.ledger import Ledger
from paneproof.proof.evidence import Json
from paneproof.store import paths

_MARK = {"paneproof": {"schema_version": 1}}
_COLLECTIONS = (
    *("checkpoints", "plans", "dispatches", "context_permissions", "events", "hand_clearances"),
    *("historical_attempts", "role_clearances", "delivery_recoveries", "refusal_authorizations"),
    *("diagnoses", "legacy_ruling_recoveries", "approaches"),
)


def new_state(path: str) -> Json:
    """An empty state. In the foreman's home it is the foreman's."""
    recovery = {"schema_version": 17, "tasks": {}, **{name: [] for name in _COLLECTIONS}}
    state = {"schema_version": 11, "snapshots": [], "assignments": [], "recovery": recovery}
    in_its_home = path == paths.canonical(paths.default("state", "foreman"))
    return state | {"specialist_assessments": []} | ({} if in_its_home else _MARK)


def new_supervision(state_path: str) -> Json:
    arrays = ("members", "events", "acknowledgements", "holds", "watchers")
    head = {"schema_version": 1, "state_path": state_path, "binding": None}
    return head | {name: [] for name in arrays} | _MARK


def is_ours(ledger: Ledger) -> bool:
    """A state that `measure` began stops being ours once the foreman has used it."""
    state = ledger.state or new_state(ledger.path)
    rows = [state, *ledger.dispatches.values(), ledger.supervision.document or _MARK]
    return "recovery" in state and all("paneproof" in row for row in rows)


def require_ours(ledger: Ledger, instead: str) -> None:
    if not is_ours(ledger):
        message = f"{ledger.path} is the foreman's state. {instead}"
        raise PaneproofError("usage_error", message)
