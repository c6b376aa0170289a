"""The stand-in server: Herdr's socket API over real shells on real pseudo-terminals."""

import contextlib
import json
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from ..herdr import Herdr
from ..server import python_running
from ..wire import CallFailed, Json, listen
from .api import METHODS
from .session import Session


class StandInHerdr(Herdr):
    """It runs on threads of this process, which is quickest, and its close waits for no zombie.

    With a real agent it runs as a supervised process, since it must share the agent's network.
    """

    def resize(self, cols: int, rows: int) -> None:
        self.cols, self.rows = cols, rows
        self.call("standin.resize", cols=cols, rows=rows)

    def restart(self) -> None:
        self.call("standin.restart")

    def _start(self) -> None:
        self.env |= self.environment
        if self.backend:
            command = [*python_running("standin.server"), str(self.cols), str(self.rows)]
            self._supervise(command, self._answers)
        else:
            self._cleanup.enter_context(_serving(self.env, (self.cols, self.rows)))


def main(cols: str, rows: str) -> None:
    # The real Codex shows a spinner for a moment as it starts. Herdr mostly misses that, since it
    # looks only every 300 ms.
    with _serving(os.environ, (int(cols), int(rows)), blink=0.3):
        signal.pause()


@contextlib.contextmanager
def _serving(env: Mapping[str, str], size: tuple[int, int], blink: float = 0) -> Iterator[None]:
    session, stopped = Session(env, size, blink), threading.Event()
    threading.Thread(target=_watch, args=(session, stopped), daemon=True).start()
    try:
        with listen(Path(env["HERDR_SOCKET_PATH"]), partial(_answer, session)):
            yield
    finally:
        stopped.set()
        with session.lock:
            for pane in session.panes:
                session.close(pane)


def _watch(session: Session, stopped: threading.Event) -> None:
    """Notice agents that come and go between calls."""
    while not stopped.wait(0.05):
        with session.lock:
            session.refresh()


def _answer(session: Session, line: bytes) -> bytes:
    reply: Json
    try:
        request = json.loads(line)
        request_id, method, params = request["id"], request["method"], request["params"]
        with session.lock:
            session.refresh()
            reply = {"id": request_id, "result": METHODS[method](session, params)}
    except CallFailed as failure:
        reply = _error(request_id, failure.code, failure.message)
    except (KeyError, TypeError, ValueError) as fault:
        reply = _error("", "invalid_request", repr(fault))
    return json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n"


def _error(request_id: str, code: str, message: str) -> Json:
    echoed = "" if code == "invalid_request" else request_id
    return {"id": echoed, "error": {"code": code, "message": message}}
