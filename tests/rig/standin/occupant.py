"""Follows the agent in one pane: its name, kind and status, and when they are released."""

import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from .. import processes
from ..wire import Json
from .reads import read
from .terminal import Terminal

KINDS = ("claude", "codex", "grok")
SPINNER = re.compile("^[\u2800-\u28ff◐-◓] ")
_SETTLE_SECONDS = 3.0


@dataclass
class Occupant:
    name: str | None = None
    kind: str | None = None
    status: str = "unknown"
    session: Json | None = None
    ready: bool = False
    changes: int = 0
    deadline: float | None = None
    """When a launch that is still pending gives up its name."""
    _seen_at: float | None = None
    _calm_at: float = 0.0

    def follow(self, terminal: Terminal, *, focused: bool, blink: float) -> "Occupant":
        """Take one look at the pane. Returns a new occupant once this one has left.

        Work that lasts under `blink` seconds is not seen.
        """
        group = terminal.foreground_group()
        if group == terminal.pid and self.kind:
            return Occupant()
        kind = _kind_in(group) if group and group != terminal.pid else None
        if kind and self.kind not in (None, kind):
            return Occupant()
        if kind and self._settled(terminal):
            self.kind = kind
            status, now = _status(terminal, kind), time.monotonic()
            if status != "working":
                self._calm_at = now
            if status != "working" or now >= self._calm_at + blink:
                self._become(status, focused=focused)
        if self.deadline and self.status in ("idle", "done"):
            self.deadline, self.ready = None, True
        if self.deadline and self.status != "blocked" and time.monotonic() > self.deadline:
            self.deadline = self.name = None
        return self

    def _settled(self, terminal: Terminal) -> bool:
        # Herdr gives an agent 3 s to draw itself. One that asks for pastes has done so.
        self._seen_at = self._seen_at or time.monotonic()
        terminal.catch_up()  # Or the request might still be the shell's.
        return terminal.screen.bracketed_paste or time.monotonic() > self._seen_at + _SETTLE_SECONDS

    def _become(self, status: str, *, focused: bool) -> None:
        if status == "idle" and self.status in ("working", "blocked", "done") and not focused:
            status = "done"
        self.changes += status != self.status
        self.status = status


def _kind_in(group: int) -> str | None:
    for process in sorted(processes.in_group(group), key=lambda each: each["pid"] != group):
        with contextlib.suppress(psutil.Error):  # A wrapper can say which agent it stands for.
            if (hint := psutil.Process(process["pid"]).environ().get("HERDR_AGENT")) in KINDS:
                return hint
        for word in process["argv"][:1]:
            if PurePath(word).name in KINDS:
                return PurePath(word).name
    return None


def _status(terminal: Terminal, kind: str) -> str:
    if SPINNER.match(terminal.screen.title):
        return "working"
    # Herdr knows Claude Code's dialogs. It calls Codex idle at its own.
    if kind == "claude" and "enter to confirm" in read(terminal.screen, "visible", "text", 3)[0]:
        return "blocked"
    return "idle"
