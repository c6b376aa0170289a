"""Moves finished rows out of a state of our own, into its history.

The segments are written first, and count only once the state lists them. The same write of the
state drops its own rows. The files beside it then drop theirs. Until that is done the
state marks the segments `unswept`, so that the next command finishes the job after a crash.

No row is changed or renumbered, so every seal holds and no `apply` in flight is disturbed.
"""

import json
from collections import defaultdict
from contextlib import suppress

from paneproof.core.errors import Refused
from paneproof.core.model import ABSENT, Json, Unknown, sha256
from paneproof.dispatch.checks.shared import Trace, survivor
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.gate import Gate, load_gate
from paneproof.dispatch.foreman.paths import BOOTSTRAP_SUFFIX, GATE_SUFFIX, SUPERVISION_SUFFIX
from paneproof.dispatch.foreman.state import (
    LiveState,
    State,
    load_segment,
    load_shared,
    new_supervision,
    segment_path,
)
from paneproof.host import locks, processes, writer

KEPT = 100  # the latest finished dispatches, and the latest closed probes, stay where they are
BATCH = 50  # of each, this many go into one segment, and nothing moves until that many can


def slim(state_path: str) -> None:
    """The caller holds the state's lock. A damaged file is left for the command to report."""
    try:
        state, gate = LiveState(state_path), load_gate(state_path)[0]
    except Refused:
        return
    if not state.is_ours:
        return
    if _unswept(state.document):
        _drop_moved_rows(state_path, state.document)
        gate = load_gate(state_path)[0]
    closed = [row for row in gate["records"] if row["status"] == "closed" and "paneproof" in row]
    dispatches, probes = _batches(_finished(state)), _batches(closed)
    if dispatches or probes:
        _move(state, dispatches, probes)
        _drop_moved_rows(state_path, state.document)


def _batches(finished: list[Json]) -> list[list[Json]]:
    old = finished[:-KEPT] if len(finished) >= KEPT + BATCH else []
    return [old[start : start + BATCH] for start in range(0, len(old), BATCH)]


def _finished(state: State) -> list[Json]:
    """The dispatches that wait for nothing and have no live process, the oldest first."""
    over = [
        row
        for row in state.dispatches.values()
        if (row["status"] not in rows.PENDING or "dismissal" in row["paneproof"])
        and not state.is_unsettled(row)
        and not state.supervision.events(row["id"])  # A watcher's events need their member.
    ]
    if len(over) < KEPT + BATCH:
        return []
    table = processes.table(None, [trace.pid for row in over for trace in _traces(row)])
    if isinstance(table, Unknown):
        return []
    last = {
        _dispatch_of(event): event["sequence"] for event in state.document["recovery"]["events"]
    }
    dead = (row for row in over if not survivor(table, _traces(row)))
    return sorted(dead, key=lambda row: last.get(row["id"], 0))


def _traces(row: Json) -> list[Trace]:
    recorded = (row["paneproof"].get(key) for key in ("shell", "process"))
    return [Trace(int(each["pid"]), each["birth"]) for each in recorded if each and each["birth"]]


def _dispatch_of(event: Json) -> str:
    return str(event["details"].get("dispatch"))


def _move(state: State, dispatches: list[list[Json]], probes: list[list[Json]]) -> None:
    document, events = state.document, defaultdict(list)
    for event in document["recovery"]["events"]:
        events[_dispatch_of(event)].append(event)
    listed = [_save(state, batch, events, []) for batch in dispatches]
    listed += [_save(state, [], events, batch) for batch in probes]
    moved = {row["id"]: row["agent"] for batch in dispatches for row in batch}
    agents, recovery = set(moved.values()), document["recovery"]
    document["assignments"] = [row for row in document["assignments"] if row["agent"] not in agents]
    recovery["dispatches"] = [row for row in recovery["dispatches"] if row["id"] not in moved]
    recovery["events"] = [row for row in recovery["events"] if _dispatch_of(row) not in moved]
    ours = document["paneproof"]
    ours |= {"schema_version": 2, "history": [*ours.get("history", []), *listed]}
    writer.write_json(state.path, document)


def _save(
    state: State, dispatches: list[Json], events_of: dict[str, list[Json]], probes: list[Json]
) -> Json:
    """Write one segment, and return the entry by which the state lists it."""
    names, members = [row["id"] for row in dispatches], state.supervision.members
    events = [event for name in names for event in events_of[name]]
    assignments = [each for row in dispatches for each in state.assignments_of[row["agent"]]]
    recovery = {"schema_version": state.document["recovery"]["schema_version"], "tasks": {}}
    recovery |= {"dispatches": dispatches, "events": events}
    segment = {
        "schema_version": 1,
        "state": {"assignments": assignments, "recovery": recovery},
        "supervision": new_supervision(state.path)
        | {"members": [members[name] for name in names if name in members]},
        "bootstrap": {
            "schema_version": 1,
            "origins": [row for name in names for row in state.origins_of[name]],
            "outcomes": [row for name in names for row in state.outcomes_of[name]],
        },
        "probes": {"schema_version": 3, "records": probes},
    }
    digest = sha256(content := json.dumps(segment, separators=(",", ":")).encode() + b"\n")
    writer.write(segment_path(state.path, digest), content)
    counts = {"assignments": len(assignments), "events": len(events)}
    return {"sha256": digest, **counts, "unswept": True}


def _unswept(document: Json) -> list[Json]:
    return [each for each in document["paneproof"].get("history", []) if each.get("unswept")]


def _drop_moved_rows(state_path: str, document: Json) -> None:
    """Drop from the files beside the state all rows that its unswept segments hold."""
    names, agents = set(), set()
    for entry in _unswept(document):
        del entry["unswept"]
        with suppress(Refused):  # Its rows then stay where they are, and lint reports it.
            segment = load_segment(state_path, entry["sha256"])
            names |= {row["id"] for row in segment["state"]["recovery"]["dispatches"]}
            agents |= {row["agent"] for row in segment["probes"]["records"]}
    _drop("bootstrap", state_path + BOOTSTRAP_SUFFIX, ("origins", "outcomes"), "dispatch", names)
    with locks.exclusive(state_path + SUPERVISION_SUFFIX):
        _drop("supervision", state_path + SUPERVISION_SUFFIX, ("members",), "id", names)
    gate = Gate(state_path)
    for agent in agents:
        gate.forget({"agent": agent})  # A note that has outlived its row would gate again.
    _drop("probes", state_path + GATE_SUFFIX, ("records",), "agent", agents)
    writer.write_json(state_path, document)


def _drop(kind: str, path: str, arrays: tuple[str, ...], key: str, names: set[str]) -> None:
    if names and (document := load_shared(kind, path)) is not ABSENT:
        for array in arrays:
            document[array] = [row for row in document[array] if row[key] not in names]
        writer.write_json(path, document)
