"""Killed at any point, `apply` leaves a state that `status` explains, with advice that ends it."""

import pytest

from scene import killed, sha256, summary
from scene.dispatch import WORDS
from scene.worker import BRIEF

FROZEN = f"brief.{sha256(BRIEF)[:16]}.md"
UNSENT, ALIVE = ("preserved", "PP203"), ("preserved", "PP506")


@pytest.mark.parametrize(
    "point", ["before write *.lock", f"before write {FROZEN}", "before write state.json"]
)
def test_before_the_dispatch_is_saved_there_is_nothing(fleet, point):
    assert killed(point, *fleet.apply_arguments())
    assert (fleet.status(), fleet.tap.calls) == ([], [])


@pytest.mark.parametrize(
    ("start", "point"),
    [
        ("ok", "after herdr ping"),
        ("die", "after herdr pane.close"),
        ("die", "before write state.json 3"),
    ],
)
def test_with_no_pane_the_dispatch_is_dismissed(fleet, start, point):
    fleet.install(start=start)
    assert killed(point, *fleet.apply_arguments())
    assert (fleet.panes, fleet.obey()) == ([], ["gone"])


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ("after herdr workspace.create", UNSENT),
        ("after herdr pane.get", UNSENT),
        ("after herdr agent.list", UNSENT),
        ("after herdr pane.process_info", UNSENT),
        ("after herdr pane.read", UNSENT),
        ("before write state.json 2", UNSENT),
        ("after herdr agent.start", UNSENT),
        ("before write state.json.bootstrap.json", UNSENT),
        ("before write state.json.supervision.json", UNSENT),
        ("before write state.json 3", UNSENT),
        ("before write state.json 4", UNSENT),
        ("after herdr pane.send_input", ALIVE),
        ("after herdr pane.send_keys", ALIVE),
        ("before write state.json 5", ALIVE),
    ],
)
def test_an_open_pane_is_preserved_until_someone_closes_it(fleet, point, expected):
    assert killed(point, *fleet.apply_arguments())
    item, [pane_id] = fleet.item(), fleet.panes
    assert (summary(item), item["pane_id"]) == (expected, pane_id)
    assert item["next"] == f"herdr pane read {pane_id} --source visible"
    assert fleet.capture(item["id"], "--untouched").codes == [expected[1]]
    assert fleet.dismiss(item["id"]).codes == ["PP530"]
    fleet.pane(pane_id).close()
    assert (fleet.obey(), fleet.tap.closes) == (["gone"], [])


@pytest.mark.parametrize(
    "point", ["after herdr pane.send_input", "before write pane.txt", "before write state.json 5"]
)
def test_a_failure_that_apply_did_not_record_is_recovered_on_the_users_word(fleet, point):
    fleet.install(start="fail")
    assert killed(point, *fleet.apply_arguments())
    [pane_id] = fleet.panes
    fleet.pane(pane_id).await_failure()
    assert fleet.capture(fleet.item()["id"]).codes == ["PP330"]
    assert (fleet.obey(), fleet.tap.closes) == (["needs-record", "ready"], [pane_id])


def test_a_snapshot_whose_word_was_never_saved_needs_that_word_and_is_kept(scene):
    assert killed(
        "before write untouched.json",
        "capture",
        "--state",
        scene.state,
        "--all",
        "--untouched",
        *WORDS,
    )
    [snapshot] = scene.state.parent.rglob("pane.txt")
    before = snapshot.stat().st_ino
    assert scene.capture(scene.item()["id"]).codes == ["PP330"]
    assert scene.obey() == ["needs-record", "ready"]
    assert snapshot.stat().st_ino == before


@pytest.mark.parametrize(
    "point",
    [
        "before write state.json",
        "after herdr pane.close",
        "before write state.json.bootstrap.json 2",
    ],
)
def test_a_killed_recovery_is_finished(fleet, failed, point):
    [captured] = fleet.capture("--all").result
    assert killed(
        point, "reconcile-bootstrap", "--state", fleet.state, "--record", captured["record"]
    )
    assert fleet.item()["kind"] == "recovery"
    assert (fleet.obey(), fleet.tap.closes) == (["ready"], [failed["pane_id"]])
