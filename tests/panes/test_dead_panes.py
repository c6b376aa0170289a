"""tmux keeps a pane whose program has ended, if `remain-on-exit` is on."""

import os
import signal

import psutil
import pytest

from rig import Tmux, lives
from scene import run


@pytest.fixture
def desk(stage):
    return stage(Tmux, remain_on_exit=True)


def dead(desk, script):
    pane = desk.server.open(command=["sh", "-c", script])
    desk.server.wait_for(lambda: desk.server.show(pane.id, "#{pane_dead}") == "1")
    desk.server.await_end(pane.pid)
    return pane


def test_dead_panes_that_have_piled_up_are_swept(desk):
    panes = [dead(desk, script) for script in ("true", "echo built; sleep 0.2", "exit 3")]
    assert desk.checked(panes[0])["occupant"] == "dead"
    shell = desk.shell()
    swept = {each["pane_id"]: each["verdict"] for each in run("sweep", "--idle", "0", "-y").result}
    assert swept == {pane.id: "closed" for pane in panes} | {shell.id: "preserved"}
    [receipt] = [each["receipt"] for each in desk.receipts() if each["pane_id"] == panes[1].id]
    assert "built" in run("closed", receipt).stdout


def test_a_pane_whose_program_was_killed_is_dead(desk):
    pane = desk.shell()
    os.kill(pane.pid, signal.SIGKILL)
    desk.server.wait_for(lambda: desk.server.show(pane.id, "#{pane_dead}") == "1")
    desk.pane_closed(pane)


def test_a_pane_is_idle_only_since_its_program_ended(desk):
    pane = dead(desk, "echo building; sleep 6; exit 3")
    if not desk.server.show(pane.id, "#{pane_dead_time}"):
        pytest.skip("this tmux does not say when a pane died")
    assert desk.checked(pane)["idle_seconds"] < 5


def test_the_server_outlives_a_close_and_a_question_about_no_pane(desk):
    idle, busy = desk.shell(), desk.shell("sleep 600 &")
    desk.pane_closed(idle)
    assert (run("check", idle.id).codes, busy.is_open) == (["PP801"], True)


def test_a_job_that_outlived_the_panes_program_is_work(desk):
    pane = dead(desk, "trap '' HUP; sleep 600 >/dev/null 2>&1 </dev/null & echo $! >job")
    job = int((desk.server.home / "job").read_text())
    assert (desk.pane_preserved(pane)[0], lives(job)) == (["PP515"], True)


def test_a_program_that_only_closed_its_terminal_is_not_dead(desk):
    script = "trap '' HUP; exec sleep 600 >/dev/null 2>&1 </dev/null"
    pane = desk.server.open(command=["sh", "-c", script])
    desk.server.wait_for(lambda: psutil.Process(pane.pid).name() == "sleep")
    desk.pane_preserved(pane)
    assert lives(pane.pid)


def test_a_pane_that_a_job_elsewhere_is_feeding_is_not_dead(desk):
    """tmux calls it dead, since it has no process."""
    feeder = desk.shell()
    feeder.submit(f"sleep 600 | {desk.server.binary} split-window -dI")
    [fed] = desk.server.wait_for(lambda: set(desk.panes) - {feeder.id})
    assert desk.pane_preserved(desk.pane(fed))[0] == ["PP510", "PP520"]


def test_a_pane_that_is_respawned_after_the_proof_stays(desk):
    pane = dead(desk, "true")
    respawn = "respawn-pane", "-t", pane.id, "sleep 600"
    desk.once(lambda call: "kill-pane" in str(call.params), lambda: desk.server.tmux(*respawn))
    assert (run("close", pane.id).status, pane.is_open) == (1, True)
