"""One `sleep`, raced by a rival that types a draft or sends a prompt at a random moment.

Afterwards its text is looked for in the agent and at the shell.
"""

import contextlib
import json
import os
import subprocess
import threading
import time

import psutil

from rig import lives
from scene import Scene
from scene.sleep import install_claude

from .rival import DESTROYED, KEPT, PRESERVED, does_nothing
from .tmux_rival import OURS

SLEPT = "slept, and delivered once"
AT_THE_SHELL, REPORTED, UNREPORTED = IN_THE_GAP = (
    "gap: reached the shell",
    "gap: lost, and reported",
    "gap: lost",
)
TEXT = "rival-words"  # no command, so a shell that gets it only complains
_LATE_SECONDS = 0.05  # so that some rivals come after the last call


def types(pane):
    pane.type(TEXT)


def sends_a_prompt(pane):
    pane.submit(TEXT)


ACTS = (does_nothing, *[types, sends_a_prompt] * 10)


class Race:
    """`calls` is how many calls an undisturbed run makes."""

    def __init__(self, scene, pane, act, calls, random):
        self.tap, self.pane, self.act = scene.tap, pane, act
        [self.agent] = psutil.Process(pane.pid).children()
        self.at_call, self.delay = random.randint(1, calls), random.uniform(0, _LATE_SECONDS)
        self.last_look, self.existed = None, None
        self.thread = threading.Thread(target=self._interfere)
        scene.tap.before = self._before

    def _interfere(self):
        time.sleep(self.delay)
        self.act(self.pane)
        while self.act is not does_nothing and lives(self.agent) and not self.existed:
            self.existed = f"\u00a0{TEXT}" in self._screen() and time.monotonic()

    def _screen(self):
        """With the transcript's sign spelled like the composer's."""
        return self.pane.screen().replace("❯ ", "❯\u00a0")

    def _before(self, call):
        is_a_read = call.method == "pane.read" or "capture-pane" in str(call.params)
        if is_a_read and lives(self.agent):
            self.last_look = time.monotonic()
        if len(self.tap.calls) == self.at_call:
            self.thread.start()

    def verdict(self, status):
        self.tap.before = None
        if not self.thread.ident:
            self.thread.start()
        self.thread.join()
        if lives(self.agent):
            return KEPT if self.act is does_nothing else PRESERVED
        if self.act is does_nothing:
            return KEPT if status else SLEPT
        if self.existed and self.existed < self.last_look:
            return DESTROYED
        if status:
            return AT_THE_SHELL if self._appears() else REPORTED
        return self._after_a_sleep()

    def _appears(self):
        with contextlib.suppress(TimeoutError):
            return self.pane.server.wait_for(lambda: TEXT in self.pane.screen(), 0.3)
        return False

    def _after_a_sleep(self):
        """`wake` returns only once any text has been delivered."""
        run(self.tap, OURS, "wake", self.pane)
        got = [each["data"] for each in _inputs(self.pane.server) if each["pid"] != self.agent.pid]
        keys = [each for each in got if not each.startswith("\x1b")]
        if keys == ([TEXT, "\r"] if self.act is sends_a_prompt else [TEXT]):
            return SLEPT
        if "".join(keys).count(TEXT) > 1:
            return DESTROYED
        self.pane.press("ctrl+c", "ctrl+c")
        return AT_THE_SHELL if self._appears() else UNREPORTED


def _inputs(server):
    log = server.bin / "claude.inputs"
    return map(json.loads, log.read_text().splitlines()) if log.exists() else ()


def run(tap, program, command, pane):
    env, words = os.environ | tap.environment, [*program, command, pane.id]
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode


@contextlib.contextmanager
def idle_agent(server, root):
    with Scene(server, root) as scene:
        scene.may_type, pane = True, server.open(cwd=server.project)
        (server.bin / "claude.inputs").unlink(missing_ok=True)
        pane.launch("claude")
        yield scene, pane
    pane.close()


def trials(server, folder, runs, random, program=OURS):
    """Yield the act and the verdict of each run."""
    # Once its turn has ended a prompt is no work, and a slow run could rightly sleep after it.
    install_claude(server, turn=3600)
    with idle_agent(server, folder / "undisturbed") as (scene, pane):
        run(scene.tap, program, "sleep", pane)
        calls = len(scene.tap.calls) or 1
    for number in range(runs):
        with idle_agent(server, folder / str(number)) as (scene, pane):
            race = Race(scene, pane, ACTS[number % len(ACTS)], calls, random)
            yield race.act.__name__, race.verdict(run(scene.tap, program, "sleep", pane))
