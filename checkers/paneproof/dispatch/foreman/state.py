"""Reads a state, the two files beside it that describe its dispatches, and its history.

A state of our own has the foreman's shapes, and is marked as ours. It moves its finished rows,
unchanged, into segments of history, and lists each segment with its digest. A file that it does
not list is no part of it.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import ABSENT, Absent, File, Json
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.consistency import validated
from paneproof.dispatch.foreman.paths import (
    BOOTSTRAP_SUFFIX,
    HISTORY,
    SUPERVISION_SUFFIX,
    canonical,
    default,
    our_folder,
)
from paneproof.host import documents, files, schema
from paneproof.host.files import Locate, as_given

_PARTS = ("state", "supervision", "bootstrap", "probes")  # each in the shape of that file
_STAMP = {"paneproof": {"schema_version": 1}}
# A foreman upgrades an older store and refuses a newer one. This is the first with worker kinds.
_OLDEST_STORE = 15
_COLLECTIONS = (
    *("checkpoints", "plans", "dispatches", "context_permissions", "events", "hand_clearances"),
    *("historical_attempts", "role_clearances", "delivery_recoveries", "refusal_authorizations"),
    *("diagnoses", "legacy_ruling_recoveries", "approaches"),
)


def load_shared(kind: str, path: str, locate: Locate = as_given) -> Json | Absent:
    """The state or a file beside it. To the foreman, any flaw of those is a `state_error`."""
    try:
        file = files.read(path, files.LARGE_LIMIT, locate)
        return ABSENT if file is ABSENT else validated(kind, documents.parse(file), path)
    except Refused as error:
        raise Refused(error.refusals, "state_error") from None


def _grouped(items: Iterable[Json], key: str) -> defaultdict[Any, list[Json]]:
    groups = defaultdict(list)
    for row in items:
        groups[row[key]].append(row)
    return groups


class Supervision:
    """A supervision file as it was at one moment, by member. One that is absent reads as empty."""

    def __init__(self, state_path: str, document: Json | Absent) -> None:
        self.path, self._state_path = state_path + SUPERVISION_SUFFIX, state_path
        self.document: Json = {} if document is ABSENT else document
        self.members: dict[str, Json] = {row["id"]: row for row in self.document.get("members", [])}
        self._events = _grouped(self.document.get("events", []), "member")
        self._acknowledged = {row["event"] for row in self.document.get("acknowledgements", [])}

    @classmethod
    def load(cls, state_path: str) -> Self:
        """Raises `Refused` for a file that is damaged, or that belongs to another state."""
        loaded = cls(state_path, load_shared("supervision", state_path + SUPERVISION_SUFFIX))
        if refusal := loaded.moved():
            raise Refused([refusal], "state_error")
        return loaded

    def events(self, member: str) -> list[Json]:
        return self._events.get(member, [])

    def unacknowledged(self, member: str) -> tuple[str, ...]:
        """The ids of the member's events that nobody has handled."""
        ids = (row["id"] for row in self.events(member))
        return tuple(each for each in ids if each not in self._acknowledged)

    def moved(self) -> Refusal | None:
        """Refuse a copy that lies beside another state than the one that it is bound to."""
        if (bound_to := self.document.get("state_path", self._state_path)) == self._state_path:
            return None
        message = f"{self.path} belongs to the state at {bound_to}."
        return Refusal(rules.STATE_MOVED, message, Place(self.path, pointer="/state_path"))


class State:
    """The documents of one state, by dispatch. A file that is absent reads as empty."""

    def __init__(
        self,
        path: str,
        document: Json | Absent,
        bootstrap: Json | Absent,
        supervision: Supervision,
        locate: Locate = as_given,
    ) -> None:
        self.path, self._supervision, self.locate = path, supervision, locate
        self.document: Json = {} if document is ABSENT else document
        empty: Json = {"schema_version": 1, "origins": [], "outcomes": []}
        self.bootstrap: Json = empty if bootstrap is ABSENT else bootstrap
        dispatches = self.document.get("recovery", {}).get("dispatches", [])
        self.dispatches: dict[str, Json] = {row["id"]: row for row in dispatches}
        self.dispatches_of = _grouped(dispatches, "agent")
        self.assignments_of = _grouped(self.document.get("assignments", []), "agent")
        self.origins_of = _grouped(self.bootstrap["origins"], "dispatch")
        self.outcomes_of = _grouped(self.bootstrap["outcomes"], "dispatch")

    @staticmethod
    def of_segment(path: str, segment: Json, locate: Locate = as_given) -> "State":
        """A segment of the history of the state at `path`, as a small state of its own."""
        supervision = Supervision(path, segment["supervision"])
        return State(path, segment["state"], segment["bootstrap"], supervision, locate)

    @property
    def supervision(self) -> Supervision:
        return self._supervision

    @property
    def is_ours(self) -> bool:
        """A state that `measure` began stops being ours once the foreman has used it."""
        document = self.document or new_state(self.path)
        parts = (document, *self.dispatches.values(), self.supervision.document or _STAMP)
        return "recovery" in document and all("paneproof" in part for part in parts)

    def dispatch(self, name: str) -> Json:
        """The row of this dispatch. Raises `Refused` if there is none."""
        if name not in self.dispatches:
            why = "has no dispatch" if self.document else "does not exist, so it has no dispatch"
            raise Refused([Refusal(rules.DISPATCH_UNKNOWN, f"{self.path} {why} {quoted(name)}.")])
        return self.dispatches[name]

    def origin(self, dispatch: Json) -> Json | None:
        """The record of the shell that launched this dispatch's process."""
        found = self.origins_of.get(dispatch["id"], [])
        return next((row for row in found if _is_launch_of(row, dispatch)), None)

    def outcome(self, dispatch: Json) -> Json | None:
        """The receipt of this dispatch's recovery, if one has begun."""
        found = self.outcomes_of.get(dispatch["id"], [])
        return next((row for row in found if _is_launch_of(row["origin"], dispatch)), None)

    def unsettled(self) -> list[Json]:
        """Codex dispatches that never started a turn, and recoveries that never finished."""
        members = self.supervision.members
        return [row for row in self.dispatches.values() if self._waits(row, members)]

    def is_unsettled(self, row: Json) -> bool:
        return self._waits(row, self.supervision.members)

    def _waits(self, row: Json, members: dict[str, Json]) -> bool:
        if "dismissal" in row.get("paneproof", {}):
            return False
        if outcome := self.outcome(row):
            return outcome["closure"] is None
        if row.get("provider") != "codex" or "worker_kind" not in row:
            return False
        unstarted = row["status"] == "applied" and (row.get("result") or {}).get("started") is False
        unanswered = members.get(row["id"], {}).get("active") and row.get("report") is None
        return row["status"] in rows.PENDING or bool(unstarted and unanswered)

    def add_origin(self, row: Json) -> None:
        self.bootstrap["origins"].append(row)
        self.origins_of[row["dispatch"]].append(row)

    def add_outcome(self, row: Json) -> None:
        self.bootstrap["outcomes"].append(row)
        self.outcomes_of[row["dispatch"]].append(row)

    def load_record(self, path: str) -> Json:
        return self.checked_record(documents.parse(files.require(path, files.SMALL_LIMIT)), path)

    def checked_record(self, document: Any, path: str) -> Json:
        """Hold a record to its schema, unless it has begun a recovery of this state already.

        The foreman begins recoveries with reasons that the schema refuses, and we finish those.
        """
        name = document.get("dispatch") if isinstance(document, dict) else None
        begun = self.outcomes_of.get(name, []) if isinstance(name, str) else []
        inputs: list[Json] = [row["input"] for row in begun if row["input"] == document]
        return inputs[0] if inputs else validated("record", document, path)


class LiveState(State):
    """A state that a command acts on. Raises `Refused` if a file of it is damaged."""

    def __init__(self, path: str) -> None:
        document = load_shared("state", path)
        bootstrap = load_shared("bootstrap", path + BOOTSTRAP_SUFFIX)
        self._version = files.Version(path + SUPERVISION_SUFFIX)
        self._recalled_members: dict[str, Json] = {}
        super().__init__(path, document, bootstrap, Supervision.load(path))

    def dispatch(self, name: str) -> Json:
        """One that is in history is brought back, to be read. It is in none of the documents."""
        if name not in self.dispatches:
            for segment in segments_naming(self.path, self.document, name):
                old = State.of_segment(self.path, segment)
                if name in old.dispatches:
                    self._recall(old, old.dispatches[name])
                    break
        return super().dispatch(name)

    def _recall(self, old: State, row: Json) -> None:
        name, agent = row["id"], row["agent"]
        self.dispatches[name], self.dispatches_of[agent] = row, [row]
        self.assignments_of[agent] = old.assignments_of[agent]
        self.origins_of[name], self.outcomes_of[name] = old.origins_of[name], old.outcomes_of[name]
        if member := old.supervision.members.get(name):
            self._recalled_members[name] = member

    @property
    def supervision(self) -> Supervision:
        """Watchers write this file without the state's lock, so it is read again if it changed."""
        if not self._version.is_current():
            version = files.Version(self._supervision.path)
            self._supervision, self._version = Supervision.load(self.path), version
        self._supervision.members.update(self._recalled_members)
        return self._supervision


def _is_launch_of(origin: Json, dispatch: Json) -> bool:
    launch = rows.pane_id_of(dispatch), rows.verified_of(dispatch)
    return (origin["pane_id"], origin["process"]) == launch


def digests_in(state: Json) -> list[str]:
    """The digest of each of the state's segments, the oldest first."""
    return [each["sha256"] for each in state.get("paneproof", {}).get("history", [])]


def segment_path(state_path: str, digest: str) -> str:
    return our_folder(state_path, HISTORY, f"{digest[:16]}.json")


def load_segment(state_path: str, digest: str, locate: Locate = as_given) -> Json:
    """Raises `Refused` unless the segment is there, and its digest starts with this one."""
    return _parsed_segment(_read_segment(state_path, digest, locate), digest)


def segments_naming(state_path: str, state: Json, name: str) -> Iterator[Json]:
    """Each segment in which this name occurs, the latest first. No other is parsed.

    If the caller reads on to the end, a segment that is missing or damaged raises `Refused`,
    since it may be the one that was wanted.
    """
    spelled, flaws = json.dumps(name).encode(), []
    for digest in reversed(digests_in(state)):
        try:
            if spelled in (file := _read_segment(state_path, digest, as_given)).content:
                yield _parsed_segment(file, digest)
        except Refused as error:
            flaws += error.refusals
    if flaws:
        raise Refused(flaws[:1], "state_error")


def _read_segment(state_path: str, digest: str, locate: Locate) -> File:
    path = segment_path(state_path, digest)
    try:
        return files.require(path, files.LARGE_LIMIT, locate)
    except Refused as error:
        message = f"{error.message} It holds a part of the state's history."
        raise Refused([Refusal(rules.ARCHIVE_MISSING, message, Place(path))]) from None


def _parsed_segment(file: File, digest: str) -> Json:
    if refusal := documents.altered(file, digest):
        raise Refused([refusal])
    segment = documents.load("history", file)
    for part in _PARTS:
        for refusal in schema.mismatches(part, segment[part], f"{file.path}#/{part}"):
            raise Refused([refusal._replace(place=Place(file.path, pointer=f"/{part}"))])
    return segment


def new_state(path: str) -> Json:
    """An empty state. In the foreman's home it is the foreman's."""
    recovery = {"schema_version": _OLDEST_STORE, "tasks": {}} | {name: [] for name in _COLLECTIONS}
    state = {"schema_version": 11, "snapshots": [], "assignments": [], "recovery": recovery}
    in_its_home = path == canonical(default("state", "foreman"))
    return state | {"specialist_assessments": []} | ({} if in_its_home else _STAMP)


def new_supervision(state_path: str) -> Json:
    arrays = ("members", "events", "acknowledgements", "holds", "watchers")
    head = {"schema_version": 1, "state_path": state_path, "binding": None}
    return head | {name: [] for name in arrays} | _STAMP


def our_state(path: str, instead: str) -> LiveState:
    """Raises for the foreman's state, and says what to do `instead`."""
    if not (state := LiveState(path)).is_ours:
        raise PaneproofError("usage_error", f"{path} is the foreman's state. {instead}")
    return state
