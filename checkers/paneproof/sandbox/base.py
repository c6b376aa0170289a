"""What every private Herdr server offers, real or not: a home, a shell and a way to call it."""

import abc
import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from . import processes
from .wire import CallFailed, Json, exchange

T = TypeVar("T")

_SGR = re.compile(r"\x1b\[[0-9;:]*m")

_STARTUP = {
    "bash": (".bashrc", "unset PROMPT_COMMAND\nPS1='$ '"),
    "zsh": (".zshrc", "PS1='$ '"),
    "fish": (
        ".config/fish/config.fish",
        "set fish_greeting\nfunction fish_prompt; echo -n '$ '; end",
    ),
}


class Server(abc.ABC):
    """A context manager. `rc` is start-up text for each pane's shell, and `env` is added to its
    environment. Leaving the context ends every process that the server or a pane started.
    """

    socket: Path

    def __init__(
        self,
        root: Path,
        *,
        shell: str = "bash",
        cols: int = 94,
        rows: int = 39,
        rc: str = "",
        env: Mapping[str, str] | None = None,
    ) -> None:
        program = shutil.which(shell)
        if program is None:
            raise FileNotFoundError(f"{shell} is not installed")
        self.root = root.resolve()
        self.home = self.root / "home"
        self.bin = self.root / "bin"
        self.cols, self.rows = cols, rows
        self.bin.mkdir(parents=True, exist_ok=True)
        _furnish(self.home, Path(program).name, rc)
        self._env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "SHELL": program,
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "BASH_SILENCE_DEPRECATION_WARNING": "1",
            **(env or {}),
        }
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        try:
            # A socket's path is limited to 104 bytes, so it cannot live under `root`.
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pp-"))
            self.socket = Path(folder, "herdr.sock")
            self._env |= self._cleanup.enter_context(processes.family())
            self._cleanup.callback(self._stop)
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def call(self, method: str, **params: Any) -> Json:
        """Return the reply's `result`, or raise `CallFailed`."""
        request = json.dumps({"id": "sandbox", "method": method, "params": params})
        reply = json.loads(exchange(self.socket, request.encode() + b"\n"))
        if "error" in reply:
            raise CallFailed(reply["error"]["code"], reply["error"]["message"])
        return dict(reply["result"])

    def screen(self, pane_id: str) -> str:
        """The pane's unwrapped text, scrollback included, without trailing blanks."""
        reply = self.call(
            "pane.read", pane_id=pane_id, source="recent_unwrapped", format="ansi", lines=1000
        )
        text = _SGR.sub("", reply["read"]["text"])
        return "\n".join(line.rstrip(" ") for line in text.split("\r\n")).rstrip("\n")

    def wait_for(self, predicate: Callable[[], T | None], seconds: float = 20) -> T:
        """Return the predicate's first true value, or raise `TimeoutError`."""
        deadline = time.monotonic() + seconds
        while not (value := predicate()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{predicate} was still false after {seconds} s")
            time.sleep(0.02)
        return value

    @abc.abstractmethod
    def resize(self, cols: int, rows: int) -> None:
        """Resize every pane, as attaching a client does."""

    @abc.abstractmethod
    def restart(self) -> None:
        """Restart the server. Open panes keep their ids and get new shells."""

    @abc.abstractmethod
    def _start(self) -> None:
        """Return once the socket answers."""

    @abc.abstractmethod
    def _stop(self) -> None:
        """Stop the server, even one that did not finish starting."""


def _furnish(home: Path, shell: str, rc: str) -> None:
    name, defaults = _STARTUP[shell]
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(f"{defaults}\n{rc}\n", encoding="utf-8")
    # These keep the machine's own start-up files quiet, and fish from indexing the manual.
    (home / ".hushlogin").touch()
    (home / ".zshenv").write_text("unsetopt global_rcs\n")
    for folder in (".local/share", ".cache"):
        (home / folder / "fish/generated_completions").mkdir(parents=True, exist_ok=True)
