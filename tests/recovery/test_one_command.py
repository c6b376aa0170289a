"""`close` and `sweep` carry a failed dispatch or a retained probe of ours through its recovery."""

import json
from pathlib import Path

import paneproof
from scene import killed, load, printed, run, summary

ROLES = "developer", "tester", "reviewer"


def swept(fleet, *words):
    done = fleet.run("sweep", "--idle", "0s", *words)
    assert done.status == 0, done.stderr
    return {each["pane_id"]: summary(each) for each in printed(done, "panes")}


def test_one_sweep_recovers_the_untouched_and_keeps_the_rest(fleet):
    focused = fleet.shell()
    used, *untouched = (fleet.fail_dispatch(role)["pane_id"] for role in ROLES)
    fleet.pane(used).run("sleep 600 &")
    before = fleet.files()
    kept = {focused.id: ("preserved", "PP820", "PP830")}
    kept[used] = ("preserved", "PP515", "PP521", "PP521")
    assert swept(fleet, "--dry-run") == kept | dict.fromkeys(untouched, ("closable",))
    assert fleet.files() == before
    assert swept(fleet, "--yes") == kept | dict.fromkeys(untouched, ("closed",))
    assert [item["pane_id"] for item in fleet.status()] == [used]
    assert [row["status"] for row in fleet.dispatches[1:]] == ["not_sent"] * 2
    assert run("lint", fleet.state).status == 0


def test_the_record_cites_the_apply_and_its_screen_can_be_read(fleet, failed):
    [result] = fleet.run("close", failed["pane_id"]).result
    [outcome] = fleet.document("bootstrap")["outcomes"]
    assert outcome["input"]["authorization"]["source"].startswith("paneproof apply at ")
    assert "Unsent draft:" in fleet.run("closed", result["receipt"]).stdout
    assert "recovery" in fleet.run("restore", result["receipt"]).error["message"]


def test_the_record_cites_the_ticket_that_apply_was_given(fleet):
    fleet.install(start="fail")
    failed = printed(fleet.apply("--source", "BILL-42", "--quote", "Round them."), "apply")
    assert fleet.run("close", failed["pane_id"]).status == 0
    [outcome] = fleet.document("bootstrap")["outcomes"]
    assert outcome["input"]["authorization"] == {"source": "BILL-42", "quote": "Round them."}


def test_a_source_needs_its_quote(fleet):
    assert ("--quote" in fleet.apply("--source", "BILL-42").stderr, fleet.panes) == (True, [])


def test_a_persons_own_record_is_used_as_it_is(fleet, failed):
    record = load(Path(fleet.capture(failed["dispatch"]).result[0]["record"]))
    assert fleet.run("close", failed["pane_id"]).status == 0
    assert fleet.document("bootstrap")["outcomes"][0]["input"] == record


def test_a_pin_or_a_recent_failure_keeps_the_pane_from_its_recovery(fleet):
    fleet.shell()
    pane_id = fleet.fail_dispatch()["pane_id"]
    assert swept(fleet, "--yes", "--idle", "1h")[pane_id] == ("preserved", "PP821")
    assert run("pin", pane_id).result
    assert swept(fleet, "--yes")[pane_id] == ("preserved", "PP802")


def test_a_close_that_was_killed_is_finished_by_the_next(fleet, failed):
    assert killed("before herdr pane.close", *fleet.arguments("close", failed["pane_id"]))
    assert fleet.run("close", failed["pane_id"]).result[0]["verdict"] == "closed"
    assert (fleet.status(), fleet.panes) == ([], [])


def test_the_default_state_needs_no_option(stage, home):
    fleet = stage(state=home / ".local/state/paneproof/state.json")
    failed = fleet.fail_dispatch()
    assert f"`paneproof close {failed['pane_id']}`" in failed["message"]
    [result] = paneproof.close(failed["pane_id"])
    assert (result.verdict, paneproof.status()) == ("closed", [])


def test_a_retained_probe_is_resolved(retained):
    [item] = retained.status()
    [result] = retained.run("close", item["pane_id"]).result
    assert (result["verdict"], retained.status(), retained.panes) == ("closed", [], [])


def test_dispatches_are_dismissed_by_id_task_or_pane_or_all_at_once(fleet):
    first, second, third, last = (fleet.fail_dispatch(role) for role in (*ROLES, "writer"))
    for each in (first, second, third):
        fleet.pane(each["pane_id"]).close()

    def dismissed(done):
        return [each["dispatch"] for each in json.loads(done.stdout) if each.get("dismissed")]

    done = fleet.run("dismiss", first["dispatch"], second["pane_id"])
    assert (done.status, dismissed(done)) == (0, [first["dispatch"], second["dispatch"]])
    done = fleet.run("dismiss", "--all")
    assert (done.status, dismissed(done)) == (0, [third["dispatch"]])
    done = fleet.run("dismiss", "billing")
    assert (done.error["details"]["failed_dispatches"], dismissed(done)) == ([last["dispatch"]], [])
    done = fleet.run("dismiss", "billing", "--close", "--format", "text")
    assert (done.stdout.splitlines()[-1], fleet.panes) == ("Dismissed 1 of 1.", [])


def test_dismiss_closes_only_on_the_proof_for_any_pane(fleet, failed):
    pane = fleet.pane(failed["pane_id"])
    pane.run("sleep 600 &")
    done = fleet.refused(lambda: fleet.run("dismiss", "--close", failed["dispatch"]), fleet.files)
    assert done.codes == ["PP515"]
    pane.run("kill %1; wait")
    receipt = fleet.run("dismiss", "--close", failed["dispatch"]).result["receipt"]
    assert ("sleep 600" in run("closed", receipt).stdout, fleet.status()) == (True, [])


def test_dismiss_does_not_close_a_strangers_pane_that_has_the_id_now(fleet, failed):
    fleet.server.restart()
    fleet.pane(failed["pane_id"]).await_prompt()
    assert fleet.run("dismiss", "--close", failed["dispatch"]).result["dismissed"]
    assert fleet.panes == [failed["pane_id"]]


def test_each_pane_of_a_batch_gets_its_own_way_out_and_no_argument_is_quoted(fleet):
    failed = [fleet.fail_dispatch(role) for role in ROLES[:2]]
    for each in failed:
        fleet.pane(each["pane_id"]).run("true -u app -pSWORDFISH")
    shown = fleet.run("close", *(each["pane_id"] for each in failed), "--format=text").stdout
    for each in failed:
        [line] = [row for row in shown.splitlines() if f"help for {each['pane_id']} " in row]
        assert each["dispatch"] in line
    assert ('"$ true …"' in shown, "SWORDFISH" in shown) == (True, False)
