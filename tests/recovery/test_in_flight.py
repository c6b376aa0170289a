"""Dispatches run side by side on one state, and the other commands leave them alone."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from scene import editing, printed, spawn

PASTE = "pane.send_input"


def test_a_fleet_is_dispatched_in_parallel(fleet):
    roles = ["developer", "tester", "reviewer#api"]
    together = threading.Barrier(len(roles), timeout=60)

    def meet(call):
        if call.method == "workspace.create":
            together.wait()

    fleet.install(start="fail")
    fleet.tap.before = meet
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda role: spawn(*fleet.apply_arguments(role=role)), roles))
    names = sorted(printed(done, "apply")["dispatch"] for done in runs)
    assert sorted(row["id"] for row in fleet.dispatches) == names
    assignments = fleet.document("state")["assignments"]
    assert all(
        assignments[row["assignment_index"]]["agent"] == row["id"] for row in fleet.dispatches
    )
    records = [each["record"] for each in fleet.capture("--all").result]
    assert len(fleet.run("reconcile-bootstrap", "--record", *records).result) == len(roles)
    assert (fleet.panes, fleet.status()) == ([], [])


@contextmanager
def held_at(fleet, method):
    """Yields the future of an `apply` that waits at this call until the block ends."""
    reached, released = threading.Event(), threading.Event()

    def hold(call):
        if call.method == method:
            reached.set()
            released.wait()

    fleet.install(start="fail")
    fleet.tap.before = hold
    with ThreadPoolExecutor() as pool:
        running = pool.submit(spawn, *fleet.apply_arguments())
        try:
            assert reached.wait(60)
            yield running
        finally:
            released.set()


def test_a_dispatch_in_flight_is_shown_and_cannot_be_taken_from_its_apply(fleet):
    with held_at(fleet, "workspace.create") as running:
        item = fleet.item()
        assert item["verdict"] == "in-flight"
        assert fleet.capture("--all", "--untouched").result == []
        for done in (fleet.capture(item["id"], "--untouched"), fleet.dismiss(item["id"])):
            assert "still dispatching" in done.error["message"]
        assert f"belongs to {item['id']}" in fleet.apply().error["message"]
    assert printed(running.result(), "apply")["snapshot"]
    assert fleet.item()["verdict"] == "needs-record"


def test_apply_never_writes_over_what_another_command_settled(fleet):
    with held_at(fleet, PASTE) as running, editing(fleet.state) as state:
        state["recovery"]["dispatches"][0]["status"] = "not_sent"
    assert running.result().error["error"] == "state_error"
    assert fleet.dispatches[0]["status"] == "not_sent"
