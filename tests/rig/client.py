"""Runs a multiplexer's own client on a pseudo-terminal, as a person's terminal window does."""

import contextlib
import os
import subprocess
import termios
import threading


class Client:
    """A context manager. `output` is every byte that the client has drawn."""

    def __init__(self, command, env, cols, rows):
        self.output = b""
        self._terminal, far_end = os.openpty()
        termios.tcsetwinsize(self._terminal, (rows, cols))
        self.process = subprocess.Popen(
            command,
            env={**env, "TERM": "xterm-256color"},
            stdin=far_end,
            preexec_fn=lambda: os.login_tty(0),
        )
        os.close(far_end)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._terminal)

    def type(self, text):
        """Send keys from the keyboard, so that the multiplexer's key bindings see them."""
        os.write(self._terminal, text.encode())

    def _read(self):
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(self._terminal, 65536):
                self.output += chunk
