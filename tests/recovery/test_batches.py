"""Several records in one run: each gets its own verdict, in the order given."""

import json

import pytest

from paneproof import Context, PaneproofError, Refused, reconcile_bootstrap
from paneproof.host import schema
from scene import editing, run


@pytest.fixture
def three(scene):
    scene.fail()
    scene.fail()
    return scene


def test_all_close(three):
    receipts = three.reconcile().result
    assert schema.is_valid("receipt", receipts)
    assert [each["dispatch"] for each in receipts] == [each.dispatch for each in three.workers]
    three.assert_finished()


def test_records_may_follow_one_flag(three):
    records = [worker.record for worker in three.workers]
    assert len(run("reconcile-bootstrap", "--state", three.state, "--record", *records).result) == 3


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda worker: worker.run("true"), "PP521"),
        (lambda worker: worker.record.unlink(), "PP101"),
    ],
)
def test_one_refusal_does_not_stop_the_rest(three, spoil, code):
    first, second, third = three.workers
    spoil(second)
    done = three.reconcile()
    results = json.loads(done.stdout)
    assert schema.is_valid("receipt", results)
    assert done.error["details"]["failed_records"] == [results[1]["record"]] == [str(second.record)]
    assert [each["code"] for each in results[1]["details"]["refusals"]] == [code]
    assert second.is_open
    three.assert_finished([first, third])


def test_one_failed_close_does_not_stop_the_rest(three):
    first, *others = three.workers
    three.tap.before = lambda call: b"" if call == ("pane.close", {"pane_id": first.id}) else None
    assert three.reconcile().error["details"]["failed_records"] == [str(first.record)]
    three.assert_finished(others)
    three.tap.before = None
    assert len(three.reconcile().result) == 3
    three.assert_finished()


def test_a_repeated_record_closes_once(scene):
    first, second = scene.reconcile(workers=[scene.worker] * 2).result
    assert first == second
    scene.assert_finished()


def test_two_records_of_one_dispatch(scene):
    other = scene.root / "other.json"
    other.write_bytes(scene.worker.record.read_bytes())
    with editing(other) as record:
        record["reason"] = "Another reason."
    results = json.loads(scene.reconcile("--record", other).stdout)
    assert [each["code"] for each in results[1]["details"]["refusals"]] == ["PP210"]
    scene.assert_finished()


def test_a_silent_herdr_is_waited_for_once(three, silence, monkeypatch):
    context = Context(state=three.state)
    monkeypatch.setattr("paneproof.mux.herdr_socket.DEADLINE", 0.05)
    silence(three)
    results = reconcile_bootstrap([each.record for each in three.workers], context)
    assert [each.error.code for each in results] == ["herdr_error"] * 3
    assert len(three.server.wait_for(lambda: three.tap.calls)) == 1


def test_the_python_api(scene, monkeypatch):
    used = scene.fail()
    used.run("true")
    monkeypatch.delenv("HERDR_SOCKET_PATH")
    context = Context(state=scene.state, socket=scene.tap.socket)
    closed, refused = reconcile_bootstrap([scene.worker.record, used.record], context)
    assert (closed.error, closed.receipt["outcome"]) == (None, "not_sent")
    assert "nothing_else_is_alive" in [proof.obligation for proof in closed.proofs]
    assert (refused.receipt, refused.proofs, type(refused.error)) == (None, (), Refused)
    assert [each.rule.code for each in refused.error.refusals] == ["PP521"]


def test_the_python_api_takes_one_path_as_one_record(scene):
    [result] = reconcile_bootstrap(str(scene.worker.record), Context(state=scene.state))
    assert result.receipt["closure"]["closed"]


def test_the_python_api_raises_what_concerns_every_record(scene):
    scene.state.write_text("{")
    with pytest.raises(PaneproofError, match="is not JSON"):
        reconcile_bootstrap([scene.worker.record], Context(state=scene.state))
