"""Probes of Claude Code: its real usage view on each plan, and what counts as use."""

import re

import pytest

from rig import DONE, BestHerdr
from rig.marks import CLAUDE, needs_claude
from scene import editing
from scene.claude import add_mcp_servers, answer, assert_no_secret_in, await_mcp_servers, clear
from scene.probes import codes, entry


def real(test):
    return pytest.mark.real(needs_claude(test))


def retained(stage, **options):
    """A scene with a real probe that was retained at its trust dialog, since answered."""
    lab = stage(BestHerdr, claude=CLAUDE, trusted=False, **options)
    add_mcp_servers(lab.server)
    lab.configure(entry("claude"))
    assert codes(lab.reading()) == ["PP611"]
    answer(lab.probe, "down", "❯ No")
    answer(lab.probe, "enter", "❯ Yes")
    lab.probe.await_composer("claude")
    return lab


@real
def test_a_plan_with_only_a_session_window_is_read_whatever_the_marker(stage):
    lab = stage(BestHerdr, claude=CLAUDE, sign_in="enterprise")
    lab.configure(entry("claude"), entry("claude", name="old", usage_marker="Current week"))
    readings = lab.measure().values()
    assert [each.get("error") or each["headroom_pct"] for each in readings] == [98, 98]
    lab.assert_nothing_left()


@real
def test_an_api_key_has_no_limits_and_is_not_waited_for(stage):
    lab = stage(BestHerdr, claude=CLAUDE)
    lab.configure(entry("claude"))
    reading = lab.reading("--marker-timeout", "3600000")
    assert "no limits to read" in reading["error"]["message"]
    assert lab.sent == ["/usage", "enter", "esc"]
    lab.assert_nothing_left()


@real
def test_a_usage_page_that_is_rate_limited_is_quoted(stage):
    lab = stage(BestHerdr, claude=CLAUDE, sign_in="pro")
    lab.configure(entry("claude"))
    message = lab.reading("--marker-timeout", "3600000")["error"]["message"]
    assert re.search("rate limited until|temporarily limiting requests", message), message
    lab.assert_nothing_left()


@real
def test_an_unused_probe_on_a_team_plan_resolves_with_its_mcp_servers(stage):
    lab = retained(stage, sign_in="team")
    processes = await_mcp_servers(lab.probe)
    lab.probe_closed()
    lab.server.await_end(*processes)
    assert_no_secret_in(lab.state.parent)
    with editing(lab.server.home / ".claude.json") as config:
        del config["mcpServers"]
    windows = lab.reading()["windows"]
    left = {label: each["remaining_pct"] for label, each in windows.items()}
    assert left == {"Current session": 87, "Current week (all models)": 59}
    assert lab.panes == []


@real
def test_a_probe_that_got_a_prompt_is_kept_after_clear(stage):
    lab = retained(stage)
    lab.probe.ask("Fix the rounding")
    lab.probe.await_text(DONE)
    clear(lab.probe, "Fix the rounding")
    lab.server.wait_for(lambda: lab.probe_preserved().codes == ["PP614"])
    assert "has held a conversation" in lab.probe_preserved().error["message"]


def test_a_notice_that_is_marked_like_a_reply_is_no_use(lab):
    lab.configure(entry("claude"))
    lab.install("claude", dialog="trust", notice="Couldn't load your organization's settings.")
    assert codes(lab.reading()) == ["PP611"]
    lab.answer()
    lab.probe.await_text("∷ Couldn't load")
    lab.probe_closed()
