"""The receipts of agents that sleep: what they share, and what must not be forgotten."""

import pytest

import paneproof
from rig import Tmux
from scene import run
from scene.sleep import act, install_claude, prompts, put_to_sleep


@pytest.fixture
def pane(stage):
    desk = stage(Tmux)
    desk.may_type = True
    install_claude(desk.server)
    desk.shell()
    pane = desk.server.open(cwd=desk.server.project)
    pane.launch("claude", "--disallowedTools", "Bash")
    say(pane, "First")
    return pane


def say(pane, prompt):
    pane.submit(prompt)
    pane.server.wait_for(lambda: prompt in prompts(pane.server))


def states():
    return [(each.action, each.state) for each in paneproof.closed()]


def test_a_conversation_is_kept_once_and_outlasts_every_receipt_but_the_last(pane, home):
    folder = home / ".local/state/paneproof/closed"
    first = put_to_sleep(pane)["receipt"]
    assert act("wake", pane)["verdict"] == "awake"
    assert states() == [("sleep", "open")]
    say(pane, "Second")
    second = put_to_sleep(pane)["receipt"]
    [copy] = folder.glob("*.jsonl")
    assert "Second" in copy.read_text()

    assert states() == [("sleep", "asleep")] * 2
    assert "No pane has been closed" in run("restore", "--last").error["message"]
    assert run("restore", first).error["details"]["next"] == f"paneproof wake {pane.id}"
    assert "sleeps in pane" in run("forget", second).error["message"]
    assert [each["receipt"] for each in run("forget", "--older-than", "0").result] == [first]

    last = act("close", pane)["receipt"]
    assert run("forget", second).result
    [log] = pane.server.home.glob(".claude/projects/*/*.jsonl")
    log.unlink()
    [restored] = run("restore", "--last").result
    assert (restored["receipt"], restored["conversation"]) == (last, log.stem)
    assert prompts(pane.server) == ["First", "Second"]
    assert run("forget", last).result
    assert list(folder.iterdir()) == []


def test_the_receipt_of_an_agent_that_came_later_is_called_newer(pane, home):
    put_to_sleep(pane)
    [index] = home.glob(".local/state/paneproof/closed/*.closed")
    index.write_text(index.read_text().replace('"kind":"claude"', '"kind":"later"'))
    assert "only a newer paneproof" in paneproof.closed()[0].error


def test_after_a_reboot_every_sleeper_comes_back_but_none_that_had_woken(pane):
    server, panes = pane.server, [pane]
    for prompt in ("Second", "Third"):
        panes.append(server.open(cwd=server.project))
        panes[-1].launch("claude")
        say(panes[-1], prompt)
    shells = [each.pid for each in panes]
    first, second, _ = (put_to_sleep(each)["receipt"] for each in panes)
    assert act("wake", panes[2])["verdict"] == "awake"
    server.restart()
    server.await_end(*shells)
    server.wait_for(lambda: states() == [("sleep", "closed")] * 3)
    restored = run("restore", "--last").result
    assert [(each["receipt"], each["agent"]) for each in restored] == [
        (first, "claude"),
        (second, "claude"),
    ]
    assert [server.show(each["pane_id"], "#S:#I") for each in restored] == ["main:1", "main:2"]
    assert run("restore", "--last").result == []
