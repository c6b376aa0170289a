"""Killed at any point, `apply` leaves a state that `status` explains, with advice that ends it."""

import signal
from pathlib import Path

import pytest
from fleet import WORDS, summary

from scene import sha256, spawn

BRIEF = sha256(b"Round invoice totals half-up.\n")[:16]
UNSENT, ALIVE = ("preserved", "PP203"), ("preserved", "PP506")


def kill(point, *arguments):
    launcher = Path(__file__).with_name("killed.py"), point
    assert spawn(*arguments, launcher=launcher).status == -signal.SIGKILL


@pytest.mark.parametrize("point", ["mark:1", f"brief.{BRIEF}.md:1", "state.json:1"])
def test_before_the_dispatch_is_saved_there_is_nothing(fleet, point):
    kill(point, *fleet.arguments())
    assert (fleet.status(), fleet.tap.calls) == ([], [])


@pytest.mark.parametrize(
    ("start", "point"), [("ok", "ping"), ("die", "pane.close"), ("die", "state.json:3")]
)
def test_with_no_pane_the_dispatch_is_dismissed(fleet, start, point):
    fleet.codex(start=start)
    kill(point, *fleet.arguments())
    assert (fleet.panes, fleet.obey()) == ([], ["gone"])


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ("workspace.create", UNSENT),
        ("pane.get", UNSENT),
        ("session.snapshot", UNSENT),
        ("pane.process_info", UNSENT),
        ("pane.read", UNSENT),
        ("state.json:2", UNSENT),
        ("agent.start", UNSENT),
        ("state.json.bootstrap.json:1", UNSENT),
        ("state.json.supervision.json:1", UNSENT),
        ("state.json:3", UNSENT),
        ("state.json:4", UNSENT),
        ("pane.send_input", ALIVE),
        ("pane.send_keys", ALIVE),
        ("state.json:5", ALIVE),
    ],
)
def test_an_open_pane_is_preserved_until_someone_closes_it(fleet, point, expected):
    fleet.codex()
    kill(point, *fleet.arguments())
    item, [pane_id] = fleet.item(), fleet.panes
    assert (summary(item), item["pane_id"]) == (expected, pane_id)
    assert item["next"] == f"herdr pane read {pane_id} --source visible"
    assert fleet.capture(item["id"], "--untouched").codes == [expected[1]]
    assert fleet.dismiss(item["id"]).codes == ["PP530"]
    fleet.pane(pane_id).close()
    assert (fleet.obey(), fleet.tap.closes) == (["gone"], [])


@pytest.mark.parametrize("point", ["pane.send_input", "pane.txt:1", "state.json:5"])
def test_a_failure_that_apply_did_not_record_is_recovered_on_the_users_word(fleet, point):
    fleet.codex(start="fail")
    kill(point, *fleet.arguments())
    [pane_id] = fleet.panes
    fleet.pane(pane_id).await_exit()
    assert fleet.capture(fleet.item()["id"]).codes == ["PP330"]
    assert (fleet.obey(), fleet.tap.closes) == (["needs-record", "ready"], [pane_id])


def test_a_snapshot_whose_word_was_never_saved_needs_that_word_and_is_kept(foreman):
    kill("untouched.json:1", "capture", "--state", foreman.state, "--all", "--untouched", *WORDS)
    [snapshot] = foreman.state.parent.rglob("pane.txt")
    before = snapshot.stat().st_ino
    assert foreman.capture(foreman.item()["id"]).codes == ["PP330"]
    assert foreman.obey() == ["needs-record", "ready"]
    assert snapshot.stat().st_ino == before


@pytest.mark.parametrize("point", ["state.json:1", "pane.close", "state.json.bootstrap.json:2"])
def test_a_killed_recovery_is_finished(fleet, failed, point):
    [captured] = fleet.capture("--all").result
    kill(point, "reconcile-bootstrap", "--state", fleet.state, "--record", captured["record"])
    assert fleet.item()["kind"] == "recovery"
    assert (fleet.obey(), fleet.tap.closes) == (["ready"], [failed["pane_id"]])
