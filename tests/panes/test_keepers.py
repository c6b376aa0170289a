"""A pin, a claim and the caller itself each keep a pane that holds no work."""

import os
import shlex
import signal
import sys

import pytest

import paneproof
from rig import BestHerdr, StandInHerdr, Tmux
from scene import printed, run, summary


def test_a_pin_keeps_a_pane_until_it_is_taken_out(desk):
    pane = desk.shell()
    assert run("pin", pane.id).result["pinned"] is True
    assert run("pin", pane.id).result["pinned"] is True
    assert desk.pane_preserved(pane)[0] == ["PP802"]
    assert desk.sweep()[pane.id][:2] == ("preserved", "PP802")
    assert run("unpin", pane.id).result["pinned"] is False
    desk.pane_closed(pane)


def test_a_pin_does_not_pass_to_the_next_pane_with_that_id(desk):
    pane = desk.shell()
    assert run("pin", pane.id).result
    desk.server.restart()
    if not pane.is_open:
        assert desk.shell().id == pane.id
    pane.await_prompt()
    assert summary(desk.checked(pane)) == ("closable",)


def test_a_pin_follows_a_pane_that_is_moved_or_respawned(tmux):
    pane, other = tmux.shell(), tmux.shell()
    assert run("pin", pane.id).result
    tmux.server.tmux("join-pane", "-s", pane.id, "-t", other.id)
    tmux.server.tmux("respawn-pane", "-k", "-t", pane.id)
    pane.await_prompt()
    assert tmux.pane_preserved(pane)[0] == ["PP802"]


def test_a_pin_that_comes_between_the_proofs_holds(tmux):
    pane = tmux.shell()

    def is_archived(call):
        return any(tmux.receipts_folder.glob("*.json"))

    tmux.once(is_archived, lambda: paneproof.pin(pane.id))
    [result] = printed(run("close", pane.id), "panes")
    assert (summary(result), tmux.receipts()) == (("preserved", "PP802"), [])


@pytest.mark.parametrize("command", ["pin", "unpin"])
def test_a_pane_that_is_not_there_cannot_be_pinned(tmux, command):
    tmux.shell()
    assert run(command, "%77").codes == ["PP801"]


@pytest.mark.parametrize("how", ["{} >out", "env -u TMUX_PANE -u HERDR_PANE_ID setsid -w {} >out"])
def test_the_callers_own_pane_stays(desk, how):
    pane = desk.shell()
    pane.run(how.format(shlex.join([sys.executable, "-m", "paneproof", "close", pane.id])))
    assert ("PP504" in (desk.server.home / "out").read_text(), pane.is_open) == (True, True)


def test_the_pane_that_the_environment_names_is_the_callers(tmux, monkeypatch):
    pane = tmux.shell()
    monkeypatch.setenv("TMUX", f"{tmux.server.socket},1,0")
    monkeypatch.setenv("TMUX_PANE", pane.id)
    assert tmux.pane_preserved(pane)[0] == ["PP504"]


def test_that_id_means_nothing_on_another_server(stage, monkeypatch):
    elsewhere, here = stage(Tmux), stage(Tmux)
    pane = here.shell()
    monkeypatch.setenv("TMUX", f"{elsewhere.server.socket},1,0")
    monkeypatch.setenv("TMUX_PANE", pane.id)
    assert run("close", pane.id, "--tmux-socket", here.server.socket).status == 0


def test_the_last_pane_under_a_popup_stays(tmux):
    pane, job = tmux.shell(), tmux.server.home / "job"
    tmux.server.tmux("bind-key", "-n", "p", "display-popup", "-E", "echo $$ >~/job; exec sleep 600")
    with tmux.server.attach(pane) as client:
        client.type("p")
        pid = int(tmux.server.wait_for(lambda: job.exists() and job.read_text()))
        assert tmux.pane_preserved(pane)[0] == ["PP505"]
        os.kill(pid, signal.SIGKILL)
        tmux.server.await_end(pid)
        tmux.pane_closed(pane)


def test_a_worker_of_the_foremans_is_left_to_the_foreman(scene):
    pane_id = scene.worker.pane.id
    for words in (["close", pane_id], ["sweep", "--idle", "0s", "--yes"]):
        results = {each["pane_id"]: each for each in printed(scene.run(*words), "panes")}
        assert "PP803" in summary(results[pane_id])
    assert pane_id in scene.panes


def test_the_foremans_default_state_claims_without_being_named(stage, home):
    scene = stage(StandInHerdr, state=home / ".local/state/foreman/state.json")
    scene.fail()
    scene.worker.pane.run("clear")
    assert scene.pane_preserved(scene.worker.pane)[0] == ["PP803"]
    assert summary(scene.checked(scene.shell())) == ("closable",)


def test_a_foreman_in_its_old_home_keeps_herdrs_panes(stage, home):
    pane = stage().shell()
    (home / ".local/state/teamlead").mkdir(parents=True)
    assert summary(printed(run("close", pane.id), "panes")[0]) == ("preserved", "PP804")


def test_a_state_that_cannot_be_read_keeps_herdrs_panes_and_not_those_of_tmux(stage, home):
    herdr, tmux = stage(BestHerdr), stage(Tmux)
    state = home / ".local/state/paneproof/state.json"
    state.parent.mkdir(parents=True)
    state.write_text('{"schema_version": ')
    codes, reasons = herdr.pane_preserved(herdr.shell())
    assert (codes, str(state) in reasons) == (["PP804"], True)
    assert summary(tmux.checked(tmux.shell())) == ("closable",)
