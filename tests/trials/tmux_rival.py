"""One `close` on tmux, raced by a rival that does one thing to the pane at a random moment."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

from rig import hang
from scene import Scene

from .rival import DESTROYED, GAP, KEPT, PRESERVED, TOO_LATE, does_nothing

OURS = [sys.executable, "-m", "paneproof"]


def _await(pane, condition):
    """Poll finely, since the moment matters. It ends when the pane does."""
    deadline = time.monotonic() + 20
    while not condition():
        pane.screen()
        assert time.monotonic() < deadline


def types(pane):
    pane.type("git stash")
    _await(pane, lambda: "git stash" in pane.screen())


def types_a_job(pane):
    pane.submit("sleep 600 &")
    _await(pane, lambda: "sleep 600" in pane.screen())


def starts_a_silent_job(pane):
    (job := pane.server.home / "job").unlink(missing_ok=True)
    os.kill(pane.pid, signal.SIGUSR1)
    _await(pane, lambda: job.exists() and job.read_text())


def respawns_the_pane(pane):
    pane.server.tmux("respawn-pane", "-k", "-t", pane.id, "sleep 600")


def prompts_the_agent(pane):
    """The model never answers, so the turn stays open."""
    prompt = f"Think about pane {pane.id}."
    pane.server.backend.script(prompt, hang())
    pane.submit(prompt)
    _await(pane, lambda: prompt in pane.screen())


# Each act, with the call that is the last look at what it makes, counted back from the close.
# tmux itself compares the cursor and the root process as it closes. The screen is read in the call
# before, and the processes after that call.
ACTS = {
    types: 0,
    types_a_job: 0,
    respawns_the_pane: 0,
    starts_a_silent_job: 1,
    prompts_the_agent: 1,
    does_nothing: 0,
}


class Race:
    """`calls` is how many calls an undisturbed run makes up to its close."""

    def __init__(self, scene, pane, act, calls, random):
        self.pane, self.act = pane, act
        self.at_call, self.delay = random.randint(1, calls), random.uniform(0, 0.02)
        self.times, self.close_call, self.began, self.existed = [], None, None, None
        self.thread = threading.Thread(target=self._interfere)
        scene.tap.before = self._before

    def _interfere(self):
        time.sleep(self.delay)
        self.began = time.monotonic()
        with contextlib.suppress(RuntimeError, ValueError, ProcessLookupError):  # It has closed.
            self.act(self.pane)
            self.existed = time.monotonic()

    def _before(self, call):
        if "kill-pane" in str(call.params):
            self.close_call = len(self.times)
        self.times.append(time.monotonic())
        if len(self.times) == self.at_call:
            self.thread.start()

    def verdict(self):
        if self.thread.ident:
            self.thread.join()
        if self.act is does_nothing:
            return KEPT if self.pane.is_open else TOO_LATE
        if self.pane.is_open:
            return PRESERVED
        if self.existed and self.existed < self.times[self.close_call - ACTS[self.act]]:
            return DESTROYED
        return GAP if self.began and self.began < self.times[self.close_call] else TOO_LATE


@contextlib.contextmanager
def idle_pane(server, root, agent):
    with Scene(server, root) as scene:
        pane = server.open(cwd=server.project)
        if agent:
            pane.launch(agent)
            server.wait_for(lambda: _run(scene, pane, OURS, "check").returncode == 0)
            scene.tap.calls.clear()
        yield scene, pane
    if pane.is_open:
        pane.close()


def _run(scene, pane, program, command):
    env = os.environ | scene.tap.environment
    words = [*program, command, pane.id]
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def trials(server, folder, runs, random, agents=(), program=OURS):
    """Yield the act and the verdict of each run. The server must be able to run the `agents`."""
    acts = [act for act in ACTS if agents or act is not prompts_the_agent]
    with idle_pane(server, folder / "undisturbed", None) as (scene, pane):
        _run(scene, pane, program, "close")
        calls = 1 + [*("kill-pane" in str(e.params) for e in scene.tap.calls), True].index(True)
    for number in range(runs):
        act = acts[number % len(acts)]
        agent = random.choice(agents) if act is prompts_the_agent else None
        with idle_pane(server, folder / str(number), agent) as (scene, pane):
            race = Race(scene, pane, act, calls, random)
            _run(scene, pane, program, "close")
            yield act.__name__, race.verdict()
