"""A shell on a pseudo-terminal, with the screen that it draws on."""

import codecs
import contextlib
import os
import select
import signal
import subprocess
import termios
import threading
import time
from collections.abc import Mapping

from .. import processes
from .screen import Screen


class Terminal:
    """`lock` guards the screen, which a thread keeps up to date."""

    def __init__(
        self, cwd: str, env: Mapping[str, str], size: tuple[int, int], lock: threading.Lock
    ) -> None:
        self.id = f"term_{time.time_ns():x}"
        self.screen = Screen(*size, reply=self.write)
        self._lock = lock
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unsent = b""
        self._closed = False
        self._pty, far_end = os.openpty()
        os.set_blocking(self._pty, False)
        termios.tcsetwinsize(self._pty, size[::-1])
        try:
            self._shell = subprocess.Popen(
                [env["SHELL"]], cwd=cwd, env=env, stdin=far_end, preexec_fn=_log_in
            )
        finally:
            os.close(far_end)
        self.pid = self._shell.pid
        threading.Thread(target=self._pump, daemon=True).start()

    @property
    def exited(self) -> bool:
        return self._shell.poll() is not None

    def foreground_group(self) -> int | None:
        try:
            return os.tcgetpgrp(self._pty) or None
        except OSError:
            return None

    def catch_up(self) -> None:
        """Draw the output that is waiting."""
        with contextlib.suppress(OSError):
            self.screen.feed(self._decoder.decode(os.read(self._pty, 65536)))

    def write(self, text: str) -> None:
        """Queue input. A program that does not read must not block the server."""
        self._unsent += text.encode()
        self._flush()

    def paste(self, text: str) -> None:
        self.write(f"\x1b[200~{text}\x1b[201~" if text and self.screen.bracketed_paste else text)

    def resize(self, cols: int, rows: int) -> None:
        self.screen.reflow(cols, rows)
        termios.tcsetwinsize(self._pty, (rows, cols))

    def close(self) -> None:
        self._closed = True
        os.close(self._pty)
        processes.end_session(self.pid)
        self._shell.wait()

    def _flush(self) -> None:
        with contextlib.suppress(OSError):
            while self._unsent:
                self._unsent = self._unsent[os.write(self._pty, self._unsent) :]

    def _pump(self) -> None:
        while True:
            with contextlib.suppress(OSError):  # A close may come at any time.
                select.select([self._pty], [], [], 0.02)
            with self._lock:
                if self._closed:
                    return
                self._flush()
                self.catch_up()


def _log_in() -> None:
    os.login_tty(0)
    # Whoever runs us in the background ignores these, and the shell's jobs would inherit that.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)
