"""The private tmux server, its clients, and the tap in front of it."""

import subprocess

import pytest

from rig import Tmux, lives
from scene import staged


def tmux(*words):
    """Run tmux as paneproof would: from the PATH, on the server that it finds by itself."""
    return subprocess.run(["tmux", *words], capture_output=True, text=True)


def test_the_environment_leads_to_the_scenes_server_and_its_agents(stage):
    server = stage(Tmux).server
    name = "#{pane_id} $(é);"
    server.open(name=name)
    shown = tmux("list-panes", "-a", "-F", "#{socket_path} #{window_name}").stdout
    # Some releases of tmux put a backslash before a dollar sign in a name.
    assert shown.replace("\\$", "$") == f"{server.socket} {name}\n"
    assert tmux("new-window", "--", "codex", "--no-alt-screen").returncode == 0
    assert "Ask Codex" in server.wait_for(lambda: server.screen("%1"))


def test_a_dead_pane_remains_if_asked(stage):
    server = stage(Tmux, remain_on_exit=True).server
    pane = server.open(command=["true"])
    server.wait_for(lambda: server.show(pane.id, "#{pane_dead}") == "1")
    pane.close()
    assert (server.panes, server.is_running) == ([], True)


def test_a_restart_ends_each_pane_and_issues_its_id_again(stage):
    server = stage(Tmux).server
    old = server.open()
    shell = old.pid
    server.restart()
    server.await_end(shell)
    assert (server.panes, server.open().id) == ([], old.id)


def test_a_server_that_ended_with_its_last_pane_comes_back_as_the_rigs_own(stage):
    server = stage(Tmux, exit_empty=True, config="set -g @mark ours").server
    server.open().close()
    server.wait_for(lambda: not server.is_running)
    assert tmux("new-session", "-d").returncode == 0
    assert server.tmux("show-options", "-gv", "@mark") == "ours"


def test_a_client_shows_a_pane_resizes_it_and_takes_key_bindings(stage):
    server = stage(Tmux, config="bind-key X kill-pane").server
    other, pane = server.open(), server.open()
    pane.run("echo $((6 * 7))answer")
    with server.attach(pane, cols=120, rows=30) as client:
        server.wait_for(lambda: b"42answer" in client.output)
        assert server.show(pane.id, "#{window_active_clients} #{pane_width}") == "1 120"
        client.type("\x02X")
        server.wait_for(lambda: not pane.is_open)
    assert (server.show(other.id, "#{session_attached}"), lives(client.process.pid)) == ("0", False)


def test_the_tap_tells_input_and_closes_from_looking(stage):
    scene = stage(Tmux)
    scene.may_type, pane = True, scene.server.open()
    tmux("capture-pane", "-p", ";", "send-keys", "-t", pane.id, "a")
    for condition in ("0", "1"):
        assert pane.is_open
        tmux("if-shell", "-F", "-t", pane.id, condition, f"kill-pane -t {pane.id}")
    assert (scene.tap.inputs, scene.tap.closes) == (scene.tap.calls[:1], [pane.id] * 2)
    assert not pane.is_open


def test_the_tap_can_fail_a_call(stage):
    scene = stage(Tmux)
    pane = scene.server.open()
    scene.tap.before = lambda call: b"no\n"
    done = tmux("kill-pane", "-t", pane.id)
    assert (done.returncode, done.stderr, pane.is_open) == (1, "no\n", True)


@pytest.mark.parametrize("command", ["send-keys", "kill-pane"])
def test_a_scene_fails_on_input_and_on_a_second_close(tmp_path, command):
    def run_twice():
        with staged(tmp_path, Tmux) as scene:
            words = ["tmux", command, "-t", scene.server.open().id]
            for _ in range(2):
                subprocess.run(words, env=scene.tap.environment, capture_output=True)

    with pytest.raises(
        AssertionError, match={"send-keys": "send-keys", "kill-pane": "%0"}[command]
    ):
        run_twice()
