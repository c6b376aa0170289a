"""One recovery, raced by a rival that does one thing to the pane at a random moment."""

import contextlib
import os
import subprocess
import threading
import time

from rig import CallFailed
from scene import Scene

# zsh runs a trap at once, even at its prompt, so a job can start with no mark on the screen.
SHELL = {"shell": "zsh", "rc": "TRAPUSR1() { (sleep 600 & echo $! >~/job) }"}
DESTROYED, GAP, PRESERVED, TOO_LATE = "destroyed", "gap", "preserved", "too late"
KEPT = "kept for nothing"


def _await(scene, condition):
    """Poll finely, since the moment matters. It ends when the pane does."""
    deadline = time.monotonic() + 10
    while not condition():
        scene.worker.get()
        assert time.monotonic() < deadline


def does_nothing(_):
    """Without these runs, a program that never closes would pass."""


def types(scene):
    scene.worker.type("git stash")
    _await(scene, lambda: "git stash" in scene.worker.screen())


def types_a_job(scene):
    scene.worker.submit("sleep 600 &")
    _await(scene, lambda: "sleep 600" in scene.worker.screen())


def starts_a_silent_job(scene):
    (job := scene.server.home / "job").unlink(missing_ok=True)
    scene.signal_shell()
    _await(scene, lambda: job.exists() and job.read_text())


def renames(scene):
    """A move gives the pane a new id, and leaves the old one as an alias that still closes it."""
    moved = scene.worker.call("pane.move", destination={"type": "new_workspace"})
    assert moved["move_result"]["pane"]["pane_id"] != scene.worker.id


def restarts_herdr(scene):
    scene.server.restart()


# Each act, with the call that is the last look at the kind of thing it makes.
ACTS = {
    types: "pane.read",
    types_a_job: "pane.read",
    starts_a_silent_job: "pane.process_info",
    renames: "pane.read",
    restarts_herdr: "pane.read",
    does_nothing: "pane.read",
}


class Race:
    """`calls` is how many calls an undisturbed run makes up to its close."""

    def __init__(self, scene, act, calls, random):
        self.scene, self.act = scene, act
        self.at_call, self.delay = random.randint(1, calls), random.uniform(0, 0.002)
        self.times, self.began, self.existed, self.closed = {}, None, None, None
        self.thread = threading.Thread(target=self._interfere)
        scene.tap.before, scene.tap.after = self._before, self._after

    def _interfere(self):
        time.sleep(self.delay)
        self.began = time.monotonic()
        with contextlib.suppress(CallFailed, ProcessLookupError):
            self.act(self.scene)
            self.existed = time.monotonic()

    def _before(self, call):
        if "pane.close" not in self.times:
            self.times[call.method] = time.monotonic()
        if len(self.scene.tap.calls) == self.at_call:
            self.thread.start()

    def _after(self, call, reply):
        if call.method == "pane.close" and b'"result"' in reply:
            self.closed = self.times["pane.close"]

    def verdict(self):
        if self.thread.ident:
            self.thread.join()
        if self.act is does_nothing:
            return TOO_LATE if self.closed else KEPT
        if not self.closed:
            return PRESERVED
        if self.existed and self.existed < self.times[ACTS[self.act]]:
            return DESTROYED
        # A restart that ends after the close has found nothing to destroy.
        arrived = self.existed if self.act is restarts_herdr else self.began
        return GAP if arrived and arrived < self.closed else TOO_LATE


@contextlib.contextmanager
def failed_pane(server, root):
    with Scene(server, root) as scene:
        scene.fail_quickly()
        yield scene
    for pane_id in server.panes:
        server.call("pane.close", pane_id=pane_id)


def recover(scene, program, env=None):
    env = os.environ | scene.tap.environment | (env or {})
    command = [*program, *map(str, scene.reconcile_arguments())]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def trials(server, folder, program, runs, random, env=None):
    """Yield the act and the verdict of each run."""
    with failed_pane(server, folder / "undisturbed") as scene:
        recover(scene, program, env)
        calls = [*(call.method for call in scene.tap.calls), "pane.close"].index("pane.close") + 1
    for number in range(runs):
        with failed_pane(server, folder / str(number)) as scene:
            race = Race(scene, list(ACTS)[number % len(ACTS)], calls, random)
            recover(scene, program, env)
            yield race.act.__name__, race.verdict()
