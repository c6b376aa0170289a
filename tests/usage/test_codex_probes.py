"""Probes of the real Codex: its plans' limits, and probes that share a daemon with other work."""

from pathlib import Path

import pytest

from rig import BestHerdr, RealHerdr, hang
from rig.marks import CODEX, CODEXES, needs_codex
from scene.probes import codes, entry

pytestmark = [pytest.mark.real, needs_codex]
NO_EFFORT = {"model": "gpt-6-sol"}  # With no effort there is no -c, so Codex uses its daemon.
THROUGH_THE_DAEMON = entry("codex", tiers={"coordination": NO_EFFORT, "consultation": NO_EFFORT})
NEVER_IDLE = """\
id = "codex"
[[rules]]
id = "at_work"
state = "working"
priority = 2
region = "whole_recent"
contains = ["to interrupt"]
[[rules]]
id = "never_sure"
state = "unknown"
priority = 1
region = "whole_recent"
regex = ['\\S']
"""


def left(reading):
    assert "error" not in reading, reading["error"]["message"]
    return {label: window["remaining_pct"] for label, window in reading["windows"].items()}


def add_to_config(lab, text):
    with Path(lab.server.env["CODEX_HOME"], "config.toml").open("a") as file:
        file.write(text)


def retain(lab):
    """Have a probe retained at its trust dialog, and return its pane."""
    assert codes(lab.reading()) == ["PP611"]
    return lab.pane(lab.gate_row["pane_id"])


def trust(probe):
    probe.press("enter")
    probe.await_composer("codex")


def test_a_monthly_limit_is_read_and_a_missing_one_is_quoted_under_the_weekly_marker(stage):
    lab = stage(BestHerdr, codex=CODEX)
    lab.configure(entry("codex", usage_marker="Weekly limit"))
    lab.server.backend.limits((30 * 24, 30), delay=2)
    reading = lab.reading()
    assert (left(reading), reading["headroom_pct"]) == ({"Monthly limit": 70}, 70)
    lab.server.backend.limits()
    assert '"Limits: data not available yet"' in lab.reading()["error"]["message"]
    lab.assert_nothing_left()


def test_a_probe_in_the_daemon_is_told_from_a_busy_codex_in_its_folder(stage):
    lab = stage(BestHerdr, codex=CODEXES[min(CODEXES)], sign_in="api", trusted=False)
    server, folder = lab.server, Path(lab.server.env["CODEX_HOME"])
    add_to_config(lab, "[tui]\nterminal_title = []\n")
    untrusted = (folder / "config.toml").read_text()
    lab.configure(THROUGH_THE_DAEMON)
    probe = retain(lab)
    trust(probe)
    server.backend.script("Think", hang())
    busy = server.open(cwd=server.project)
    busy.launch("codex")
    busy.ask("Think hard.")
    assert lab.resolve().result["status"] == "closed"

    # With an API key there are no limits to read, but `measure` still closes its probe.
    assert "data not available yet" in lab.reading()["error"]["message"]
    assert lab.panes == [busy.id]

    (folder / "config.toml").write_text(untrusted)
    probe = retain(lab)
    trust(probe)
    probe.ask("Think again.")
    probe.press("esc")
    probe.await_text("Conversation interrupted")
    probe.press("ctrl+l")
    probe.await_screen(lambda screen: "Conversation interrupted" not in screen)
    server.wait_for(lambda: lab.probe_preserved().codes == ["PP614"])
    assert "has held a conversation" in lab.probe_preserved().error["message"]


def stage_unsure_herdr(stage, **options):
    lab = stage(RealHerdr, codex=CODEX, **options)
    rules = lab.server.home / ".config/herdr/agent-detection/codex.toml"
    rules.parent.mkdir()
    rules.write_text(NEVER_IDLE)
    lab.server.restart()
    return lab


def test_probes_work_when_herdr_calls_an_idle_codex_unknown(stage):
    lab = stage_unsure_herdr(stage, trusted=False)
    lab.configure()
    trust(probe := retain(lab))
    assert probe.agent()["agent_status"] == "unknown"
    lab.probe_closed()
    assert left(lab.reading()) == {"5h limit": 63, "Weekly limit": 38}
    assert lab.panes == []


def test_a_dispatch_starts_when_herdr_calls_an_idle_codex_unknown(stage):
    fleet = stage_unsure_herdr(stage, sign_in="api")
    fleet.server.backend.script("", hang())
    assert fleet.apply().result["status"] == "applied"
    [request] = fleet.server.wait_for(lambda: fleet.server.backend.requests)
    assert request["prompts"][-1].startswith("Your role is DEVELOPER.")
