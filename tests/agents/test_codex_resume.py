"""A Codex's command line gives its role, and the options with which it comes back."""

import re
import shlex

import pytest

from paneproof.agents.codex import role_of
from paneproof.agents.codex.facts import Holder, Settings
from paneproof.agents.codex.resume import BYPASS, RESUMER
from paneproof.agents.launch import ArchivedLaunch, Hidden, Launch
from paneproof.core.model import Command, Process, Role
from rig import Tmux
from rig.marks import AGENTS, needs_codex
from scene.codex import APP, details, facts, look, thread


def options(arguments):
    return RESUMER.repeated(shlex.split(arguments))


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
    assert role_of([program, *shlex.split(arguments)]) is role


def test_npms_script_is_a_launcher_and_other_programs_are_not_codex():
    assert role_of(["node", "/usr/bin/codex", "exec"]) is Role.LAUNCHER
    assert role_of(["codex-code-mode-host"]) is role_of(["node", "app.js"]) is None


@pytest.mark.real
@needs_codex
def test_every_option_in_its_help_is_known(stage):
    server = stage(Tmux, **AGENTS["codex"]).server
    pane = server.open()
    pane.run("{ codex --help; codex resume --help; codex fork --help; } > help")
    listed = re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)( <)?", (server.home / "help").read_text())
    assert len(listed) > 60
    for short, name, has_value in listed:
        assert (RESUMER.known[name].takes.name != "NONE") == bool(has_value), name
        assert not short or RESUMER.aliases[short] == name


@pytest.mark.parametrize(
    ("arguments", "clear", "hidden"),
    [
        ("-mgpt-6 -s=read-only --yolo secret", f"--model gpt-6 --sandbox read-only {BYPASS}", []),
        ("resume --last --all --profile=work secret", "--profile work", []),
        ("-i secret.png secret.gif --add-dir '/my docs'", "--add-dir /my docs", []),
        (
            """-c 'model="o3"' -cfeatures.a=true""",
            '--config model="o3" --config features.a=true',
            [],
        ),
        (
            """-c model_provider=relay -c 'model_providers.relay={key="secret"}'""",
            "--config model_provider=relay",
            ["--config model_providers.relay"],
        ),
        ("-c mcp_servers.a.env.secret=secret", "", ["--config mcp_servers.a"]),
        (
            "-c 'model=a secret' -m 'a secret' -c secret",
            "",
            ["--config model", "--model", "--config"],
        ),
        ("--remote=wss://me:secret@host", "", ["--remote"]),
        ("-- -m secret", "", []),
    ],
)
def test_an_archive_keeps_only_values_that_can_hold_no_secret(arguments, clear, hidden):
    launch = Launch("codex", ("codex",), tuple(options(arguments)), {}, APP)
    archived = ArchivedLaunch.of(launch, "salt")
    kept = [each for each in archived.options if not isinstance(each, Hidden)]
    assert " ".join(RESUMER.arguments(kept, [])) == clear
    assert [each.label for each in archived.options if each not in kept] == hidden
    assert "secret" not in repr(archived)


@pytest.mark.parametrize(
    ("name", "steers", "is_clear"),
    [
        ("CODEX_HOME", True, True),
        ("CODEX_API_KEY", True, False),
        ("OPENAI_BASE_URL", True, False),
        ("AWS_PROFILE", True, True),
        ("CODEX_MANAGED_BY_NPM", False, False),
        ("CODEX_THREAD_ID", False, False),
    ],
)
def test_the_variables_that_choose_its_provider_steer_it(name, steers, is_clear):
    assert (RESUMER.steers(name), RESUMER.is_clear(name)) == (steers, is_clear)


GIVEN = (
    "-m old -c model_reasoning_effort=low --yolo -c sandbox_mode=read-only -C sub --search --new"
)
NOW, CHOSEN = Settings("new", "high", APP, False), Settings("new", None, "/tree", True)


@pytest.mark.parametrize(
    ("settings", "holder", "expected"),
    [
        ([], Holder.DAEMON, f"{GIVEN} --worktree"),
        ([], Holder.ITSELF, f"{GIVEN} --worktree --no-daemon"),
        ([NOW], Holder.DAEMON, "--yolo -c sandbox_mode=read-only --search --new"),
        ([CHOSEN], Holder.DAEMON, "--search --new -C /tree"),
        ([CHOSEN], Holder.ITSELF, "--search --new -C /tree -m new --no-daemon"),
        ([NOW, CHOSEN], Holder.ITSELF, "-C sub --search --new --no-daemon"),
        (
            [NOW],
            Holder.ITSELF,
            "--yolo -c sandbox_mode=read-only --search --new"
            " -m new -c model_reasoning_effort=high --no-daemon",
        ),
    ],
)
def test_a_resume_does_not_undo_what_was_changed_since_the_start(settings, holder, expected):
    threads = {thread(1001 + number): each for number, each in enumerate(settings)}
    known = facts(*threads, holder=holder, details={t.id: details(s) for t, s in threads.items()})
    process = Process(7, 1, 7, 7, "sleeping", "codex", Command("", Role.AGENT), APP, 0, 0)
    now = RESUMER.options_now(options(f"{GIVEN} --worktree"), look(processes=(process,)), known)
    assert now == options(expected)


@pytest.mark.parametrize(
    ("conversations", "words"),
    [([], "--cd=-x"), (["a"], "resume --cd=-x a"), (["a", "b"], "resume --cd=-x")],
)
def test_it_starts_anew_resumes_or_asks(conversations, words):
    assert " ".join(RESUMER.arguments(options("-C -x"), conversations)) == words


def test_the_conversation_that_it_names_last_is_read_however_the_row_wraps():
    first, last = thread(1).id, thread(2).id
    screen = f"To continue this session, run:\n  codex resume {first}\n$ codex resume {first}\n"
    assert RESUMER.named_at_exit(f"$ codex resume {first}") is None
    screen += f"To reconnect, run:\n  codex resume {last[:9]}\n{last[9:]}\nStop the current turn"
    assert RESUMER.named_at_exit(screen) == last
