"""`resolve-probe` closes the probe that was retained, once it holds no work, and nothing else."""

import json
import shutil
from pathlib import Path

import pytest

from paneproof.core.model import digest
from paneproof.dispatch.foreman.config import export
from paneproof.host import schema
from rig import StandInHerdr
from scene import load, sha256
from scene.probes import KINDS, entry


def test_the_pane_is_archived_and_its_composer_is_the_last_thing_seen(retained):
    archives = []
    folder = Path(f"{retained.state}.paneproof")
    retained.once(
        lambda call: call.method == "pane.close", lambda: archives.extend(folder.glob("*.json"))
    )
    receipt = retained.probe_closed()
    closure = {"pane_id": receipt["pane_id"], "agent": receipt["agent"], "closed": True}
    assert receipt["closure"] == closure | {"replayed": False}
    [archive] = archives
    assert sha256(archive.read_bytes()) == receipt["paneproof"]["archive"]["sha256"]
    assert schema.is_valid("archive", load(archive))
    methods = [call.method for call in retained.tap.calls]
    assert methods[methods.index("pane.close") - 1] == "pane.read"


def test_a_closed_row_replays_with_no_call(retained):
    receipt = retained.probe_closed()
    retained.tap.calls.clear()
    assert retained.resolve().result == receipt | {"replayed": True}
    assert (retained.tap.calls, retained.gate_row) == ([], receipt)


def test_one_empty_read_is_not_enough(retained):
    def is_after_the_first_read(call):
        return call.method == "pane.get" and retained.calls("pane.read")

    retained.once(is_after_the_first_read, lambda: retained.probe.draft("late"))
    assert retained.probe_preserved("--dry-run").codes == ["PP613"]


def test_a_dry_run_proves_it_all_and_changes_nothing(retained):
    retained.probe.report_session("first")
    gate = retained.gate.read_bytes()
    assert retained.resolve("--dry-run").result["would_close"]
    assert (retained.gate.read_bytes(), retained.tap.closes) == (gate, [])


def test_an_open_dialog_is_refused_with_the_recovery_object(lab):
    command = lab.retain()["error"]["details"]["recovery"]["operation"]
    done = lab.probe_preserved()
    details = done.error["details"]
    assert (done.error["error"], done.codes) == ("herdr_error", ["PP611"])
    assert details["failure_kind"] == "probe_cleanup_unproved"
    assert (details["recovery"]["outcome"], details["recovery"]["operation"]) == (
        "blocked",
        command,
    )


def test_the_startup_footer_is_waited_out(lab):
    lab.reading(*lab.hang())
    lab.tap.calls.clear()
    lab.once(lambda call: len(lab.calls("pane.read")) == 4, lab.finish_starting)
    lab.probe_closed()


def test_a_startup_footer_that_stays_is_refused(lab, impatient):
    lab.reading(*lab.hang())
    lab.probe.submit("/status")
    lab.probe.await_text("Waiting for startup")
    assert lab.probe_preserved().codes == ["PP610"]


def test_a_draft_is_refused_until_it_is_cleared(retained):
    retained.probe.draft("Ask Codex to do anything")
    retained.server.wait_for(lambda: retained.received()[1:])
    retained.server.wait_for(lambda: "for shortcuts" not in retained.probe.screen())
    assert retained.probe_preserved().codes == ["PP613"]
    retained.probe.press("ctrl+u")
    retained.probe.await_text("for shortcuts")
    retained.probe_closed()


def test_a_draft_after_the_archive_is_refused(retained):
    folder = Path(f"{retained.state}.paneproof")
    retained.once(lambda call: list(folder.glob("*.json")), lambda: retained.probe.draft("late"))
    assert retained.probe_preserved().codes == ["PP613"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_probe_that_was_worked_in_is_refused(lab, kind):
    lab.retain(kind)
    lab.answer()
    lab.probe.draft("Fix the rounding.")
    lab.probe.press("enter")
    lab.server.wait_for(lambda: "Fix the" in "".join(lab.probe.screen().splitlines()[:10]))
    lab.server.wait_for(lambda: lab.probe.agent()["agent_status"] != "working")
    assert lab.probe_preserved().codes == ["PP614"]


def test_a_view_over_the_composer_is_refused(retained, impatient):
    retained.probe.submit("/status")
    retained.probe.await_text("esc close")
    assert retained.probe_preserved().codes == ["PP612"]


def test_a_background_job_beside_the_agent_is_refused(stage):
    lab = stage(rc="set -m; sleep 60 &")
    lab.configure()
    lab.retain()
    lab.answer()
    done = lab.probe_preserved()
    assert (done.error["error"], done.codes) == ("herdr_error", ["PP515"])


def claim(lab, **fields):
    """Have Herdr say this of the agent."""

    def rewrite(call, reply):
        reply = json.loads(reply)
        if call.method == "agent.list":
            reply["result"]["agents"][0] |= fields
        return json.dumps(reply).encode() + b"\n"

    lab.tap.after = rewrite


def session(kind="codex", **changes):
    return {"source": f"herdr:{kind}", "agent": kind, "kind": "id", "value": "first"} | changes


def test_whatever_herdr_says_against_the_probe_refuses_and_binds_nothing(retained, impatient):
    for fields, expected in [
        ({"name": "another"}, ["PP605"]),
        ({"agent": "claude"}, ["PP605", "PP607"]),
        ({"pane_id": "w9:p1"}, ["PP605"]),
        ({"agent_status": "working"}, ["PP607", "PP608"]),
        ({"agent_status": "blocked"}, ["PP607", "PP608"]),
        ({"agent_session": session("claude")}, ["PP607"]),
        ({"agent_session": session(value=" ")}, ["PP607"]),
    ]:
        claim(retained, **{"agent_session": session()} | fields)
        assert retained.probe_preserved().codes == expected, fields


def test_another_process_of_the_same_name_is_refused(retained):
    retained.probe.replace_agent()
    retained.probe.report_session("theirs")
    assert retained.probe_preserved().codes == ["PP606", "PP607"]


def test_another_tier_is_refused(retained):
    with retained.editing_gate() as gate:
        gate["records"][0]["tier"]["effort"] = "high"
    assert retained.probe_preserved().codes == ["PP606"]


def test_a_probe_that_the_foreman_started_with_its_bypass_flag_is_closed(lab):
    lab.retain(launch_args=["--dangerously-bypass-approvals-and-sandbox"])
    lab.answer()
    lab.configure(entry("codex"))
    with lab.editing_gate() as gate:
        [row] = gate["records"]
        row["config_sha256"] = digest(export(entry("codex")))
        del row["paneproof"]
    lab.probe_closed()


@pytest.mark.parametrize("kind", KINDS)
def test_a_first_session_is_bound_and_the_original_stays(lab, kind):
    lab.retain(kind)
    lab.answer()
    lab.probe.report_session("first", kind)
    receipt = lab.probe_closed()
    assert (receipt["native"], receipt["startup_native"]) == (None, session(kind))


def test_the_binding_outlasts_a_refusal_and_is_never_replaced_or_lost(retained):
    retained.probe.report_session("first")
    retained.probe.draft("words")
    assert retained.resolve().codes == ["PP613"]
    assert (retained.gate_row["status"], retained.gate_row["startup_native"]) == (
        "pending",
        session(),
    )
    for later in (session(value="second"), None):
        claim(retained, agent_session=later)
        assert retained.probe_preserved().codes == ["PP607", "PP613"]


def test_a_session_swapped_between_reads_is_refused(retained):
    retained.probe.report_session("first")
    retained.once(
        lambda call: retained.gate_row["startup_native"],
        lambda: retained.probe.report_session("second"),
    )
    assert retained.resolve().codes == ["PP607"]
    assert (retained.gate_row["startup_native"], retained.tap.closes) == (session(), [])


def test_a_cleanup_row_binds_no_session(retained):
    with retained.editing_gate() as gate:
        gate["records"][0]["phase"] = "cleanup"
    retained.probe.report_session("first")
    assert retained.probe_preserved().codes == ["PP607"]


def test_a_binding_that_cannot_be_written_keeps_row_and_pane(retained):
    retained.probe.report_session("first")
    retained.block_the_gate()
    error = retained.probe_preserved().error
    assert (error["error"], "recovery" in error["details"]) == ("state_error", False)


def test_a_closure_that_cannot_be_written_is_finished_by_the_next_run(retained):
    obstacle = retained.block_the_gate()
    assert "The pane is closed" in retained.resolve().error["message"]
    obstacle.rmdir()
    assert retained.probe_closed()["closure"]["replayed"]
    assert len(retained.tap.closes) == 1


def test_an_absent_agent_is_resolved_only_once_its_pane_is_gone_too(retained):
    retained.probe.end_agent()
    assert retained.probe_preserved().codes == ["PP604"]
    retained.probe.close()
    assert retained.probe_closed()["closure"]["replayed"]
    assert retained.tap.closes == []


def test_another_herdr_session_does_not_prove_the_probe_gone(retained, tmp_path, monkeypatch):
    with StandInHerdr(tmp_path / "other") as other:
        monkeypatch.setenv("HERDR_SOCKET_PATH", str(other.socket))
        assert retained.probe_preserved().codes == ["PP502"]


@pytest.mark.parametrize("method", ["pane.get", "agent.list", "pane.read"])
def test_a_failed_call_is_never_taken_for_absence(retained, method):
    retained.refuse(method)
    assert retained.probe_preserved().error["details"]["recovery"]["outcome"] == "blocked"


def test_an_edited_or_moved_config_is_refused_before_any_call(retained):
    def refused(*more):
        done = retained.probe_preserved(*more)
        assert (done.error["error"], retained.tap.calls) == ("usage_error", [])
        assert "recovery" not in done.error["details"]
        return done.codes

    assert refused("--config", shutil.copy(retained.config, retained.root / "copy")) == ["PP602"]
    assert refused("--agent", "probe-of-nobody") == ["PP601"]
    for edit in [
        {"composer_glyph": "> "},
        {"composer_placeholders": ["my draft"]},
        {"composer_ignore_dim": False},
        {"launch_args": ["--no-alt-screen"]},
        {"window_group": "team"},
        {"name": "renamed"},
    ]:
        retained.configure(entry("codex", **edit))
        assert refused() == ["PP603"], edit


def test_a_status_that_fills_a_short_pane_is_known_by_its_digest(stage):
    lab = stage(rows=10)
    lab.configure()
    lab.install(version="0.167.2")
    lab.refuse("pane.close")
    assert lab.reading()["headroom_pct"] == 38
    lab.tap.before = None
    assert lab.resolve("--dry-run").result["would_close"]
    with lab.editing_gate() as gate:
        del gate["records"][0]["paneproof"]["transcript"]
    assert lab.probe_preserved().codes == ["PP614"]
