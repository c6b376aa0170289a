"""An act is what the executor does to a pane once it has every proof. The close is one."""

import os
import signal
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from paneproof.core.errors import MultiplexerError, PaneproofError
from paneproof.core.model import Look, Process, Role, Screen
from paneproof.host import processes
from paneproof.mux.base import CloseResult, Multiplexer

RECEIPT_LENGTH = 10  # A receipt's id is the start of its archive's name.
CONFIRM_SECONDS = 3.0
_GRACE_SECONDS = 2.0  # for a process to act on a signal, before it gets a firmer one


class Ready(NamedTuple):
    """A pane that has just been proved for the second time."""

    look: Look
    screen: Screen  # as the last glance read it
    archive: str  # the path of the archive that holds what it shows

    @property
    def receipt(self) -> str:
        return os.path.basename(self.archive)[:RECEIPT_LENGTH]


class Act(Protocol):
    """A close or a sleep. Only the executor may call these."""

    def begins_at_once(self, mux: Multiplexer, look: Look) -> bool:
        """Whether `begin` can take this pane together with others, with no wait between them."""

    def begin(self, mux: Multiplexer, ready: Sequence[Ready]) -> list[CloseResult]:
        """Take the step that cannot be undone. It follows the last glance, so it must not wait."""

    def finish(self, mux: Multiplexer, begun: Sequence[Ready]) -> list[PaneproofError | None]:
        """Do the rest for the whole batch, and see that it is done. None means success."""


class Close:
    """Closes the pane, and ends any of its processes that outlive it. None of them is work."""

    def begins_at_once(self, mux: Multiplexer, look: Look) -> bool:
        return mux.closes_conditionally

    def begin(self, mux: Multiplexer, ready: Sequence[Ready]) -> list[CloseResult]:
        return mux.close([(each.look.pane, each.screen) for each in ready])

    def finish(self, mux: Multiplexer, begun: Sequence[Ready]) -> list[PaneproofError | None]:
        """A server can answer a close with "ok" although processes survive it."""
        looks, deadline = [each.look for each in begun], time.monotonic() + CONFIRM_SECONDS
        left = _what_is_left(mux, looks)
        while left and time.monotonic() <= deadline:
            time.sleep(0.002)
            left = _what_is_left(mux, [look for look in looks if look.pane.id in left])
        end_leftovers(
            [each for look in looks if look.pane.id not in left for each in look.at_stake]
        )
        message = "Pane {} was told to close, but {} is still there."
        errors = {key: mux.fault(message.format(key, what)) for key, what in left.items()}
        return [errors.get(look.pane.id) for look in looks]


CLOSE = Close()


def _what_is_left(mux: Multiplexer, looks: Sequence[Look]) -> dict[str, str]:
    """By pane id, the words for what is still there."""
    try:
        panes = mux.panes([look.pane.id for look in looks])
    except MultiplexerError as error:
        if not (error.down and mux.ends_with_its_last_pane):
            raise
        panes = {}
    left = {}
    for look in looks:
        pane, root = panes.get(look.pane.id), look.root
        if pane and pane.terminal_id == look.pane.terminal_id:
            left[look.pane.id] = "it"
        elif root and processes.may_be_alive(root):
            left[look.pane.id] = f"its shell, pid {root.pid},"
    return left


def end_leftovers(left: list[Process]) -> None:
    """tmux only hangs up, and neither server signals a helper that has a session of its own."""
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in left:
            # An agent has had its hang-up, and a second one could cut its last writes short.
            if number != signal.SIGHUP or process.command.role is not Role.AGENT:
                processes.send_signal(process, number)
        while left := list(filter(processes.may_be_alive, left)):
            if time.monotonic() > deadline:
                break
            time.sleep(0.005)
