"""Which process is a pane's occupant, and which of those below an agent only serve it."""

import pytest
from msgspec.structs import replace

from paneproof.agents.base import Summary
from paneproof.agents.commands import read_command
from paneproof.checks import processes
from paneproof.checks.occupant import agent_process, chain, sleeper_in
from paneproof.core.model import Stream

SLEEPER = "python3 -I -S /lib/paneproof/executor/sleeper_main.py socket"


@pytest.fixture
def pane_with(evidence):
    """A look at a shell with these descendants, each the child of the one before."""
    look = evidence("any/shell")[2]
    [shell] = look.processes

    def pane_with(*rows, foreground=1):
        table = [shell]
        for pid, (line, late) in enumerate(rows, 1):
            ids = {"pid": pid, "parent": table[-1].pid, "group": min(pid, foreground)}
            times = {"started": shell.started + late, "birth": shell.birth + late}
            pipes = {"stdin": Stream.PIPE, "stdout": Stream.PIPE}
            table.append(
                replace(shell, command=read_command(line.split()), **ids, **times, **pipes)
            )
        pane = replace(look.pane, foreground_group=foreground)
        return replace(look, processes=tuple(table), pane=pane)

    return pane_with


@pytest.mark.parametrize(
    ("late", "called", "listed", "is_helper"),
    [
        (2, None, {2}, True),
        (2, 3, {2}, True),
        (2, 1.5, {2}, False),
        (2, 0.5, {2}, True),
        (60, None, {2}, False),
        (60, 1.5, {2, 3}, True),
    ],
    ids=["early", "before a call", "after a call", "a later server", "late", "listed"],
)
def test_a_servers_child_is_a_worker_or_a_job(
    pane_with, monkeypatch, late, called, listed, is_helper
):
    look = pane_with(("claude", 0), ("server", 1), ("child", late))
    agent = look.agent_process
    summary = Summary(True, (), None, frozenset(listed), called and agent.started + called)
    monkeypatch.setattr(processes, "summary_of", lambda _: summary)
    assert (3 in processes.with_standing_helpers(look, agent)) is is_helper


def test_an_agent_that_is_only_probed_has_its_children_on_pipes_for_helpers(pane_with):
    look = pane_with(("grok", 0), ("server", 1), ("job", 60))
    assert processes.with_standing_helpers(look, look.agent_process) == {1, 2}


def test_an_agents_own_fork_with_no_command_line_is_no_second_agent(pane_with):
    look = pane_with(("codex", 0), ("", 1))
    shell, agent, fork = look.processes
    fork = replace(fork, name="codex-aarch64-a")
    assert agent_process(replace(look, processes=(shell, agent, fork)), "codex") == agent
    beside = replace(fork, parent=shell.pid)
    assert agent_process(replace(look, processes=(shell, agent, beside)), "codex") is None


def test_a_sleeper_is_the_occupant_until_it_gives_its_agent_the_terminal(pane_with):
    assert sleeper_in(pane_with((SLEEPER, 0))).pid == 1
    awake = pane_with((SLEEPER, 0), ("claude", 9), foreground=2)
    assert (sleeper_in(awake), chain(awake)[-1]) == (None, awake.agent_process)
