"""Claude Code's command line, footer and usage view. The rows are those that 2.1.358 draws."""

import pytest

from paneproof.agents.claude import AGENT
from paneproof.agents.commands import read_command
from paneproof.agents.composer import Shows
from paneproof.agents.probed import NoLimits, UsageError
from paneproof.core.model import Role, Work
from paneproof.screen.escapes import strip
from scene.probes import screen

BYPASS = "--dangerously-skip-permissions"


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("", Role.AGENT),
        ("--model opus mcp-servers-are-slow", Role.AGENT),
        ("-- -p", Role.AGENT),
        ("--model opus -p hello", Role.OTHER),
        ("mcp serve", Role.OTHER),
        ("attach 1a2b", Role.OTHER),
        ("daemon run", Role.DAEMON),
    ],
)
def test_only_an_interactive_claude_is_an_agent(line, role):
    assert read_command(["claude", *line.split()]).role is role


def test_no_secret_no_prompt_and_no_conversation_is_kept_of_a_command_line():
    line = "--restricted --model=opus[1m] --settings {key} -r 1a2b --session-id 3c --fork-session"
    command = read_command(["claude", *line.split(), "--system-prompt", "Be terse", "Fix it"])
    assert command.options == ("--restricted", "--model", "opus[1m]")
    assert command.dropped == ("--settings", "--system-prompt")


@pytest.mark.parametrize(
    ("launched", "footer", "now"),
    [
        ("--permission-mode plan", "⏸ manual mode on", "--permission-mode default"),
        ("--permission-mode plan", "Press Ctrl-C again to exit", "--permission-mode plan"),
        ("--ide", "-- INSERT -- ⏵⏵ don't ask on", "--ide --permission-mode dontAsk"),
        (BYPASS, "⏵⏵ bypass permissions on", f"{BYPASS} --permission-mode bypassPermissions"),
        (BYPASS, "⏸ plan mode on", f"--permission-mode plan --allow-{BYPASS[2:]}"),
    ],
)
def test_a_resume_gets_the_permission_mode_that_it_has_now(launched, footer, now):
    assert AGENT.options_now(launched.split(), {}, footer) == tuple(now.split())


def read(composer="", footer="  ⏸ manual mode on", above="", width=60):
    rule = "─" * width
    text = "\n".join([above, rule, f"❯\u00a0{composer}", rule, footer])
    return AGENT.composer.read(text, AGENT.markers)


@pytest.mark.parametrize(
    ("parts", "shows"),
    [
        ({"composer": "\x1b[2mrun the tests\x1b[m"}, Shows.EMPTY),
        ({"composer": "\x1b[7mr\x1b[0;2mun the tests\x1b[m"}, Shows.EMPTY),
        ({"composer": "\x1b[7mr\x1b[mun the tests"}, Shows.DRAFT),
        ({"composer": "\x1b[7mr\x1b[m"}, Shows.DRAFT),
        ({"composer": "\x1b[7m[\x1b[0;2mPasted text #1]\x1b[m"}, Shows.DRAFT),
        ({"above": "      draft stashed"}, Shows.DRAFT),
        ({"footer": "  ⏸ manual mode on\n  Switched to Manual · draft stashed"}, Shows.DRAFT),
    ],
)
def test_a_hint_is_no_draft_and_a_stash_is_one(parts, shows):
    assert read(**parts).shows is shows


@pytest.mark.parametrize(
    ("parts", "work"),
    [
        ({"footer": "  ⏸ manual mode on · /tasks to see subagents · ← for agents"}, []),
        ({"above": "● Press esc to interrupt it. ⏸ manual mode on · 1 shell"}, []),
        ({"footer": "  ⏸ manual mode on · esc to interrupt"}, [Work.TURN]),
        ({"composer": "\x1b[2mPress up to edit queued messages\x1b[m"}, [Work.QUEUED]),
        ({"footer": "  ⏵⏵ accept edits on · 1", "width": 30}, [Work.BACKGROUND]),
        ({"footer": "  ⏸ manual mode on · ? for shortcuts · ↓ to manage"}, [Work.BACKGROUND]),
        ({"width": 24}, []),
        ({"width": 23}, [Work.BACKGROUND]),
        ({"footer": "    Continuing automatically at 7:57pm · esc to cancel"}, [Work.SCHEDULE]),
    ],
)
def test_the_footer_shows_work_that_no_record_does(parts, work):
    shown = read(**parts)
    assert (shown.shows, [each.work for each in AGENT.work_shown(shown)]) == (Shows.EMPTY, work)


TOP = "  Settings  Status   Config   Usage   Stats\n  Session\n  Estimated cost:  $0.0000\n"
SESSION = "  Current session\n  █    2% used\n  Resets 9:02pm (UTC)\n"
END = "  ←/→ to switch · esc to close"


def test_a_narrow_view_wraps_each_part_of_a_window():
    week = "Current week (all models) · Resets\nJan 5, 9am (UTC)\n███▊\n41% used\n"
    stale = f"{TOP}  ✢ Loading usage data…\n"
    windows = AGENT.read_usage(stale + TOP + SESSION + week + END).windows
    assert {label: (each["remaining_pct"], each["resets"]) for label, each in windows.items()} == {
        "Current session": (98, "9:02pm (UTC)"),
        "Current week (all models)": (59, "Jan 5, 9am (UTC)"),
    }


@pytest.mark.parametrize(
    ("text", "is_final", "words"),
    [
        (strip(screen("claude.usage")), True, "no limits to read"),
        (f"{TOP}  ✘ Couldn't load usage data\n{END}", True, "Couldn't load"),
        (f"{TOP}  ✢ Loading usage data…\n{END}", False, "still loading"),
        (TOP, False, "no limit"),
        (f"Opus 5.6 · Claude Max\n{TOP}{END}", False, "no limit"),
        (TOP + SESSION, False, "too short"),
        (f"{TOP}{SESSION}Current week (Opus)\nNot available\n90% used\n{END}", False, "Opus"),
        (f"{TOP}Current week (Opus) · Resets 9am\n{SESSION}{END}", False, "Opus"),
    ],
    ids=["api-key", "failed", "loading", "half-drawn", "plan", "cut", "apart", "no-figure"],
)
def test_a_view_is_waited_for_unless_it_is_final(text, is_final, words):
    assert AGENT.opens_limits(text)
    with pytest.raises(UsageError, match=words) as caught:
        AGENT.read_usage(text)
    assert isinstance(caught.value, NoLimits) == is_final


def test_the_command_menu_is_not_the_view():
    assert not AGENT.opens_limits(strip(screen("claude.menu")))


def test_a_resume_names_its_conversation_or_offers_the_choice():
    assert AGENT.resume_arguments("1a2b", ["--ide"]) == ["--ide", "--resume", "1a2b"]
    assert AGENT.resume_arguments(None, []) == ["--resume"]
