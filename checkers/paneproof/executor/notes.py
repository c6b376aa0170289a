"""Our own notes on open panes: pins, and redraws that we caused. Each follows a terminal.

A pin is an empty file, named for the terminal and for its root process. Either will do: a live
handoff of Herdr's keeps the process under a new terminal id, and tmux can respawn a pane's process.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Pane, Redraw, Terminal, Unknown, sha256
from paneproof.host import folders, terminals, writer

_REDRAW_SECONDS = 60  # A batch of closes has ended, and each shell has redrawn, within this time.
_KEPT_SECONDS = 30 * 86_400


def pin(look: Look) -> None:
    writer.write(folders.state("pins", "_".join(_identities(look))), b"")


def unpin(look: Look) -> None:
    try:
        for name in _pins_of(look):
            with suppress(FileNotFoundError):
                os.unlink(folders.state("pins", name))
    except OSError as error:
        message = f"The pins in {folders.state('pins')} cannot be changed: {error.strerror}."
        raise PaneproofError("state_error", message) from None


def is_pinned(look: Look) -> bool | Unknown:
    try:
        return bool(_pins_of(look))
    except OSError as error:
        return Unknown(f"The pins in {folders.state('pins')} cannot be read: {error.strerror}.")


def unsent_path(pane: Pane) -> str:
    """Where a sleeper keeps the text that it could not give to the pane's agent."""
    return folders.state("unsent", f"{_terminal_name(pane)}.txt")


def _pins_of(look: Look) -> list[str]:
    try:
        names = os.listdir(folders.state("pins"))
    except FileNotFoundError:
        return []
    identities = set(_identities(look)) if names else set()
    return [name for name in names if identities.intersection(name.split("_"))]


def _identities(look: Look) -> list[str]:
    process = [f"{look.root.pid}-{look.root.birth}"] if look.root else []
    return [_terminal_name(look.pane), *process]


def _terminal_name(pane: Pane) -> str:
    return sha256(pane.terminal_id.encode())[:16]


def expect_redraws(panes: Sequence[Pane]) -> None:
    """These panes are about to be resized. What a shell at its prompt then draws is no activity.

    A note that cannot be written only makes its pane due later.
    """
    at_prompt = {p.root_pid: p for p in panes if p.root_pid and p.foreground_group == p.root_pid}
    now, folder = time.time(), _redraws_folder()
    with suppress(OSError):
        for pid, terminal in terminals.of_processes(list(at_prompt)).items():
            if isinstance(terminal, Terminal):
                written, earlier = terminal.written_at, redraw_of(at_prompt[pid])
                active_at = earlier.active_at if earlier and written <= earlier.until else written
                os.makedirs(folder, 0o700, exist_ok=True)
                with open(os.path.join(folder, _terminal_name(at_prompt[pid])), "wb") as file:
                    file.write(msgspec.json.encode(Redraw(active_at, now + _REDRAW_SECONDS)))
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < now - _KEPT_SECONDS:
                os.unlink(entry)


def redraw_of(pane: Pane) -> Redraw | None:
    path = os.path.join(_redraws_folder(), _terminal_name(pane))
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=Redraw)
    return None


def _redraws_folder() -> str:
    return os.path.join(folders.cache(), "redraws")
