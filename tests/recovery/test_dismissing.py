"""`dismiss` gives up on a dispatch only when nothing of it is left, and closes nothing."""

import os

import pytest

from paneproof.host import processes
from rig import StandInHerdr
from rig.marks import either_herdr
from scene import editing, printed, summary


def test_the_work_is_recorded_as_unknown_and_only_once(fleet, failed):
    name = failed["dispatch"]
    [captured] = fleet.capture(name).result
    assert fleet.dismiss(name).codes == ["PP530"]
    fleet.pane(failed["pane_id"]).close()
    result = printed(fleet.dismiss(name), "dismiss")
    [row], [member] = fleet.dispatches, fleet.document("supervision")["members"]
    assert (row["status"], member["active"]) == ("sent_but_not_started", False)
    assert (row["paneproof"]["dismissal"]["work"], fleet.status()) == ("unknown", [])
    before = fleet.files(locks=True)
    assert fleet.run("dismiss", name, "--reason", "Other words").result == result
    assert "PP206" in fleet.run("reconcile-bootstrap", "--record", captured["record"]).codes
    assert (fleet.files(locks=True), fleet.tap.closes) == (before, [])


def test_another_session_proves_nothing_even_with_a_pane_of_that_id(fleet, failed, tmp_path):
    with StandInHerdr(tmp_path / "other") as other:
        fleet.tap.upstream = other.socket
        assert fleet.dismiss(failed["dispatch"]).codes == ["PP502"]
        assert other.open().id == failed["pane_id"]
        assert fleet.dismiss(failed["dispatch"]).codes == ["PP502"]
        assert summary(fleet.item()) == ("preserved", "PP502")


@either_herdr
def test_after_a_restart_the_new_pane_of_that_id_is_left_open(stage, server):
    fleet = stage(server)
    failed = fleet.fail_dispatch()
    shell = fleet.dispatches[0]["paneproof"]["shell"]["pid"]
    fleet.server.restart()
    fleet.server.await_end(shell)
    assert fleet.obey() == ["gone"]
    assert (fleet.panes, fleet.tap.closes) == ([failed["pane_id"]], [])


def test_a_codex_that_outlives_its_pane_is_not_given_up(fleet, failed):
    fleet.pane(failed["pane_id"]).close()
    [survivor] = processes.table(None, [os.getpid()])
    with editing(fleet.state) as state:
        [row] = state["recovery"]["dispatches"]
        row["context_before_send"]["tier"]["verified"]["pid"] = survivor.pid
        row["paneproof"]["process"] = {"pid": survivor.pid, "birth": survivor.birth}
    assert fleet.dismiss(failed["dispatch"]).codes == ["PP506"]
    with editing(fleet.state) as state:
        state["recovery"]["dispatches"][0]["paneproof"]["process"]["birth"] -= 1
    assert fleet.dismiss(failed["dispatch"]).result["dismissed"]


def test_the_foremans_dispatch_is_the_foremans_to_settle(scene):
    scene.worker.close()
    before = scene.files()
    assert "is the foreman's state" in scene.dismiss(scene.worker.dispatch).error["message"]
    assert scene.files() == before


@pytest.mark.parametrize("reason", [" ", "a\nb", "\udcff"])
def test_the_reason_is_one_line(fleet, reason):
    assert fleet.run("dismiss", "x", "--reason", reason).error["message"].startswith("--reason")
