"""What a command line says of its process, and what a typed line leaves to run."""

import shlex

import pytest

from paneproof.agents.commands import read_command
from paneproof.core.model import Command, Role
from paneproof.screen.escapes import content_of


@pytest.mark.parametrize(
    ("argv", "role"),
    [
        (["bash", "-lc", "cd app && claude; exec $SHELL"], Role.LAUNCHER),
        (["bash", "--rcfile", "rc", "-c", "claude"], Role.LAUNCHER),
        (["bash", "deploy.sh", "-c", "prod"], Role.OTHER),
        (["bash", "-c", "source deploy.sh && claude"], Role.OTHER),
        (["bash", "-c", "eval deploy; exec bash"], Role.OTHER),
        (["bash", "-c", "claude | tee log"], Role.OTHER),
        (["bash", "-c", "claude $(next-task)"], Role.OTHER),
        (["bash", "-c", "claude 'open"], Role.OTHER),
        (["python3", "/usr/bin/xonsh"], Role.SHELL),
        (["npm exec server --key x", "", ""], Role.LAUNCHER),
        (["/bin/uv", "run", "server.py"], Role.LAUNCHER),
        (["python3", "-I", "-S", "/lib/paneproof/executor/sleeper_main.py", "s"], Role.SLEEPER),
        (["vim", "/lib/paneproof/executor/sleeper_main.py"], Role.OTHER),
        (["vim", "xonsh"], Role.OTHER),
    ],
    ids=str,
)
def test_a_role(argv, role):
    assert read_command(argv).role is role


INTERACTIVE = [
    "-bash",
    "bash --login -i --",
    "bash -C",
    "bash -eo pipefail -O extglob --rcfile rc",
    "bash --rcfile ''",
    "zsh -l -o vi --no-rcs --emulate sh",
    "fish -l -C 'source venv.fish; cd src' --features=qmark-noglob",
    "dash -o vi",
    "tcsh -l",
    "pwsh -NoLogo",
]
RUNS_A_SCRIPT = [
    *(f"{shell} -C job.sh" for shell in ("bash", "sh", "zsh", "dash", "ksh", "mksh", "tcsh")),
    *(f"{shell} -O job.sh" for shell in ("zsh", "dash", "fish")),
    *(f"bash {option} job.sh" for option in ("-login", "-posix", "-verbose", "--init-command")),
    "bash --rcfile '' job.sh",
    "bash -- -l",
    "bash - -l",
    "zsh -ovi job.sh",
    "zsh -b -l",
    "zsh -- -l",
    "zsh --rcfile job.sh",
    "fish -Cls job.fish",
    "fish --comm=make",
    "fish -cmake",
    "fish -C 'bash --norc; make deploy'",
    "nu --commands=make",
    "pwsh -File job.ps1",
]


@pytest.mark.parametrize("line", INTERACTIVE + RUNS_A_SCRIPT)
def test_each_shell_has_its_own_options(line):
    role = Role.SHELL if line in INTERACTIVE else Role.OTHER
    assert read_command(shlex.split(line)).role is role


@pytest.mark.parametrize(
    ("script", "is_launcher"),
    [
        ('/opt/claude "$@"', True),
        ('# It\'s a shim.\nset -eu\nexport A=1\nB=2 /opt/claude \\\n  "$@"\nexit $?', True),
        ('here="$(dirname "$(readlink -f "$0")")"\ncd /srv && "$here/real" "$@"', True),
        ('/opt/claude "$@"\nmake deploy', False),
        ('/opt/claude "$@" && make deploy', False),
        ('/opt/claude "$@" || notify', False),
        ('trap "make deploy" EXIT\n/opt/claude', False),
        (". ./traps.sh\n/opt/claude", False),
        ('A=1 command eval "$both"', False),
        ("while true\ndo /opt/claude\ndone", False),
        ("answer=$(/opt/claude)\nmake deploy", False),
        ("answer=$(dirname x\n/opt/claude)\nmake deploy", False),
        ("A=1 # it's\n/opt/claude\nmake deploy # it's", False),
        (None, False),
    ],
)
def test_a_shim_must_have_nothing_left_to_run(script, is_launcher):
    files = {"/bin/claude": script and f"#!/bin/sh\n{script}\n"}
    role = read_command(["/bin/sh", "-e", "/bin/claude", "--continue"], files.get).role
    assert role is (Role.LAUNCHER if is_launcher else Role.OTHER)


@pytest.mark.parametrize(("path", "script"), [("/bin/job", "claude"), ("./claude", "cd /; claude")])
def test_no_other_file_is_taken_for_a_shim(path, script):
    assert read_command(["sh", path], lambda _: script).role is Role.OTHER


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("node /usr/local/bin/gemini --yolo", "gemini"),
        ("/usr/bin/node --max-old-space-size=12050 /usr/local/bin/gemini", "gemini"),
        ("node /lib/node_modules/@google/gemini-cli/bundle/gemini.js", "gemini"),
        ("pi", "pi"),
        ("/venv/bin/python3.12 /venv/bin/aider --api-key x", "aider"),
        ("python -m aider", "aider"),
        ("node --no-warnings /lib/node_modules/@sourcegraph/amp/dist/main.js", "amp"),
        ("goose session", "goose"),
        ("/bin/agent --use-system-ca /share/cursor-agent/versions/1/index.js", "cursor-agent"),
        ("node /usr/bin/qwen", "qwen"),
        ("vim gemini", None),
        ("node server.js gemini", None),
        ("python /src/gemini-cli/release.py", None),
    ],
)
def test_another_agent_is_named_and_no_word_of_its_is_kept(line, name):
    command = read_command(line.split())
    assert command == Command(command.sha256, Role.OTHER, name)


def test_only_the_numbers_in_the_last_rows_may_change_without_a_new_archive():
    screen = "balance {}\none\ntwo\nthree\n{} $ ".format
    assert content_of(screen(100, "9:41")) == content_of(screen(100, "9:42"))
    assert content_of(screen(100, "9:41")) != content_of(screen(7, "9:41"))
