"""A command that waits behind an agent or a shell is seen, and ordinary output is not one."""

import pytest

from paneproof.checks.waiting import waiting_command
from paneproof.screen.typed_launch import follows_a_shell

EARLIER = "$ claude && ls\nResume this session with:\nclaude --resume 01a2\nnotes.txt\n"


@pytest.mark.parametrize(
    "above",
    [
        "$ claude; make",
        "$ claude 'task one'; claude 'task two'",
        "$ claude; echo claude done",
        "$ (cd api && claude) && make",
        "$ ~/.local/bin/claude || make",
        "$ /opt/tools/claude --model opus; make",
        "$ claude\nnpm run deploy",
        "$ claude\nENV=prod make deploy",
        "$ claude\nmake deploy\necho claude done",
        "$ cd api && claude\nmake deploy",
        "$ npx @anthropic-ai/claude-code; make\nNeed to install:\n@anthropic-ai/claude-code@2.1.3",
        "$ git pull && claude; make\nFrom example.invalid:me/claude",
        f"$ {'x' * 72} && cl\naude; make",
        f"{EARLIER}$ claude; make",
        f"{EARLIER}$ cx; make",
    ],
)
def test_a_command_waits_behind_the_agent(above):
    assert waiting_command(above, "claude", 80)


@pytest.mark.parametrize(
    "above",
    [
        "",
        "$ claude; exit",
        "$ git pull && claude\n a.py | 1 +",
        "$ git status; claude\nnothing to commit, working tree clean",
        "$ npm i -g @anthropic-ai/claude-code && claude\nadded 2 packages",
        "$ claude --version && claude\n2.1.358 (Claude Code)",
        "$ cd ../claude && claude",
        "➜  claude git:(main) make && ls\na.py\n➜  claude git:(main) true && claude",
        "ann@box:~/claude$ make && ls\na.py\nann@box:~/claude$ claude",
        "~/claude $ ls\nnotes.txt\n~/claude $ cx",
        f"$ env {'x' * 66} claude \nresume 01a2",
        f"{EARLIER}$ claude",
        f"{EARLIER}$ cx",
        "$ claude\nnpm warn exec\nWARNING: no PATH aliases",
    ],
)
def test_nothing_waits_behind_the_agent(above):
    assert not waiting_command(above, "claude", 80)


@pytest.mark.parametrize(
    ("text", "waits"),
    [
        ("$ $SHELL; make", True),
        ("$ (cd .. && bash); make", True),
        ("$ for d in a b; do (cd $d; bash); done", True),
        ("$ nix-shell -p jq && make", True),
        ("$ cat setup | bash && echo installed\n$ bash", False),
        ("$ bash setup.sh && ls\n$ bash", False),
    ],
)
def test_behind_a_shell(text, waits):
    assert follows_a_shell(text, "bash") == waits
