"""Since when a pane has been idle: by its terminal's times, and by its agent's records."""

from paneproof.core.model import TIME_STEP, Look, Records, Terminal
from paneproof.panes.occupant import agent_in


def last_key(look: Look) -> float | None:
    """No key has been read since this time. None if that cannot be told."""
    if not isinstance(look.terminal, Terminal) or look.terminal.read_at is None:
        return None
    return _at_the_latest(look.terminal.read_at / 1e6, look)


def last_activity(look: Look) -> float | None:
    """Nothing has happened by itself since this time. None if that cannot be told.

    An idle agent goes on drawing, so its output says nothing, and its records must.
    """
    if look.pane.dead:
        return look.pane.active_at
    if agent_in(look):
        return look.records.active_at if isinstance(look.records, Records) else None
    known = isinstance(look.terminal, Terminal) and look.terminal
    return _at_the_latest(known.written_at, look) if known else None


def idle_since(look: Look, activity: float | None) -> float | None:
    """The later of the last key and this last activity."""
    key = activity if look.pane.dead else last_key(look)
    return None if key is None or activity is None else max(key, activity)


def _at_the_latest(seconds: float, look: Look) -> float:
    """Linux moves a terminal's times only every 8 s. Round up, unless the server knows better."""
    end_of_step = (seconds // TIME_STEP + 1) * TIME_STEP
    return max(seconds, min(end_of_step, look.pane.active_at or end_of_step))
