"""Finished rows move out of a state of our own, whole, and commands still find them."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from aged import age, documents_of, name_of, record_of, rows_in
from paneproof.dispatch.foreman import slimming
from paneproof.dispatch.foreman.paths import Paths
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.host import processes
from scene import editing, killed, load, printed, run, save, spawn, summary

RECOVERED, DISMISSED, ABORTED, STARTED = map(name_of, range(4))
WRITES = 8  # three segments, the state, its three sidecars, and the state again


def segments(scene):
    listed = load(scene.state)["paneproof"].get("history", [])
    return [Path(f"{scene.state}.paneproof/history/{each['sha256'][:16]}.json") for each in listed]


def all_rows(scene):
    """Every row of the state's files and of its history, in a form that shows a repeat."""
    parts = [documents_of(scene.state)]
    parts += [{kind: load(path)[kind] for kind in parts[0]} for path in segments(scene)]
    arrays = [rows_in(**each).items() for each in parts]
    return sorted((key, json.dumps(row)) for each in arrays for key, rows in each for row in rows)


def ids(scene):
    return [row["id"] for row in scene.dispatches]


def slim(scene):
    """Run a writing command that has nothing else to write."""
    assert scene.run("dismiss", "--all").result == []


def receipts(scene):
    """What lint makes of each receipt. It must have no findings."""
    checked = run("lint", scene.state.parent, "--format=json").result["checked"]
    return {
        (each["kind"], each["subject"]): (each["proved"], each["not_checked"])
        for each in checked
        if each["kind"] in ("receipt", "record")
    }


@pytest.fixture
def small(monkeypatch):
    """Two finished dispatches stay, and they move two at a time."""
    monkeypatch.setattr(slimming, "KEPT", 2)
    monkeypatch.setattr(slimming, "BATCH", 2)


def test_the_latest_hundred_stay_and_the_rest_move_unchanged(fleet):
    age(fleet.state, 210, probes=160)
    before = all_rows(fleet), receipts(fleet)
    slim(fleet)
    assert ids(fleet) == list(map(name_of, range(110, 210)))
    assert [row["agent"] for row in fleet.gate_rows] == [f"probe-{n:010}" for n in range(60, 160)]
    assert {row["id"] for row in load(fleet.supervision)["members"]} < set(ids(fleet))
    assert {row["dispatch"] for row in load(fleet.bootstrap)["origins"]} < set(ids(fleet))
    assert [path.stat().st_mode & 0o777 for path in segments(fleet)] == [0o600] * 5
    assert (all_rows(fleet), receipts(fleet)) == before
    assert len(before[1]) == 53 + 53 + 52 + 160


def test_nothing_moves_until_a_whole_batch_can(fleet):
    age(fleet.state, 149, probes=149)
    before = fleet.files()
    slim(fleet)
    assert fleet.files() == before


@pytest.mark.parametrize(
    "command",
    [
        lambda lab: lab.apply(),
        lambda lab: lab.dismiss(DISMISSED),
        lambda lab: lab.capture("--all"),
        lambda lab: lab.run("reconcile-bootstrap", "--record", record_of(lab.state, RECOVERED)),
        lambda lab: lab.run("measure", *lab.measure_flags),
        lambda lab: lab.resolve(agent="probe-0000000000"),
    ],
    ids=["apply", "dismiss", "capture", "reconcile", "measure", "resolve"],
)
def test_the_first_command_that_writes_slims_it(lab, small, command):
    age(lab.state, 8, probes=1)
    assert command(lab).status == 0
    assert (ids(lab)[:2], len(segments(lab))) == ([name_of(6), name_of(7)], 3)
    assert receipts(lab)


def test_a_command_that_only_looks_moves_nothing(lab, small):
    age(lab.state, 8, probes=8)
    lab.server.open()
    before = lab.files(locks=True)
    for words in (
        ["status"],
        ["check"],
        ["lint"],
        ["sweep", "--dry-run"],
        ["reconcile-bootstrap", "--dry-run", "--record", record_of(lab.state, RECOVERED)],
        ["resolve-probe", "--dry-run", "--agent", "probe-0000000000"],
    ):
        assert lab.run(*words).status == 0
    assert lab.files(locks=True) == before


@pytest.mark.parametrize("whose", ["unmarked", "used by the foreman"])
def test_the_foremans_state_is_never_slimmed(fleet, small, whose):
    age(fleet.state, 8, probes=8)
    with editing(fleet.state) as state:
        del (state if whose == "unmarked" else state["recovery"]["dispatches"][3])["paneproof"]
    before = fleet.files()
    assert fleet.capture("--all").result == []
    assert fleet.files() == before


def test_every_command_answers_of_history_as_it_did_before(lab, monkeypatch):
    age(lab.state, 8, probes=4)
    save(other := lab.root / "other.json", load(record_of(lab.state, RECOVERED)) | {"reason": "No"})
    save(late := lab.root / "late.json", load(other) | {"dispatch": DISMISSED})
    recover = "reconcile-bootstrap", "--record"

    def answers():
        lab.tap.calls.clear()
        replays = [
            lab.run(*recover, record_of(lab.state, RECOVERED)).result,
            lab.run("dismiss", DISMISSED, "--reason", "Other words").result,
            lab.resolve(agent="probe-0000000000").result,
        ]
        assert lab.tap.calls == []
        refused = [lab.run(*recover, other), lab.run(*recover, late), lab.capture(STARTED)]
        refused += [lab.dismiss(name) for name in (RECOVERED, ABORTED, STARTED, "billing")]
        return replays, [done.error for done in refused]

    before = answers()
    monkeypatch.setattr(slimming, "KEPT", 2)
    monkeypatch.setattr(slimming, "BATCH", 2)
    slim(lab)
    files = lab.files()
    assert ids(lab) == [name_of(6), name_of(7)]
    assert (answers(), lab.files()) == (before, files)
    assert before[0][1]["reason"] == "Closed by hand"


@pytest.mark.parametrize(("damage", "code"), [(Path.unlink, "PP701"), (None, "PP702")])
def test_a_lost_segment_stops_only_a_command_that_may_need_it(fleet, small, damage, code):
    age(fleet.state, 8)
    slim(fleet)
    first = segments(fleet)[0]
    damage(first) if damage else first.write_bytes(first.read_bytes() + b" ")
    done = fleet.dismiss(DISMISSED)
    assert (done.error["error"], done.codes) == ("state_error", [code])
    assert fleet.dismiss(name_of(5)).result["dismissed"]
    assert fleet.apply().result["started"]


def test_what_waits_and_a_worker_whose_pane_is_open_stay(fleet, small):
    age(fleet.state, 0)
    worker = fleet.apply(role="tester").result
    waiting, settled = fleet.fail_dispatch("a"), fleet.fail_dispatch("b")
    fleet.install(start="die")
    for _ in range(5):
        fleet.apply()
    assert ids(fleet)[:3] == [each["dispatch"] for each in (worker, waiting, settled)]
    assert len(segments(fleet)) == 1
    assert sorted(item["kind"] for item in fleet.status()) == ["dispatch", "dispatch", "worker"]

    assert fleet.run("close", settled["pane_id"]).result
    shell = fleet.pane(worker["pane_id"]).pid
    fleet.pane(worker["pane_id"]).close()
    fleet.server.await_end(shell, fleet.dispatches[0]["paneproof"]["process"]["pid"])
    slim(fleet)
    # It began early, but it is the latest to have finished.
    assert ids(fleet)[:2] == [waiting["dispatch"], settled["dispatch"]]
    assert len(receipts(fleet)) == 5 + 2


def test_a_codex_that_outlives_its_shell_keeps_its_row(fleet, small):
    age(fleet.state, 8)
    [alive] = processes.table(None, [os.getpid()])
    with editing(fleet.state) as state:
        ours = state["recovery"]["dispatches"][3]["paneproof"]
        ours["process"] = {"pid": alive.pid, "birth": alive.birth}
    slim(fleet)
    assert ids(fleet) == [STARTED, name_of(6), name_of(7)]


def test_a_note_that_outlived_its_row_does_not_gate_again(lab, small):
    age(lab.state, 0, probes=4)
    save(Path(f"{lab.state}.paneproof/probes/probe-0000000000.json"), lab.gate_rows[0])
    slim(lab)
    assert (len(lab.gate_rows), lab.status()) == (2, [])


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("number", range(1, WRITES + 1))
def test_a_kill_at_each_write_loses_and_repeats_nothing(lab, when, number):
    age(lab.state, 160, probes=150)
    before = all_rows(lab), receipts(lab)
    assert killed(f"{when} write {number}", *lab.arguments("dismiss", "--all"))
    assert set(all_rows(lab)) == set(before[0])
    assert (receipts(lab), lab.status()) == (before[1], [])
    recover = "--dry-run", "--record", record_of(lab.state, RECOVERED)
    assert lab.run("reconcile-bootstrap", *recover).result["closure"]
    slim(lab)
    assert (all_rows(lab), len(ids(lab)), len(lab.gate_rows)) == (before[0], 100, 100)


def test_the_kills_leave_out_no_write(lab):
    age(lab.state, 160, probes=150)
    assert not killed(f"before write {WRITES + 1}", *lab.arguments("dismiss", "--all"))


def assert_numbers_hold(scene):
    """Over the state and its history, events and assignments are numbered with no gap."""
    rows = [(key, json.loads(text)) for key, text in all_rows(scene)]
    events = sorted(row["sequence"] for key, row in rows if key == "events")
    indexes = sorted(row["assignment_index"] for _, row in rows if "assignment_index" in row)
    agents = [row["agent"] for key, row in rows if key == "assignments"]
    assert events == list(range(1, len(events) + 1))
    assert indexes == list(range(len(set(agents)))) == list(range(len(agents)))


@pytest.mark.parametrize("method", ["workspace.create", "agent.start", "pane.send_input"])
def test_a_dispatch_in_flight_is_not_disturbed(fleet, small, method):
    age(fleet.state, 8)

    def meanwhile():
        with transaction(Paths(str(fleet.state))):
            assert len(segments(fleet)) == 3

    fleet.once(lambda call: call.method == method, meanwhile)
    assert spawn(*fleet.apply_arguments()).result["started"]
    assert len(ids(fleet)) == 3
    assert_numbers_hold(fleet)
    assert receipts(fleet)


def test_a_dispatch_that_carries_on_keeps_its_one_assignment(fleet, monkeypatch):
    age(fleet.state, 8)
    fleet.install(start="hang")
    first = printed(fleet.apply("--startup-timeout", "3"), "apply")
    assert fleet.dispatches[-1]["assignment_index"] == 6
    monkeypatch.setattr(slimming, "KEPT", 2)
    monkeypatch.setattr(slimming, "BATCH", 2)
    slim(fleet)
    fleet.finish_starting()
    assert fleet.apply().result["dispatch"] == first["dispatch"]
    assert [row["status"] for row in fleet.document("state")["assignments"]] == ["applied"] * 2
    assert_numbers_hold(fleet)


def test_parallel_dispatches_do_not_starve_dismiss(fleet):
    age(fleet.state, 1000)
    failed = fleet.fail_dispatch()
    fleet.pane(failed["pane_id"]).close()
    fleet.server.wait_for(lambda: summary(fleet.item()) == ("gone",))
    fleet.install()
    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(spawn, *fleet.apply_arguments(role=f"r{n}")) for n in range(8)]
        fleet.server.wait_for(lambda: fleet.panes, seconds=60)
        assert spawn(*fleet.arguments("dismiss", failed["dispatch"])).result["dismissed"]
    assert all(each.result().result["started"] for each in runs)
    assert_numbers_hold(fleet)


def test_a_command_waits_for_the_lock_as_long_as_others_go_by(fleet, monkeypatch):
    age(fleet.state, 2)
    monkeypatch.setattr("paneproof.host.locks.PATIENCE", 1)
    holding = threading.Event()

    def others():
        with transaction(Paths(str(fleet.state))):
            holding.set()
            for _ in range(50):
                fleet.state.touch()
                time.sleep(0.05)

    with ThreadPoolExecutor() as pool:
        pool.submit(others)
        assert holding.wait(60)
        assert fleet.dismiss(DISMISSED).result["dismissed"]
