"""A server or a disk that fails gives a clear error, loses nothing, and stops no other pane."""

import errno
import os
import signal

import pytest

from paneproof.mux import herdr_socket, tmux_client
from rig import BestHerdr, StandInHerdr, Tmux
from scene import killed, printed, run, spawn, summary


def verdicts(done):
    return {each["pane_id"]: each["verdict"] for each in printed(done, "panes")}


def test_a_named_server_that_is_down_is_an_error(tmp_path):
    socket = tmp_path / "none"
    for words in (["check"], ["sweep", "--yes"], ["close", "%1"], ["pin", "%1"]):
        error = run(*words, "--tmux-socket", socket).error
        assert (error["error"], str(socket) in error["message"]) == ("tmux_error", True)
    assert not socket.exists()


def test_a_pane_of_a_server_that_is_not_running_is_unknown_and_never_gone():
    done = run("close", "%1", "w1:p1")
    assert (done.status, verdicts(done)) == (1, {"%1": "unknown", "w1:p1": "unknown"})


def test_one_server_that_is_down_does_not_stop_the_other(stage, tmp_path):
    herdr = stage(BestHerdr)
    herdr.shell()
    pane = herdr.shell()
    done = run("sweep", "--close", "--idle", "0s", "--yes", "--tmux-socket", tmp_path / "none")
    assert (done.error["error"], verdicts(done)[pane.id]) == ("tmux_error", "closed")


def test_a_tmux_that_does_not_answer_is_a_fault(tmux, monkeypatch):
    panes = [tmux.shell().id for _ in range(3)]
    monkeypatch.setattr(tmux_client, "DEADLINE", 0.5)
    server = int(tmux.server.show(panes[0], "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        done = run("close", *panes)
    finally:
        os.kill(server, signal.SIGCONT)
    assert "did not answer" in done.error["message"]
    assert (verdicts(done), tmux.panes) == (dict.fromkeys(panes, "unknown"), panes)


def test_a_client_that_cannot_talk_to_a_live_server_is_a_fault(tmux, monkeypatch):
    """A client that is older than its server says this."""
    tmux.shell()
    monkeypatch.setattr(tmux_client, "_EXIT_SECONDS", 0.1)
    tmux.tap.before = lambda call: b"server exited unexpectedly"
    error = run("check").error
    assert (error["error"], "another release" in error["message"]) == ("tmux_error", True)


def test_a_relative_state_folder_is_ignored(tmux, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "state")
    tmux.pane_closed(tmux.shell())
    assert (os.path.exists("state"), len(list(tmux.receipts_folder.glob("*.json")))) == (False, 1)


def test_a_herdr_that_does_not_answer_is_asked_only_a_few_times(stage, silence, monkeypatch):
    herdr = stage(StandInHerdr)
    panes = [herdr.shell().id for _ in range(6)]
    monkeypatch.setattr(herdr_socket, "DEADLINE", 0.2)
    silence(herdr)
    done = run("close", *panes)
    assert (verdicts(done), herdr.panes) == (dict.fromkeys(panes, "unknown"), panes)
    assert len(herdr.tap.calls) < len(panes)


@pytest.mark.parametrize("when", ["after the archive", "at the close"])
def test_a_restarted_tmux_keeps_its_new_pane_of_the_same_id(tmux, when):
    pane = tmux.shell()

    def is_time(call):
        if when == "at the close":
            return "kill-pane" in str(call.params)
        return any(tmux.receipts_folder.glob("*.json"))

    tmux.once(is_time, lambda: (tmux.server.restart(), tmux.shell()))
    done = run("close", pane.id)
    assert ("was replaced" in done.error["message"], pane.is_open) == (True, True)


def test_a_restarted_herdr_keeps_its_new_pane_of_the_same_id(stage):
    herdr = stage(BestHerdr)
    pane = herdr.shell()
    herdr.once(
        lambda call: any(herdr.receipts_folder.glob("*.json")),
        lambda: (herdr.server.restart(), pane.await_prompt()),
    )
    done = run("close", pane.id)
    assert ("was replaced" in done.error["message"], pane.is_open) == (True, True)


@pytest.mark.parametrize("act", ["type", "job"])
def test_what_comes_after_the_last_look_stops_the_close_in_tmux_itself(tmux, act):
    pane = tmux.shell()
    rival = {"type": lambda: pane.draft("make"), "job": lambda: pane.run("sleep 600 &")}[act]
    tmux.once(lambda call: "kill-pane" in str(call.params), rival)
    done = run("close", pane.id)
    assert (verdicts(done), pane.is_open, tmux.receipts()) == ({pane.id: "preserved"}, True, [])


def test_an_unknown_id_does_not_stop_the_rest(desk):
    pane = desk.shell()
    missing = "%77" if pane.id.startswith("%") else "w77:p1"
    done = run("close", missing, pane.id, pane.id)
    assert (done.codes, verdicts(done)) == (["PP801"], {missing: "gone", pane.id: "closed"})


@pytest.mark.parametrize(
    "word", ["3", "0", "mai", "%", "%1;kill-server", "{last}", "%1\n", "", "-"]
)
def test_a_word_that_names_no_pane_is_never_given_to_a_server(tmux, word):
    pane = tmux.shell()
    done = run("close", pane.id, word)
    assert (done.error["error"], len(tmux.tap.calls), pane.is_open) == ("usage_error", 1, True)
    assert tmux.tap.calls[0].params["words"][3:5] == ["list-sessions", "-F"]


NAMES = ["#{pane_id} #(touch ran)", "a; kill-server;", "[red]x $(touch ran)", "-t", "é 窓 \\"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_through_close_and_restore(desk, name):
    (folder := desk.root / name).mkdir()
    other, pane = desk.shell(), desk.shell(name=name, cwd=folder)
    shown = desk.checked(pane)["name"]
    assert name[:3] in run("check", pane.id, "--format", "text").stdout
    back = run("restore", desk.pane_closed(pane)).result
    restored = desk.pane(back["pane_id"])
    restored.await_prompt()
    result = desk.checked(restored)
    assert (result["name"], result["folder"], other.is_open) == (shown, str(folder), True)
    assert list(desk.root.rglob("ran")) == []


def test_escapes_in_a_folder_or_in_old_output_are_printed_inert(tmux):
    (folder := tmux.root / "a\x1b]0;title\x07\nb").mkdir()
    pane = tmux.shell("printf 'turned \\342\\200\\256 round\\n'", cwd=folder)
    said = run("check", "--format", "text").stdout
    receipt = tmux.pane_closed(pane)
    said += run("closed", "--format", "text").stdout + run("closed", receipt).stdout
    assert ("turned" in said, set("\x1b\x07\u202e") & set(said)) == (True, set())


def test_with_a_full_disk_nothing_is_closed(desk, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    pane = desk.shell()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        done = run("close", pane.id)
    assert ("No space left on device" in done.error["message"], pane.is_open) == (True, True)
    assert desk.receipts() == []
    desk.pane_closed(pane)


def test_a_state_folder_that_is_a_file_closes_nothing(tmux, home):
    (home / ".local").write_text("")
    pane = tmux.shell()
    assert (".local" in run("close", pane.id).error["message"], pane.is_open) == (True, True)


def test_a_pane_whose_screen_is_odd_does_not_stop_the_rest(tmux):
    odd = tmux.shell(r"printf 'a\000\001\b\013\177\200\303(\342\202\376\377\n'")
    lines = tmux.shell("printf '\\033(0lqk\\033(B\\n'")
    tmux.shell()
    results = tmux.sweep()
    assert (results[odd.id], results[lines.id]) == (("closed",), ("closed",))


@pytest.mark.parametrize("step", ["before write", "after write", "before sync", "before", "after"])
def test_a_sweep_that_is_killed_leaves_each_pane_open_or_archived(desk, server, step):
    if " " not in step:
        step += " tmux" if server is Tmux else " herdr"
    desk.shell("sleep 600 &")
    panes, number = {}, 0
    while True:
        while sum(pane.is_open for pane in panes.values()) < 2:
            panes[f"output-{len(panes)}-"] = desk.shell(f"echo output-{len(panes)}-")
        number += 1 if server is Tmux or "herdr" not in step else 3
        was_killed = killed(f"{step} {number}", "sweep", "--close", "--idle", "0s", "--yes")
        desk.server.wait_for(lambda: _accounted_for(desk, panes))
        if not was_killed:
            break
    assert (number > 1, len(desk.panes), spawn("lint", desk.receipts_folder).status) == (True, 1, 0)


def _accounted_for(desk, panes):
    """Whether `closed` lists the panes that have gone, each once with its text, and no more."""
    texts = [run("closed", each["receipt"]).stdout for each in desk.receipts()]
    listed = [word for text in texts for word in panes if word in text]
    return sorted(listed) == sorted(word for word, pane in panes.items() if not pane.is_open)


def test_a_helper_that_ignores_the_hang_up_does_not_outlive_its_pane(tmux):
    server = tmux.server
    (server.home / "gitstatusd").symlink_to(os.path.realpath("/bin/bash"))
    os.mkfifo(server.home / "wait")
    script = 'trap "" HUP TERM; read <~/wait'
    pane = tmux.shell(f"(cd /; ~/gitstatusd -c '{script}' -G v1.5.4 &)", "clear")
    helper = tmux.await_process(pane, "gitstatusd")
    server.wait_for(lambda: summary(tmux.checked(pane)) == ("closable",))
    tmux.pane_closed(pane)
    server.await_end(helper.pid)
