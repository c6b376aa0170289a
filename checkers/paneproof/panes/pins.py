"""`pin` and `unpin`. A pin follows the terminal, not the id, and ends with the terminal.

Each pin is an empty file, named for the terminal and for its root process. Either will do: a live
handoff of Herdr's keeps the process under a new terminal id, and tmux can respawn a pane's process.
"""

import os
from contextlib import suppress

from paneproof.context import Context
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, Subject, sha256
from paneproof.core.observer import look_at
from paneproof.core.verdict import Refusal
from paneproof.host import writer
from paneproof.panes import servers
from paneproof.panes.places import pins_folder


def pin(pane_id: str, context: Context | None = None) -> Json:
    """Keep `close` and `sweep` from closing this pane."""
    look = _look(pane_id, context or Context())
    writer.write(os.path.join(pins_folder(), "_".join(_identities(look))), b"")
    return {"pane_id": pane_id, "name": look.pane.name, "pinned": True}


def unpin(pane_id: str, context: Context | None = None) -> Json:
    """Take every pin off this pane. Having none is no error."""
    look = _look(pane_id, context or Context())
    for name in _pins_of(look):
        try:
            with suppress(FileNotFoundError):
                os.unlink(path := os.path.join(pins_folder(), name))
        except OSError as error:
            message = f"{path} cannot be removed: {error.strerror}."
            raise PaneproofError("state_error", message) from None
    return {"pane_id": pane_id, "name": look.pane.name, "pinned": False}


def is_pinned(look: Look) -> bool:
    """Raises if the pins cannot be read."""
    return bool(_pins_of(look))


def _pins_of(look: Look) -> list[str]:
    try:
        names = os.listdir(pins_folder())
    except FileNotFoundError:
        return []
    except OSError as error:
        message = f"The pins in {pins_folder()} cannot be read: {error.strerror}."
        raise PaneproofError("state_error", message) from None
    identities = set(_identities(look))
    return [name for name in names if identities.intersection(name.split("_"))]


def _identities(look: Look) -> list[str]:
    process = [f"{look.root.pid}-{look.root.birth}"] if look.root else []
    return [sha256(look.pane.terminal_id.encode())[:16], *process]


def _look(pane_id: str, context: Context) -> Look:
    [mux] = servers.named(context, pane_id)
    if isinstance(look := look_at(mux, Subject("", pane_id)), Look):
        return look
    message = f"The {mux.name} server has no pane {pane_id}."
    raise Refused([Refusal(rules.NO_SUCH_PANE, message)])
