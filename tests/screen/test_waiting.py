"""A command that a shell has yet to run is seen, and finished lines and output are not one."""

import pytest

from paneproof.checks.waiting import (
    waiting_command,
    waiting_command_after_exit,
    waits_behind_shell,
)

EARLIER = "$ claude && ls\nResume this session with:\nclaude --resume 01a2\nnotes.txt\n"
PROMPTS = [
    "$ ",
    "ann@box:~/claude$ ",
    "box% ",
    "ann@box ~/src (main)> ",
    "➜  claude git:(main) ✗ ",
    "\nsrc on \ue0a0 main [!]\n❯ ",
    "╭─ ~/src\n╰─ ",
    " ann@box \ue0b0 ~/src \ue0b0 ",
]


@pytest.mark.parametrize(
    ("above", "command"),
    [
        ("$ claude; make", "make"),
        ("$ claude && make 'a;b' && ls", "make 'a;b' && ls"),
        ("% claude && make" + " " * 40 + "12:00", "make"),
        ("$ claude 'task one'; claude 'task two'", "claude 'task two'"),
        ("$ claude; echo claude done", "echo claude done"),
        ("$ claude && exit || make", "make"),
        ("$ (cd api && claude) && make", "make"),
        ("$ ~/.local/bin/claude || make", "make"),
        ("$ /opt/tools/claude --model opus; make", "make"),
        ("$ claude &&\n> make", "make"),
        ("% claude &&\ncmdand> make", "make"),
        ("$ claude\nnpm run deploy", "npm run deploy"),
        ("$ claude\nENV=prod make deploy", "ENV=prod make deploy"),
        ("$ claude\nmake deploy\necho claude done", "make deploy"),
        ("$ cd api && claude\nmake deploy", "make deploy"),
        ("$ cd api\nclaude\nmake deploy", "make deploy"),
        ("$ npx @anthropic-ai/claude-code; make\nInstall?\n@anthropic-ai/claude-code@2.1", "make"),
        ("ann@box ~> npx claude; make\n\n> npx\n> claude", "make"),
        ("$ git pull && claude; make\nFrom example.invalid:me/claude", "make"),
        (f"$ {'x' * 72} && cl\naude; make", "make"),
        (f"{EARLIER}$ claude; make", "make"),
        (f"{EARLIER}$ cx; make", "make"),
        ("$ claude --continue\nNo conversation found\n$ cx; make", "make"),
        # The output of an earlier command of the line looks like a prompt, or is long.
        ("$ cat NOTES && claude; make\n$ claude\nThat is all.", "make"),
        ("❯ npm test && claude; make\n❯ Running tasks", "make"),
        ("$ seq 999 && claude; make\n" + "1\n" * 999, "make"),
        # The first agent of the line has ended, and the second runs.
        ("$ claude; claude; make\nResume this session with:\nclaude --resume 1", "claude; make"),
    ],
    ids=lambda value: value[:50],
)
def test_a_command_waits_behind_the_agent(above, command):
    assert waiting_command(above, "claude", 80) == command


@pytest.mark.parametrize(
    "above",
    [
        "",
        "$ claude; exit",
        "$ if true; then claude; fi",
        "$ git pull && claude\n a.py | 1 +",
        "$ git status; claude\nnothing to commit, working tree clean",
        "$ npm i -g @anthropic-ai/claude-code && claude\nadded 2 packages",
        "$ claude --version && claude\n2.1.358 (Claude Code)",
        "$ git commit -m 'Ask claude first' && claude",
        "$ claude-squad list; claude",
        "$ claude 'ask claude; then stop'",
        "$ cd ../claude && claude",
        "~/claude $ ls\nnotes.txt\n~/claude $ cx",
        "~/src $ claude -p hi && cd /tmp\nHello\n/tmp $ claude",
        f"$ env {'x' * 66} claude \nresume 01a2",
        f"{EARLIER}$ claude",
        f"{EARLIER}$ cx",
        "$ claude\nnpm warn exec\nWARNING: no PATH aliases",
    ],
)
def test_nothing_waits_behind_the_agent(above):
    assert waiting_command(above, "claude", 80) is None


@pytest.mark.parametrize("prompt", PROMPTS)
@pytest.mark.parametrize(
    ("earlier", "launch"),
    [
        ("claude -p hi && echo ok\nHello\nok", "claude"),
        ("claude -p hi && echo ok\nHello\nok", "cx"),
        ("claude -p hi && echo ok\nHello\nok", "claude\nWARNING: no PATH aliases"),
        ("claude mcp list; ls\nnotes.txt", "git pull && claude"),
        ("git pull && claude -p hi && echo ok\nok", "claude"),
        ("ls\nclaude\nnotes.txt", "cx"),
        ("cat run.sh\nclaude || exit 1; make", "claude"),
    ],
)
def test_a_later_prompt_shows_that_a_line_has_ended(prompt, earlier, launch):
    above = f"{prompt}{earlier}\n{prompt}"
    assert waiting_command(above + launch, "claude") is None
    first_row, _, output = launch.partition("\n")
    assert waiting_command(f"{above}{first_row} && deploy\n{output}", "claude") == "deploy"


@pytest.mark.parametrize("prompt", PROMPTS)
@pytest.mark.parametrize("last_words", ["", "\nResume this session with:\nclaude --resume 01a2\n"])
@pytest.mark.parametrize(
    ("line", "command"),
    [("claude && make", "make"), ("cx; make", "make"), ("claude\nmake", "make"), ("claude", None)],
)
def test_the_command_is_named_after_the_exit_too(prompt, last_words, line, command):
    screen = f"{prompt}claude; ls\n{last_words}a.py\n{prompt}{line}\n{last_words}{prompt}"
    assert waiting_command_after_exit(screen, "claude") == command


@pytest.mark.parametrize(
    ("text", "waits"),
    [
        ("$ $SHELL; make", True),
        ("$ /opt/gnu/bash -l; make", True),
        ("$ (cd .. && bash); make", True),
        ("$ true || bash; make", True),
        ("$ for d in a b; do (cd $d; bash); done", True),
        ("$ nix-shell -p jq && make", True),
        ("➜  src nice bash --rcfile rc; make", True),
        ("ann@box ~/add $ bash; make", True),
        ("$ bash; make\n$ bash\n$ exit\nexit\n$", True),
        ("$ bash; make\n$ sudo -s\n# exit\nexit\n$ ps -o comm=\nbash\n$", True),
        ("$ bash; ls\n$ exit\nexit\nnotes.txt\n$ bash\n$", False),
        ("$ cat setup | bash && echo installed\n$ bash", False),
        ("$ bash setup.sh && ls\n$ bash", False),
        ("$ bash -x setup.sh && ls\n$ bash", False),
        ("$ bash -lc make && ls\n$ bash", False),
        ("$ bash --version && ls\n$ bash", False),
        ("$ which bash && echo ok\n/usr/bin/bash\nok\n$ bash", False),
        ("$ bash\n$ command -v bash && echo ok", False),
        ("$ echo $SHELL; ls\n$ bash", False),
        ("$ docker run -it debian bash; ls\n$ bash", False),
    ],
)
def test_behind_a_nested_shell(text, waits):
    assert waits_behind_shell(text, "bash", 1) == waits


def test_a_later_shell_does_not_stand_for_two():
    text = "$ bash; make\n$ sudo -s\n# exit\nexit\n$ bash\n$"
    assert waits_behind_shell(text, "bash", 2)


def test_a_long_history_that_names_the_agent_in_every_row():
    """A reading that went over the history once for each name would run into the time limit."""
    output = "a.py: x = 'run claude now'\n" * 30_000
    assert waiting_command(f"$ grep -r x . ; claude\n{output}", "claude", 80) is None
    assert waiting_command(f"$ grep -r x . ; claude; make\n{output}", "claude", 80) == "make"
