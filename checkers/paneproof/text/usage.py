"""Parsers of the usage views of Claude Code, Codex and Grok."""

import re
from typing import Any, NamedTuple

from paneproof.text.styles import FRAME

_BAR = "█░▒▓▏▎▍▌▋▊▉"
_NUMBER = r"(\d{1,9}(?:\.\d{1,9})?)"
_MAX_ROW = 1000  # wider than any terminal; it bounds the work that a pattern can do
_ZONE = r"\([A-Za-z][\w/+-]*\)"


class UsageError(ValueError):
    pass


class Usage(NamedTuple):
    windows: dict[str, dict[str, Any]]
    credits: float | None = None
    plan: str | None = None

    @property
    def headroom(self) -> float:
        return float(min(window["remaining_pct"] for window in self.windows.values()))


def parse_usage(kind: str, text: str) -> Usage:
    rows = [row.strip()[:_MAX_ROW] for row in text.split("\n")]
    usage = {"claude": _claude, "codex": _codex, "grok": _grok}[kind](rows)
    if not usage.windows:
        raise UsageError(f"The {kind} usage view shows no limit.")
    return usage


def _window(used: float, resets: str | None = None) -> dict[str, Any]:
    if not 0 <= used <= 100:
        raise UsageError(f"The usage view shows {used:g}% used, which is no percentage.")
    return {"used_pct": round(used, 6), "remaining_pct": round(100 - used, 6), "resets": resets}


def _claude(rows: list[str]) -> Usage:
    windows = {}
    for index, row in enumerate(rows):
        heading = re.fullmatch(r"(Current session|Current week \(.+?\))(?: · Resets (.+))?", row)
        if heading and (window := _claude_window(rows[index + 1 : index + 12], heading[2])):
            windows[heading[1]] = window
    return Usage(windows)


def _claude_window(rows: list[str], resets: str | None) -> dict[str, Any] | None:
    # A reset time on the heading may wrap onto the next rows.
    while resets and rows and not resets.endswith(")"):
        time = rf"|\d\d?(:\d\d)?[ap]m( {_ZONE})?" if resets.endswith(" at") else ""
        if not re.fullmatch(_ZONE + time, rows[0]):
            break
        resets, rows = f"{resets} {rows[0]}", rows[1:]
    figure, after, *_ = [*filter(None, (row.lstrip(_BAR + " ") for row in rows)), "", ""]
    if not (used := re.fullmatch(rf"(-?){_NUMBER}% used", figure)):
        return None
    if not resets and after.startswith("Resets "):
        resets = after.removeprefix("Resets ").strip()
    return _window(float(used[1] + used[2]), resets)


def _codex(rows: list[str]) -> Usage:
    rows = [row.strip(FRAME + " ") for row in rows]
    start = max((i for i, row in enumerate(rows) if re.match(r"Account: *\S", row)), default=0)
    windows: dict[str, dict[str, Any]] = {}
    section = ""
    for index, row in enumerate(rows[start:], start):
        label, found, rest = row.partition(" limit:")
        if left := re.match(rf" *(?:\[[^\]]*\] *)?{_NUMBER}% left", rest):
            if not windows and not any(map(_precedes_limits, rows[:index])):
                raise UsageError("The pane is too short to show the first of Codex's limits.")
            # In a narrow pane the reset time drops to the next rows.
            after = " ".join([rest[left.end() :], *rows[index + 1 : index + 5]]).strip()
            resets = re.match(r"\(resets ([^()]+)\)", after)
            window = _window(100 - float(left[1]), resets[1] if resets else None)
            windows[f"{section}{label} limit"] = window
        elif found and not rest and label not in ("Weekly", "5h", "Hourly", "Daily", "Monthly"):
            section = f"{label} "
    return Usage(windows)


def _precedes_limits(row: str) -> bool:
    """A blank row or another field. Without one, a tighter limit may have scrolled away."""
    return not row or (" limit:" not in row and re.match(r"[A-Z][\w. ]*:", row) is not None)


def _grok(rows: list[str]) -> Usage:
    rows = [row for row in map(_inside_frame, rows) if row]
    window, credits, plan = None, None, None
    for row, following in zip(rows, [*rows[1:], ""], strict=False):
        heading = re.fullmatch(r"Weekly limit(?: \((.+)\))?", row)
        if inline := re.match(rf"Weekly limit: *{_NUMBER}%", row):
            window, plan = _window(float(inline[1])), None
        elif heading and (used := re.fullmatch(f"{_NUMBER}%", following.lstrip(_BAR + " "))):
            window, plan = _window(float(used[1])), heading[1]
        elif window and (resets := re.match(r"(?:Next reset|Resets): *(\S.*)", row)):
            window["resets"] = resets[1]
        elif balance := re.match(rf"Credits: *(-?)\$?(-?){_NUMBER}", row):
            credits = float(balance[3]) * (-1 if balance[1] or balance[2] else 1)
    return Usage({"Weekly limit": window} if window else {}, credits, plan)


def _inside_frame(row: str) -> str:
    """A dialog is drawn over the chat, so only what is between its borders is its own."""
    borders = [index for index, char in enumerate(row) if char in FRAME]
    start, end = (borders[0] + 1 if borders else 0), (borders[-1] if borders[1:] else None)
    return row[start:end].strip()
