"""Calls Herdr's socket: one request for each connection, each with a deadline."""

import json
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property

import msgspec

from paneproof.core.errors import HerdrError
from paneproof.core.model import Json
from paneproof.core.text import quoted
from paneproof.mux import herdr_address
from paneproof.mux.herdr_replies import Reply, Result

DEADLINE = 10.0  # seconds; Herdr's slowest call here, a close, takes under one
MAX_REPLY = 32 << 20
_CALLS_AT_ONCE = 16


class HerdrSocket:
    """Nothing is looked up or opened before the first call."""

    def __init__(
        self, path: str | None, program: str | None, trace: Callable[[str], None] | None
    ) -> None:
        self._given, self._program, self._trace = path, program, trace or (lambda line: None)

    @cached_property
    def path(self) -> str:
        if self._given:
            return self._given
        return _ask(self._program) if self._program else herdr_address.socket_path()

    def call(self, method: str, /, **params: object) -> Result:
        """An error reply raises, with `herdr_code` in the details."""
        return _result(self._replies(method, [params])[0], method)

    def call_unless(self, code: str, method: str, /, **params: object) -> Result | None:
        """As `call`, but None if Herdr turns the call down with this code."""
        return self.call_each(code, method, [params])[0]

    def call_each(self, code: str, method: str, calls: Sequence[Json]) -> list[Result | None]:
        """As `call_unless`, for each of these parameters."""
        replies = [
            reply
            for start in range(0, len(calls), _CALLS_AT_ONCE)
            for reply in self._replies(method, calls[start : start + _CALLS_AT_ONCE])
        ]
        return [None if r.error and r.error.code == code else _result(r, method) for r in replies]

    def _replies(self, method: str, calls: Sequence[Json]) -> list[Reply]:
        requests = [{"id": "paneproof", "method": method, "params": each} for each in calls]
        try:
            lines = self._exchange([json.dumps(each).encode() + b"\n" for each in requests])
        except TimeoutError:
            message = f"Herdr did not answer {method} within {DEADLINE:g} s."
            raise HerdrError(message, silent=True, command=method) from None
        except OSError as error:
            message = f"Herdr cannot be reached at {self.path}: {error.strerror or error}."
            down = isinstance(error, FileNotFoundError | ConnectionRefusedError)
            raise HerdrError(message, down=down, command=method) from None
        finally:
            for params in calls:  # Afterwards, so that a slow stderr cannot delay a close.
                self._trace(f"herdr> {method} {params.get('pane_id', '')}".rstrip())
        replies = [_parse(line, method) for line in lines]
        for reply in replies:
            self._trace(f"herdr< {reply.summary}")
        return replies

    def _exchange(self, requests: Sequence[bytes]) -> list[bytes]:
        """Herdr sleeps 100 ms on a connection that has sent nothing yet.

        So each request is sent at once, and all are sent before any reply is awaited.
        """
        path, end = self.path, time.monotonic() + DEADLINE
        with ExitStack() as opened:
            connections = [opened.enter_context(socket.socket(socket.AF_UNIX)) for _ in requests]
            for connection, request in zip(connections, requests, strict=True):
                connection.settimeout(DEADLINE)
                connection.connect(path)
                connection.sendall(request)
            return [_read_line(connection, end) for connection in connections]


def _read_line(connection: socket.socket, deadline: float) -> bytes:
    line = bytearray()
    while not line.endswith(b"\n") and len(line) <= MAX_REPLY:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        connection.settimeout(left)
        if not (chunk := connection.recv(1 << 16)):
            break
        line += chunk
    return bytes(line)


def garbled(method: str) -> HerdrError:
    return HerdrError(f"Herdr's reply to {method} is garbled.", command=method)


def _result(reply: Reply, method: str) -> Result:
    if reply.error:
        code = reply.error.code
        message = f"Herdr refused {method} ({code[:60]}): {quoted(reply.error.message)}."
        if code == "confirmation_required":
            message += " Cancel the dialog that Herdr now shows: Enter would close a group."
        raise HerdrError(message, command=method, herdr_code=code)
    assert reply.result
    return reply.result


def _parse(line: bytes, method: str) -> Reply:
    if not line:
        raise HerdrError(f"Herdr hung up on {method} without a reply.", command=method)
    if len(line) > MAX_REPLY:
        message = f"Herdr's reply to {method} is over {MAX_REPLY >> 20} MiB."
        raise HerdrError(message, command=method)
    try:
        return msgspec.json.decode(line, type=Reply)
    except (ValueError, RecursionError):
        raise garbled(method) from None


def _ask(program: str) -> str:
    """Ask the user's own `herdr`, which may be a wrapper that selects a session."""
    import subprocess

    command = [program, "status", "server", "--json"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE, check=True
        )
        status = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        message = f"{program} gave no server status within {DEADLINE:g} s."
        raise HerdrError(message, silent=True) from None
    except subprocess.CalledProcessError as error:
        said = quoted(error.stderr.decode(errors="replace").strip())
        raise HerdrError(f"{program} exited with {error.returncode}: {said}.") from None
    except OSError as error:
        raise HerdrError(f"{program} cannot be run: {error.strerror}.") from None
    except (ValueError, RecursionError):
        status = None
    match status:
        case {"running": True, "socket": str(path)}:
            return path
        case {"running": False}:
            raise HerdrError(f"{program} says that no Herdr server is running.", down=True)
    raise HerdrError(f"The server status that {program} printed is garbled.")
