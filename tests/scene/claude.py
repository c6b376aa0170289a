"""Steps with the real Claude Code that several features' tests share."""

import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import rig

from .files import editing

# The mock cannot answer the safety checks of auto mode.
MANUAL = "--permission-mode", "default"
SECRETS = ["postgresql://app:hunter2@db.invalid/app", "--api-key", "opensesame"]
_SERVER = [sys.executable, "-IS", str(Path(rig.__file__).parent / "agent/mcp_server.py"), *SECRETS]


def add_mcp_servers(server):
    """Configure three, with secrets as arguments: one started directly, and two by launchers."""
    line = shlex.join(_SERVER)
    with editing(server.home / ".claude.json") as config:
        config["mcpServers"] = {
            "direct": {"command": _SERVER[0], "args": _SERVER[1:]},
            "sh": {"command": "sh", "args": ["-c", f"{line}; true"]},
            "npx": {"command": "npx", "args": ["--offline", "-c", line]},
        }


def await_mcp_servers(pane):
    """All of the pane's processes, once the three servers are among them."""

    def started():
        with suppress(psutil.NoSuchProcess):
            below = psutil.Process(pane.pid).children(recursive=True)
            return [each.cmdline() for each in below].count(_SERVER) == 3 and below

    return pane.server.wait_for(started)


def assert_no_secret_in(folder):
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b'"pipe"' in saved, "the archive must list the servers"
    assert [word for word in (b"hunter2", b"opensesame", b"--api-key") if word in saved] == []


def command(pane, line, reply=""):
    """Give Claude a slash command, and wait until this reply is on the screen."""
    pane.type(line)
    pane.await_text(f"❯\u00a0{line}")
    pane.press("enter")
    pane.await_text(reply)


def clear(pane, prompt):
    """Run /clear, and wait until this prompt has left the screen."""
    command(pane, "/clear")
    pane.await_screen(lambda screen: prompt not in screen)


def answer(pane, key, gone):
    """Press a key until this text has left the screen. A dialog ignores keys that come early."""
    for _ in range(5):
        pane.press(key)
        with suppress(TimeoutError):
            return pane.server.wait_for(lambda: gone not in pane.screen(), 4)
    raise TimeoutError(pane.screen())


def rewind(pane, prompt):
    """Take back the last turn, which began with this prompt, and erase what that puts back."""
    time.sleep(1.1)  # No person is quicker, and the rewind is told by its time.
    command(pane, "/rewind", "(current)")
    answer(pane, "up", "❯ (current)")
    answer(pane, "enter", "(current)")
    answer(pane, "enter", "Restore conversation")
    pane.await_text(f"❯\u00a0{prompt}")
    answer(pane, "ctrl+u", prompt)
