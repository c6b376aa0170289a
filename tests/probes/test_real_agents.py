"""The real Herdr with the real Codex and Claude Code, offline, beside a mock backend."""

import pytest

import rig
from probes.lab import codes, entry
from rig import RealHerdr

pytestmark = pytest.mark.real
CODEXES = rig.codex_binaries()
each_codex = pytest.mark.parametrize("version", CODEXES)
needs_claude = pytest.mark.skipif(not rig.claude_binary(), reason="Claude Code is not installed")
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
def test_codex_shows_the_mocks_limits_and_leaves_no_pane(open_lab, version, options, changes):
    lab = open_lab(RealHerdr, codex=CODEXES[version], **options)
    lab.configure(entry("codex", **changes))
    reading = lab.reading()
    assert left(reading) == LIMITS
    assert all(window["resets"] for window in reading["windows"].values())
    assert lab.sent == ["/status", "enter", *([] if version == "0.167.2" else ["esc"])]
    lab.assert_nothing_left()


@each_codex
def test_three_first_starts_share_a_new_codex_home(open_lab, version):
    lab = open_lab(RealHerdr, codex=CODEXES[version])
    lab.configure(*(entry("codex", name=name) for name in "abc"))
    assert list(map(left, lab.measure().values())) == [LIMITS] * 3
    lab.assert_nothing_left()


@each_codex
def test_a_codex_that_fails_to_start_is_quoted_and_leaves_no_pane(open_lab, version):
    lab = open_lab(RealHerdr, codex=CODEXES[version])
    lab.server.backend.set("500", delay=4)
    assert "account/read failed" in lab.reading()["error"]["message"]
    assert lab.sent == []
    lab.assert_nothing_left()


def retain_at_the_dialog(lab):
    assert codes(lab.reading()) == ["PP611"]
    lab.assert_retained("startup")
    assert lab.reading()["error"]["details"]["agent"] == lab.row["agent"]
    assert "PP611" in lab.preserved().codes
    assert (len(lab.calls("agent.start")), lab.sent) == (1, [])


def trust_codex(lab):
    lab.pane.press("enter")
    lab.pane.await_text("low · ")


def trust_claude(lab):
    lab.pane.press("down")
    lab.pane.await_text("❯ Yes")
    lab.pane.press("enter")
    lab.pane.await_text("Claude Code v")


@each_codex
@pytest.mark.parametrize("delay", [0, 6], ids=["fast", "slow"])
def test_codex_is_retained_at_its_trust_dialog_until_that_is_answered(open_lab, version, delay):
    lab = open_lab(RealHerdr, codex=CODEXES[version], trusted=False)
    lab.server.backend.set(delay=delay)
    retain_at_the_dialog(lab)
    lab.server.backend.set()
    trust_codex(lab)
    lab.closed()
    assert left(lab.reading()) == LIMITS
    assert lab.panes == []


@pytest.mark.skipif("0.177.4" not in CODEXES, reason="Codex 0.177.4 is not installed")
def test_codex_is_retained_at_its_migration_dialog(open_lab):
    lab = open_lab(RealHerdr, codex=CODEXES["0.177.4"])
    tier = {"model": "gpt-5.5", "effort": "low"}
    lab.configure(entry("codex", tiers={"coordination": tier, "consultation": tier}))
    retain_at_the_dialog(lab)
    lab.pane.press("enter")
    lab.pane.await_text("Model changed")
    lab.closed()


@each_codex
@pytest.mark.parametrize("command", ["/review check the rounding", "/goal fix the rounding"])
def test_work_with_no_prompt_row_is_kept(open_lab, version, command):
    lab = open_lab(RealHerdr, codex=CODEXES[version], trusted=False)
    assert codes(lab.reading()) == ["PP611"]
    trust_codex(lab)
    lab.pane.type(command)
    lab.pane.press("enter")
    lab.pane.await_text("to interrupt")
    lab.pane.press("esc")
    lab.pane.await_text("Conversation interrupted")
    lab.server.wait_for(lambda: lab.preserved().codes == ["PP614"])
    assert lab.tap.closes == []


@each_codex
def test_work_that_was_cleared_from_the_screen_is_kept(open_lab, version):
    lab = open_lab(RealHerdr, codex=CODEXES[version], trusted=False)
    assert codes(lab.reading()) == ["PP611"]
    trust_codex(lab)
    lab.pane.type("check the rounding")
    lab.pane.press("enter")
    lab.pane.await_text("to interrupt")
    lab.pane.press("esc")
    lab.pane.await_text("Conversation interrupted")
    lab.pane.press("ctrl+l")
    lab.server.wait_for(lambda: "Conversation interrupted" not in lab.pane.screen())
    lab.server.wait_for(lambda: "log of a conversation" in lab.preserved().error["message"])
    assert lab.tap.closes == []


@needs_claude
def test_a_stashed_draft_is_kept(open_lab):
    lab = open_lab(RealHerdr, claude=rig.claude_binary(), trusted=False)
    lab.configure(entry("claude"))
    assert codes(lab.reading()) == ["PP611"]
    trust_claude(lab)
    lab.pane.type("half a thought")
    lab.pane.press("ctrl+s")
    lab.pane.await_text("draft stashed")
    assert "PP613" in lab.preserved().codes


@needs_claude
@pytest.mark.parametrize("options", [{}, {"shell": "zsh", "rc": "PS1='%~\n❯ '"}], ids=["$", "❯"])
def test_claude_is_retained_at_its_trust_dialog_until_that_is_answered(open_lab, options):
    lab = open_lab(RealHerdr, claude=rig.claude_binary(), trusted=False, **options)
    lab.configure(entry("claude"))
    retain_at_the_dialog(lab)
    trust_claude(lab)
    lab.closed()
    # Under an API key, Claude's usage view has no limits.
    assert "never showed" in lab.reading("--marker-timeout", "4000")["error"]["message"]
    assert (lab.sent, lab.panes) == (["/usage", "enter", "esc"], [])


@pytest.mark.parametrize("program", [*CODEXES, pytest.param("claude", marks=needs_claude)])
def test_a_shell_command_in_a_probe_is_work_even_once_it_has_scrolled_away(open_lab, program):
    kind = "claude" if program == "claude" else "codex"
    lab = open_lab(RealHerdr, trusted=False, **{kind: CODEXES.get(program) or rig.claude_binary()})
    lab.configure(entry(kind))
    assert codes(lab.reading()) == ["PP611"]
    {"claude": trust_claude, "codex": trust_codex}[kind](lab)
    for command, output in (("seq 7001 7002 | rev", "2007"), ("seq 7001 7200 | rev", "0027")):
        lab.pane.call("pane.send_text", text="!")
        lab.server.wait_for(lambda: "shell mode" in lab.pane.screen().lower())
        lab.pane.type(command)
        lab.pane.press("enter")
        lab.pane.await_text(output)
        lab.server.wait_for(lambda: lab.preserved().codes == ["PP614"])  # and no longer busy
        assert lab.tap.closes == []
