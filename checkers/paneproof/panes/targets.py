"""Finds the panes that people name: by id, by place, or by any name that they go by."""

import re
from collections.abc import Iterable

from paneproof.core.errors import MultiplexerError, PaneproofError
from paneproof.core.text import inert, quoted
from paneproof.executor.desk import Desk
from paneproof.mux.base import Listed, Multiplexer

Targets = str | Iterable[str]
_ID_PATTERNS = {"tmux": r"%[0-9]{1,9}", "herdr": r"w[0-9A-Z]{1,9}:p[0-9A-Z]{1,9}"}
_MAX_CANDIDATES = 10


def named(desk: Desk, targets: Targets, *, several: bool) -> dict[Multiplexer, list[str]]:
    """The ids by their server. Raises for a name that fits no pane, or more than is allowed."""
    found: dict[Multiplexer, dict[str, None]] = {}
    listings = None
    for word in [targets] if isinstance(targets, str) else targets:
        if name := next((key for key, rx in _ID_PATTERNS.items() if re.fullmatch(rx, word)), None):
            found.setdefault(desk.multiplexer(name), {})[word] = None
            continue
        listings = running(desk) if listings is None else listings
        for mux, pane in _called(word, listings, several):
            found.setdefault(mux, {})[pane.id] = None
    return {mux: list(ids) for mux, ids in found.items()}


def _called(
    word: str, listings: dict[Multiplexer, list[Listed] | MultiplexerError], several: bool
) -> list[tuple[Multiplexer, Listed]]:
    fits, is_name = [], bool(word) and not word.isdecimal()  # A bare number could mean anything.
    for mux, listing in listings.items():
        if isinstance(listing, MultiplexerError):
            raise listing  # The name may fit one of its panes too.
        fits += [(mux, pane) for pane in listing if is_name and word in pane.names]
    if not fits:
        message = f"No pane has the id, place or name {quoted(word)}. `paneproof check` lists them."
        raise PaneproofError("usage_error", message)
    if len(fits) > 1 and not several:
        shown = ", ".join(f"{pane.id} ({inert(pane.place)})" for _, pane in fits[:_MAX_CANDIDATES])
        message = f"{quoted(word)} fits {len(fits)} panes: {shown}. Name one of them."
        raise PaneproofError("usage_error", message, candidates=[pane.id for _, pane in fits])
    return fits


def running(desk: Desk) -> dict[Multiplexer, list[Listed] | MultiplexerError]:
    """Every pane by its server, or that server's fault.

    A server that is down is skipped, unless it was named. If all the rest have faults, the first
    fault is raised.
    """
    found: dict[Multiplexer, list[Listed] | MultiplexerError] = {}
    for mux in desk.servers():
        try:
            found[mux] = mux.listing()
        except MultiplexerError as error:
            if mux.is_named or not error.down:
                found[mux] = error
    faults = [each for each in found.values() if isinstance(each, MultiplexerError)]
    if faults and len(faults) == len(found):
        raise faults[0]
    return found


def callers_own(desk: Desk) -> tuple[Multiplexer, str]:
    """The pane in which this command runs. Of a tmux inside Herdr, that is tmux's."""
    for mux in desk.servers():
        if pane_id := mux.caller()[0]:
            return mux, pane_id
    raise PaneproofError("usage_error", "This command runs in no pane, so name one.")
