"""The valid scene closes, the files change as the foreman's samples do, and a rerun replays."""

import json
import shutil
import stat

import psutil
import pytest

import rig
from paneproof.executor.archive import seal_of
from rig.marks import CODEXES, each_codex
from scene import SIDECARS, editing, load, sha256, spawn
from scene.foreman import NOW


def assert_files_are_the_samples(scene):
    """The samples are followed key for key, with this scene's digests and without our own key."""
    worker = scene.worker
    state, supervision, bootstrap = (
        worker.sample(f"state.json{suffix}.after", scene.state) for suffix in SIDECARS.values()
    )
    saved = worker.snapshot.read_bytes()
    [outcome] = load(scene.bootstrap)["outcomes"]
    bootstrap["outcomes"][0]["paneproof"] = outcome["paneproof"]
    unclosed = outcome | {"closure": None}
    unclosed["paneproof"] = outcome["paneproof"] | {"seal": seal_of(unclosed)}
    earlier = (json.dumps(bootstrap | {"outcomes": [unclosed]}, indent=2) + "\n").encode()
    receipts = supervision["members"][0]["resolution"]["evidence"]
    sample_digest = receipts[1]["sha256"]
    for receipt, content in zip(receipts, (earlier, saved), strict=True):
        receipt |= {"sha256": sha256(content), "size": len(content)}
    for kind, document in zip(SIDECARS, (state, supervision, bootstrap), strict=True):
        expected = json.dumps(document, indent=2).replace(sample_digest, sha256(saved))
        assert getattr(scene, kind).read_text() == expected + "\n"


def assert_replays(scene, receipt):
    files, calls = scene.files(), len(scene.tap.calls)
    assert scene.reconcile("--now", "2027-05-05T05:05:05Z").result == receipt
    assert (scene.files(), len(scene.tap.calls)) == (files, calls)


def test_the_files_change_as_the_samples_show(scene):
    scene.closed()
    assert_files_are_the_samples(scene)


@pytest.mark.real
@pytest.mark.parametrize("args", [(), ("--no-alt-screen",)], ids=["default", "no-alt-screen"])
@each_codex
def test_the_real_codex(stage, version, args):
    scene = stage(rig.BestHerdr, codex=CODEXES[version])
    worker = scene.fail(args=args)
    receipt = spawn(*scene.reconcile_arguments()).result
    scene.assert_finished()
    assert not psutil.pid_exists(worker.shell_pid)
    assert_files_are_the_samples(scene)
    assert_replays(scene, receipt)


def test_the_receipt_is_the_outcome_and_three_statements(scene):
    receipt = scene.closed()
    stated = {"outcome": "not_sent", "retry_authorized": False, "history_preserved": True}
    assert receipt == load(scene.bootstrap)["outcomes"][0] | stated
    assert (receipt["at"], receipt["closure"]["replayed"]) == (NOW, False)


def test_the_screen_is_read_last_and_the_close_is_confirmed(scene):
    scene.closed()
    methods = [call.method for call in scene.tap.calls]
    close = methods.index("pane.close")
    assert methods[close - 1 : close + 2] == ["pane.read", "pane.close", "pane.get"]
    assert methods.count("pane.process_info") == 2


def test_the_outcome_and_not_sent_are_on_disk_before_the_close(scene):
    seen = {}
    scene.tap.before = lambda call: seen.update(scene.files() if "close" in call.method else {})
    name = scene.closed()["paneproof"]["archive"]["name"]
    assert f"state.json.paneproof/{name}" in seen
    assert json.loads(seen["state.json"])["recovery"]["dispatches"][0]["status"] == "not_sent"
    assert json.loads(seen["state.json.bootstrap.json"])["outcomes"][0]["closure"] is None
    assert json.loads(seen["state.json.supervision.json"])["members"][0]["active"]


def test_the_scrollback_is_archived_and_every_file_is_private(scene):
    receipt = scene.closed()["paneproof"]["archive"]
    archive = scene.state.with_suffix(".json.paneproof") / receipt["name"]
    assert sha256(archive.read_bytes()) == receipt["sha256"]
    assert scene.worker.text in load(archive)["look"]["screen"]["text"]
    written = archive, scene.state, scene.supervision, scene.bootstrap
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600}


def test_a_replay_needs_no_herdr_and_no_evidence(scene):
    receipt = scene.closed()
    shutil.rmtree(scene.worker.brief.parent)
    scene.worker.snapshot.unlink()
    scene.worker.report.write_text("A retry wrote this.")
    assert_replays(scene, receipt)


def test_a_replay_leaves_a_new_pane_with_the_same_id_alone(scene):
    receipt = scene.closed()
    scene.server.restart()
    assert scene.server.open().id == scene.worker.id
    assert_replays(scene, receipt)
    assert scene.worker.is_open


def test_a_replay_with_another_record_is_refused(scene):
    scene.closed()
    with editing(scene.worker.record) as record:
        record["reason"] = "Another reason."
    assert scene.preserved().codes == ["PP210"]


def test_a_sending_dispatch_ends_not_sent(scene):
    with editing(scene.state) as state:
        dispatch = state["recovery"]["dispatches"][0]
        dispatch |= {"status": "sending", "result": None}
        del dispatch["assignment_index"], state["assignments"][0], state["recovery"]["events"][3]
    assert scene.closed()["historical_status"] == "sending"


def test_an_applied_dispatch_that_never_started_keeps_its_history(scene):
    with scene.editing_dispatch() as dispatch:
        dispatch["status"] = "applied"
        dispatch["result"] |= {"status": "applied", "landed": True}
    before = scene.state.read_bytes()
    assert scene.closed()["historical_status"] == "applied"
    assert scene.state.read_bytes() == before


def test_a_reduced_row_of_version_4_is_enough(scene):
    with scene.editing_dispatch() as dispatch:
        tier = dispatch["context_before_send"]["tier"]
        tier = {key: tier[key] for key in ("model", "effort", "kind", "verified", "prompt_hash")}
        dispatch["context_before_send"] = {"context_session": None, "tier": tier}
        dispatch["observed_before"] = {"context_session": None, "pane_id": scene.worker.id}
        for row in (dispatch, dispatch["result"]):
            row["schema_version"] = 4
            del row["launch_scope"]
    scene.closed()


def test_unknown_keys_and_version_numbers_are_kept(scene):
    for kind in SIDECARS:
        with editing(getattr(scene, kind)) as document:
            document["later"] = {"z": 1.5, "a": "é"}
    with editing(scene.state) as state:
        state["recovery"] |= {"schema_version": 20, "no_work_recoveries": []}
    scene.closed()
    for kind in SIDECARS:
        assert list(load(getattr(scene, kind))["later"].items()) == [("z", 1.5), ("a", "é")]
    assert load(scene.state)["recovery"]["schema_version"] == 20


def test_a_dry_run_proves_all_and_changes_nothing(scene):
    before = scene.files(), sorted(scene.state.parent.iterdir())
    result = scene.reconcile("--dry-run").result
    assert (result["dry_run"], result["would_close"]) == (True, True)
    assert (scene.files(), sorted(scene.state.parent.iterdir())) == before
    assert scene.tap.closes == []
    scene.closed()
    [archive] = scene.state.with_suffix(".json.paneproof").iterdir()
    obligations = [[each["obligation"] for each in at["proofs"]] for at in (result, load(archive))]
    assert obligations[0] == obligations[1]


def test_a_dry_run_refuses_as_the_real_run_does(scene):
    scene.worker.run("true")
    assert scene.preserved("--dry-run").error == scene.preserved().error
