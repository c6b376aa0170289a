"""Writes a state of our own with a long past, as the first release left one: all in three files.

Its rows and archives are copies of the finished ones in fixtures/released, under other names.
"""

import json
from functools import cache
from pathlib import Path

from corpus import FIXTURES
from paneproof.executor.archive import seal
from scene import SIDECARS, load, save, sha256

_STATE = FIXTURES / "released/808aabb/own/state/state.json"
_TEMPLATES = {
    "recovered": "finished-2b9d0c8aa2",
    "dismissed": "dismissed-1016b9de1d",
    "aborted": "unlaunched-0a2ffbe0ae",
    "started": "dismissed-1016b9de1d",
    "probe": "probe-codex-febfba6a45",
}
ENDINGS = ("recovered", "dismissed", "aborted", "started")


def name_of(number):
    """The id of the dispatch with this number, which also says how it ended."""
    return f"{ENDINGS[number % len(ENDINGS)]}-{number:010}"


def record_of(state, name):
    return Path(f"{state}.paneproof/dispatches/{name}/record.json")


def rows_in(state, supervision, bootstrap, probes):
    """Every array that history takes rows from, by a name of its own."""
    return {
        "dispatches": state["recovery"]["dispatches"],
        "events": state["recovery"]["events"],
        "assignments": state["assignments"],
        "members": supervision["members"],
        "origins": bootstrap["origins"],
        "outcomes": bootstrap["outcomes"],
        "probes": probes["records"],
    }


def documents_of(state):
    """The state and the three files beside it. One that is absent has no rows."""
    empty = {"members": [], "origins": [], "outcomes": [], "records": []}
    paths = {kind: Path(f"{state}{end}") for kind, end in _SUFFIXES.items()}
    return {kind: load(path) if path.exists() else empty for kind, path in paths.items()}


def age(state, dispatches, probes=0):
    """Write a state with this many finished dispatches, and a gate with this many closed probes."""
    documents = documents_of(_STATE)
    arrays = rows_in(**documents)
    for array in arrays.values():
        array.clear()
    names = [*map(name_of, range(dispatches)), *(f"probe-{n:010}" for n in range(probes))]
    for name in names:
        rows = _copy(state, name)
        for row in rows["dispatches"] + [event["details"] for event in rows["events"]]:
            if "assignment_index" in row:
                row["assignment_index"] = len(arrays["assignments"])
        for key, array in arrays.items():
            array += rows[key]
    for sequence, event in enumerate(arrays["events"], 1):
        event["sequence"] = sequence
    documents["supervision"]["state_path"] = str(state)
    for kind, end in _SUFFIXES.items():
        save(Path(f"{state}{end}"), documents[kind])


_SUFFIXES = SIDECARS | {"probes": ".probes.json"}


@cache
def _template(ending):
    name, arrays = _TEMPLATES[ending], rows_in(**documents_of(_STATE))
    rows = {
        key: [r for r in array if f'"{name}"' in json.dumps(r)] for key, array in arrays.items()
    }
    if ending == "started":
        [row], [member] = rows["dispatches"], rows["members"]
        del row["paneproof"]["dismissal"], row["paneproof"]["snapshot"], rows["events"][-1]
        for each in (row, row["result"], rows["assignments"][0], rows["events"][-1]["details"]):
            each["status"] = "applied"
        row["result"] |= {"started": True, "landed": True}
        member |= {"active": True, "resolution": None}
    return json.dumps(rows)


def _copy(state, name):
    """The rows of one dispatch or probe. Its archive and its record are written."""
    ending, folder = name.partition("-")[0], Path(f"{state}.paneproof")
    rows = json.loads(_template(ending).replace(_TEMPLATES[ending], name))
    for row in (*rows["dispatches"], *rows["outcomes"], *rows["probes"]):
        if archive := row["paneproof"].get("archive"):
            text = Path(f"{_STATE}.paneproof", archive["name"]).read_text()
            digest = sha256(content := text.replace(_TEMPLATES[ending], name).encode())
            archive |= {"name": f"{digest[:16]}.json", "sha256": digest}
            folder.mkdir(parents=True, exist_ok=True)
            (folder / archive["name"]).write_bytes(content)
            seal(row)
    for outcome in rows["outcomes"]:
        save(record_of(state, name), outcome["input"])
    return rows
