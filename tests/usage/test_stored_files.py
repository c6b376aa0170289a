"""The gate and the snapshots stay readable to the foreman. A damaged file is left as it is."""

import json
import shutil

import pytest

from paneproof.dispatch.foreman.paths import Paths
from paneproof.dispatch.foreman.state import new_state
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.host import schema
from scene import load, save
from scene.probes import SAMPLES


def place(lab, version):
    shutil.copy(SAMPLES / "config.json", lab.config)
    save(lab.gate, gate := load(SAMPLES / f"probes.v{version}.json"))
    return gate


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("command", ["measure", "resolve-probe"])
def test_both_commands_migrate_the_gate_with_its_proof_intact(lab, version, command):
    gate = place(lab, version)
    gate["note"] = gate["records"][0]["note"] = "kept"
    save(lab.gate, gate)
    lab.refuse("ping")
    lab.run(command, *(["--agent", "nobody"] if command == "resolve-probe" else []))
    added = {"phase": "startup", "startup_native": None}
    rows = [added | row | {"schema_version": 3} for row in gate["records"]]
    assert load(lab.gate) == {"schema_version": 3, "records": rows, "note": "kept"}
    assert schema.is_valid("probes", load(lab.gate))


def test_a_dry_run_and_status_do_not_migrate(lab):
    name = place(lab, 1)["records"][0]["agent"]
    before = lab.gate.read_bytes()
    lab.resolve("--dry-run", agent=name)
    assert lab.run("status").result
    assert lab.gate.read_bytes() == before


def test_the_foremans_pending_rows_gate_with_no_call(lab):
    place(lab, 3)
    kinds = [each["error"]["details"]["failure_kind"] for each in lab.measure().values()]
    assert kinds == ["startup_dialog_pending", "startup_dialog_pending", "probe_cleanup_unproved"]
    assert lab.tap.calls == []


def test_a_row_is_written_in_the_foremans_order_and_layout(lab):
    lab.retain()
    theirs = load(SAMPLES / "probes.v3.json")["records"][1]
    assert (list(lab.gate_row), list(lab.gate_row["process"])) == (
        [*theirs, "paneproof"],
        list(theirs["process"]),
    )
    assert lab.gate.read_text() == json.dumps(load(lab.gate), indent=2) + "\n"


def assert_refused_untouched(lab, code):
    before = lab.gate.read_bytes()
    for done in (lab.run("measure"), lab.resolve(agent="probe-codex-main-f5e4d3c2b1")):
        assert (done.error["error"], set(done.codes), done.stdout) == ("state_error", {code}, "")
        assert "recovery" not in done.error["details"]
    assert (lab.gate.read_bytes(), lab.tap.calls) == (before, [])


SESSION = {"source": "herdr:codex", "agent": "codex", "kind": "id", "value": "first"}
GONE = object()


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"phase": GONE}, "PP107"),
        ({"startup_native": GONE}, "PP107"),
        ({"at": "2026-10-14T12:00:00"}, "PP107"),
        ({"config_sha256": "abc"}, "PP107"),
        ({"tier": {"model": "m", "extra": 1}}, "PP107"),
        ({"closure": {"closed": True}}, "PP107"),
        ({"status": "closed"}, "PP107"),
        ({"process": {"source": "process_argv", "pid": True, "pane_id": "w10:p1"}}, "PP107"),
        ({"native": {"value": "first"}}, "PP107"),
        ({"native": SESSION, "startup_native": SESSION}, "PP107"),
        ({"phase": "cleanup", "startup_native": SESSION}, "PP107"),
        ({"startup_native": SESSION | {"agent": "grok"}}, "PP109"),
        ({"pane_id": "w99:p1"}, "PP109"),
        ({"schema_version": 2}, "PP109"),
        ({"agent": "probe-grok-main-a0b1c2d3e4"}, "PP109"),
    ],
)
def test_a_damaged_row_stops_both_commands(lab, changes, code):
    gate = place(lab, 3)
    row = gate["records"][1] | changes
    gate["records"][1] = {key: value for key, value in row.items() if value is not GONE}
    save(lab.gate, gate)
    assert_refused_untouched(lab, code)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b'{"schema_version": 4, "records": []}', "PP108"),
        (b'{"schema_version": 1, "records": [{}]}', "PP107"),
        (b"null", "PP107"),
        (b"", "PP104"),
        (b"\xff", "PP103"),
    ],
)
def test_a_newer_or_unreadable_gate_stops_both_commands(lab, content, code):
    place(lab, 3)
    lab.gate.write_bytes(content)
    assert_refused_untouched(lab, code)


def test_a_dangling_link_is_not_a_first_use(lab):
    lab.gate.parent.mkdir()
    lab.gate.symlink_to("nowhere")
    assert (lab.run("measure").error["error"], lab.tap.calls) == ("state_error", [])


def test_a_damaged_state_is_found_before_any_probe(lab):
    save(lab.state, {"schema_version": 99})
    assert (lab.run("measure").error["error"], lab.tap.calls) == ("state_error", [])


def test_a_mistyped_state_leaves_no_folder(lab):
    assert lab.resolve(agent="any").codes == ["PP601"]
    assert not lab.state.parent.exists()


def test_both_commands_need_the_states_lock(lab):
    with transaction(Paths(str(lab.state), str(lab.config)), begins=True):
        for done in (lab.run("measure"), lab.resolve(agent="any")):
            assert "holds the lock" in done.error["message"]


READING = ["kind", "state", "herdr_state", "state_source", "pane_id", "windows", "credits", "plan"]
READING += ["headroom_pct", "skipped", "error"]


@pytest.mark.parametrize(
    ("present", "version", "more", "details"),
    [
        ([], 4, ["window_group", "tier_billing"], {}),
        ([1], 1, [], None),
        ([1, 2], 2, ["window_group"], None),
        ([3, 2], 3, ["window_group", "tier_billing"], None),
        ([5], 5, ["window_group", "tier_billing"], {"failure_kind": "probe_startup_unproved"}),
        ([6] * 20, 6, ["window_group", "tier_billing"], {"failure_kind": "probe_startup_unproved"}),
    ],
)
def test_a_snapshot_is_stored_at_the_states_own_version(lab, present, version, more, details):
    earlier = [{"schema_version": each, "agents": {}} for each in present]
    save(lab.state, state := new_state(str(lab.state)) | {"snapshots": earlier})
    lab.refuse("ping")
    lab.measure("--now", "2027-01-02T09:30:00Z")
    *kept, stored = load(lab.state)["snapshots"]
    assert load(lab.state) | {"snapshots": earlier} == state
    assert (kept, stored["schema_version"]) == (earlier[-19:], version)
    assert stored["measured_at"] == "2027-01-02T09:30:00+00:00"
    assert ("reused_agents" in stored) == (version == 6)
    assert set(stored["agents"]["codex"]) == {*READING, *more}
    assert stored["agents"]["codex"]["error"].get("details") == details
    assert schema.is_valid("usage", stored)
