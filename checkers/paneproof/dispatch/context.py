"""The global options: a desk, and the files of its dispatches."""

import shlex
from collections.abc import Callable
from copy import copy
from typing import Any

from paneproof.core.model import Json, Look, Terms
from paneproof.core.policy import Clearance
from paneproof.dispatch.foreman.paths import Paths, our_folder
from paneproof.executor.archive import Shelf
from paneproof.executor.desk import Desk, StrPath, path_text

# The terms of a close that a job of ours makes by itself, and of a recovery that is run by name.
OWN_CLOSE = Terms(heeds_pins=True, terminal_id=None, idle=None)
BY_NAME = Terms(heeds_pins=False, terminal_id=None, idle=None)


class Context(Desk):
    """The global options. A file or a server that is left out is found by the usual rules.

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
        super().__init__(
            herdr_bin=herdr_bin, socket=socket, tmux_socket=tmux_socket, now=now, trace=trace
        )
        self.paths = Paths(path_text(state), path_text(config))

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


def preview(clearance: Clearance[Any]) -> Json:
    """What a dry run reports."""
    return {
        "dry_run": True,
        "pane_id": clearance.look.subject.pane_id,
        "would_close": isinstance(clearance.look, Look),
        "proofs": [proof.as_json() for proof in clearance.proofs],
    }
