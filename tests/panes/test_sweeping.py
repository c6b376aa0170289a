"""`sweep` closes what is due and out of view, asks first, and closes nothing twice."""

import fcntl
import os
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import paneproof
from rig import BestHerdr, Pane, Tmux
from scene import printed, run, spawn, summary

HOURS = 3600
LAST = ("preserved", "PP823")


def age(desk, pane, *, key, output):
    """Put the pane's last key and its last output this many seconds into the past."""
    os.utime(f"/proc/{pane.pid}/fd/0", (time.time() - key, time.time() - output))


def test_a_sweep_looks_at_both_servers_and_keeps_what_is_busy(stage):
    herdr, tmux = stage(BestHerdr), stage(Tmux)
    focused = herdr.shell()
    idle = [desk.shell() for desk in (herdr, tmux)]
    busy = [desk.shell("sleep 600 &") for desk in (herdr, tmux)]
    kept = {pane.id: ("preserved", "PP515") for pane in busy} | {focused.id: ("preserved", "PP820")}
    assert tmux.sweep("--dry-run") == kept | {pane.id: ("closable",) for pane in idle}
    assert (tmux.tap.closes, herdr.tap.closes, tmux.receipts_folder.exists()) == ([], [], False)
    assert tmux.sweep() == kept | {pane.id: ("closed",) for pane in idle}
    assert sorted(herdr.panes + tmux.panes) == sorted(kept)


def test_with_no_server_there_is_nothing_to_do():
    assert run("check").result == run("sweep", "--yes").result == run("closed").result == []


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the terminal through /proc")
@pytest.mark.parametrize(
    ("key", "output", "verdict"),
    [
        (3 * HOURS, 3 * HOURS, ("closed",)),
        (3 * HOURS, 1 * HOURS, ("preserved", "PP821")),
        (1 * HOURS, 3 * HOURS, ("preserved", "PP821")),
    ],
)
def test_a_shell_is_idle_since_its_last_key_or_output(desk, key, output, verdict):
    desk.shell("sleep 600 &")
    age(desk, pane := desk.shell(), key=key, output=output)
    assert 0 <= min(key, output) - desk.checked(pane)["idle_seconds"] <= 8
    assert desk.sweep(idle="2h")[pane.id] == verdict


def test_a_pane_that_an_attached_client_shows_is_not_swept(tmux):
    shown, hidden = tmux.shell(), tmux.shell()
    with tmux.server.attach(shown):
        assert tmux.sweep() == {shown.id: ("preserved", "PP820"), hidden.id: ("closed",)}
        assert summary(tmux.checked(shown)) == ("closable",)
    assert tmux.sweep() == {shown.id: ("preserved", "PP823")}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_all_panes_of_a_split_window_close_although_each_close_resizes_the_rest(stage, shell):
    tmux = stage(Tmux, shell=shell, cols=200, rows=60)
    panes = [tmux.shell("seq 100")]
    for way in "hvhv":
        split = "split-window", f"-{way}", "-t", panes[-1].id, "-PF", "#{pane_id}"
        panes.append(Pane(tmux.server, tmux.server.tmux(*split)))
        panes[-1].await_prompt()
    for pane in panes:
        pane.run("echo here")
    last = tmux.shell()
    assert tmux.sweep() == {each.id: ("closed",) for each in panes} | {last.id: LAST}
    assert len(tmux.receipts()) == len(panes)


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the terminal through /proc")
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_redraw_after_a_neighbours_close_is_no_activity(stage, shell):
    tmux = stage(Tmux, shell=shell)
    pane, _ = tmux.shell("echo here"), tmux.shell()
    neighbour = Pane(tmux.server, tmux.server.tmux("split-window", "-ht", pane.id, "-PF", "#D"))
    neighbour.await_prompt()
    tmux.server.wait_for(lambda: terminal_of(pane).columns < tmux.server.cols)
    pane.run("echo again")
    age(tmux, pane, key=3 * HOURS, output=3 * HOURS)
    tmux.pane_closed(neighbour)
    tmux.server.wait_for(lambda: time.time() - os.stat(f"/proc/{pane.pid}/fd/0").st_mtime < HOURS)
    if shell != "fish":  # It asks the terminal questions as it redraws, and reads the answers.
        assert tmux.checked(pane)["idle_seconds"] > 2 * HOURS
    pane.run("echo used")
    assert tmux.checked(pane)["idle_seconds"] < HOURS


def terminal_of(pane):
    with open(f"/proc/{pane.pid}/fd/0", opener=lambda at, _: os.open(at, os.O_NOCTTY)) as tty:
        return os.get_terminal_size(tty.fileno())


def test_a_window_that_is_linked_into_two_sessions_counts_once(tmux):
    pane = tmux.shell()
    tmux.server.tmux("new-session", "-d", "-t", "main")
    assert tmux.sweep() == {pane.id: LAST}


def test_a_sweep_leaves_the_server_its_last_pane_and_a_close_does_not(stage):
    tmux = stage(Tmux, exit_empty=True)
    first, last = tmux.shell(), tmux.shell()
    assert tmux.sweep("--dry-run") == {first.id: ("closable",), last.id: LAST}
    assert tmux.sweep() == {first.id: ("closed",), last.id: LAST}
    tmux.pane_closed(last)
    assert (tmux.server.is_running, len(tmux.receipts())) == (False, 2)


def test_without_close_a_sweep_leaves_shells_alone_and_closes_dead_panes(stage):
    tmux = stage(Tmux, remain_on_exit=True)
    shell, dead = tmux.shell(), tmux.server.open(command=["sh", "-c", "echo done; sleep 0.3"])
    tmux.server.wait_for(lambda: tmux.server.show(dead.id, "#{pane_dead_status}"))
    results = run("sweep", "--idle", "0", "--yes").result
    assert [summary(each) for each in results] == [("preserved", "PP830"), ("closed",)]
    assert tmux.panes == [shell.id]
    said = run("sweep", "--yes", "--format", "text").stdout
    assert ("1 idle shell left alone." in said, shell.id in said) == (True, False)


def test_a_held_lock_is_told_of_at_once(tmux):
    pane, own = tmux.shell(), tmux.shell()
    folder = tmux.server.home / ".local/state/paneproof"
    folder.mkdir(parents=True)
    with (folder / "closed.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        own.submit(shlex.join([sys.executable, "-m", "paneproof", "close", pane.id]))
        assert "closed.lock" in own.await_text("Waiting up to 120 s").replace("\n", "")
    own.await_text("1 closed")
    assert not pane.is_open


def test_more_scrollback_than_herdr_gives_stops_a_sweep_but_not_a_close(stage):
    herdr = stage(BestHerdr)
    herdr.shell()
    pane = herdr.shell("seq 1500")
    assert herdr.sweep()[pane.id] == ("preserved", "PP822")
    herdr.pane_closed(pane)
    assert herdr.receipts()[0]["scrollback_cut"] is True


def test_two_sweeps_at_once_close_nothing_twice(desk):
    desk.shell("sleep 600 &")
    panes = [desk.shell() for _ in range(6)]
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(lambda _: spawn("sweep", "--close", "--idle", "0s", "--yes"), range(2))
        )
    closed = [each["pane_id"] for done in runs for each in done.result if "receipt" in each]
    expected = sorted(pane.id for pane in panes)
    assert sorted(closed) == sorted(desk.tap.closes) == expected
    assert sorted(each["pane_id"] for each in desk.receipts()) == expected


def test_off_a_terminal_a_sweep_needs_yes(tmux):
    pane = tmux.shell()
    done = run("sweep", "--idle", "0s")
    assert (done.status, "--yes" in done.stderr, pane.is_open) == (2, True, True)


@pytest.mark.parametrize(("answer", "stays"), [("y", False), ("n", True), ("", True)])
def test_on_a_terminal_it_asks_first(tmux, answer, stays):
    pane, own = tmux.shell(name="old build"), tmux.shell()
    own.submit(shlex.join([sys.executable, "-m", "paneproof", "sweep", "--close", "--idle", "0s"]))
    assert "old build" in own.await_text("Close 1 pane? [y/N]")
    late = tmux.shell()
    own.submit(answer)
    own.await_prompt()
    assert (pane.is_open, late.is_open, own.is_open) == (stays, True, True)
    assert ("freed" in own.screen()) is not stays


def test_a_pane_that_gets_work_while_the_question_stands_stays(tmux):
    pane, _ = tmux.shell(), tmux.shell()

    def confirm(results):
        pane.run("sleep 600 &")
        return True

    result, _ = paneproof.sweep(idle=timedelta(0), close=True, confirm=confirm)
    assert (result.verdict, pane.is_open) == ("preserved", True)


def test_an_id_that_goes_to_another_pane_while_the_question_stands_is_not_closed(tmux):
    pane, _ = tmux.shell(), tmux.shell()

    def confirm(results):
        tmux.server.restart()
        return tmux.shell().id == pane.id

    result, _ = paneproof.sweep(idle=0, close=True, confirm=confirm)
    assert (result.verdict, pane.is_open) == ("gone", True)


@pytest.mark.parametrize("idle", ["", "2", "-1h", "2 weeks", "1e9h", "h", "٣h"])
def test_an_idle_time_that_is_no_length_is_a_usage_error(idle):
    done = run("sweep", "--dry-run", "--idle", idle)
    assert (done.status, "0, 90m, 1h30m or 3d" in done.stderr) == (2, True)


@pytest.mark.parametrize("idle", ["soon", -1, float("nan"), timedelta(hours=-1)])
def test_python_gets_the_same_error(idle):
    with pytest.raises(paneproof.PaneproofError, match="0, 90m, 1h30m or 3d"):
        paneproof.sweep(idle=idle, dry_run=True)


def test_progress_is_reported(tmux):
    seen = []
    tmux.shell(), tmux.shell(), tmux.shell()
    paneproof.sweep(idle="0", close=True, on_progress=lambda *counts: seen.append(counts))
    assert seen[-1] == (2, 2)


def test_a_check_changes_nothing(desk, home):
    pane = desk.shell()
    [result] = printed(run("check"), "panes")
    assert (result["pane_id"], result["folder"]) == (pane.id, str(desk.server.home))
    assert (result["memory_bytes"] > 1 << 20, list(home.iterdir())) == (True, [])
