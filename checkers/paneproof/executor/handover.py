"""Has a pane run a command of ours, which is handed over privately.

The pane gets one line with no secret in it, which starts `sleeper`. All else goes through a
socket that only its user can reach.
"""

import os
import select
import shlex
import socket
import stat
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self

from paneproof.core.errors import PaneproofError
from paneproof.core.model import sha256
from paneproof.executor import sleeper, sleeper_main
from paneproof.mux.base import Multiplexer

_ANSWER_SECONDS = 20.0
_PROMPT_SECONDS = 1.5  # A shell that stays at its prompt for this long will not run our line.
_PROMPT_POLLS = 6  # within that time
# After any word that is on the line already, this is a syntax error. Then the shell runs nothing.
_EMPTY_BLOCK = {"bash": "{ :; }; ", "zsh": "{ :; }; ", "fish": "begin; end; "}


class Handover:
    """A context manager. If it is left before anything was handed over, the program just exits."""

    def __init__(self, receipt: str = "") -> None:
        """A sleeper's socket is named for its `receipt`."""
        self._is_for_a_sleep = bool(receipt)
        self._name, self._opened = f"{receipt}{os.urandom(3).hex()}", ExitStack()

    def __enter__(self) -> Self:
        with _explained("No private socket can be made"), ExitStack() as opened:
            self.path = os.path.join(_private_folder(), self._name)
            python = _python_named_asleep() if self._is_for_a_sleep else sys.executable
            self.command = [python, "-I", "-S", sleeper_main.__file__, self.path]
            self._line = _typable(self.command)
            self._listener = opened.enter_context(socket.socket(socket.AF_UNIX))
            self._listener.settimeout(_ANSWER_SECONDS)
            self._listener.bind(self.path)
            self._listener.listen()
            self._opened = opened.pop_all()
        self._is_listening = True
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_listening()
        self._opened.close()

    def type_into(
        self, mux: Multiplexer, pane_id: str, variables: Mapping[str, str] = {}, shell: str = ""
    ) -> None:
        """For a shell that waits at an empty line. The space keeps it out of most histories."""
        settings = "".join(f"{name}={_typable([value])} " for name, value in variables.items())
        line = f" {_EMPTY_BLOCK.get(shell, '')}{settings}{self._line}"
        if shell == "zsh":
            # It can fill its line from its buffer stack, with no key. Esc q puts that back.
            # A paste works in vi's command mode too.
            line = f"\x1bq{sleeper.PASTE_START.decode()}{line}{sleeper.PASTE_END.decode()}"
        mux.send_text(pane_id, f"{line}\r", typed=True)

    def accept(self, is_at_prompt: Callable[[], bool] = lambda: False) -> dict[str, str]:
        """Wait for the program, and return the variables that the pane gave it."""
        with _explained("The pane did not run the command that it was given"):
            self._await_connection(is_at_prompt)
            self._channel = self._opened.enter_context(self._listener.accept()[0])
            self._channel.settimeout(_ANSWER_SECONDS)
            self._stop_listening()
            self._pid, variables = sleeper.receive(self._channel)
        return {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}

    def start(self, argv: Sequence[str], variables: Mapping[str, str], folder: str) -> int:
        """Have the program become this command, whose first word is a path. Returns its pid."""
        with _explained("The pane did not take its command"), suppress(EOFError):
            reason = self._ask(as_bytes(argv, variables, folder))
            raise PaneproofError("state_error", f"The command cannot be started: {reason}.")
        return int(self._pid)

    def fall_asleep(self, plan: dict[str, Any]) -> None:
        """Have the program sleep by this plan. It answers once it can be woken."""
        with _explained("The sleeper did not start"):
            self._ask(plan)

    def _await_connection(self, is_at_prompt: Callable[[], bool]) -> None:
        """Wait until the program connects. Raises `TimeoutError`."""
        end, polls_at_prompt = time.monotonic() + _ANSWER_SECONDS, 0
        while not select.select([self._listener], [], [], _PROMPT_SECONDS / _PROMPT_POLLS)[0]:
            polls_at_prompt = polls_at_prompt + 1 if is_at_prompt() else 0
            if polls_at_prompt == _PROMPT_POLLS or time.monotonic() > end:
                raise TimeoutError("its shell is at its prompt" if polls_at_prompt else "timed out")

    def _ask(self, message: object) -> Any:
        sleeper.send(self._channel, message)
        return sleeper.receive(self._channel)

    def _stop_listening(self) -> None:
        if self._is_listening:
            self._is_listening = False
            with suppress(OSError):
                os.unlink(self.path)


def without_our_line(text: str) -> str:
    """A screen up to the line that was last typed for a sleeper, if it plainly shows one."""
    start = max(text.rfind(block) for block in _EMPTY_BLOCK.values())
    return text[:start] if start >= 0 and text[start:].rstrip().count("\n") < 3 else text


def as_bytes(
    argv: Sequence[str], variables: Mapping[str, str], folder: str
) -> tuple[list[bytes], dict[bytes, bytes], bytes]:
    """The pane's locale may not be ours."""
    encoded = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
    return [os.fsencode(word) for word in argv], encoded, os.fsencode(folder)


def _private_folder() -> str:
    """It lies beside tmux's own, since the path of a socket may have only about 100 bytes."""
    folder = f"/tmp/paneproof-{os.getuid()}"
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    status = os.lstat(folder)
    if (status.st_uid, status.st_mode & ~stat.S_ISGID) != (os.getuid(), stat.S_IFDIR | 0o700):
        raise PermissionError(f"{folder} is not a folder of yours with mode 0700")
    return folder


def _python_named_asleep() -> str:
    """A link to Python, since tmux names a window for the program that runs in it."""
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    link = os.path.join(_private_folder(), sha256(os.fsencode(python))[:8], "asleep")
    os.makedirs(os.path.dirname(link), 0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(python, link)
    return link


def _typable(words: Sequence[str]) -> str:
    line = shlex.join(words)
    if not line.isprintable() or "\\" in line:  # Shells disagree on a quoted backslash.
        message = f"paneproof is installed at a path that cannot be typed at a shell: {line!a}"
        raise PaneproofError("state_error", message)
    return line


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or str(error) or "it has exited"
        raise PaneproofError("state_error", f"{what}: {reason}.") from None
