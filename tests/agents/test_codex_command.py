"""A Codex's command line gives its role and its safe options, and no other word of it is kept."""

import shlex

import pytest

from paneproof.agents.codex.log import Settings
from paneproof.agents.codex.resume import folder_in, options_to_resume
from paneproof.agents.commands import read_command
from paneproof.core.model import Role


def read(arguments, program="/opt/bin/codex"):
    return read_command([program, *shlex.split(arguments)])


@pytest.mark.parametrize(
    ("arguments", "role"),
    [
        ("", Role.AGENT),
        ("resume --last", Role.AGENT),
        ("fork 01a2 exec", Role.AGENT),
        ("-p exec 'review the ledger'", Role.AGENT),
        ("-- exec", Role.AGENT),
        ("app-server --listen unix:// --analytics-default-enabled --managed-daemon", Role.DAEMON),
        ("app-server daemon pid-update-loop", Role.DAEMON),
        ("app-server", Role.OTHER),
        ("app-server --listen ws://127.0.0.1:4500", Role.OTHER),
        ("exec --managed-daemon", Role.OTHER),
        ("-m gpt-6-sol --search exec resume 01a2", Role.OTHER),
        ("--config=model=x review", Role.OTHER),
        ("--codex-run-as-apply-patch patch", Role.OTHER),
        *((name, Role.OTHER) for name in ("e", "login", "mcp-server", "agents", "cloud", "queue")),
    ],
)
@pytest.mark.parametrize("program", ["codex", "/opt/codex-aarch64-apple-darwin"])
def test_only_an_interactive_codex_is_an_agent(program, arguments, role):
    command = read(arguments, program)
    assert (command.role, command.agent) == (role, None if role is Role.OTHER else "codex")


@pytest.mark.parametrize(
    ("arguments", "kept", "dropped"),
    [
        ("-mgpt-6 -s=read-only --yolo 'a secret'", "-m gpt-6 -s read-only --yolo", ""),
        ("resume --last --all --profile=work", "--profile work", ""),
        (
            """-c 'model="o3"' --config=web_search=live""",
            """-c model="o3" --config web_search=live""",
            "",
        ),
        ("-c developer_instructions=secret -cmcp_servers.a.env.KEY=secret", "", "-c"),
        ("-c 'model=a secret' -m 'a secret' -i secret.png", "", "-c -m -i"),
        ("--remote=wss://me:secret@host --worktree", "", "--remote --worktree"),
        ("-- -m secret", "", ""),
    ],
)
def test_only_options_that_can_hold_no_secret_are_kept(arguments, kept, dropped):
    command = read(arguments)
    assert (" ".join(command.options), " ".join(command.dropped)) == (kept, dropped)


@pytest.mark.parametrize(
    ("arguments", "folder"), [([], ""), (["-Cmy app"], "my app"), (["resume", "--cd=/a"], "/a")]
)
def test_the_folder_is_the_one_that_an_option_names(arguments, folder):
    assert folder_in(arguments) == folder


GIVEN = "-m old -c model_reasoning_effort=low --yolo -c sandbox_mode=read-only -C sub --search"
NOW = Settings("new", "/app", effort="high")
CHOSEN = Settings("new", "/app/sub", active_permission_profile={"id": ":read-only"})


@pytest.mark.parametrize(
    ("settings", "is_shared", "expected"),
    [
        ([NOW], True, "--yolo -c sandbox_mode=read-only --search"),
        ([CHOSEN], True, "--search -C /app/sub"),
        ([CHOSEN], False, "--search -C /app/sub -m new --no-daemon"),
        ([NOW, CHOSEN], False, "-C sub --search --no-daemon"),
        (
            [NOW],
            False,
            "--yolo -c sandbox_mode=read-only --search"
            " -m new -c model_reasoning_effort=high --no-daemon",
        ),
    ],
)
def test_a_resume_does_not_undo_what_was_changed_since_the_start(settings, is_shared, expected):
    assert " ".join(options_to_resume(GIVEN.split(), settings, "/app", is_shared)) == expected
