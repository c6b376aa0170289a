"""Herdr's status and the screen can both outlast the truth."""

import json
import os
import subprocess
import termios

import pytest

from paneproof.observe.terminal import is_line_buffered
from probes.lab import codes, entry


def say_working_after_the_view(lab):
    def rewrite(call, reply):
        reply = json.loads(reply)
        if call.method == "session.snapshot" and "enter" in lab.sent:
            for agent in reply["result"]["snapshot"]["agents"]:
                agent["agent_status"] = "working"
        return json.dumps(reply).encode() + b"\n"

    lab.tap.after = rewrite


def test_the_configs_idle_marker_overrules_a_stale_working(lab):
    lab.configure(entry("grok"))
    say_working_after_the_view(lab)
    assert lab.reading("--marker-poll-interval", "0.1")["headroom_pct"] == 82
    lab.assert_nothing_left()


def test_with_no_marker_a_working_agent_is_kept(lab, impatient):
    say_working_after_the_view(lab)
    lab.once(lab.is_after_escape, lambda: lab.pane.await_text("Ask Codex"))
    assert codes(lab.reading()) == ["PP608"]
    lab.assert_retained("cleanup")


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="it opens the terminal through /proc")
def test_an_agent_that_has_handed_its_terminal_back_gets_no_input(lab):
    def hand_back():
        pid = lab.notes[0]["process"]["pid"]
        assert not is_line_buffered(pid)
        with open(f"/proc/{pid}/fd/0", "rb", buffering=0) as terminal:
            modes = termios.tcgetattr(terminal)
            modes[3] |= termios.ICANON
            termios.tcsetattr(terminal, termios.TCSANOW, modes)

    lab.once(lab.is_ready, hand_back)
    assert (codes(lab.reading()), lab.sent) == (["PP612"], [])


def test_a_fork_that_herdr_caught_under_the_agents_name_is_no_replacement(lab):
    ended = subprocess.Popen(["true"])
    ended.wait()

    def add_fork(call, reply):
        reply = json.loads(reply)
        if call.method == "pane.process_info" and lab.is_ready(call):
            foreground = reply["result"]["process_info"]["foreground_processes"]
            foreground.append(foreground[0] | {"pid": ended.pid})
        return json.dumps(reply).encode() + b"\n"

    lab.tap.after = add_fork
    assert "error" not in lab.reading()
    lab.assert_nothing_left()


def test_an_agent_that_exits_after_its_input_leaves_a_shell_that_gets_none(lab):
    lab.once(lambda call: call.method == "pane.get" and lab.sent, lambda: lab.pane.end_agent())
    assert (codes(lab.reading()), lab.sent) == (["PP604"], ["/status"])
    lab.assert_retained("cleanup")
