"""Finds tmux's socket, and runs its client against it with a deadline."""

import errno
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence

from paneproof.core.errors import TmuxError
from paneproof.core.text import quoted

DEADLINE = 10.0  # seconds
_EXIT_SECONDS = 2.0  # A server that has lost its last pane stops listening within this time.
_MAX_COMMAND = 15_000  # bytes; the client sends its whole command line in one message of 16 KiB
_DOWN = r"no server running|server exited|error connecting .*\((No such file|Connection refused)"


class TmuxClient:
    def __init__(self, socket: str | None, trace: Callable[[str], None] | None) -> None:
        inside = os.environ.get("TMUX", "").rsplit(",", 2)[0]
        folder = os.path.join(os.environ.get("TMUX_TMPDIR") or "/tmp", f"tmux-{os.getuid()}")
        self.socket = os.path.abspath(socket or inside or os.path.join(folder, "default"))
        self.is_named = bool(socket or inside)
        self._trace = trace

    def run_all(self, commands: Sequence[Sequence[str]]) -> str:
        """Run the commands in order, as many to a call as fit, and return all that they printed."""
        call: list[Sequence[str]] = []
        printed, size = [], 0
        for command in commands:
            length = sum(len(word.encode()) + 2 for word in command)
            if size + length > _MAX_COMMAND:
                printed.append(self.run(*call))
                call, size = [], 0
            call.append(command)
            size += length
        return "".join([*printed, self.run(*call) if call else ""])

    def run(self, *commands: Sequence[str], stdin: bytes = b"") -> str:
        name = commands[-1][0]
        if name != "new-session" and not os.path.exists(self.socket):
            raise TmuxError(f"No tmux server is running at {self.socket}.", down=True, command=name)
        words = [word for command in commands for word in (";", *map(_literal, command))][1:]
        try:
            if name == "new-session":  # It may start a server, which needs the folder.
                os.makedirs(os.path.dirname(self.socket), 0o700, exist_ok=True)
            # Without -u, tmux prints "_" for each character that the locale lacks.
            done = subprocess.run(
                ["tmux", "-u", "-S", self.socket, *words],
                input=stdin,
                capture_output=True,
                timeout=DEADLINE,
                check=False,
            )
        except subprocess.TimeoutExpired:
            message = f"tmux did not answer {name} within {DEADLINE:g} s."
            raise TmuxError(message, silent=True, command=name) from None
        except OSError as error:
            raise TmuxError(f"tmux cannot be run: {error.strerror}.", command=name) from None
        finally:
            if self._trace:
                self._trace(f"tmux> {name} ({len(commands)})")
        said = done.stderr.decode(errors="replace").strip()
        if done.returncode and "server exited" in said and self._is_listening():
            message = f"The tmux on PATH cannot talk to the server at {self.socket}."
            raise TmuxError(f"{message} It may be another release. Put that one first on PATH.")
        if done.returncode and re.search(_DOWN, said):
            raise TmuxError(f"No tmux server is running at {self.socket}.", down=True, command=name)
        if done.returncode:
            raise TmuxError(f"tmux refused {name}: {quoted(said)}.", command=name)
        return done.stdout.decode(errors="replace")

    def _is_listening(self) -> bool:
        """A client says "server exited" also of a live server that is newer than itself."""
        import socket

        deadline = time.monotonic() + _EXIT_SECONDS
        while time.monotonic() < deadline:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.setblocking(False)
                if connection.connect_ex(self.socket) in (errno.ENOENT, errno.ECONNREFUSED):
                    return False
            time.sleep(0.02)
        return True


def _literal(word: str) -> str:
    """tmux takes a semicolon at the end of a word for the end of the command."""
    return f"{word[:-1]}\\;" if word.endswith(";") else word
