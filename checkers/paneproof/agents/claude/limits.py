"""Reads the limits in Claude Code's usage view."""

import re
from itertools import takewhile

from paneproof.agents.probed import BAR, NUMBER, NoLimits, Usage, UsageError, used_window
from paneproof.core.model import Json
from paneproof.core.text import quoted

_HEADING = r"Current (?:session|week)\b"
_WINDOW = rf"(Current session|Current week \(.+?\))(?: · Resets (.+?))? (-?){NUMBER}% used"
_WINDOW_ROWS = 8  # A narrow pane wraps a window's heading and its bar.
_COST = r"Estimated cost:"
_TABS = r"Settings +Status +Config"


def is_usage_view(text: str) -> bool:
    """Every plan shows a window or the session's cost, and no one window is on every plan."""
    return re.search(rf"(?m)^ *(?:{_HEADING}|{_COST})", text) is not None


def read_limits(rows: list[str]) -> Usage:
    """Raises `NoLimits` if waiting would not help, and otherwise `UsageError`."""
    rows = [text for row in rows if (text := row.lstrip(BAR + " "))]
    # Inline, an earlier drawing of the view can stand above the present one.
    tabs = [index for index, row in enumerate(rows) if re.match(_TABS, row)]
    view = rows[max(tabs, default=0) :]
    text = "\n".join(view)
    if "Loading usage data" in text:
        raise UsageError("Claude Code is still loading its limits.")
    starts = [index for index, row in enumerate(view) if re.match(_HEADING, row)]
    if not starts:
        _refuse_a_finished_view(text, has_plan=any(" · Claude " in row for row in rows))
    elif tabs and view[-1].endswith(("% used", ")")):
        raise UsageError("The pane is too short to show the last of Claude Code's limits.")
    return Usage(dict(_read_window(view[start : start + _WINDOW_ROWS]) for start in starts))


def _refuse_a_finished_view(text: str, has_plan: bool) -> None:
    if failure := re.search(r"Couldn't load usage data.*", text):
        raise NoLimits(f"Claude Code says {quoted(failure[0])}.")
    if not has_plan and re.search(rf"(?s){_COST}.*esc to close", text):
        raise NoLimits("Claude Code is billed by API usage, so it has no limits to read.")


def _read_window(rows: list[str]) -> tuple[str, Json]:
    own = [rows[0], *takewhile(lambda row: not re.match(_HEADING, row), rows[1:])]
    end = next((index + 1 for index, row in enumerate(own) if row.endswith("% used")), 0)
    if not (window := re.fullmatch(_WINDOW, " ".join(own[:end]))):
        raise UsageError(f"Claude Code shows {quoted(rows[0])} with no figure that can be read.")
    below = re.match(r"Resets (.+)", "".join(own[end : end + 1]))
    resets = window[2] or (below[1] if below else None)
    return window[1], used_window(float(window[3] + window[4]), resets)
