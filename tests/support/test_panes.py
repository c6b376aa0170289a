"""A pane's words mean the same on tmux, on Herdr and on its stand-in."""

import os
import sys

import psutil
import pytest

from rig import RealHerdr, Tmux, lives
from rig.marks import each_server

ODD = "my_app $(é) #{pane_id};"


@each_server
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_gets_its_start_up_text_variables_size_and_agents(stage, server, shell):
    running = stage(server, shell=shell, rc="echo hello", env={"A": "1"}, cols=70, rows=20).server
    first, second = running.open(env={"B": "2"}), running.open()
    assert first.screen() == "hello\n$"
    for pane, seen in ((first, "12"), (second, "1")):
        pane.run('echo "$A$B"; stty size; command -v codex')
        assert pane.screen().endswith(f"\n{seen}\n20 70\n{running.bin}/codex\n$")


@each_server
def test_typing_pasting_and_pressing(stage, server):
    pane = stage(server).server.open()
    pane.type("-wrong;")
    pane.await_text("$ -wrong;")
    pane.press("ctrl+u")
    pane.await_prompt()
    pane.draft("echo 'one\ntwo;' é#{x}x")
    pane.press("backspace", "enter")
    assert pane.await_prompt().endswith("\none\ntwo; é#{x}\n$")


@each_server
def test_a_root_command_runs_in_its_folder_and_ends_with_its_pane(stage, server):
    running = stage(server, project=ODD).server
    command = [sys.executable, "-c", "print('up'); input()", "a b;"]
    other, pane = running.open(), running.open(cwd=running.project, command=command)
    pane.await_screen(lambda screen: screen == "up")
    root = psutil.Process(pane.pid)
    assert (root.cmdline(), root.cwd()) == (command, str(running.project))
    assert running.panes == [other.id, pane.id]
    pane.close()
    assert (pane.is_open, lives(root), other.is_open) == (False, False, True)


@each_server
def test_a_resize_reaches_old_panes_and_new(stage, server):
    running = stage(server).server
    old = running.open()
    running.resize(50, 12)
    for pane in (old, running.open()):
        pane.run("stty size")
        assert pane.screen().endswith("\n12 50\n$")


@each_server
@pytest.mark.parametrize("kind", ["codex", "claude", "grok"])
def test_a_stand_in_agent_is_launched_from_the_shell(stage, server, kind):
    scene = stage(server)
    pane = scene.server.open()
    pane.launch(kind)
    pane.draft("Say hello.")
    assert scene.received(kind) == [("composer", "Say hello.")]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
@pytest.mark.parametrize("server", [Tmux, pytest.param(RealHerdr, marks=pytest.mark.real)])
def test_an_orphan_is_adopted_and_reaped_and_none_outlives_the_server(tmp_path, server):
    with server(tmp_path) as running:
        pane = running.open()
        pane.run("(env -i setsid sleep 600 & echo $!; sleep 600 & echo $!)")
        daemon, job = (psutil.Process(int(pid)) for pid in pane.screen().split()[-3:-1])
        assert job.parent().ppid() == os.getpid()
        job.kill()
        running.wait_for(lambda: not job.is_running())
        assert lives(daemon)
    assert not daemon.is_running()
