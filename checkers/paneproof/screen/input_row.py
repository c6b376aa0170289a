"""Finds the line of a screen on which a shell takes input, and cuts off its right-hand prompt."""

import re
from bisect import bisect_left
from itertools import accumulate, takewhile
from typing import NamedTuple

from paneproof.core.model import Cursor
from paneproof.screen.flat import width
from paneproof.screen.launch_line import RIGHT_PROMPT_GAP
from paneproof.screen.styles import PLAIN, Line, styled_lines
from paneproof.screen.words import shows_input, start_alike

_TAIL_LINES, _TAIL_CHARACTERS = 400, 1 << 16  # No more of a screen than this is read.
_LONGEST_PROMPT = 400
_GAP = re.compile(r"(?<=\S) {3,}(?=\S)")
_CLOCK_OR_ICON = re.compile(r"\[?\d+:\d|[^\w -~]")
_WIDE_GAP = 40  # Nobody indents a command by this many columns.
_MARGIN = 4  # how far from the pane's edge a right-hand prompt may end
_NO_NEWLINE_MARK = re.compile(r"[%#⏎¶] {12,}(?=\S)")


class InputRow(NamedTuple):
    """The last line of a screen that holds any text."""

    line: Line  # the prompt and what is typed at it
    above: list[Line]  # the earlier lines that hold text, from the top down
    is_whole: bool  # False if input may also stand in what was cut off, or on another row


def find_input_row(screen: str, cursor: Cursor | None) -> InputRow | None:
    """Only the screen's tail is read. None if that is blank. Raises `UnknownEscape`."""
    tail = screen[-_TAIL_CHARACTERS:]
    lines = styled_lines("\n".join(tail.split("\n")[len(tail) < len(screen) :][-_TAIL_LINES:]))
    rows_below = -screen.endswith("\n")
    while lines and not lines[-1].text.strip():
        lines.pop()
        rows_below += 1
    if not lines:
        return None
    if cursor:
        lines[-1:] = _split_before_new_prompt(lines[-1], cursor)
    *above, line = lines
    start = _prompt_start(line)
    if cursor:
        end, is_whole = _end_by_cursor(line.text, cursor, cursor.rows_below - rows_below)
        is_whole &= not _continues_full_row(line, above, cursor)
    else:
        end, is_whole = _end_by_gap(line, start, above)
    is_whole &= end - start <= _LONGEST_PROMPT
    line = line.part(start, min(end, start + _LONGEST_PROMPT))
    above = [left for left in map(_left_part, above) if left.text.strip()]
    return InputRow(line, above, is_whole) if line.text.strip() else None


def _split_before_new_prompt(line: Line, cursor: Cursor) -> list[Line]:
    """If a command exactly fills its row in bash, tmux joins the next prompt to it."""
    columns, edge = _columns(line.text), max(cursor.width, 1)
    start = bisect_left(columns, (columns[-1] - 1) // edge * edge)
    command, last_row = line.part(0, start), line.part(start)
    return [command, last_row] if _repeats_prompt(last_row, command) else [line]


def _continues_full_row(line: Line, above: list[Line], cursor: Cursor) -> bool:
    """zsh breaks a long command itself, so tmux does not know that its rows are one line."""
    full_rows = takewhile(lambda row: width(row.text) == cursor.width, reversed(above))
    return any(shows_input(row) and not _repeats_prompt(line, row) for row in full_rows)


def _repeats_prompt(row: Line, command: Line) -> bool:
    """Whether the row starts and ends as the command's prompt does.

    One plain sign does not count, since a command can end in it too.
    """
    prompt = _left_part(row).text.rstrip()
    if not (prompt and command.text.strip()) or (len(prompt) == 1 and row.styles[0] == PLAIN):
        return False
    ends_alike = row.styles[len(prompt) - 1] != PLAIN or f"{prompt[-1]} " in command.text
    return start_alike(row, command) and ends_alike


def _left_part(line: Line) -> Line:
    """The line without its right-hand prompt."""
    line = line.part(start := _prompt_start(line), start + _LONGEST_PROMPT)
    return line.part(0, len(line.text.partition(RIGHT_PROMPT_GAP)[0]))


def _prompt_start(line: Line) -> int:
    """After output with no final newline, zsh and fish draw a mark and wrap to the next row."""
    for mark in _NO_NEWLINE_MARK.finditer(line.text):
        style = line.styles[mark.start()]
        if (style.reverse or style.faint) and line.styles[mark.start() + 1] == PLAIN:
            return mark.end()
    return 0


def _end_by_cursor(text: str, cursor: Cursor, rows_up: int) -> tuple[int, bool]:
    """Where the prompt and its input end, and whether the rest is surely no input.

    The cursor stands `rows_up` rows above the last row of `text`.
    """
    columns, edge = _columns(text), max(cursor.width, 1)
    row = (columns[-1] - 1) // edge - rows_up
    if rows_up < 0 or row < 0:
        return len(text), False
    end = bisect_left(columns, row * edge + cursor.column)
    rest = text[end:].rstrip()
    if not rest:
        return end, end <= len(text)
    gap = len(rest) - len(rest.lstrip())
    at_edge = 0 <= (row + 1) * edge - columns[end + len(rest)] <= _MARGIN
    if at_edge and gap > 1 and not _GAP.search(rest):
        return end, True
    return len(text), False


def _end_by_gap(line: Line, start: int, above: list[Line]) -> tuple[int, bool]:
    """The same with no cursor. A right-hand prompt is then known only by the gap before it."""
    gaps = _GAP.finditer(line.text, start)
    gap = max(gaps, key=lambda each: (len(each[0]), each.start()), default=None)
    if gap is None:
        return len(line.text), True
    right, size = line.part(gap.end()), len(gap[0])
    is_narrow, is_ornament = size < len(RIGHT_PROMPT_GAP), _CLOCK_OR_ICON.match(right.text)
    if is_narrow and (not is_ornament or right.text.endswith(" ")):
        return len(line.text), True
    cells = _trimmed_width(line.text)
    is_aligned = any("   " in each.text and _trimmed_width(each.text) == cells for each in above)
    is_text = set(right.styles) == {PLAIN} and any(map(str.isalpha, right.text))
    is_prompt = is_aligned or (not is_narrow if is_ornament else size >= _WIDE_GAP and not is_text)
    is_pasted = line.styles[gap.end() - 1].reverse
    return gap.start() + 1, is_prompt and not is_pasted and not _GAP.search(right.text)


def _trimmed_width(text: str) -> int:
    return width(text[: 2 * _LONGEST_PROMPT].rstrip())


def _columns(text: str) -> list[int]:
    """The column at which each character starts, and then the one at which the text ends."""
    return [0, *accumulate(map(width, text))]
