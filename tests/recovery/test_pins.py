"""A pin binds the recoveries that `close` and `sweep` run, but not those that are run by name."""

import fcntl
from contextlib import contextmanager

import pytest

import paneproof
from scene import printed, summary

each_command = pytest.mark.parametrize("command", ["close", "sweep"])


@contextmanager
def pinned_during_the_wait(scene, pane_id, monkeypatch):
    """Hold the state's lock until a command finds it held. Then pin the pane, and let go."""
    flock = fcntl.flock

    def try_the_lock(*arguments):
        try:
            flock(*arguments)
        except BlockingIOError:
            paneproof.pin(pane_id)
            held.close()
            raise

    with open(f"{scene.state}.lock", "a") as held, monkeypatch.context() as patch:
        flock(held, fcntl.LOCK_EX)
        patch.setattr(fcntl, "flock", try_the_lock)
        yield
        assert held.closed


def verdict(scene, command, pane_id):
    flags = ["--idle", "0s", "--yes"] if command == "sweep" else []
    [result] = printed(scene.run(command, pane_id, *flags), "panes")
    return summary(result)


def assert_the_pin_alone_keeps_it(scene, command, pane_id, monkeypatch):
    before = scene.files()
    with pinned_during_the_wait(scene, pane_id, monkeypatch):
        assert verdict(scene, command, pane_id) == ("preserved", "PP802")
    assert (pane_id in scene.panes, scene.files()) == (True, before)
    paneproof.unpin(pane_id)
    assert verdict(scene, command, pane_id) == ("closed",)


@each_command
def test_a_failed_dispatch_that_is_pinned_during_the_wait_stays_open(fleet, command, monkeypatch):
    fleet.shell()  # It has the focus, so the other pane is out of view.
    pane_id = fleet.fail_dispatch()["pane_id"]
    assert_the_pin_alone_keeps_it(fleet, command, pane_id, monkeypatch)


@each_command
def test_a_retained_probe_that_is_pinned_during_the_wait_stays_open(retained, command, monkeypatch):
    pane_id = retained.probe.id
    retained.server.call("workspace.create", focus=True)
    assert_the_pin_alone_keeps_it(retained, command, pane_id, monkeypatch)


def test_a_pin_between_the_two_proofs_keeps_the_pane(fleet, failed):
    pane_id = failed["pane_id"]
    fleet.once(lambda _: fleet.document("bootstrap")["outcomes"], lambda: paneproof.pin(pane_id))
    assert (verdict(fleet, "close", pane_id), fleet.panes) == (("preserved", "PP802"), [pane_id])


def test_reconcile_bootstrap_ignores_a_pin(scene):
    paneproof.pin(scene.worker.id)
    assert scene.closed()["closure"]["replayed"] is False


def test_resolve_probe_ignores_a_pin(retained):
    paneproof.pin(retained.probe.id)
    assert retained.probe_closed()["closure"]["replayed"] is False
