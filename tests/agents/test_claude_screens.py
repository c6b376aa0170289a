"""Claude Code's command line, composer and usage view. The rows are those that 2.1.358 draws."""

import pytest

from paneproof.agents.claude import role_of
from paneproof.agents.claude.composer import COMPOSER
from paneproof.agents.claude.resume import RESUMER
from paneproof.agents.claude.usage import PROBED
from paneproof.agents.composer import Shows
from paneproof.agents.probed import NoLimits, UsageError
from paneproof.core.model import Role
from paneproof.screen.escapes import strip
from scene.probes import screen

ID = "0a1b2c3d-0000-4000-8000-123456789abc"


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("claude", Role.AGENT),
        ("claude --model opus mcp-servers-are-slow", Role.AGENT),
        ("claude -- -p", Role.AGENT),
        ("/nix/store/a1-claude-code/bin/.claude-unwrapped", Role.AGENT),
        ("/home/me/.local/share/claude/versions/2.1.358 -c", Role.AGENT),
        ("claude --model opus -p hello", Role.OTHER),
        ("claude mcp serve", Role.OTHER),
        ("claude attach 1a2b", Role.OTHER),
        ("claude daemon run", Role.DAEMON),
        ("node /usr/bin/claude", Role.LAUNCHER),
        ("/opt/other/versions/2.1.358", None),
        ("claude-monitor", None),
    ],
)
def test_only_an_interactive_claude_is_an_agent(line, role):
    assert role_of(line.split()) is role


def test_a_resume_repeats_each_option_and_no_prompt_and_no_conversation():
    line = "Begin --model=opus[1m] -r 1a2b --disallowed-tools Bash Write --fork-session -w fix"
    line += " -d api --session-id 3c --prefill Hello --system-prompt -terse --ide -- --bare"
    options = RESUMER.repeated(line.split())
    kept = "--model opus[1m] --disallowedTools Bash Write --debug=api --system-prompt -terse --ide"
    for conversations, end in (([], ""), ([ID], f" --resume {ID}"), ([ID, ID], " --resume")):
        assert " ".join(RESUMER.arguments(options, conversations)) == kept + end


@pytest.mark.parametrize(
    ("option", "value", "is_clear"),
    [
        ("--disallowedTools", "Bash(git push:*) Edit(~/notes/**),mcp__mail__*", True),
        ("--allowedTools", "Bash(curl https://me:hunter2@db.invalid)", False),
        ("--allowedTools", "Bash(TOKEN=hunter2 make)", False),
        ("--tools", "", True),
        ("--add-dir", "../my docs", True),
        ("--settings", "/etc/claude.json", True),
        ("--settings", ' {"env": {}}', False),
        ("--mcp-config", "https://db.invalid/?key=hunter2", False),
        ("--append-system-prompt", "terse", False),
        ("--name", "billing", False),
    ],
)
def test_an_archive_keeps_only_what_can_hold_no_secret(option, value, is_clear):
    assert RESUMER.known[option].is_clear([value]) == is_clear


@pytest.mark.parametrize(
    ("name", "steers", "is_clear"),
    [
        ("ANTHROPIC_BASE_URL", True, False),
        ("CLAUDE_CODE_OAUTH_TOKEN", True, False),
        ("AWS_SECRET_ACCESS_KEY", True, False),
        ("CLAUDE_CONFIG_DIR", True, True),
        ("CLAUDE_CODE_USE_BEDROCK", True, True),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", False, True),
        ("CLAUDE_CODE_MESSAGING_TOKEN", False, False),
    ],
)
def test_its_variables(name, steers, is_clear):
    assert (RESUMER.steers(name), RESUMER.is_clear(name)) == (steers, is_clear)


def test_it_names_its_conversation_as_it_exits():
    farewell = "Resume this session with:\nclaude --permission-mode plan --resume {}\n$ "
    assert RESUMER.named_at_exit(farewell.format(ID[::-1]) + farewell.format(ID)) == ID
    assert RESUMER.named_at_exit(f"$ claude --resume {ID}") is None


def read(composer="", footer="  ⏸ manual mode on", above="", top="─" * 50):
    return COMPOSER.read("\n".join([above, top, f"❯\u00a0{composer}", "─" * 50, footer]))


NAMED = " a-rather-long-session-name-of-forty-seven-chars ─"


@pytest.mark.parametrize(
    ("parts", "shows"),
    [
        ({"composer": "\x1b[2mrun the tests\x1b[m"}, Shows.EMPTY),
        ({"composer": "\x1b[7mr\x1b[0;2mun the tests\x1b[m"}, Shows.EMPTY),
        ({"composer": "\x1b[7mr\x1b[mun the tests"}, Shows.DRAFT),
        ({"composer": "\x1b[7mr\x1b[m"}, Shows.DRAFT),
        ({"composer": "\x1b[7m[\x1b[0;2mPasted text #1]\x1b[m"}, Shows.DRAFT),
        ({"above": "      draft stashed"}, Shows.DRAFT),
        ({"above": "      ◐ medium · › stashed"}, Shows.DRAFT),
        ({"top": NAMED}, Shows.EMPTY),
        ({"top": NAMED, "composer": "half a thought"}, Shows.DRAFT),
        ({"top": "● All done."}, Shows.NOTHING),
        ({"footer": "  ⏸ manual mode on\n  Switched to Manual · draft stashed"}, Shows.DRAFT),
    ],
)
def test_a_hint_is_no_draft_and_a_stash_is_one(parts, shows):
    assert read(**parts).shows is shows


TOP = "  Settings  Status   Config   Usage   Stats\n  Session\n  Estimated cost:  $0.0000\n"
SESSION = "  Current session\n  █    2% used\n  Resets 9:02pm (UTC)\n"
END = "  ←/→ to switch · esc to close"


def test_a_narrow_view_wraps_each_part_of_a_window():
    week = "Current week (all models) · Resets\nJan 5, 9am (UTC)\n███▊\n41% used\n"
    stale = f"{TOP}  ✢ Loading usage data…\n"
    windows = PROBED.read_usage(stale + TOP + SESSION + week + END).windows
    assert {label: (each["remaining_pct"], each["resets"]) for label, each in windows.items()} == {
        "Current session": (98, "9:02pm (UTC)"),
        "Current week (all models)": (59, "Jan 5, 9am (UTC)"),
    }


@pytest.mark.parametrize(
    ("text", "is_final", "words"),
    [
        (strip(screen("claude.usage")), True, "no limits to read"),
        (f"{TOP}  ✘ Couldn't load usage data\n{END}", True, "Couldn't load"),
        (f"{TOP}  ✘ The usage page is rate limited\n until 6:11pm.\n{END}", True, "until 6:11pm"),
        (f"{TOP}  Claude is temporarily limiting requests.\n{END}", True, "limiting requests"),
        (f"{TOP}  ✢ Loading usage data…\n{END}", False, "still loading"),
        (TOP, False, "no limit"),
        (f"Opus 5.6 · Claude Max\n{TOP}{END}", False, "no limit"),
        (TOP + SESSION, False, "too short"),
        (f"{TOP}{SESSION}Current week (Opus)\nNot available\n90% used\n{END}", False, "Opus"),
        (f"{TOP}Current week (Opus) · Resets 9am\n{SESSION}{END}", False, "Opus"),
    ],
    ids=lambda value: value[-16:] if isinstance(value, str) else "",
)
def test_a_view_is_waited_for_unless_it_is_final(text, is_final, words):
    assert PROBED.opens_limits(text)
    with pytest.raises(UsageError, match=words) as caught:
        PROBED.read_usage(text)
    assert isinstance(caught.value, NoLimits) == is_final


def test_the_command_menu_is_not_the_view():
    assert not PROBED.opens_limits(strip(screen("claude.menu")))
