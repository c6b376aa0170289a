"""Talks to sleepers. An older paneproof may have started one, so its messages never change."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from paneproof.agents.commands import read_command
from paneproof.core.model import Process, Role, Sleeper, Unknown
from paneproof.executor.acts import RECEIPT_LENGTH
from paneproof.executor.sleeper import ASLEEP, receive, send
from paneproof.host import processes

_ANSWER_SECONDS = 15.0


class Call:
    """One connection to a sleeper. Its methods raise `OSError` or `EOFError`."""

    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel

    def ask(self, message: object) -> Any:
        send(self.channel, message)
        return receive(self.channel)


@contextmanager
def call(process: Process) -> Iterator[Call]:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(_ANSWER_SECONDS)
        channel.connect(_socket_of(process))
        yield Call(channel)


def ask(process: Process) -> Sleeper | Unknown:
    try:
        with call(process) as sleeper:
            about, is_waking = sleeper.ask("about")
    except (OSError, EOFError) as error:
        return Unknown(unanswered(error))
    return Sleeper(about["receipt"], about["agent"], about["memory"], is_waking)


def subject_of(process: Process) -> str | None:
    """What its conversation is about. That is never archived, so it is no part of a look."""
    with suppress(OSError, EOFError), call(process) as sleeper:
        return str(sleeper.ask("about")[0]["subject"]) or None
    return None


def unanswered(error: OSError | EOFError) -> str:
    reason = getattr(error, "strerror", None) or str(error) or "it has hung up"
    return f"Its sleeper does not answer ({reason}). Type in the pane to wake it."


def is_listening(process: Process) -> bool:
    """False once its agent is awake, though it stays as that agent's parent."""
    with suppress(OSError):
        return os.path.exists(_socket_of(process))
    return False


def _socket_of(process: Process) -> str:
    return "".join(processes.argv(process.pid)[-1:]) + ASLEEP


def live_receipts() -> set[str]:
    """The receipts of all the agents that sleep now. A sleeper's socket is named for its own."""
    found = set()
    for pid in processes.pids():
        with suppress(OSError):  # It has ended, or it is another user's.
            argv = processes.argv(pid)
            if read_command(argv).role is not Role.SLEEPER:
                continue
            # Something may have removed its socket. Once its agent is awake, it has a child.
            if os.path.exists(argv[-1] + ASLEEP) or not processes.children(pid):
                found.add(os.path.basename(argv[-1])[:RECEIPT_LENGTH])
    return found
