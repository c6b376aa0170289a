"""Reads a state and its sidecars, and gathers from them the case of one dispatch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paneproof.errors import Refused
from paneproof.observe import documents, dossier, files
from paneproof.observe.files import Locate, as_given
from paneproof.proof import rules
from paneproof.proof.evidence import (
    ABSENT,
    Absent,
    Case,
    File,
    Json,
    OriginArchive,
    Unknown,
    subject_of,
    verified_of,
)
from paneproof.proof.verdict import Place, Refusal
from paneproof.text.safe import quoted

SUPERVISION, BOOTSTRAP = ".supervision.json", ".bootstrap.json"


@contextmanager
def as_state_error() -> Iterator[None]:
    """Whatever is wrong with the state or a sidecar is a `state_error` to the foreman."""
    try:
        yield
    except Refused as error:
        raise Refused(error.refusals, "state_error") from None


@as_state_error()
def load_shared(kind: str, path: str, locate: Locate = as_given) -> Json | Absent:
    file = files.read(path, files.LARGE_LIMIT, locate)
    return ABSENT if file is ABSENT else documents.load(kind, file)


def _grouped(rows: Iterable[Json], key: str) -> defaultdict[Any, list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


class Watch:
    """A supervision document, by member."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.members = {member["id"]: member for member in document.get("members", [])}
        self._events = _grouped(document.get("events", []), "member")
        self._acknowledged = {row["event"] for row in document.get("acknowledgements", [])}

    def events(self, member: str) -> tuple[Json, ...]:
        return tuple(self._events.get(member, ()))

    def acknowledged(self, member: str) -> tuple[str, ...]:
        return tuple(row["id"] for row in self.events(member) if row["id"] in self._acknowledged)

    def moved(self, state_path: str) -> Refusal | None:
        if (bound_to := self.document.get("state_path", state_path)) == state_path:
            return None
        path = state_path + SUPERVISION
        message = f"{path} belongs to the state at {bound_to}."
        return Refusal(rules.STATE_MOVED, message, Place(path, pointer="/state_path"))


class Supervision(Watch):
    """The supervision file as it was at one moment."""

    @as_state_error()
    def __init__(self, state_path: str) -> None:
        self.path = state_path + SUPERVISION
        self._file = file = files.read(self.path, files.LARGE_LIMIT)
        super().__init__({} if file is ABSENT else documents.load("supervision", file))
        if refusal := self.moved(state_path):
            raise Refused([refusal])

    def is_current(self) -> bool:
        return files.observe(self.path, files.LARGE_LIMIT) == self._file


class Books:
    """The documents of one state, by dispatch. A file that is absent reads as empty."""

    def __init__(
        self,
        path: str,
        state: Json | Absent,
        bootstrap: Json | Absent,
        watch: Watch,
        locate: Locate = as_given,
    ) -> None:
        self.path, self._watch, self._locate = path, watch, locate
        self.state: Json = {} if state is ABSENT else state
        empty: Json = {"schema_version": 1, "origins": [], "outcomes": []}
        self.bootstrap: Json = empty if bootstrap is ABSENT else bootstrap
        rows = self.state.get("recovery", {}).get("dispatches", [])
        self.dispatches: dict[str, Json] = {row["id"]: row for row in rows}
        self._by_agent = _grouped(rows, "agent")
        self._assignments = _grouped(self.state.get("assignments", []), "agent")
        self._origins = _grouped(self.bootstrap["origins"], "dispatch")
        self._outcomes = _grouped(self.bootstrap["outcomes"], "dispatch")

    @property
    def supervision(self) -> Watch:
        return self._watch

    def dispatch(self, name: str) -> Json:
        if name not in self.dispatches:
            why = "has no dispatch" if self.state else "does not exist, so it has no dispatch"
            raise Refused([Refusal(rules.DISPATCH_UNKNOWN, f"{self.path} {why} {quoted(name)}.")])
        return self.dispatches[name]

    def origin(self, dispatch: Json) -> Json | Absent:
        rows = self._origins.get(dispatch["id"], [])
        return next((row for row in rows if _is_launch_of(row, dispatch)), ABSENT)

    def outcome(self, dispatch: Json) -> Json | Absent:
        rows = self._outcomes.get(dispatch["id"], [])
        return next((row for row in rows if _is_launch_of(row["origin"], dispatch)), ABSENT)

    def add_origin(self, row: Json) -> None:
        self.bootstrap["origins"].append(row)
        self._origins[row["dispatch"]].append(row)

    def add_outcome(self, row: Json) -> None:
        self.bootstrap["outcomes"].append(row)
        self._outcomes[row["dispatch"]].append(row)

    def record(self, file: File) -> Json:
        return self.record_in(documents.parse(file), file.path)

    def record_in(self, document: Any, path: str) -> Json:
        """The foreman begins recoveries with reasons that it cannot finish with. We take those."""
        name = document.get("dispatch") if isinstance(document, dict) else None
        begun = self._outcomes.get(name, []) if isinstance(name, str) else []
        inputs: list[Json] = [row["input"] for row in begun if row["input"] == document]
        return inputs[0] if inputs else documents.validated("record", document, path)

    def case(self, record: Json, endings: Sequence[str] = ()) -> Case:
        """Read the evidence files afresh."""
        dispatch, supervision = self.dispatch(record["dispatch"]), self.supervision
        name, agent, locate = dispatch["id"], dispatch["agent"], self._locate
        member: Json | Absent = supervision.members.get(name, ABSENT)
        report = (
            ABSENT if member is ABSENT else files.presence(member["assignment"]["report"], locate)
        )
        return Case(
            record=record,
            dispatch=dispatch,
            assignments=tuple(self._assignments.get(agent, ())),
            other_dispatches=tuple(row for row in self._by_agent[agent] if row is not dispatch),
            member=member,
            events=supervision.events(name),
            acknowledged=supervision.acknowledged(name),
            foreman=self._foreman(dispatch, supervision),
            origin=self.origin(dispatch),
            outcome=self.outcome(dispatch),
            common=files.observe(dispatch.get("common"), files.FROZEN_LIMIT, locate),
            brief=files.observe(dispatch.get("brief"), files.FROZEN_LIMIT, locate),
            snapshot=files.observe(record["evidence"], files.SNAPSHOT_LIMIT, locate),
            origin_archive=origin_archive(record.get("origin_evidence"), locate),
            report=report,
            endings=tuple(endings),
            attested=dossier.attested(self.path, name, locate),
        )

    def _foreman(self, dispatch: Json, supervision: Watch) -> Json | None:
        task = self.state["recovery"]["tasks"].get(dispatch["task"], {})
        if (task.get("authority") or {}).get("mode") != "service":
            return None
        identity: Json = (supervision.document.get("binding") or {}).get("identity", {})
        return identity


class Ledger(Books):
    """The books of a state that a job acts on."""

    _watch: Supervision

    def __init__(self, path: str) -> None:
        state, bootstrap = load_shared("state", path), load_shared("bootstrap", path + BOOTSTRAP)
        super().__init__(path, state, bootstrap, Supervision(path))

    @property
    def supervision(self) -> Supervision:
        """Watchers write this file without the state's lock, so it is read again if it changed."""
        if not self._watch.is_current():
            self._watch = Supervision(self.path)
        return self._watch


def _is_launch_of(origin: Json, dispatch: Json) -> bool:
    launch = subject_of(dispatch).pane_id, verified_of(dispatch)
    return (origin["pane_id"], origin["process"]) == launch


def origin_archive(path: str | None, locate: Locate) -> OriginArchive | Absent | Unknown:
    file = files.observe(path, files.SMALL_LIMIT, locate)
    if not isinstance(file, File):
        return file
    try:
        info = documents.load("process-info", file)
    except Refused as error:
        return Unknown(error.message)
    info = info.get("result", info)
    return OriginArchive(file.receipt, info.get("process_info", info))
