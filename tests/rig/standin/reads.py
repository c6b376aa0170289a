"""Renders a screen as `pane.read` does, for each source and format."""

from itertools import groupby

from pyte.screens import Char

from .screen import Row, Screen

SOURCES = ("visible", "recent", "recent_unwrapped", "detection")
_RESET = "\x1b[0m"


def read(screen: Screen, source: str, form: str, limit: int | None) -> tuple[str, bool]:
    """The text, and whether `limit` cut it."""
    limit = None if limit is None else min(limit, 1000)
    if source.startswith("recent"):
        limit = 80 if limit is None else limit
        rows = screen.scrollback() + screen.visible()
        kept = rows[max(len(rows) - limit, 0) :]
        return _render(kept, form, unwrap=source == "recent_unwrapped"), len(rows) > limit
    text = _render(screen.visible(), "text" if source == "detection" else form, unwrap=False)
    lines = text.splitlines(keepends=True)
    cut = 0 if limit is None else max(len(lines) - limit, 0)
    return "".join(lines[cut:]), cut > 0


def _render(rows: list[Row], form: str, *, unwrap: bool) -> str:
    lines: list[list[Char]] = [[]]
    for row in rows:
        lines[-1] += row.cells()
        if not (unwrap and row.wrapped):
            lines.append([])
    if form == "ansi":
        return "\r\n".join(map(_styled, lines)).rstrip("\r\n")
    plain = ["".join(cell.data for cell in line) for line in lines]
    if unwrap:
        return "\n".join(line.rstrip(" ") for line in plain).rstrip("\n")
    text = "\n".join(line.rstrip() for line in plain).rstrip("\n")
    return text and text + "\n"


def _styled(line: list[Char]) -> str:
    text, previous = "", ""
    for style, cells in groupby(line, key=lambda cell: cell.fg):
        text += (_RESET if style or previous else "") + style + "".join(c.data for c in cells)
        previous = style
    return text + (_RESET if previous else "")
