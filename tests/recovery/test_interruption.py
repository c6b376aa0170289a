"""Wherever a run stops, ours or the foreman's, the identical record finishes the job."""

import json

import pytest

from paneproof.host import schema
from scene import SIDECARS, editing, killed, load, save

CALLS, WRITES = 15, 5


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("step", "number"),
    [("herdr", n + 1) for n in range(CALLS)] + [("write", n + 1) for n in range(WRITES)],
)
def test_a_kill_at_each_call_and_write(scene, step, number, when):
    assert killed(f"{when} {step} {number}", *scene.reconcile_arguments())
    assert all(schema.is_valid(kind, load(getattr(scene, kind))) for kind in SIDECARS)
    scene.closed()
    assert scene.tap.closes == [scene.worker.id]
    assert not list(scene.state.parent.glob("*.tmp"))


def test_the_kills_leave_out_no_call_and_no_write(scene):
    assert not killed(f"before write {WRITES + 1}", *scene.reconcile_arguments())
    methods = [call.method for call in scene.tap.calls]
    assert methods.index("pane.close") + 2 == CALLS


def test_a_failed_close_is_finished_by_the_command_in_the_error(scene):
    done = scene.begin()
    assert done.error["error"] == "herdr_error"
    assert load(scene.bootstrap)["outcomes"][0]["closure"] is None
    assert scene.follow(done).result == scene.follow(done).result
    scene.assert_finished()


def test_a_close_whose_reply_is_lost(scene):
    scene.tap.after = lambda call, reply: b"" if call.method == "pane.close" else None
    done = scene.reconcile()
    scene.server.await_end(scene.worker.shell_pid)
    assert scene.follow(done).result["closure"]["replayed"]
    scene.assert_finished()


def test_a_close_that_herdr_takes_and_does_not_carry_out(scene, monkeypatch):
    monkeypatch.setattr("paneproof.executor.acts.CONFIRM_SECONDS", 0)
    ok = json.dumps({"id": "paneproof", "result": {"type": "ok"}}).encode() + b"\n"
    scene.tap.before = lambda call: ok if call.method == "pane.close" else None
    assert "still there" in scene.reconcile().error["message"]
    assert load(scene.bootstrap)["outcomes"][0]["closure"] is None


@pytest.mark.parametrize("line", ["echo more", "clear"])
def test_a_screen_that_changed_after_a_failed_close(scene, line):
    scene.begin()
    scene.worker.run(line)
    assert scene.preserved().codes == ["PP521"]


def test_a_snapshot_saved_again_after_a_failed_close(scene):
    scene.begin()
    scene.worker.snapshot.write_text(scene.worker.screen())
    assert scene.preserved().codes == ["PP211"]


def test_a_record_edited_after_a_failed_close(scene):
    scene.begin()
    with editing(scene.worker.record) as record:
        record["reason"] = "Another reason."
    done = scene.preserved()
    assert done.codes == ["PP210"]
    assert "next" not in done.error["details"]


@pytest.mark.parametrize(
    ("change", "code"),
    [({"closed": False}, "PP107"), ({"pane_id": "w9:p9"}, "PP109"), ({"agent": "other"}, "PP109")],
)
def test_a_closure_that_is_not_this_dispatchs(scene, change, code):
    scene.closed()
    with editing(scene.bootstrap) as bootstrap:
        bootstrap["outcomes"][0]["closure"] |= change
    done = scene.preserved()
    assert (done.error["error"], done.codes) == ("state_error", [code])


def foreman_stops(scene, after, **record):
    """Leave the files and the pane as the foreman does when it stops after this many steps."""
    worker = scene.worker

    def write(kind):
        document = worker.sample(f"state.json{SIDECARS[kind]}.after", scene.state)
        for outcome in document.get("outcomes", []):
            outcome["closure"] = None
            outcome["input"] |= record
            outcome["pane_sha256"] = outcome["evidence"]["sha256"] = worker.snapshot_digest
            save(worker.record, outcome["input"])
        save(getattr(scene, kind), document)

    for step in ("bootstrap", "state", "close", "supervision")[:after]:
        scene.worker.close() if step == "close" else write(step)


@pytest.mark.parametrize("after", [1, 2, 3, 4])
def test_what_the_foreman_left_half_done(scene, after):
    foreman_stops(scene, after)
    assert scene.closed()["closure"]["replayed"] == (after >= 3)
    assert len(scene.tap.closes) == (after < 3)


def test_a_reason_with_which_the_foreman_can_never_finish(scene):
    foreman_stops(scene, 3, reason="Two\nlines.")
    scene.closed()
    assert load(scene.supervision)["members"][0]["resolution"]["outcome"].endswith("Two lines.")


def test_a_pane_that_the_foreman_closed_on_a_snapshot_that_we_would_refuse(scene):
    scene.worker.run("ls")
    scene.worker.save_snapshot()
    foreman_stops(scene, 3)
    assert scene.closed()["closure"]["replayed"]


def test_a_retry_has_written_the_report_since_the_close(scene):
    foreman_stops(scene, 3)
    scene.worker.report.write_text("Done.")
    assert scene.closed()["closure"]["replayed"]


def test_a_report_still_counts_while_the_dispatch_is_pending(scene):
    foreman_stops(scene, 1)
    scene.worker.close()
    scene.worker.report.write_text("Done.")
    assert scene.preserved().codes == ["PP209"]


def test_work_done_since_the_foreman_stopped(scene):
    foreman_stops(scene, 2)
    scene.worker.run("true")
    assert scene.preserved().codes == ["PP521"]
