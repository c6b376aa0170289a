"""`measure` sends nothing to a probe that it cannot prove, closes none, and gates each."""

import shlex

import pytest

from paneproof.core.model import digest
from paneproof.dispatch.foreman.config import export
from paneproof.dispatch.foreman.state import new_state
from paneproof.host import writer
from scene import load, run, save
from scene.probes import KINDS, codes, entry


@pytest.mark.parametrize("kind", KINDS)
def test_a_dialog_is_retained_gated_resolved_and_measured_again(lab, kind):
    details = lab.retain(kind)["error"]["details"]
    lab.assert_retained("startup")
    row = lab.gate_row
    assert (details["failure_kind"], details["agent"]) == ("startup_dialog_pending", row["agent"])
    assert row["config_sha256"] == digest(export(entry(kind)))
    assert (lab.sent, lab.tap.closes) == ([], [])

    lab.tap.calls.clear()
    gated = lab.reading()
    assert (gated["headroom_pct"], lab.tap.calls) == (None, [])
    assert gated["error"]["details"]["recovery"]["operation"] == details["recovery"]["operation"]

    lab.answer()
    receipt = run(*shlex.split(details["recovery"]["operation"])[1:]).result
    changed = [key for key in row if receipt[key] != row[key]]
    assert changed == ["status", "closure", "paneproof"]
    assert lab.reading("--marker-poll-interval", "0.1")["headroom_pct"]
    assert (lab.gate_rows, lab.panes) == ([receipt], [])


@pytest.mark.parametrize("dialog", ["trust", "migration"])
def test_a_codex_that_looks_ready_before_its_dialog_gets_no_key(lab, dialog):
    lab.install(dialog=dialog, delay=0.6)
    assert codes(lab.reading()) == ["PP611"]
    assert lab.received() == []
    lab.assert_retained("startup")


def test_a_start_that_never_ends_is_retained(lab):
    assert codes(lab.reading(*lab.hang())) == ["PP610"]
    assert lab.received() == []
    lab.assert_retained("startup")


def test_a_dialog_that_the_command_opens_gets_no_further_key(lab):
    lab.install(usage="dialog")
    assert codes(lab.reading()) == ["PP611"]
    assert lab.sent == ["/status", "enter"]
    lab.assert_retained("cleanup")


def test_an_enter_that_may_be_unread_is_not_followed_by_another(lab):
    lab.install(usage="deaf")
    reading = lab.reading("--marker-timeout", "500", "--marker-poll-interval", "0.05")
    assert (codes(reading), lab.sent) == (["PP613"], ["/status", "enter"])
    assert "never showed" in reading["error"]["message"]


def test_a_draft_before_the_command_gets_no_input_and_is_kept(lab):
    lab.once(lab.is_ready, lambda: lab.probe.draft("my own words"))
    assert (codes(lab.reading()), lab.sent) == (["PP613"], [])
    lab.assert_retained("cleanup")


def test_words_added_to_the_command_are_not_submitted(lab, monkeypatch):
    monkeypatch.setattr("paneproof.dispatch.probe._ECHO_SECONDS", 0.3)
    lab.once(lambda call: call.method == "pane.get" and lab.sent, lambda: lab.probe.draft(" too"))
    assert (codes(lab.reading()), lab.sent) == (["PP613"], ["/status"])
    lab.assert_retained("cleanup")


def test_a_draft_after_the_reading_is_kept_and_so_is_the_reading(lab):
    def draft():
        lab.probe.await_text("Ask Codex")
        lab.probe.draft("my own words")

    lab.once(lab.is_after_escape, draft)
    reading = lab.reading()
    assert (reading["headroom_pct"], codes(reading)) == (38, ["PP613"])
    assert reading["error"]["details"]["failure_kind"] == "probe_cleanup_unproved"
    lab.assert_retained("cleanup")


@pytest.mark.parametrize("sent", [[], ["/status"], ["/status", "enter"]], ids=len)
@pytest.mark.parametrize("change", ["process", "session"])
def test_a_changed_binding_gets_no_further_input_and_is_not_recorded(lab, change, sent):
    bound = {}

    def is_due(call):
        if call.method == "pane.read" and not bound and lab.probe.get().get("agent"):
            lab.probe.report_session("first")
            bound["pid"] = lab.probe.processes()["foreground_processes"][0]["pid"]
        return call.method == "pane.get" and lab.is_ready(call) and lab.sent == sent

    swap = {
        "process": lambda: lab.probe.replace_agent(),
        "session": lambda: lab.probe.report_session("second"),
    }
    lab.once(is_due, swap[change])
    assert {"process": "PP606", "session": "PP607"}[change] in codes(lab.reading())
    assert (lab.sent, lab.tap.closes) == (sent, [])
    assert (lab.gate_row["process"]["pid"], lab.gate_row["native"]["value"]) == (
        bound["pid"],
        "first",
    )
    lab.assert_retained("cleanup")
    lab.probe_preserved()


def test_the_session_of_a_replacement_is_never_bound(lab):
    def swap():
        lab.probe.replace_agent()
        lab.probe.report_session("theirs")

    lab.once(lab.is_ready, swap)
    assert "PP606" in codes(lab.reading())
    assert lab.gate_row["native"] is None


def test_an_agent_that_was_never_bound_is_left_open_and_still_gates(lab, monkeypatch):
    def lose_the_reply(call, reply):
        if call.method == "agent.start":
            lab.server.wait_for(lambda: lab.probe.get().get("agent"))
            return b""
        return None

    monkeypatch.setattr("paneproof.executor.new_pane.NewPane.await_quiet", lambda pane: pane.look())
    lab.tap.after = lose_the_reply
    reading = lab.reading()
    assert "hung up on agent.start" in reading["error"]["message"]
    assert codes(reading) == ["PP506", "PP513", "PP620"]
    assert (lab.gate_rows, lab.tap.closes) == ([], [])
    assert lab.reading()["error"]["details"]["agent"] == reading["error"]["details"]["agent"]


def test_a_failed_close_keeps_the_first_cause_and_gates_until_resolved(lab):
    lab.configure(entry("claude", usage_marker="Estimated cost"))
    lab.install("claude", usage="no-limits")

    def await_the_view():
        lab.probe.await_text("esc to close")
        lab.refuse("pane.close")

    lab.once(lab.is_after_enter, await_the_view)
    error = lab.reading("--marker-timeout", "0")["error"]
    assert error["code"] == "parse_error"
    assert "no limits to read. The probe was kept: Herdr refused pane.close" in error["message"]
    assert lab.reading()["error"]["details"]["failure_kind"] == "probe_cleanup_unproved"
    lab.tap.before = None
    lab.probe_closed()


def test_the_gate_covers_a_shared_window_and_no_other(lab):
    lab.retain(window_group="team")
    lab.configure(entry("grok", window_group="team"), entry("claude"))
    readings = lab.measure()
    assert readings["grok"]["error"]["details"]["agent"] == lab.gate_row["agent"]
    assert (readings["claude"]["headroom_pct"], lab.received("grok")) == (59, [])


@pytest.mark.parametrize("bypass", [[], ["--dangerously-bypass-approvals-and-sandbox"]], ids=len)
@pytest.mark.parametrize("has_foreman", [True, False])
def test_the_receipt_says_when_the_foreman_cannot_resolve_the_probe(lab, bypass, has_foreman):
    if has_foreman:
        state = new_state(str(lab.state))
        save(lab.state, {key: value for key, value in state.items() if key != "paneproof"})
    error = lab.retain(launch_args=bypass)["error"]
    for text in (error["message"], error["details"]["recovery"]["condition"]):
        assert ("permission-bypass flag" in text) == (has_foreman and not bypass)
    [stored] = load(lab.state)["snapshots"]
    assert stored["agents"]["codex"]["error"] == error | {"details": {}}


def test_a_herdr_path_with_spaces_is_quoted_in_the_command(lab):
    program = lab.root / "my herdr"
    program.write_text(f"""#!/bin/sh\necho '{{"running": true, "socket": "{lab.tap.socket}"}}'""")
    program.chmod(0o755)
    lab.install(dialog="trust")
    recovery = lab.reading("--herdr-bin", program)["error"]["details"]["recovery"]
    assert f"--herdr-bin '{program}'" in recovery["operation"]


def test_an_unwritable_startup_row_is_no_reason_to_close_over_a_dialog(lab):
    lab.install(dialog="trust")
    lab.block_the_gate()
    done = lab.run("measure", *lab.measure_flags)
    assert (done.error["error"], done.stdout, lab.tap.closes) == ("state_error", "", [])
    assert '"Trust this folder?". No gate was saved' in done.error["message"]
    assert [note["agent"] for note in lab.notes] == [done.error["details"]["agent"]]


def test_an_unwritable_startup_row_leaves_ordinary_cleanup_in_force(lab, monkeypatch):
    write = writer.write_json

    def fail_at_the_gate(path, document):
        if path == str(lab.gate):
            lab.block_the_gate()
            lab.finish_starting()
        return write(path, document)

    monkeypatch.setattr(writer, "write_json", fail_at_the_gate)
    assert lab.run("measure", *lab.hang()).error["error"] == "state_error"
    assert lab.received() == []
    lab.assert_nothing_left()


def test_an_unwritable_cleanup_row_fails_visibly_and_keeps_the_pane(lab):
    lab.refuse("pane.close")
    lab.block_the_gate()
    error = lab.run("measure", *lab.measure_flags).error
    assert (error["error"], "recovery" in error["details"]) == ("state_error", False)
    assert [error["details"]["pane_id"]] == lab.panes
