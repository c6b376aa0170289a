"""Rows that each fit the schema can still contradict each other."""

import json

import pytest

import corpus
from paneproof.dispatch.foreman.consistency import inconsistencies

SESSION = {"source": "herdr:codex", "agent": "codex", "kind": "id", "value": "01a2"}
FILES = {
    "state": ("receipts/bootstrap", "state.json"),
    "supervision": ("receipts/bootstrap", "state.json.supervision.json"),
    "bootstrap": ("receipts/bootstrap", "state.json.bootstrap.json"),
    "probes": ("probe/valid", "state.json.probes.json"),
    "config": ("probe/valid", "config.json"),
}


def flaws(kind, change):
    name, path = FILES[kind]
    document = json.loads(corpus.load(name)[1][path])
    assert inconsistencies(kind, document, path) == []
    change(document)
    return [refusal.place.pointer for refusal in inconsistencies(kind, document, path)]


def at(node, pointer):
    for step in pointer.split("/")[1:]:
        node = node[int(step) if isinstance(node, list) else step]
    return node


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("state", "/recovery/dispatches"),
        ("supervision", "/members"),
        ("supervision", "/acknowledgements"),
        ("bootstrap", "/origins"),
        ("bootstrap", "/outcomes"),
        ("probes", "/records"),
        ("config", "/worker_kinds"),
    ],
)
def test_a_repeated_row(kind, rows):
    assert flaws(kind, lambda file: at(file, rows).insert(0, at(file, rows)[0])) == [f"{rows}/1"]


@pytest.mark.parametrize(
    ("kind", "row", "change", "flaw"),
    [
        ("state", "/recovery/events/1", {"sequence": 3}, "/sequence"),
        ("supervision", "/members/0/assignment", {"id": "other"}, "/id"),
        ("supervision", "/events/0", {"seq": 2}, ""),
        ("supervision", "/events/0", {"member": "other"}, "/member"),
        ("supervision", "/acknowledgements/0", {"event": "event-2"}, "/event"),
        ("bootstrap", "/origins/0", {"pane_id": "w3:p1"}, ""),
        ("bootstrap", "/origins/0", {"shell_pid": 31433}, ""),
        ("bootstrap", "/outcomes/0/closure", {"pane_id": "w3:p1"}, "/pane_id"),
        ("probes", "/records/0", {"schema_version": 2}, "/schema_version"),
        ("probes", "/records/0/process", {"pane_id": "w3:p1"}, "/pane_id"),
        (
            "probes",
            "/records/0",
            {"startup_native": SESSION | {"agent": "grok"}},
            "/startup_native",
        ),
        ("probes", "/records/0", {"native": SESSION | {"source": "herdr:grok"}}, "/native"),
        ("probes", "/records/0", {"native": SESSION | {"kind": "title"}}, "/native"),
        *(
            ("probes", "/records/0", {"native": SESSION | {"value": bad}}, "/native")
            for bad in (1, " ", "a\n")
        ),
    ],
)
def test_a_row_at_odds_with_the_rest(kind, row, change, flaw):
    assert flaws(kind, lambda file: at(file, row).update(change)) == [row + flaw]


def test_what_is_consistent():
    session = SESSION | {"kind": "path"}
    assert flaws("probes", lambda gate: gate["records"][0].update(native=session)) == []
    assert flaws("bootstrap", lambda file: file["outcomes"][0].update(closure=None)) == []
    assert flaws("state", lambda state: state.pop("recovery")) == []
    assert flaws("config", lambda config: config.update(schema_version=6, worker_kinds=0)) == []
