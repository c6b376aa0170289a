"""A state of paneproof's own: the foreman's shapes, marked as ours."""

import msgspec

from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json
from paneproof.dispatch.foreman import paths
from paneproof.dispatch.foreman.state import State
from paneproof.host import files

_STAMP = {"paneproof": {"schema_version": 1}}
# A foreman upgrades an older store and refuses a newer one. This is the first with worker kinds.
_OLDEST_STORE = 15
_COLLECTIONS = (
    *("checkpoints", "plans", "dispatches", "context_permissions", "events", "hand_clearances"),
    *("historical_attempts", "role_clearances", "delivery_recoveries", "refusal_authorizations"),
    *("diagnoses", "legacy_ruling_recoveries", "approaches"),
)


class _HasOurKey(msgspec.Struct):
    paneproof: Json


def may_be_ours(path: str) -> bool:
    """This only skims the file, so that a large state of the foreman's is not loaded twice."""
    try:
        msgspec.json.decode(files.require(path, files.LARGE_LIMIT).content, type=_HasOurKey)
    except (Refused, ValueError, RecursionError):
        return False
    return True


def new_state(path: str) -> Json:
    """An empty state. In the foreman's home it is the foreman's."""
    recovery = {"schema_version": _OLDEST_STORE, "tasks": {}} | {name: [] for name in _COLLECTIONS}
    state = {"schema_version": 11, "snapshots": [], "assignments": [], "recovery": recovery}
    in_its_home = path == paths.canonical(paths.default("state", "foreman"))
    return state | {"specialist_assessments": []} | ({} if in_its_home else _STAMP)


def new_supervision(state_path: str) -> Json:
    arrays = ("members", "events", "acknowledgements", "holds", "watchers")
    head = {"schema_version": 1, "state_path": state_path, "binding": None}
    return head | {name: [] for name in arrays} | _STAMP


def is_ours(state: State) -> bool:
    """A state that `measure` began stops being ours once the foreman has used it."""
    document = state.document or new_state(state.path)
    if not ("recovery" in document and "paneproof" in document):
        return False
    return all(
        "paneproof" in row
        for row in (*state.dispatches.values(), state.supervision.document or _STAMP)
    )


def require_ours(state: State, instead: str) -> None:
    """Raise for the foreman's state, saying what to do `instead`."""
    if not is_ours(state):
        message = f"{state.path} is the foreman's state. {instead}"
        raise PaneproofError("usage_error", message)
