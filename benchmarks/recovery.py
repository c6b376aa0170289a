"""Times `reconcile-bootstrap`: the gap, one pane, a batch, large states and a full machine."""

import contextlib
import copy
import os
import sys
import time
from itertools import count
from statistics import median, quantiles

from harness import OURS, bare_closes, children, cost, floor, real_herdr, row, side_by_side

from paneproof.mux.herdr_socket import HerdrSocket
from scene import Scene, editing

_numbers = count()


@contextlib.contextmanager
def failed_panes(server, panes=1):
    with Scene(server, server.root.parent / str(next(_numbers))) as scene:
        for _ in range(panes):
            scene.fail_quickly()
        yield scene
        assert not any(worker.is_open for worker in scene.workers)


def gap(server, program):
    """At a proxy: from Herdr's answer to the last read until the close request has come in."""
    times = {}

    def note(call, *_):
        times[call.method] = time.perf_counter()

    with failed_panes(server) as scene:
        tap = scene.tap
        tap.after = lambda call, _: note(call) if call.method == "pane.read" else None
        tap.before = lambda call: note(call) if call.method == "pane.close" else None
        cost(server, [*program, *scene.reconcile_arguments()], tap.socket)
    return times["pane.close"] - times["pane.read"]


def gaps(server, name, runs):
    ours, baseline = side_by_side(lambda program: gap(server, program), runs)
    yield row(f"{name}, median", ours, baseline, "10x")
    tails = ([quantiles(each, n=10)[-1]] for each in (ours, baseline))
    yield row(f"{name}, 90th percentile", *tails, "none")


def stalls(server):
    """The proxy hides this: Herdr sleeps 100 ms if it looks before a request has arrived."""
    herdr, slow = HerdrSocket(str(server.socket), None, None), 0
    for _ in range(200):
        start = time.perf_counter()
        herdr.call("ping")
        slow += time.perf_counter() - start > 0.09
    return "Floor: calls that then wait for Herdr's 100 ms poll", f"{slow / 2:.0f}%", "", ""


def one(server, program, dispatches=1):
    with failed_panes(server) as scene:
        if dispatches > 1:
            _grow(scene, dispatches)
        return cost(server, [*program, *scene.reconcile_arguments()])


def _grow(scene, dispatches):
    """Surround the one failed dispatch with finished ones, each with all its rows."""
    with (
        editing(scene.state) as state,
        editing(scene.supervision) as supervision,
        editing(scene.bootstrap) as bootstrap,
    ):
        recovery, events = state["recovery"], state["recovery"]["events"][1:]
        for number in range(1, dispatches):
            names = {"id": f"done-{number}", "agent": f"worker-{number}"}
            recovery["dispatches"].append(
                recovery["dispatches"][0] | names | {"status": "not_sent"}
            )
            state["assignments"].append(state["assignments"][0] | {"agent": names["agent"]})
            for event in events:
                recovery["events"].append(event | {"sequence": len(recovery["events"]) + 1})
            member = copy.deepcopy(supervision["members"][0]) | {"id": names["id"]}
            member["assignment"] |= names
            supervision["members"].append(member)
            bootstrap["origins"].append(bootstrap["origins"][0] | {"dispatch": names["id"]})


def batch(server, program):
    with failed_panes(server, 20) as scene:
        shares = [scene.workers] if program is OURS else [[each] for each in scene.workers]
        commands = ([*program, *scene.reconcile_arguments(workers=share)] for share in shares)
        return sum(cost(server, command).seconds for command in commands)


def floor_of_a_batch(server):
    with failed_panes(server, 20) as scene:
        return bare_closes(server, scene.workers)


def each_pane(server, panes):
    """The seconds that `status`, and then the recovery, take for each failed pane."""
    with failed_panes(server, panes) as scene:
        commands = scene.arguments("status"), scene.reconcile_arguments()
        return [cost(server, [*OURS, *command]).seconds / panes for command in commands]


def start_up(server):
    """Where one recovery's time goes. Each row adds its imports to those of the rows before."""
    code = "import gc; gc.disable()"
    for name, modules in (
        ("Python", "sys"),
        ("with click", "click"),
        ("with msgspec and hashlib", "hashlib, json, msgspec"),
        ("with jsonschema-rs", "jsonschema_rs"),
        ("with our modules", "paneproof.cli.recover, paneproof.dispatch.reconcile"),
    ):
        code += f"; import {modules}; gc.freeze()"
        yield floor(name, [cost(server, [sys.executable, "-c", code]).seconds for _ in range(20)])


def run():
    with real_herdr() as server:
        yield from gaps(server, "Gap", 40)
        with children([sys.executable, "-c", "while True: pass"], 2 * os.cpu_count()):
            yield from gaps(server, "Gap with 2 busy processes for each core", 30)
            yield stalls(server)
        yield row("20 failed panes", *side_by_side(lambda p: batch(server, p), 7), "4x")
        yield floor("Herdr's 20 closes alone", [floor_of_a_batch(server) for _ in range(7)])
        few, many = ([each_pane(server, panes) for _ in range(3)] for panes in (20, 200))
        for index, job in enumerate(("`status`", "Recovery")):
            times = ([each[index] for each in runs] for runs in (many, few))
            yield row(f"{job}, for each of 200 failed panes against each of 20", *times, "1x")
        yield row("One recovery", *side_by_side(lambda p: one(server, p).seconds, 40), "1x")
        yield from start_up(server)
        with children(["sleep", "600"], 1000):
            timed = side_by_side(lambda p: one(server, p).seconds, 15)
            yield row("One recovery, 1,000 more processes", *timed, "linear")
        for size in (1000, 10_000):
            both = list(side_by_side(lambda p, size=size: one(server, p, size), 3))
            name = f"One recovery, {size:,} dispatches"
            yield row(name, *([each.seconds for each in costs] for costs in both), "linear")
            peaks = [f"{median(each.mebibytes for each in costs):.0f} MiB" for costs in both]
            yield "Its peak memory", *peaks, "(linear)"
