"""`status` gives each thing that waits a verdict, and a next command that works."""

import fcntl
from pathlib import Path

import pytest

from scene import editing, follow, run, summary


def test_its_advice_leads_from_the_foremans_failure_to_the_close(scene):
    assert "--untouched" in scene.item()["next"]
    assert scene.obey() == ["needs-record", "ready"]
    scene.assert_finished()


def test_it_does_not_need_the_lock(scene):
    with open(f"{scene.state}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert summary(scene.item()) == ("needs-record",)


@pytest.mark.parametrize("gone", [False, True], ids=["open", "closed"])
def test_a_recovery_that_the_foreman_began_is_finished_with_its_own_record(scene, gone):
    scene.begin()
    with editing(scene.bootstrap) as bootstrap:
        del bootstrap["outcomes"][0]["paneproof"]
    scene.worker.record.unlink()
    if gone:
        scene.worker.close()
    item = scene.item()
    assert (item["kind"], "WHO_DECIDED" in item["next"]) == ("recovery", False)
    assert scene.obey() == ["needs-record", "ready"]
    scene.assert_finished()


def test_a_pane_that_the_foreman_lost_has_no_command_of_ours(scene):
    scene.worker.close()
    item = scene.item()
    assert (summary(item), item["next"]) == (("gone", "PP501"), None)


def test_an_applied_dispatch_waits_only_if_its_turn_never_started(scene):
    with scene.editing_dispatch() as row:
        row["status"] = "applied"
    assert summary(scene.item()) == ("needs-record",)
    with scene.editing_dispatch() as row:
        row["result"]["started"] = True
    assert scene.status() == []


def test_a_prompt_ending_is_passed_on(stage):
    scene = stage()
    scene.fail(ending="Say so when it's done.")
    words = "status", "--state", scene.state
    assert summary(run(*words).result[0]) == ("preserved", "PP324")
    for _ in ("capture", "reconcile-bootstrap"):
        [item] = run(*words, "--prompt-ending", "Say so when it's done.").result
        assert follow(item["next"]).result
    scene.assert_finished()


def test_a_damaged_record_is_written_again(scene):
    [captured] = scene.capture("--all", "--untouched").result
    Path(captured["record"]).write_text("{")
    assert scene.obey() == ["needs-record", "ready"]


def test_a_herdr_that_does_not_answer_is_not_a_pane_that_is_gone(fleet, failed):
    fleet.tap.before = lambda call: b""
    item = fleet.item()
    assert item["verdict"] == "unknown"
    assert fleet.dismiss(item["id"]).error["error"] == "herdr_error"
    fleet.tap.before = None
    assert summary(follow(item["next"]).result[0]) == ("needs-record",)


def test_a_person_sees_the_verdict_the_help_and_a_command_on_one_line(fleet, failed):
    close = f"next: paneproof close --state {fleet.state} {failed['pane_id']}"
    assert close in fleet.run("status", "--format", "text").stdout.splitlines()
    fleet.pane(failed["pane_id"]).run("true")
    shown = fleet.run("status", "--format", "text").stdout
    row = ["1", "dispatch", "billing", failed["dispatch"], failed["pane_id"], "preserved"]
    assert shown.splitlines()[1].split() == row
    give_up = f"paneproof dismiss --state {fleet.state} --close {failed['dispatch']}"
    assert all(word in shown for word in ("[PP521]", "help: ", give_up, "next: herdr pane read"))


def test_a_person_is_told_that_the_state_is_missing(fleet):
    assert "does not exist" in fleet.run("status", "--format", "text").stdout
