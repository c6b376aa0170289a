"""A thin client of Herdr's socket: one request for each connection, each with a deadline."""

import json
import os
import re
import socket
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from paneproof import schema
from paneproof.errors import HerdrError, HerdrSilent, PaneproofError
from paneproof.proof.evidence import Json, Screen
from paneproof.text.safe import quoted

DEADLINE = 10.0  # seconds; Herdr's slowest call here, a close, takes under one
MAX_REPLY = 32 << 20


class Herdr:
    """Nothing is looked up or opened before the first call."""

    def __init__(
        self,
        *,
        socket_path: str | None = None,
        program: str | None = None,
        trace: Callable[[str], None] | None = None,
        deadline: float = DEADLINE,
    ) -> None:
        self.program, self._given, self._trace = program, socket_path, trace
        self._deadline = deadline

    @cached_property
    def socket_path(self) -> str:
        if self._given:
            return self._given
        return _ask(self.program, self._deadline) if self.program else _by_herdrs_rules()

    def call(self, method: str, field: str | None = None, /, **params: Any) -> Json:
        """The result, or its `field`. An error reply raises, with `herdr_code` in the details."""
        request = json.dumps({"id": "paneproof", "method": method, "params": params})
        target = params.get("pane_id", "")
        try:
            line = self._exchange(request.encode() + b"\n")
        except TimeoutError:
            message = f"Herdr did not answer {method} within {self._deadline:g} s."
            raise HerdrSilent(message, command=method) from None
        except OSError as error:
            message = f"Herdr cannot be reached at {self.socket_path}: {error.strerror or error}."
            raise HerdrError(message, command=method) from None
        finally:
            if self._trace:  # Afterwards, so that a slow stderr cannot delay a close.
                self._trace(f"herdr> {method} {target}".rstrip())
        reply = _parse(line, method, field)
        if self._trace:
            self._trace(f"herdr< {reply.get('error', {}).get('code') or reply['result']['type']}")
        if error_reply := reply.get("error"):
            code = error_reply["code"]
            message = f"Herdr refused {method} ({code[:60]}): {quoted(error_reply['message'])}."
            if code == "confirmation_required":
                message += " Cancel the dialog that Herdr now shows: Enter would close a group."
            raise HerdrError(message, command=method, herdr_code=code)
        result: Json = reply["result"][field] if field else reply["result"]
        return result

    def about(self, pane_id: str, method: str, field: str | None, /, **params: Any) -> Json | None:
        """As `call`, but None if Herdr says, in so many words, that it has no such pane."""
        try:
            return self.call(method, field, pane_id=pane_id, **params)
        except HerdrError as error:
            if error.details.get("herdr_code") == "pane_not_found":
                return None
            raise

    def screen(self, pane_id: str) -> Screen | None:
        """This one kind of read has the scrollback, ignores scrolling and never sends input."""
        how = {"source": "recent_unwrapped", "format": "ansi", "lines": 1000}
        read = self.about(pane_id, "pane.read", "read", **how)
        return Screen(read["pane_id"], read["text"], read["truncated"]) if read else None

    def _exchange(self, request: bytes) -> bytes:
        path, end = self.socket_path, time.monotonic() + self._deadline
        reply = bytearray()
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(self._deadline)
            # Herdr sleeps 100 ms on a connection that has sent nothing, so send at once.
            connection.connect(path)
            connection.sendall(request)
            while not reply.endswith(b"\n") and len(reply) <= MAX_REPLY:
                if (left := end - time.monotonic()) <= 0:
                    raise TimeoutError
                connection.settimeout(left)
                if not (chunk := connection.recv(1 << 16)):
                    break
                reply += chunk
        return bytes(reply)


def _parse(line: bytes, method: str, field: str | None) -> Json:
    if not line:
        raise HerdrError(f"Herdr hung up on {method} without a reply.", command=method)
    if len(line) > MAX_REPLY:
        raise HerdrError(
            f"Herdr's reply to {method} is over {MAX_REPLY >> 20} MiB.", command=method
        )
    try:
        reply: Json = json.loads(line)
        whole = schema.is_valid("herdr-reply", reply)
    except (ValueError, RecursionError):
        whole = False
    if not whole or (field and "result" in reply and field not in reply["result"]):
        raise HerdrError(f"Herdr's reply to {method} is garbled.", command=method)
    return reply


def _by_herdrs_rules() -> str:
    """One rule applies, and there is no fallback if its socket is missing."""
    env = os.environ
    if "HERDR_SOCKET_PATH" in env:
        return env["HERDR_SOCKET_PATH"]
    if "XDG_CONFIG_HOME" in env:
        root = env["XDG_CONFIG_HOME"]
    else:
        root = os.path.join(env["HOME"], ".config") if "HOME" in env else env.get("TMPDIR", "/tmp")
    session = env.get("HERDR_SESSION", "default")
    if session == "default":
        return os.path.join(root, "herdr", "herdr.sock")
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", session) or session in (".", ".."):
        raise PaneproofError("usage_error", f"HERDR_SESSION is {quoted(session)}, not a name.")
    return os.path.join(root, "herdr", "sessions", session, "herdr.sock")


def _ask(program: str, deadline: float) -> str:
    """Ask the user's own `herdr`, which may be a wrapper that selects a session."""
    import subprocess

    command = [program, "status", "server", "--json"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=deadline, check=True
        )
        status = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        raise HerdrSilent(f"{program} gave no server status within {deadline:g} s.") from None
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
            raise HerdrError(f"{program} says that no Herdr server is running.")
    raise HerdrError(f"The server status that {program} printed is garbled.")
