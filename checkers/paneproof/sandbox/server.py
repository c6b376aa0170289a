"""The stand-in server: Herdr's socket API over real shells on real pseudo-terminals."""

import json
import threading

from .api import METHODS
from .base import Server
from .session import Session
from .wire import CallFailed, Json, listen


class Sandbox(Server):
    """A server on threads of this process. It starts with no panes."""

    def resize(self, cols: int, rows: int) -> None:
        self.cols, self.rows = cols, rows
        with self._session.lock:
            self._session.resize(cols, rows)

    def restart(self) -> None:
        with self._session.lock:
            self._session.restore()

    def _start(self) -> None:
        env = {**self._env, "HERDR_SOCKET_PATH": str(self.socket)}
        self._session = Session(env, (self.cols, self.rows))
        self._stopped = threading.Event()
        self._cleanup.enter_context(listen(self.socket, self._answer))
        threading.Thread(target=self._watch, daemon=True).start()

    def _stop(self) -> None:
        self._stopped.set()
        with self._session.lock:
            for pane in list(self._session.panes):
                self._session.close(pane)

    def _watch(self) -> None:
        """Notice agents that come and go between calls."""
        while not self._stopped.wait(0.05):
            with self._session.lock:
                self._session.refresh()

    def _answer(self, line: bytes) -> bytes:
        reply: Json
        try:
            request = json.loads(line)
            request_id, method, params = request["id"], request["method"], request["params"]
            with self._session.lock:
                self._session.refresh()
                reply = {"id": request_id, "result": METHODS[method](self._session, params)}
        except CallFailed as failure:
            reply = _error(request_id, failure.code, failure.message)
        except (KeyError, TypeError, ValueError) as fault:
            reply = _error("", "invalid_request", repr(fault))
        return json.dumps(reply, ensure_ascii=False).encode() + b"\n"


def _error(request_id: str, code: str, message: str) -> Json:
    echoed = "" if code == "invalid_request" else request_id
    return {"id": echoed, "error": {"code": code, "message": message}}
