"""What every job is given: the servers to work on, and the time to record."""

import os
from collections.abc import Callable
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Self

from paneproof.core.errors import PaneproofError
from paneproof.core.text import quoted
from paneproof.mux import herdr_address
from paneproof.mux.base import AgentHost, Multiplexer

StrPath = str | os.PathLike[str]
MULTIPLEXERS = ("tmux", "herdr")


class Desk:
    """A user's servers. One that is left out is found by its own program's rules.

    `socket` is Herdr's, and `herdr_bin` a program to ask for that socket. `now` is the time to
    record, with its offset. `trace` gets a line for each call to a server.
    """

    def __init__(
        self,
        *,
        herdr_bin: StrPath | None = None,
        socket: StrPath | None = None,
        tmux_socket: StrPath | None = None,
        now: str | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self._now, self._trace = _timestamp(now) if now else None, trace
        self._tmux_socket, self._herdr_socket = path_text(tmux_socket), path_text(socket)
        program = path_text(herdr_bin) or os.environ.get("FOREMAN_HERDR_BIN") or None
        # The program that was named, in a form that works from any folder.
        self.herdr_program = os.path.abspath(program) if program and os.sep in program else program

    @classmethod
    def for_one_job(cls, given: Self | None) -> Self:
        """All that one job records has one time, however often its caller's desk is reused."""
        desk = copy(given) if given else cls()
        desk._now = desk.now
        return desk

    @property
    def now(self) -> str:
        return self._now or datetime.now(UTC).isoformat()

    @cached_property
    def tmux(self) -> Multiplexer:
        from paneproof.mux.tmux import Tmux  # A command loads only the adapter that it needs.

        return Tmux(self._tmux_socket, self._trace)

    @cached_property
    def herdr(self) -> AgentHost:
        from paneproof.mux.herdr import Herdr

        return Herdr(self._herdr_socket, self.herdr_program, self._trace)

    def servers(self) -> list[Multiplexer]:
        """Those that may be running. Where Herdr has no socket, its adapter is not even loaded."""
        is_given = "herdr" in vars(self) or self._herdr_socket or self.herdr_program
        is_named = is_given or herdr_address.is_named_by_a_variable()
        has_herdr = is_named or os.path.lexists(herdr_address.socket_path())
        return [self.tmux, self.herdr] if has_herdr else [self.tmux]

    def multiplexer(self, name: str) -> Multiplexer:
        if name not in MULTIPLEXERS:
            message = f"{quoted(name)} is not one of {' and '.join(MULTIPLEXERS)}."
            raise PaneproofError("usage_error", message)
        return self.tmux if name == "tmux" else self.herdr

    def multiplexer_at(self, name: str, address: str) -> Multiplexer:
        """The server of this kind that an option names, or else the one at this socket."""
        is_named = self._tmux_socket if name == "tmux" else self._herdr_socket or self.herdr_program
        desk = self if is_named else Desk(socket=address, tmux_socket=address, trace=self._trace)
        return desk.multiplexer(name)


def path_text(path: StrPath | None) -> str | None:
    return os.fspath(path) if path else None


def _timestamp(given: str) -> str:
    """Written in the one form that the foreman reads under every Python."""
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        moment = None
    offset = moment.utcoffset() if moment else None
    if moment is None or offset is None or offset % timedelta(minutes=1):
        message = f"--now is {quoted(given)}, not a time with an offset like 2027-01-02T09:30:00Z."
        raise PaneproofError("usage_error", message)
    return moment.isoformat()
