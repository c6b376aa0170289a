"""What a schema cannot say about a file: that its rows agree with each other."""

from collections.abc import Hashable, Iterable, Iterator

from msgspec import convert

from paneproof.agents import PROBED_KINDS
from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import Json, Session
from paneproof.core.verdict import Place, Refusal
from paneproof.host import documents

Flaws = Iterator[tuple[str, str]]  # a JSON pointer, and what is wrong there


def validated(kind: str, document: object, path: str) -> Json:
    """Raises `Refused` unless the document fits its schema, and its rows agree."""
    fitting = documents.validated(kind, document, path)
    if refusals := inconsistencies(kind, fitting, path):
        raise Refused(refusals)
    return fitting


def inconsistencies(kind: str, document: Json, path: str) -> list[Refusal]:
    """A refusal for each contradiction in a document that fits the schema of this kind."""
    check = _CHECKS.get(kind)
    return [
        Refusal(rules.FILE_INCONSISTENT, f"{path}: {at} {flaw}.", Place(path, pointer=at))
        for at, flaw in (check(document) if check else ())
    ]


def in_history(state: Json, array: str) -> int:
    """How many "events" or "assignments" a state has moved out. They keep their numbers."""
    return sum(int(each[array]) for each in state.get("paneproof", {}).get("history", []))


def _repeats(pointer: str, keys: Iterable[Hashable], what: str) -> Flaws:
    first: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        if first.setdefault(key, index) != index:
            yield f"{pointer}/{index}", f"repeats the {what} of row {first[key]}"


def _state(state: Json) -> Flaws:
    recovery = state.get("recovery", {"dispatches": [], "events": []})
    yield from _repeats("/recovery/dispatches", (row["id"] for row in recovery["dispatches"]), "id")
    moved, before = in_history(state, "events"), 0
    for index, event in enumerate(events := recovery["events"]):
        at, sequence = f"/recovery/events/{index}/sequence", event["sequence"]
        # History leaves gaps, but never takes the latest event.
        if not moved or index + 1 == len(events):
            if sequence != moved + index + 1:
                yield at, f"should be {moved + index + 1}"
        elif not before < sequence <= moved + index + 1:
            yield at, "is out of sequence"
        before = sequence


def _supervision(supervision: Json) -> Flaws:
    members = [member["id"] for member in supervision["members"]]
    yield from _repeats("/members", members, "id")
    for index, member in enumerate(supervision["members"]):
        if member["assignment"]["id"] != member["id"]:
            yield f"/members/{index}/assignment/id", "is not the member's id"
    known = {None, *members}
    for index, event in enumerate(supervision["events"]):
        if (event["seq"], event["id"]) != (index + 1, f"event-{index + 1}"):
            yield f"/events/{index}", "is out of sequence"
        if event["member"] not in known:
            yield f"/events/{index}/member", "names no member"
    events = {event["id"] for event in supervision["events"]}
    acknowledged = [row["event"] for row in supervision["acknowledgements"]]
    yield from _repeats("/acknowledgements", acknowledged, "event")
    for index, event in enumerate(acknowledged):
        if event not in events:
            yield f"/acknowledgements/{index}/event", "names no event"


def _bootstrap(bootstrap: Json) -> Flaws:
    embedded = [row["origin"] for row in bootstrap["outcomes"]]
    for pointer, origins in (("/origins", bootstrap["origins"]), ("/outcomes", embedded)):
        launches = ((row["dispatch"], row["pane_id"], row["process"]["pid"]) for row in origins)
        yield from _repeats(pointer, launches, "launch")
        for index, row in enumerate(origins):
            process = row["process"]
            if process["pane_id"] != row["pane_id"] or process["pid"] == row["shell_pid"]:
                yield f"{pointer}/{index}", "has a process that is not a job of its pane's shell"
    for index, row in enumerate(bootstrap["outcomes"]):
        if row["closure"] and row["closure"]["pane_id"] != row["origin"]["pane_id"]:
            yield f"/outcomes/{index}/closure/pane_id", "is not the origin's pane"


def _probes(gate: Json) -> Flaws:
    yield from _repeats("/records", (row["agent"] for row in gate["records"]), "agent")
    for index, row in enumerate(gate["records"]):
        at = f"/records/{index}"
        if row["schema_version"] != gate["schema_version"]:
            yield f"{at}/schema_version", "is not the file's"
        if row["process"]["pane_id"] != row["pane_id"]:
            yield f"{at}/process/pane_id", "is not the row's pane"
        sessions = ("native", "startup_native") if row["schema_version"] == 3 else ("native",)
        for key in sessions if row["kind"] in PROBED_KINDS else ():
            if row[key] is not None and not _is_session_of(row["kind"], row[key]):
                yield f"{at}/{key}", f"is not a {row['kind']} session"


def _is_session_of(kind: str, session: Json) -> bool:
    texts = {key: value for key, value in session.items() if isinstance(value, str)}
    return convert(texts, Session).is_of(kind)


def _config(config: Json) -> Flaws:
    kinds = config["worker_kinds"] if config["schema_version"] >= 7 else []
    yield from _repeats("/worker_kinds", (row["name"] for row in kinds), "name")


_CHECKS = {
    "state": _state,
    "supervision": _supervision,
    "bootstrap": _bootstrap,
    "probes": _probes,
    "config": _config,
}
