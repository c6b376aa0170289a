"""Which of the processes below Claude Code only serve it."""

import pytest
from msgspec.structs import replace

from paneproof.agents.commands import read_command
from paneproof.checks.agent import with_standing_helpers
from paneproof.core.model import Caller, Look, Pane, Process, Records, Stream, Subject, Unknown

CLAUDE = Process(1, 0, 1, 1, "sleeping", "claude", read_command(["claude"]), "/", 0, 0)


def child(name, pid=2, piped=True, **changes):
    stream = Stream.PIPE if piped else Stream.NULL
    own = {"name": name, "command": read_command([name]), "stdin": stream, "stdout": stream}
    return replace(CLAUDE, pid=pid, parent=pid - 1, **own | changes)


@pytest.mark.parametrize(
    ("below", "jobs", "helpers"),
    [
        ([child("npx"), child("sh", 3), child("node", 4)], (), {2, 3, 4}),
        ([child("caffeinate", piped=False)], (), {2}),
        ([child("pytest", piped=False)], (), set()),
        ([child("sh"), child("sleep", 3)], (2,), set()),
        ([child("playwright-mcp"), child("chrome", 3)], (), {2}),
        ([child("node"), child("make", 3, session=3)], (), {2}),
    ],
    ids=["chain", "caffeinate", "no-pipes", "hook", "browser", "detached"],
)
def test_standing_helpers(below, jobs, helpers):
    pane = Pane("%1", "t", "main", "", "", "", 24, 1, 1, False)
    look = Look(Subject("", "%1"), (), (CLAUDE, *below), Caller((), None, ""), pane, Unknown(""))
    look = replace(look, records=Records(1, was_used=True, jobs=jobs))
    assert with_standing_helpers(look, CLAUDE) == {1, *helpers}
