"""`apply` records the origin, sends one prompt, and says what became of it."""

import os
import re
import signal
from pathlib import Path

import pytest

from paneproof.dispatch.checks.prompt import OUR_ENDING
from scene import DATA, follow, load, printed, run, sha256, summary
from scene.worker import ARGS

START, PASTE, ENTER = "agent.start", "pane.send_input", "pane.send_keys"


def test_a_healthy_codex_gets_the_prompt_and_one_enter_after_its_start(fleet):
    fleet.install(delay=0.5)
    done = fleet.apply()
    result = printed(done, "apply")
    assert (done.status, result["started"], result["status"]) == (0, True, "applied")
    (_, prompt), enter = fleet.received()
    assert enter == ("composer", "\r")
    assert prompt.endswith(f"prompt_hash={result['prompt_hash']}. {OUR_ENDING}")
    assert all(result[key] in prompt for key in ("common", "brief", "report"))
    assert (fleet.sent_by, fleet.tap.closes) == ([START, PASTE, ENTER], [])
    assert [(item["kind"], item["id"]) for item in fleet.status()] == [
        ("worker", result["dispatch"])
    ]
    assert fleet.capture(result["dispatch"]).codes == ["PP205"]
    assert fleet.dismiss(result["dispatch"]).codes == ["PP205"]


def test_the_workspace_is_unfocused_and_codex_gets_only_the_users_flags(fleet):
    assert fleet.apply("--", "--sandbox", "read-only").result["started"]
    params = {call.method: call.params for call in fleet.tap.calls}
    assert params["workspace.create"]["focus"] is False
    assert params[START]["args"] == ["--sandbox", "read-only", *ARGS]


def test_the_origin_is_on_disk_before_the_prompt_is_pasted(fleet):
    seen = []

    def look(call):
        if call.method == PASTE:
            pane = fleet.pane(call.params["pane_id"])
            seen.extend(
                [fleet.document("bootstrap"), fleet.dispatches, pane.get(), pane.processes()]
            )

    fleet.tap.before = look
    fleet.fail_dispatch()
    bootstrap, [row], pane, info = seen
    [origin], [codex] = bootstrap["origins"], info["foreground_processes"]
    shell, process = origin["paneproof"]["shell"], origin["paneproof"]["process"]
    assert row["status"] == "sending"
    assert (shell["pid"], shell["terminal_id"]) == (info["shell_pid"], pane["terminal_id"])
    assert (origin["process"]["pid"], origin["process"]["argv"]) == (codex["pid"], codex["argv"])
    assert process["birth"] >= shell["birth"]


def test_a_bootstrap_failure_is_saved_and_its_next_command_leads_to_the_close(fleet, failed):
    snapshot = Path(failed["snapshot"])
    assert snapshot.read_text() == fleet.server.screen(failed["pane_id"]) + "\n"
    assert snapshot.stat().st_mode & 0o777 == 0o600
    assert fleet.dispatches[0]["paneproof"]["snapshot"]["sha256"] == sha256(snapshot.read_bytes())
    assert (fleet.sent_by, fleet.tap.closes) == ([START, PASTE], [])
    fleet.brief.write_text("The frozen copy is the one that counts.\n")
    assert follow(failed["next"]).result
    assert fleet.obey() == ["ready"]
    assert (fleet.sent_by, fleet.tap.closes) == ([START, PASTE], [failed["pane_id"]])
    assert fleet.capture(failed["dispatch"]).codes == ["PP206"]


def test_the_snapshot_waits_for_a_slow_shell_prompt(stage):
    # `read` is built in, so the shell looks idle while it waits.
    fleet = stage(rc="PROMPT_COMMAND='[ $? = 1 ] && read -t 1.2'; true")
    assert Path(fleet.fail_dispatch()["snapshot"]).read_text().endswith("\n$\n")


def test_another_kind_of_failure_is_saved_but_not_offered_for_recovery(fleet):
    fleet.install(start="fail", error="Error: thread/start failed during TUI bootstrap: no")
    result = printed(fleet.apply(), "apply")
    assert "thread/start" in Path(result["snapshot"]).read_text()
    assert list(map(summary, follow(result["next"]).result)) == [("preserved", "PP306")]


def test_a_codex_that_dies_before_any_input_leaves_no_pane(fleet):
    fleet.install(start="die")
    error = fleet.apply().error
    assert "database is locked" in error["message"]
    assert (fleet.sent_by, fleet.tap.closes) == ([START], [error["details"]["pane_id"]])
    assert (fleet.panes, fleet.status(), fleet.dispatches[0]["status"]) == ([], [], "not_sent")
    assert run("lint", fleet.state).status == 0


def test_a_pane_with_a_job_is_kept_even_if_codex_got_no_input(stage):
    fleet = stage(rc="set -m; sleep 600 & disown")
    fleet.install(start="die")
    assert re.search("was kept: .*sleep", fleet.apply().error["message"])
    assert (fleet.tap.closes, summary(fleet.item())) == ([], ("preserved", "PP203"))


@pytest.mark.parametrize("dialog", ["trust", "migration"])
def test_an_open_dialog_gets_no_key(fleet, dialog):
    fleet.install(dialog=dialog)
    done = fleet.apply()
    assert done.codes == ["PP611"]
    assert (fleet.received(), fleet.sent_by, fleet.tap.closes) == ([], [START], [])
    [item] = follow(done.error["details"]["next"]).result
    assert summary(item) == ("preserved", "PP203")
    advice = done.error["details"]["refusals"][0]["help"]
    assert all(words in advice for words in ("the same `apply` again", f"--close {item['id']}"))


def test_a_dialog_that_opens_after_the_paste_gets_no_key(fleet):
    fleet.install(dialog="trust", delay=3)
    done = fleet.apply()
    assert done.codes == ["PP611"]
    assert "dialog" not in [screen for screen, _ in fleet.received()]
    assert (ENTER not in fleet.sent_by, fleet.tap.closes) == (True, [])


def test_a_codex_that_never_finishes_starting_gets_no_enter(fleet):
    fleet.install(start="hang")
    done = fleet.apply("--startup-timeout", 3)
    assert (done.codes, printed(done, "apply")["started"]) == (["PP610"], False)
    assert (fleet.sent_by, summary(fleet.item())) == ([START, PASTE], ("preserved", "PP506"))


def test_a_codex_that_dies_at_the_enter_is_not_taken_for_unsent(fleet):
    def end_codex(call):
        if call.method == ENTER:
            os.kill(fleet.dispatches[0]["paneproof"]["process"]["pid"], signal.SIGKILL)
            fleet.server.wait_for(lambda: fleet.pane(call.params["pane_id"]).agent() is None)

    fleet.tap.before = end_codex
    result = printed(fleet.apply(), "apply")
    assert (result["started"], Path(result["snapshot"]).exists()) == (False, True)
    assert (summary(fleet.item()), fleet.tap.closes) == (("preserved", "PP303"), [])


@pytest.mark.parametrize("method", [PASTE, ENTER])
def test_input_with_no_reply_is_not_sent_again(fleet, method):
    fleet.tap.after = lambda call, reply: b"" if call.method == method else None
    assert fleet.apply().error["error"] == "herdr_error"
    assert (fleet.sent_by.count(method), fleet.tap.closes) == (1, [])
    assert (fleet.dispatches[0]["status"], summary(fleet.item())) == (
        "sending",
        ("preserved", "PP506"),
    )


def test_a_workspace_made_without_a_reply_is_found_by_status(fleet):
    fleet.tap.after = lambda call, reply: b"" if call.method == "workspace.create" else None
    [item] = follow(fleet.apply().error["details"]["next"]).result
    assert ([item["pane_id"]], summary(item)) == (fleet.panes, ("preserved", "PP203"))


def test_with_herdr_down_nothing_is_left_waiting(fleet):
    fleet.tap.before = lambda call: b""
    assert "Nothing was sent" in fleet.apply().error["message"]
    assert fleet.status() == []


def test_our_files_use_only_the_foremans_keys(fleet, failed):
    def keys(value, at=""):
        if isinstance(value, list):
            return {key for each in value for key in keys(each, at)}
        pairs = value.items() if isinstance(value, dict) else ()
        ours = [(f"{at}/{key}", each) for key, each in pairs if key != "paneproof"]
        return {key for path, each in ours for key in {path, *keys(each, path)}}

    for kind, name in (("state", ""), ("supervision", ".supervision"), ("bootstrap", ".bootstrap")):
        sample = load(DATA / "foreman" / f"state.json{name and name + '.json'}")
        assert keys(fleet.document(kind)) - keys(sample) == set()
    events = fleet.document("state")["recovery"]["events"]
    kinds = ["dispatch_reserved", "dispatch_sending", "dispatch_recorded"]
    assert [event["kind"] for event in events] == kinds
