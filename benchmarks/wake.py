"""`python benchmarks/wake.py [RUNS]` times a wake against the agent's own resume, on tmux.

Both run from the key that asks for it until the composer and the conversation are on the screen.
It also times the gap of a sleep: from the last glance until the shell has been given its command.
"""

import os
import shlex
import sys
import time
from statistics import median

import psutil
from harness import environment, print_table, private, rig

import paneproof
from rig.marks import AGENTS
from scene.sleep import ASLEEP

TARGET = 0.2
PROMPT = "Remember this"


def until_open(pane, kind, socket=""):
    """The seconds from Enter until it shows its conversation, and any sleeper has given way."""
    start = time.perf_counter()
    pane.press("enter")
    pane.await_screen(lambda screen: ASLEEP not in screen and "is waking" not in screen[-60:])
    pane.await_screen(lambda screen: PROMPT in screen and "All done" in screen)
    pane.await_composer(kind)
    pane.server.wait_for(lambda: not os.path.exists(socket))
    return time.perf_counter() - start


def foreground(pane):
    with open(f"/proc/{pane.pid}/stat") as stat:
        return psutil.Process(int(stat.read().rpartition(")")[2].split()[5]))


def put_to_sleep(pane):
    """Returns the gap."""
    calls = []
    context = paneproof.Context(trace=lambda line: calls.append((time.perf_counter(), line)))
    pane.server.wait_for(lambda: paneproof.check(pane.id)[0].verdict == "closable", 60)
    [result] = paneproof.sleep(pane.id, context)
    assert result.verdict == "asleep", result
    pane.await_text(ASLEEP)
    # The last calls are the glance, a read of the shell's screen, and the command.
    return calls[-1][0] - calls[-3][0]


def measure(kind, runs):
    with private(rig.Tmux, **AGENTS[kind]) as server:
        os.environ.update(environment(server))
        pane = server.open(cwd=server.project)
        pane.launch(kind)
        pane.ask(PROMPT)
        wakes, resumes, gaps, sizes = [], [], [], []
        for _ in range(runs):
            gaps.append(put_to_sleep(pane))
            sizes.append(foreground(pane).memory_info().rss)
            wakes.append(until_open(pane, kind, foreground(pane).cmdline()[-1] + ".asleep"))
            command = shlex.join(foreground(pane).cmdline())
            put_to_sleep(pane)
            pane.press("ctrl+c", "ctrl+c")
            pane.await_prompt()
            pane.run("clear")
            pane.draft(command)
            resumes.append(until_open(pane, kind))
    wake, resume = median(wakes), median(resumes)
    seconds = (f"{each:.2f} s" for each in (wake, resume, wake - resume))
    return kind, *seconds, f"{median(gaps) * 1e3:.0f} ms", f"{max(sizes) / 1e6:.1f} MB"


def main(runs=10):
    headings = "Agent", "Wake", "Its own resume", f"More ({TARGET} s)", "Gap", "Sleeper"
    print_table(headings, (measure(kind, int(runs)) for kind in ("claude", "codex")))


main(*sys.argv[1:])
