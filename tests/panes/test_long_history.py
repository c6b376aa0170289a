"""A look reads only the end of a tmux history. The rest is read for the archive, in pieces."""

import re

import pytest

from paneproof.checks import pane as pane_checks
from rig import Tmux
from scene import printed, run, summary


@pytest.fixture
def tmux(stage):
    return stage(Tmux, config="set -g history-limit 100000")


def rows_asked_for(tmux):
    """The number of rows of scrollback in each capture."""
    lines = (" ".join(call.params["words"]) for call in tmux.tap.calls)
    ranges = (found for line in lines for found in re.findall(r"-S (-\d+)(?: -E (-\d+))?", line))
    return [int(end or -1) - int(start) + 1 for start, end in ranges]


def test_only_a_pane_that_closes_has_its_whole_history_read(tmux):
    pane, _ = tmux.shell("seq 12000"), tmux.shell("seq 12000; sleep 600 &")
    assert run("check").status == 0
    assert max(rows_asked_for(tmux)) <= 300
    assert tmux.sweep()[pane.id] == ("closed",)
    assert (max(rows_asked_for(tmux)), sum(rows_asked_for(tmux)) < 16000) == (5000, True)
    [receipt] = tmux.receipts()
    rows = run("closed", receipt["receipt"]).stdout.split("\n")
    assert rows[1:12001] == [str(number) for number in range(1, 12001)]


def test_a_command_that_waits_far_up_stops_the_close(tmux):
    pane = tmux.shell("bash && touch later", "seq 2000")
    [result] = printed(run("close", pane.id), "panes")
    assert (summary(result), pane.is_open, tmux.receipts()) == (("preserved", "PP805"), True, [])


def test_a_history_past_the_limit_keeps_that_pane_alone(tmux, monkeypatch):
    monkeypatch.setattr(pane_checks, "MAX_SCROLLBACK_ROWS", 1000)
    long, short = tmux.shell("seq 2000"), tmux.shell("seq 500")
    assert tmux.sweep() == {long.id: ("preserved", "PP808"), short.id: ("closed",)}
