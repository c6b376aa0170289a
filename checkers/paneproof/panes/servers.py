"""Finds the server of each pane that is named, or every pane of each server that is running."""

import re
from collections.abc import Iterable

from paneproof.context import Context
from paneproof.core.errors import MultiplexerError, PaneproofError
from paneproof.mux.base import Multiplexer
from paneproof.screen.safe import quoted

_ID_PATTERNS = {"tmux": r"%[0-9]{1,9}", "herdr": r"w[0-9A-Z]{1,9}:p[0-9A-Z]{1,9}"}


def named(context: Context, pane_ids: str | Iterable[str]) -> dict[Multiplexer, list[str]]:
    """The ids by their server. Raises for a word that is the id of no kind of pane."""
    found: dict[Multiplexer, list[str]] = {}
    for pane_id in dict.fromkeys([pane_ids] if isinstance(pane_ids, str) else pane_ids):
        name = next((name for name, rx in _ID_PATTERNS.items() if re.fullmatch(rx, pane_id)), None)
        if name is None:
            message = f"{quoted(pane_id)} is not a pane's id, such as %3 in tmux or w1:p2 in Herdr."
            raise PaneproofError("usage_error", f"{message} `paneproof check` lists them.")
        found.setdefault(context.multiplexer(name), []).append(pane_id)
    return found


def running(context: Context) -> dict[Multiplexer, list[str] | MultiplexerError]:
    """Every pane by its server, or that server's fault. One neither running nor named is skipped.

    The fault is raised if no other server is left to go on with.
    """
    found: dict[Multiplexer, list[str] | MultiplexerError] = {}
    for mux in map(context.multiplexer, _ID_PATTERNS):
        try:
            found[mux] = mux.pane_ids()
        except MultiplexerError as error:
            if mux.is_named or not error.down:
                found[mux] = error
    faults = [each for each in found.values() if isinstance(each, MultiplexerError)]
    if faults and len(faults) == len(found):
        raise faults[0]
    return found
