"""Lint holds a state's history to all that it holds the state to."""

import json
import shutil
from pathlib import Path

import pytest

from aged import age, name_of, record_of
from paneproof.dispatch.foreman import slimming
from scene import editing, load, run, sha256

RECOVERED, DISMISSED, ABORTED, _ = map(name_of, range(4))


@pytest.fixture
def state(tmp_path, monkeypatch):
    """Its first segment has four dispatches, one of each ending, and its second has four probes."""
    monkeypatch.setattr(slimming, "KEPT", 1)
    monkeypatch.setattr(slimming, "BATCH", 4)
    age(state := tmp_path.resolve() / "state.json", 5, probes=5)
    slimming.slim(str(state))
    assert findings(state) == []
    return state


def findings(*words):
    report = json.loads(run("lint", *words, "--format=json").stdout)
    return [(each["code"], each["pointer"]) for each in report["findings"]]


def segment_of(state, index=0):
    digest = load(state)["paneproof"]["history"][index]["sha256"]
    return Path(f"{state}.paneproof/history/{digest[:16]}.json")


def forge(state, change, index=0):
    """Edit a segment, and make its name and the state's digest of it fit."""
    segment = load(path := segment_of(state, index))
    change(segment)
    digest = sha256(content := json.dumps(segment).encode())
    path.rename(path := path.with_stem(digest[:16]))
    path.write_bytes(content)
    with editing(state) as document:
        document["paneproof"]["history"][index]["sha256"] = digest


def dispatches(segment):
    return segment["state"]["recovery"]["dispatches"]


@pytest.mark.parametrize(
    ("index", "change", "finding"),
    [
        (
            0,
            lambda segment: segment["bootstrap"]["outcomes"][0]["closure"].update(replayed=True),
            ("PP703", "/bootstrap/outcomes/0"),
        ),
        (
            0,
            lambda segment: segment["bootstrap"]["outcomes"].clear(),
            ("PP703", "/state/recovery/dispatches/0"),
        ),
        (
            0,
            lambda segment: dispatches(segment)[2].update(task="other"),
            ("PP703", "/state/recovery/dispatches/2/paneproof"),
        ),
        (0, lambda segment: dispatches(segment).pop(2), ("PP703", None)),
        (1, lambda segment: segment["probes"]["records"].pop(), ("PP703", None)),
        (
            1,
            lambda segment: segment["probes"]["records"][1].pop("paneproof"),
            ("PP703", "/probes/records/1"),
        ),
        (
            0,
            lambda segment: dispatches(segment)[3].update(id=name_of(4)),
            ("PP109", "/state/recovery/dispatches/3"),
        ),
        (0, lambda segment: dispatches(segment)[0].pop("agent"), ("PP107", "/state")),
        (0, lambda segment: segment.update(schema_version=2), ("PP108", "/schema_version")),
    ],
)
def test_a_forged_digest_hides_no_edit_to_a_segment(state, index, change, finding):
    forge(state, change, index)
    assert findings(state) == [finding]


def test_each_archive_of_the_history_must_be_there_and_intact(state):
    for path in sorted(Path(f"{state}.paneproof").glob("*.json")):
        content = path.read_bytes()
        path.write_bytes(content + b" ")
        assert findings(state) == [("PP702", None)]
        path.unlink()
        assert [code for code, _ in findings(state)] == ["PP701"]
        path.write_bytes(content)


def test_a_segment_that_the_state_no_longer_lists_is_a_finding(state):
    with editing(state) as document:
        del document["paneproof"]["history"][1]
    assert findings(state) == [("PP703", None)] * (4 + 1)  # each archive, and the segment


@pytest.mark.parametrize("index", [0, -1])
def test_an_event_is_held_to_its_number_across_the_gaps(state, index):
    with editing(state) as document:
        events = document["recovery"]["events"]
        events[index]["sequence"] += 1
    assert findings(state)[0] == ("PP109", f"/recovery/events/{index % len(events)}/sequence")


def test_a_record_is_paired_with_its_dispatch_in_history(state):
    with editing(record := record_of(state, RECOVERED)) as document:
        document["reason"] = "Other words"
    assert findings(record, "--state", state) == findings(state.parent) == [("PP210", None)]


def test_a_segment_that_is_named_has_its_state_checked(state):
    path = segment_of(state, 1)
    segment_of(state).unlink()
    assert findings(path) == [("PP701", None)]


def test_what_stopped_a_dismissed_dispatch_is_no_finding_unless_it_is_named(state):
    record = record_of(state, DISMISSED)
    shutil.copytree(record_of(state, RECOVERED).parent, record.parent)
    with editing(record) as document:
        document["dispatch"] = DISMISSED
    (snapshot := record.with_name("pane.txt")).write_text("Unsent draft:\nGo.\n\nError: other\n$")
    assert findings(state.parent) == []
    assert "PP206" in dict(findings(record, state))
    assert findings(snapshot, state)
