"""The rig runs the real agents offline, and leaves nothing behind. The tap logs and interferes."""

import os
import re
from pathlib import Path

import psutil
import pytest

from rig import BestHerdr, Call, StandInHerdr
from rig.install import install_agent
from rig.marks import CLAUDE, CODEXES, each_codex, needs_claude
from rig.wire import exchange

NO_DAEMON = ("-c", "model_reasoning_effort=medium")
PING = b'{"id": "1", "method": "ping", "params": {}}\n'


@pytest.mark.real
@each_codex
def test_codex_fails_to_start_and_prints_the_draft(tmp_path, version):
    with BestHerdr(tmp_path, codex=CODEXES[version]) as herdr:
        herdr.backend.set("500", hold=True)
        pane = herdr.open(cwd=herdr.project)
        pane.start("codex", *NO_DAEMON)
        pane.await_text("Ask Codex")
        pane.paste("Review the ledger.")
        pane.await_text("Review the ledger.")
        herdr.backend.release()
        lines = pane.await_prompt().splitlines()
    assert lines[1:5] == ["", "Unsent draft:", "Review the ledger.", ""]
    assert lines[5].startswith("Error: account/read failed")


@pytest.mark.real
@each_codex
def test_codex_starts_shows_its_limits_and_leaves_no_daemon(tmp_path, version):
    with BestHerdr(tmp_path, codex=CODEXES[version]) as herdr:
        pane = herdr.open(cwd=herdr.project)
        pane.start("codex")
        pane.await_screen(lambda screen: re.search("medium( fast)? · ", screen))
        pane.paste("/status")
        pane.await_text("› /status")
        pane.press("enter")
        assert "38% left" in pane.await_text("63% left")
        shell = psutil.Process(pane.processes()["shell_pid"])
        codex_home = Path(shell.environ()["CODEX_HOME"])
        started = shell.children(recursive=True)
        assert any(os.getsid(process.pid) != shell.pid for process in started)
    assert not psutil.wait_procs(started, timeout=10)[1]
    assert not codex_home.exists()


@pytest.mark.real
@needs_claude
def test_claude_asks_whether_to_trust_a_new_folder(tmp_path):
    with BestHerdr(tmp_path, claude=CLAUDE, trusted=False) as herdr:
        pane = herdr.open(cwd=herdr.project)
        pane.start("claude")
        assert "❯ No, exit" in pane.await_text("esc to cancel")


@pytest.mark.real
@needs_claude
def test_claude_takes_a_draft_with_loopback_alone_in_reach(tmp_path):
    with BestHerdr(tmp_path, claude=CLAUDE) as herdr:
        pane = herdr.open(cwd=herdr.project)
        pane.start("claude")
        pane.await_text("❯")
        pane.paste("Review the ledger.")
        assert "❯\u00a0Review the ledger." in pane.await_text("ledger")
        pid = pane.processes()["foreground_process_group_id"]
        devices = Path(f"/proc/{pid}/net/dev").read_text().splitlines()[2:]
    assert [line.split()[0] for line in devices] == ["lo:"]


@pytest.fixture
def tap(tmp_path):
    with StandInHerdr(tmp_path) as herdr, herdr.tap() as tap:
        yield tap


def test_the_tap_logs_and_forwards(tap):
    assert b"pong" in exchange(tap.socket, PING)
    assert tap.calls == [Call("ping", {})]


@pytest.mark.parametrize("reply", [b"injected\n", b""])
def test_the_tap_can_answer_in_the_servers_place(tap, reply):
    forwarded = []
    tap.before = lambda call: reply
    tap.after = lambda call, reply: forwarded.append(call)
    assert exchange(tap.socket, PING) == reply
    assert forwarded == []


def test_the_tap_can_replace_a_reply(tap):
    tap.after = lambda call, reply: reply.replace(b"pong", b"pang")
    assert b"pang" in exchange(tap.socket, PING)


def test_the_tap_tells_input_and_closes_from_looking(tap):
    inputs = [
        Call("pane.send_keys", {}),
        Call("agent.start", {}),
        Call("agent.prompt", {}),
        Call("pane.read", {"source": "recent_unwrapped"}),
    ]
    tap.calls += [
        *inputs,
        Call("pane.read", {"source": "recent_unwrapped", "format": "ansi"}),
        Call("pane.read", {"source": "visible"}),
        Call("pane.close", {"pane_id": "w1:p1"}),
    ]
    assert (tap.inputs, tap.closes) == (inputs, ["w1:p1"])


def test_only_a_close_that_got_through_makes_the_next_one_a_second(tap):
    close = b'{"id": "1", "method": "pane.close", "params": {"pane_id": "w1:p1"}}\n'
    for before, seconds in ((lambda call: b"", []), (None, []), (None, ["w1:p1"])):
        tap.before = before
        exchange(tap.socket, close)
        assert tap.second_closes == seconds


def test_the_older_stand_in_prints_its_status_above_the_composer(tmp_path):
    with StandInHerdr(tmp_path) as herdr:
        herdr.install("codex", version="0.167.2", dialog="migration")
        pane = herdr.open()
        pane.start("codex")
        pane.press("enter")
        pane.paste("/status")
        assert pane.await_text("/statusline").count("› /status") == 2
        pane.press("enter")
        assert "Ask Codex" in pane.await_text("38% left")
        assert herdr.received("codex")[:2] == [("dialog", "\r"), ("composer", "/status")]


def test_a_misspelt_behaviour_is_refused(tmp_path):
    with pytest.raises(ValueError, match="start must be one of"):
        install_agent(tmp_path, "codex", start="fial")
