"""Probes of the real Codex and Claude Code, offline, beside a mock backend."""

import re

import pytest

from rig import BestHerdr
from rig.marks import CLAUDE, CODEXES, each_codex, needs_claude
from scene.claude import answer
from scene.probes import codes, entry

pytestmark = pytest.mark.real
LIMITS = {"5h limit": 63, "Weekly limit": 38}


def left(reading):
    assert "error" not in reading, reading["error"]["message"]
    return {label: window["remaining_pct"] for label, window in reading["windows"].items()}


@each_codex
@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ({}, {}),
        ({"shell": "zsh", "cols": 40, "rows": 16}, {}),
        ({"shell": "fish"}, {"launch_args": ["--no-alt-screen"], "slash_delivery": "type"}),
    ],
    ids=["bash", "zsh-small", "fish-inline-typed"],
)
def test_codex_shows_the_mocks_limits_and_leaves_no_pane(stage, version, options, changes):
    lab = stage(BestHerdr, codex=CODEXES[version], **options)
    lab.configure(entry("codex", **changes))
    reading = lab.reading()
    assert left(reading) == LIMITS
    assert all(window["resets"] for window in reading["windows"].values())
    assert lab.sent == ["/status", "enter", *([] if version == "0.167.2" else ["esc"])]
    lab.assert_nothing_left()


@each_codex
def test_three_first_starts_share_a_new_codex_home(stage, version):
    lab = stage(BestHerdr, codex=CODEXES[version])
    lab.configure(*(entry("codex", name=name) for name in "abc"))
    assert list(map(left, lab.measure().values())) == [LIMITS] * 3
    lab.assert_nothing_left()


@each_codex
def test_a_codex_that_fails_to_start_is_quoted_and_leaves_no_pane(stage, version):
    lab = stage(BestHerdr, codex=CODEXES[version])
    lab.configure()
    lab.server.backend.set("500", delay=4)
    assert "account/read failed" in lab.reading()["error"]["message"]
    assert lab.sent == []
    lab.assert_nothing_left()


def retain_at_the_dialog(lab):
    assert codes(lab.reading()) == ["PP611"]
    lab.assert_retained("startup")
    assert lab.reading()["error"]["details"]["agent"] == lab.gate_row["agent"]
    assert "PP611" in lab.probe_preserved().codes
    assert (len(lab.calls("agent.start")), lab.sent) == (1, [])


def trust_codex(lab):
    lab.probe.press("enter")
    lab.probe.await_screen(lambda screen: re.search("low( fast)? · ", screen))


def interrupt(lab):
    # Codex offers Esc a moment before it heeds it. It does once it has tried to reach its model.
    lab.probe.await_text("Reconnecting")
    lab.probe.press("esc")
    lab.probe.await_text("Conversation interrupted")


def trust_claude(lab):
    answer(lab.probe, "down", gone="❯ No")
    lab.probe.press("enter")
    lab.probe.await_text("Claude Code v")


@each_codex
@pytest.mark.parametrize("delay", [0, 6], ids=["fast", "slow"])
def test_codex_is_retained_at_its_trust_dialog_until_that_is_answered(stage, version, delay):
    lab = stage(BestHerdr, codex=CODEXES[version], trusted=False)
    lab.configure()
    lab.server.backend.set(delay=delay)
    retain_at_the_dialog(lab)
    lab.server.backend.set()
    trust_codex(lab)
    lab.probe_closed()
    assert left(lab.reading()) == LIMITS
    assert lab.panes == []


@pytest.mark.skipif("0.177.4" not in CODEXES, reason="Codex 0.177.4 is not installed")
def test_codex_is_retained_at_its_migration_dialog(stage):
    lab = stage(BestHerdr, codex=CODEXES["0.177.4"])
    tier = {"model": "gpt-5.5", "effort": "low"}
    lab.configure(entry("codex", tiers={"coordination": tier, "consultation": tier}))
    retain_at_the_dialog(lab)
    lab.probe.press("enter")
    lab.probe.await_text("Model changed")
    lab.probe_closed()


@each_codex
@pytest.mark.parametrize("command", ["/review check the rounding", "/goal fix the rounding"])
def test_work_with_no_prompt_row_is_kept(stage, version, command):
    lab = stage(BestHerdr, codex=CODEXES[version], trusted=False)
    lab.configure()
    assert codes(lab.reading()) == ["PP611"]
    trust_codex(lab)
    lab.probe.draft(command)
    lab.probe.press("enter")
    interrupt(lab)
    lab.server.wait_for(lambda: lab.probe_preserved().codes == ["PP614"])
    assert lab.tap.closes == []


@each_codex
def test_work_that_was_cleared_from_the_screen_is_kept(stage, version):
    lab = stage(BestHerdr, codex=CODEXES[version], trusted=False)
    lab.configure()
    assert codes(lab.reading()) == ["PP611"]
    trust_codex(lab)
    lab.probe.draft("check the rounding")
    lab.probe.press("enter")
    interrupt(lab)
    lab.probe.press("ctrl+l")
    lab.server.wait_for(lambda: "Conversation interrupted" not in lab.probe.screen())
    lab.server.wait_for(lambda: lab.probe_preserved().codes == ["PP614"])
    assert re.search("has held|names a conversation", lab.probe_preserved().error["message"])
    assert lab.tap.closes == []


@needs_claude
def test_a_stashed_draft_is_kept(stage):
    lab = stage(BestHerdr, claude=CLAUDE, trusted=False)
    lab.configure(entry("claude"))
    assert codes(lab.reading()) == ["PP611"]
    trust_claude(lab)
    lab.probe.draft("half a thought")
    lab.probe.press("ctrl+s")
    lab.probe.await_text("draft stashed")
    assert "PP613" in lab.probe_preserved().codes


@needs_claude
@pytest.mark.parametrize("options", [{}, {"shell": "zsh", "rc": "PS1='%~\n❯ '"}], ids=["$", "❯"])
def test_claude_is_retained_at_its_trust_dialog_until_that_is_answered(stage, options):
    lab = stage(BestHerdr, claude=CLAUDE, trusted=False, **options)
    lab.configure(entry("claude"))
    retain_at_the_dialog(lab)
    trust_claude(lab)
    lab.probe_closed()
    # Under an API key, Claude's usage view has no limits.
    assert "no limits to read" in lab.reading()["error"]["message"]
    assert (lab.sent, lab.panes) == (["/usage", "enter", "esc"], [])


@pytest.mark.parametrize("program", [*CODEXES, pytest.param("claude", marks=needs_claude)])
def test_a_shell_command_in_a_probe_is_work_even_once_it_has_scrolled_away(stage, program):
    kind = "claude" if program == "claude" else "codex"
    lab = stage(BestHerdr, trusted=False, **{kind: CODEXES.get(program) or CLAUDE})
    lab.configure(entry(kind))
    assert codes(lab.reading()) == ["PP611"]
    {"claude": trust_claude, "codex": trust_codex}[kind](lab)
    for command, output in (("seq 7001 7002 | rev", "2007"), ("seq 7001 7200 | rev", "0027")):
        lab.probe.type("!")
        lab.server.wait_for(lambda: "shell mode" in lab.probe.screen().lower())
        lab.probe.draft(command)
        lab.probe.press("enter")
        lab.probe.await_text(output)
        lab.server.wait_for(lambda: lab.probe_preserved().codes == ["PP614"])  # and no longer busy
        assert lab.tap.closes == []
