"""Times `measure` and `resolve-probe`, with the real Codex if it is installed."""

import re
import time
from itertools import count

from harness import BASELINE, OURS, cost, floor, real_herdr, rig, row, side_by_side

from paneproof import Context, measure
from paneproof.dispatch.foreman.config import starter, tier_arguments
from scene import save

_numbers = count()
CODEX = starter("codex") | {"slash_delivery": "type"}


def new_files(server, workers):
    folder = server.root.parent / f"probes{next(_numbers)}"
    save(folder / "config.json", {"schema_version": 7, "worker_kinds": workers})
    return folder / "state.json", folder / "config.json"


def three_windows(server, program, state, config):
    seconds = cost(server, [*program, "measure", "--state", state, "--config", config]).seconds
    assert not server.panes
    return seconds


def bare_windows(server):
    """The floor: start three agents, wait until each shows its status row, and close them."""
    start, panes = time.perf_counter(), [server.open(cwd=server.project) for _ in "abc"]
    tier = CODEX["tiers"]["coordination"]
    for name, pane in zip("abc", panes, strict=True):
        pane.call("agent.start", name=name, kind="codex", args=tier_arguments("codex", tier))
    for pane in panes:
        pane.await_screen(lambda screen: re.search(rf" {tier['effort']} .*· ", screen))
    for pane in panes:
        pane.call("pane.close")
    return time.perf_counter() - start


def resolution(server, program):
    state, config = new_files(server, [CODEX])
    snapshot = measure(Context(state=state, config=config, socket=server.socket))
    probe = snapshot["agents"]["codex"]["error"]["details"]
    server.call("pane.send_keys", pane_id=probe["pane_id"], keys=["enter"])
    server.wait_for(lambda: server.call("agent.list")["agents"][0]["agent_status"] == "idle")
    flags = ["--state", state, "--config", config, "--agent", probe["agent"]]
    return cost(server, [*program, "resolve-probe", *flags]).seconds


def run():
    version, codex = max(rig.agent_binaries("codex").items(), default=("stand-in", None))
    with real_herdr(codex=codex) as server:
        workers = [CODEX | {"name": name} for name in "abc"]
        first = side_by_side(lambda p: three_windows(server, p, *new_files(server, workers)), 3)
        yield row(f"`measure`, three windows of Codex {version}, new state", *first, "5x")
        files = {tuple(program): new_files(server, workers) for program in (OURS, BASELINE)}
        both = side_by_side(lambda p: three_windows(server, p, *files[tuple(p)]), 4)
        yield row("The same, from the second run on", *(each[1:] for each in both), "5x")
        bare = [bare_windows(server) for _ in range(3)]
        yield floor("three starts and closes of Codex alone", bare)
    with real_herdr() as server:
        server.install("codex", dialog="trust")
        yield row("One `resolve-probe`", *side_by_side(lambda p: resolution(server, p), 5), "1x")
