"""Times `sweep` of the real Claude Code on the real Herdr, against attic-herdr's `attic reap`."""

import json
import os
import re
import shutil
import subprocess
import sys

from harness import (
    SLEEP,
    SWEEP,
    bare_closes,
    cost,
    environment,
    floor,
    growth,
    real_herdr,
    row,
)

from rig import DONE
from rig.marks import AGENTS
from scene import save

SESSION_ID = r'"sessionId": ?"([0-9a-f-]{36})"'
ATTIC = [os.environ.get("PANEPROOF_TEST_ATTIC") or shutil.which("attic"), "reap"]


def desk(*kinds):
    """A private Herdr that can run these agents, with an attic that has no threshold or cap."""
    if not ATTIC[0]:
        sys.exit("Put attic-herdr's `attic` on PATH, or name it in PANEPROOF_TEST_ATTIC.")
    return real_herdr(**{name: value for kind in kinds for name, value in AGENTS[kind].items()})


def configure_attic(server):
    settings = {"idle_threshold_hours": 0, "per_tick_cap": 100}
    settings["herdr_protocol"] = server.call("ping")["protocol"]
    save(server.home / ".attic/config.json", settings)


def claude(server, before="true"):
    """A new Claude, whose conversation Herdr knows, as it does with its integration installed."""
    pane = server.open(cwd=server.project)
    pane.run(before)
    pane.launch("claude", "--permission-mode", "manual")
    pid = pane.processes()["foreground_process_group_id"]
    record = server.home / f".claude/sessions/{pid}.json"
    # Claude writes this file in place, so it is not always whole.
    found = server.wait_for(lambda: record.exists() and re.search(SESSION_ID, record.read_text()))
    pane.report_session(found[1], "claude")
    return pane


def finished(pane):
    pane.ask("Round invoice totals half-up.")
    pane.await_text(DONE)
    return pane


def verdicts(server):
    done = subprocess.run(
        [*SWEEP, "--dry-run"], env=environment(server), capture_output=True, check=True
    )
    return {each["pane_id"]: each for each in json.loads(done.stdout)}


def finished_claudes(server, count):
    panes = [finished(claude(server)) for _ in range(count)]
    for pane in panes:
        server.wait_for(lambda pane=pane: pane.get()["agent_status"] in ("idle", "done"))
    server.wait_for(lambda: all(verdicts(server)[p.id]["verdict"] == "closable" for p in panes))
    return panes


def reaping(server, program):
    panes = finished_claudes(server, 8)
    seconds = cost(server, program).seconds
    if program is SLEEP:
        assert [verdicts(server)[pane.id]["was_asleep"] for pane in panes] == [True] * 8
        cost(server, SWEEP)
    assert not any(pane.is_open for pane in panes)
    return seconds


def long_conversation(server, megabytes):
    """The conversation's own lines are repeated until its log has this size."""
    [pane] = finished_claudes(server, 1)
    log = max(server.home.glob(".claude/projects/*/*.jsonl"), key=os.path.getmtime)
    lines = log.read_bytes()
    with log.open("ab") as file:
        file.writelines(lines for _ in range(megabytes * 10**6 // len(lines)))
    spent = cost(server, SWEEP)
    assert not pane.is_open
    return spent


def run():
    with desk("claude") as server:
        configure_attic(server)
        server.open()  # Neither program closes the focused pane.
        turns = [[reaping(server, each) for each in (SLEEP, SWEEP, ATTIC)] for _ in range(5)]
        asleep, closed, attic = zip(*turns, strict=True)
        yield row("`sweep` of 8 finished Claudes, against `attic reap`", asleep, attic, "1x")
        yield row("`sweep --close` of the same", closed, attic, "1x")
        bare = [bare_closes(server, finished_claudes(server, 8)) for _ in range(3)]
        yield floor("Herdr's 8 closes alone", bare)
        for size in (20, 200):
            costs = [long_conversation(server, size) for _ in range(3)]
            yield growth(f"`sweep --close` of one Claude with {size} MB of conversation", costs)
