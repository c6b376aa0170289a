"""A proxy in front of a Herdr socket that logs each call and lets a test interfere with it."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from .wire import Json, exchange, listen

_SENDS = ("pane.send_", "agent.send_", "agent.start", "agent.prompt")


class Call(NamedTuple):
    method: str
    params: Json


class Tap:
    """Forwards calls from `socket` to `upstream`.

    `before` runs first. Bytes that it returns are the reply, and nothing is forwarded. `after`
    sees the upstream's reply and may return another. An empty reply hangs up.
    """

    def __init__(self, upstream: Path, socket: Path) -> None:
        self.upstream = upstream
        self.socket = socket
        self.calls: list[Call] = []
        self.second_closes: list[str] = []
        """The panes for which more than one close got through to the server."""
        self._closed: set[str] = set()
        self.before: Callable[[Call], bytes | None] | None = None
        self.after: Callable[[Call, bytes], bytes | None] | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(listen(self.socket, self._answer))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def environment(self) -> dict[str, str]:
        """The variables that lead a program to the server through this tap."""
        return {"HERDR_SOCKET_PATH": str(self.socket)}

    @property
    def inputs(self) -> list[Call]:
        """The calls that send input to a pane, or can."""
        return [call for call in self.calls if _can_send_input(call)]

    @property
    def closes(self) -> list[str]:
        """The panes that a caller asked to close."""
        return [call.params["pane_id"] for call in self.calls if call.method == "pane.close"]

    def _answer(self, line: bytes) -> bytes:
        request = json.loads(line)
        call = Call(request["method"], request.get("params", {}))
        self.calls.append(call)
        if self.before and (injected := self.before(call)) is not None:
            return injected
        if call.method == "pane.close":
            self._note_close(call.params["pane_id"])
        try:
            reply = exchange(self.upstream, line)
        except OSError:
            return b""
        if self.after and (replaced := self.after(call, reply)) is not None:
            return replaced
        return reply

    def _note_close(self, pane_id: str) -> None:
        if pane_id in self._closed:
            self.second_closes.append(pane_id)
        self._closed.add(pane_id)


def _can_send_input(call: Call) -> bool:
    if call.method in ("pane.read", "agent.read"):
        # To collect an agent's history as text, Herdr sends it mouse-wheel events.
        recent = call.params.get("source") in ("recent", "recent_unwrapped")
        return recent and call.params.get("format", "text") == "text"
    return call.method.startswith(_SENDS)
