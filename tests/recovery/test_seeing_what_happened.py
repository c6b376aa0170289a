"""What `apply` and `status` say of a worker, and how `apply` carries on after a dialog."""

import pytest

import paneproof
from rig import BestHerdr
from scene import printed, summary
from scene.worker import MODEL


def test_the_workspace_and_status_show_the_task(fleet, failed):
    assert fleet.checked(fleet.pane(failed["pane_id"]))["name"].startswith("billing · ")
    assert fleet.item()["task"] == "billing"


def test_a_worker_is_listed_for_as_long_as_its_pane_is_open(fleet):
    result = fleet.apply().result
    pane, item = fleet.pane(result["pane_id"]), fleet.item()
    assert (item["kind"], item["verdict"], item["report_exists"]) == ("worker", "working", False)
    pane.end_agent()
    pane.run("reset")
    assert fleet.item()["next"] == f"herdr pane read {pane.id} --source visible"
    (fleet.folder / "developer.report").write_text("Done.\n")
    item = fleet.item()
    assert (item["verdict"], item["report_exists"]) == ("exited", True)
    assert (fleet.obey(), fleet.panes) == (["exited"], [])


@pytest.mark.parametrize("delay", [0, 3], ids=["before the prompt", "after the prompt"])
def test_after_a_dialog_the_same_apply_carries_on_in_that_pane(fleet, delay):
    fleet.install(dialog="trust", delay=delay)
    first = fleet.apply()
    assert "Trust this folder?" in first.error["message"]
    assert "Trust this folder?" in fleet.item()["reason"]
    assert (fleet.apply().codes, len(fleet.panes)) == (["PP611"], 1)
    [pane] = map(fleet.pane, fleet.panes)
    fleet.press_at_dialog(pane, "enter")
    result = fleet.apply().result
    assert (result["started"], result["pane_id"], len(fleet.dispatches)) == (True, pane.id, 1)
    typed = "".join(data for screen, data in fleet.received() if screen != "dialog")
    assert (typed.count("prompt_hash="), typed.count("\r")) == (1, 1)


def test_it_does_not_carry_on_over_someones_draft(fleet):
    fleet.install(dialog="trust")
    assert fleet.apply().codes == ["PP611"]
    [pane] = map(fleet.pane, fleet.panes)
    fleet.press_at_dialog(pane, "enter")
    pane.await_composer("codex")
    pane.draft("my own idea")
    before = fleet.sent
    assert (fleet.apply().codes, fleet.sent) == (["PP613"], before)


@pytest.mark.parametrize("start", ["die", "fail"])
def test_python_reports_a_failed_start_in_one_way(fleet, start):
    fleet.install(start=start)
    fleet.may_type = True
    order = paneproof.Order(
        "billing", "developer", fleet.common, fleet.brief, MODEL, "low", fleet.folder / "report"
    )
    result = paneproof.apply(order, paneproof.Context(state=fleet.state))
    assert (result["started"], "Error: " in result["message"]) == (False, True)


def test_an_alias_is_recorded_and_the_pane_can_still_be_recovered(stage):
    fleet = stage(BestHerdr, rc="alias codex='codex --search'")
    failed = fleet.fail_dispatch()
    assert "--search" in str(fleet.dispatches[0])
    [result] = printed(fleet.run("close", failed["pane_id"]), "panes")
    assert summary(result) == ("closed",)


@pytest.mark.parametrize("alias", ["-c model_reasoning_effort=high", "--model other"])
def test_an_alias_that_changes_the_tier_is_named_and_leaves_no_pane(stage, alias):
    fleet = stage(BestHerdr, rc=f'codex() {{ command codex "$@" {alias}; }}')
    done = fleet.apply()
    assert ("alias" in done.error["message"], fleet.panes, fleet.sent) == (True, [], [])
    assert fleet.status() == []


def test_someone_with_no_foreman_never_reads_of_one(fleet, failed):
    fleet.pane(failed["pane_id"]).run("sleep 600 &")
    said = [failed["message"]]
    for words in (["status"], ["close", failed["pane_id"]], ["dismiss", failed["dispatch"]]):
        done = fleet.run(*words, "--format", "text")
        said += [done.stdout, done.stderr]
    text = " ".join(said).replace(str(fleet.root), "")
    assert [word for word in ("foreman", "DISPATCH", "herdr pane close") if word in text] == []
