"""What every job is given: the files, the servers, and the time."""

import os
import shlex
from collections.abc import Callable
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from paneproof.archive.write import Shelf
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json, Look
from paneproof.core.policy import Clearance
from paneproof.foreman.paths import Paths, our_folder
from paneproof.mux.base import AgentHost, Multiplexer
from paneproof.mux.herdr import Herdr
from paneproof.screen.safe import quoted

StrPath = str | os.PathLike[str]


class Context:
    """The global options. A server that is left out is found by its own program's rules.

    `socket` is Herdr's, and `herdr_bin` a program to ask for that socket. `now` is the time to
    record, with its offset. `trace` gets a line for each call to a server.
    """

    def __init__(
        self,
        *,
        state: StrPath | None = None,
        config: StrPath | None = None,
        herdr_bin: StrPath | None = None,
        socket: StrPath | None = None,
        tmux_socket: StrPath | None = None,
        now: str | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self.now = _timestamp(now)
        self._tmux_socket, self._trace = _text(tmux_socket), trace
        self.paths = Paths(_text(state), _text(config))
        program = _text(herdr_bin) or os.environ.get("FOREMAN_HERDR_BIN") or None
        self._names_herdr = bool(socket or program)
        self.herdr: AgentHost = Herdr(_text(socket), program, trace)
        # The program that was named, in a form that works from any folder.
        self.herdr_program = os.path.abspath(program) if program and os.sep in program else program

    @cached_property
    def tmux(self) -> Multiplexer:
        from paneproof.mux.tmux import Tmux  # The commands for Herdr alone need not load it.

        return Tmux(self._tmux_socket, self._trace)

    def multiplexer(self, name: str) -> Multiplexer:
        """The server of this kind: "tmux" or "herdr"."""
        return self.tmux if name == "tmux" else self.herdr

    def multiplexer_at(self, name: str, address: str) -> Multiplexer:
        """The server of this kind that an option names, or else the one at this socket."""
        if name == "tmux":
            return (
                self.tmux
                if self._tmux_socket
                else Context(tmux_socket=address, trace=self._trace).tmux
            )
        return self.herdr if self._names_herdr else Herdr(address, None, self._trace)

    def with_files(self, state: str, config: str | None = None) -> "Context":
        """The same servers and time, for another state."""
        other = copy(self)
        other.paths = Paths(state, config)
        return other

    @property
    def shelf(self) -> Shelf:
        """Where the archives of this state's panes go."""
        return Shelf(our_folder(self.paths.state), self.now)

    def command(self, *words: str) -> str:
        """A shell command that runs paneproof on the same state and Herdr."""
        herdr = ["--herdr-bin", self.herdr_program] if self.herdr_program else []
        state = [] if self.paths.state_is_the_default else ["--state", self.paths.state]
        return shlex.join(["paneproof", words[0], *state, *herdr, *words[1:]])


def _text(path: StrPath | None) -> str | None:
    return os.fspath(path) if path else None


def _timestamp(given: str | None) -> str:
    """Written in the one form that the foreman reads under every Python."""
    if not given:
        return datetime.now(UTC).isoformat()
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        moment = None
    offset = moment.utcoffset() if moment else None
    if moment is None or offset is None or offset % timedelta(minutes=1):
        message = f"--now is {quoted(given)}, not a time with an offset like 2027-01-02T09:30:00Z."
        raise PaneproofError("usage_error", message)
    return moment.isoformat()


def preview(clearance: Clearance[Any]) -> Json:
    """What a dry run reports."""
    return {
        "dry_run": True,
        "pane_id": clearance.look.subject.pane_id,
        "would_close": isinstance(clearance.look, Look),
        "proofs": [proof.as_json() for proof in clearance.proofs],
    }
