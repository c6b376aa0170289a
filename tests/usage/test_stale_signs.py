"""Herdr's status and the screen can both outlast the truth."""

import json
import os
import subprocess
import termios

import pytest

from paneproof.host import terminals
from scene.probes import codes, entry


def say_after_enter(lab, status):
    def rewrite(call, reply):
        reply = json.loads(reply)
        if call.method == "agent.list" and "enter" in lab.sent:
            for agent in reply["result"]["agents"]:
                agent["agent_status"] = status
        return json.dumps(reply).encode() + b"\n"

    lab.tap.after = rewrite


def test_the_configs_idle_marker_overrules_a_stale_working(lab):
    lab.configure(entry("grok"))
    say_after_enter(lab, "working")
    assert lab.reading("--marker-poll-interval", "0.1")["headroom_pct"] == 82
    lab.assert_nothing_left()


def test_with_no_marker_a_working_agent_is_kept(lab, impatient):
    say_after_enter(lab, "working")
    lab.once(lab.is_after_escape, lambda: lab.probe.await_text("Ask Codex"))
    assert codes(lab.reading()) == ["PP608"]
    lab.assert_retained("cleanup")


def test_a_view_with_no_marker_that_herdr_calls_blocked_gets_no_key(lab, impatient):
    lab.configure(entry("claude", dialog_next_tab_keys=["tab"]))
    lab.install("claude", usage="loading")
    say_after_enter(lab, "blocked")
    lab.once(lab.is_after_enter, lambda: lab.probe.await_text("esc to close"))
    reading = lab.reading("--marker-timeout", "0", "--marker-poll-interval", "0")
    assert (codes(reading), lab.sent) == (["PP608", "PP612"], ["/usage", "enter"])


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="it opens the terminal through /proc")
def test_an_agent_that_has_handed_its_terminal_back_gets_no_input(lab):
    def hand_back():
        pid = lab.notes[0]["process"]["pid"]
        assert not terminals.of_processes([pid])[pid].line_mode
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
    lab.once(lambda call: call.method == "pane.get" and lab.sent, lambda: lab.probe.end_agent())
    assert (codes(lab.reading()), lab.sent) == (["PP604"], ["/status"])
    lab.assert_retained("cleanup")
