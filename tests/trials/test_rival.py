"""The quick form of `benchmarks/race.py`."""

import shutil
import sys
from collections import Counter
from random import Random

import pytest

from rig import StandInHerdr, Tmux
from rig.marks import AGENTS, each_agent
from trials import rival, sleep_rival, tmux_rival

pytestmark = pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")

# Looks, waits long enough for any rival, looks again without checking, and closes.
RECKLESS = """
import time
from paneproof.mux.herdr_socket import HerdrSocket
call = HerdrSocket(None, None, None).call
pane = call("pane.list").panes[0].pane_id
for _ in range(8):
    call("pane.process_info", pane_id=pane), call("pane.read", pane_id=pane, source="visible")
    time.sleep(0.03)
call("pane.close", pane_id=pane)
"""


def verdicts(tmp_path, program, runs):
    with StandInHerdr(tmp_path / "herdr", **rival.SHELL) as server:
        results = rival.trials(server, tmp_path, [sys.executable, *program], runs, Random(1))
        return Counter(verdict for _, verdict in results)


def test_no_close_destroys_what_existed_before_the_last_look(tmp_path):
    counted = verdicts(tmp_path, ["-m", "paneproof"], 20)
    assert (counted[rival.DESTROYED], counted[rival.KEPT]) == (0, 0)
    assert counted[rival.PRESERVED] > 0


def test_the_trial_catches_a_closer_that_does_not_check(tmp_path):
    assert verdicts(tmp_path, ["-c", RECKLESS], 4)[rival.DESTROYED] > 0


def test_the_trials_catch_a_program_that_never_acts(tmp_path):
    idle = [sys.executable, "-c", "pass"]
    assert verdicts(tmp_path, idle[1:], len(rival.ACTS))[rival.KEPT] == 1
    (folder := tmp_path / "other").mkdir()
    assert tmux_verdicts(folder, 5, program=idle)[rival.KEPT] == 1
    assert sleep_verdicts(folder, Tmux, 3, program=idle)[rival.KEPT] == 1


# Reads the screen for a while, checks nothing, and kills the pane.
KILLS = """
import subprocess, sys, time
for command in ["capture-pane"] * 6 + ["kill-pane"]:
    subprocess.run(["tmux", command, "-t", sys.argv[2]])
    time.sleep(0.05)
"""


def tmux_verdicts(tmp_path, runs, agents=(), **options):
    installed = {name: value for kind in agents for name, value in AGENTS[kind].items()}
    with Tmux(tmp_path / "tmux", **rival.SHELL, **installed) as server:
        results = tmux_rival.trials(server, tmp_path, runs, Random(1), agents, **options)
        return Counter(verdict for _, verdict in results)


@each_agent
def test_no_close_on_tmux_destroys_what_existed_before_the_last_look(tmp_path, kind):
    counted = tmux_verdicts(tmp_path, 12, [kind])
    assert (counted[rival.DESTROYED], counted[rival.KEPT]) == (0, 0)
    assert counted[rival.PRESERVED] > 0


def test_the_trial_on_tmux_catches_a_bare_kill(tmp_path):
    assert tmux_verdicts(tmp_path, 4, program=[sys.executable, "-c", KILLS])[rival.DESTROYED] > 0


# Reads the screen for a while, checks nothing, and kills the agent.
ENDS = """
import psutil, subprocess, sys, time
tmux = lambda *words: subprocess.check_output(["tmux", words[0], "-pt", sys.argv[2], *words[1:]])
[agent] = psutil.Process(int(tmux("display-message", "#{pane_pid}"))).children()
for _ in range(8):
    tmux("capture-pane")
    time.sleep(0.05)
agent.kill()
agent.wait()
"""


def sleep_verdicts(tmp_path, server, runs, **options):
    with server(tmp_path / "sleep") as running:
        results = sleep_rival.trials(running, running.root, runs, Random(1), **options)
        return Counter(verdict for _, verdict in results)


@pytest.mark.parametrize("server", [Tmux, StandInHerdr])
def test_no_sleep_destroys_what_existed_before_the_last_look(tmp_path, server):
    counted = sleep_verdicts(tmp_path, server, 12)
    assert (counted[rival.DESTROYED], counted[rival.KEPT]) == (0, 0)


def test_the_trial_of_sleep_catches_a_bare_kill(tmp_path):
    program = [sys.executable, "-c", ENDS]
    assert sleep_verdicts(tmp_path, Tmux, 5, program=program)[rival.DESTROYED] > 0
