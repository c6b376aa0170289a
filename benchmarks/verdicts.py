"""`python benchmarks/verdicts.py` puts the same everyday panes before paneproof and attic-herdr.

They are real agents on the real Herdr. Both programs make a dry run, with no idle threshold.
"""

import subprocess
import time

from harness import environment, print_table

from agents import ATTIC, claude, configure_attic, desk, finished, verdicts
from rig import DONE, hang, in_background, use


def turn(pane, prompt, *steps, shows=DONE):
    pane.server.backend.script(prompt, *steps)
    pane.ask(prompt)
    pane.await_text(shows)
    return pane


def codex(server):
    """With `-c`, each holds its own conversation, and none shares a daemon with a busy one."""
    pane = server.open(cwd=server.project)
    pane.launch("codex", "-c", "model_reasoning_effort=low")
    return pane


def shell(server, line):
    pane = server.open()
    pane.run(line)
    return pane


def drafted(pane, text="and then update the changelog"):
    pane.draft(text)
    return pane


def stashed(pane):
    pane.press("ctrl+s")
    pane.await_text("draft stashed")
    return pane


NIGHTLY = use("CronCreate", cron="0 3 * * *", prompt="tidy up")
WAKE_UP = use("ScheduleWakeup", delaySeconds=3000, reason="wait", prompt="look", noop=False)
IDLE = {
    "A finished Claude": lambda s: finished(claude(s)),
    "A new Claude": claude,
    "A finished Codex": lambda s: finished(codex(s)),
    "A new Codex": codex,
    "An idle shell": lambda s: shell(s, "echo built"),
}
BUSY = {
    "Claude, in a turn": lambda s: turn(claude(s), "Think", hang(), shows="to interrupt"),
    "Claude, at a permission dialog": lambda s: turn(
        claude(s), "Make it", use("Bash", command="touch new"), shows="proceed"
    ),
    "Claude, with a draft": lambda s: drafted(finished(claude(s))),
    "Claude, with a stashed draft": lambda s: stashed(drafted(finished(claude(s)))),
    "Claude, with a background command": lambda s: turn(
        claude(s), "Serve", in_background("claude", "sleep 600")
    ),
    "Claude, with a scheduled prompt": lambda s: turn(claude(s), "Nightly", NIGHTLY),
    "Claude, with a wake-up pending": lambda s: turn(claude(s), "Later", WAKE_UP),
    "Claude, whose shell has a job": lambda s: finished(claude(s, before="sleep 600 &")),
    "Codex, with a draft": lambda s: drafted(finished(codex(s))),
    "Codex, with a background command": lambda s: turn(
        codex(s), "Watch", in_background("codex", "sleep 600")
    ),
    "A shell with a job": lambda s: shell(s, "sleep 600 &"),
    "A shell with a half-typed line": lambda s: drafted(s.open(), "git commit -m wip"),
}


def main():
    with desk("claude", "codex") as server:
        configure_attic(server)
        server.open()  # Neither program closes the focused pane.
        panes = {name: stage(server) for name, stage in (IDLE | BUSY).items()}
        time.sleep(5)  # Herdr takes 3 s to call an agent idle.
        ours = verdicts(server)
        said = subprocess.check_output([*ATTIC, "--dry-run"], env=environment(server), text=True)
        reaped = [row.split()[1] for row in said.splitlines() if row.startswith("ARCHIVE")]

    def cell(name, closes):
        word = "closes" if closes else "keeps"
        return word if closes == (name in IDLE) else f"**{word}**"

    rows = [
        (name, cell(name, ours[pane.id]["verdict"] == "closable"), cell(name, pane.id in reaped))
        for name, pane in panes.items()
    ]
    print_table(("The pane holds", "paneproof", "attic-herdr"), rows)


main()
