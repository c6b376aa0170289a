"""pyte's screen, with what it lacks: scrollback, soft wraps, reflow, an alternate screen and
styles that survive as they were written."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

import pyte
from pyte.screens import Char, StaticDefaultDict, wcwidth

from .style import restyle

_ALTERNATE = 1049
_BRACKETED_PASTE = 2004 << 5  # pyte shifts private modes.
# Keyboard protocols, queries and the like, which pyte would print or mistake for something else.
_FOREIGN = re.compile(
    r"\x1b\[(?:[<=>][0-?]*[ -/]*[@-~]|\?[0-9;]*[^0-9;hl -/]|[0-?]*[ -/]+[@-~]|[0-9;]*:[0-?]*m)"
    r"|\x1b[P_][^\x1b]*\x1b\\"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[ -?]*|[P_][^\x1b]*\x1b?)?\Z")

BLANK = Char(" ", fg="")


class Row(StaticDefaultDict[int, Char]):
    """The written cells of a row, by column. A cell's `fg` holds its whole style, as SGR."""

    def __init__(self, cells: Iterable[Char] = (), *, wrapped: bool = False) -> None:
        super().__init__(BLANK)
        self.update(enumerate(cells))
        self.wrapped = wrapped

    def cells(self) -> list[Char]:
        return [self[x] for x in range(max(self, default=-1) + 1)]


class Screen(pyte.Screen):
    buffer: dict[int, Row]  # type: ignore[assignment]

    def __init__(self, cols: int, rows: int, reply: Callable[[str], None]) -> None:
        super().__init__(cols, rows)
        self.buffer = defaultdict(Row)
        self._reply = reply
        self._history: deque[Row] = deque(maxlen=10_000)
        self._primary: tuple[dict[int, Row], int, int] | None = None
        self._style: dict[str, str] = {}
        self._unfinished = ""
        self._stream = pyte.Stream(self)

    @property
    def default_char(self) -> Char:
        return BLANK

    @property
    def bracketed_paste(self) -> bool:
        return _BRACKETED_PASTE in self.mode

    def visible(self) -> list[Row]:
        return [self.buffer[y] for y in range(self.lines)]

    def scrollback(self) -> list[Row]:
        return [] if self._primary else list(self._history)

    def feed(self, text: str) -> None:
        text = self._unfinished + text
        cut = tail.start() if (tail := _UNFINISHED.search(text)) else len(text)
        self._unfinished = text[cut:]
        self._stream.feed(_FOREIGN.sub("", text[:cut]))

    def reflow(self, cols: int, rows: int) -> None:
        """Resize. The primary screen is wrapped afresh, and the alternate one is cropped."""
        alternate = self.buffer if self._primary else None
        self._leave_alternate()
        used = max([self.cursor.y, *(y for y, row in self.buffer.items() if row)]) + 1
        cursor = (self.cursor.x, len(self._history) + self.cursor.y)
        wrapped, (x, y) = _rewrap([*self._history, *self.visible()[:used]], cursor, cols)
        top = max(len(wrapped) - rows, 0)
        self._history = deque(wrapped[:top], self._history.maxlen)
        self.buffer = defaultdict(Row, enumerate(wrapped[top:]))
        self.cursor.x, self.cursor.y = x, max(y - top, 0)
        self.columns, self.lines, self.margins = cols, rows, None
        if alternate is not None:
            self._enter_alternate()
            self.buffer.update({y: Row(row.cells()[:cols]) for y, row in alternate.items()})

    def draw(self, data: str) -> None:
        for char in data:
            width = wcwidth(char)
            if (
                width > 0
                and self.cursor.x + width > self.columns
                and pyte.modes.DECAWM in self.mode
            ):
                self.buffer[self.cursor.y].wrapped = True
                self.carriage_return()
                self.index()
            if width > 0:
                super().draw(char)
            elif width == 0 and self.cursor.x and char not in "\u200b\ufeff":
                # pyte would normalise the combination, which a terminal does not.
                row, x = self.buffer[self.cursor.y], self.cursor.x - 1
                row[x] = row[x]._replace(data=row[x].data + char)

    def index(self) -> None:
        if self.cursor.y == self.lines - 1 and not self.margins and not self._primary:
            self._history.append(self.buffer[0])
        super().index()

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        row, x = self.buffer[self.cursor.y], self.cursor.x
        for column in {0: range(x, self.columns), 1: range(x + 1)}.get(how, range(self.columns)):
            row.pop(column, None)
        if how == 0:
            row.wrapped = False

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3:
            self._history.clear()
            return
        y = self.cursor.y
        for row in {0: range(y + 1, self.lines), 1: range(y)}.get(how, range(self.lines)):
            self.buffer.pop(row, None)
        self.erase_in_line(how)

    def select_graphic_rendition(self, *attrs: int) -> None:
        self._style = restyle(self._style, attrs)
        sgr = "".join(f"\x1b[{code}m" for _, code in sorted(self._style.items()))
        self.cursor.attrs = BLANK._replace(fg=sgr)

    def reset(self) -> None:
        super().reset()
        self.cursor.attrs = BLANK

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if _ALTERNATE in modes and not self._primary:
            self._enter_alternate()
        super().set_mode(*modes, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if _ALTERNATE in modes:
            self._leave_alternate()
        super().reset_mode(*modes, **kwargs)

    def write_process_input(self, data: str) -> None:
        self._reply(data)

    def _enter_alternate(self) -> None:
        self._primary = (self.buffer, self.cursor.x, self.cursor.y)
        self.buffer = defaultdict(Row)

    def _leave_alternate(self) -> None:
        if self._primary:
            self.buffer, self.cursor.x, self.cursor.y = self._primary
            self._primary = None


def _rewrap(
    rows: list[Row], cursor: tuple[int, int], cols: int
) -> tuple[list[Row], tuple[int, int]]:
    """Break the same lines at a new width. The cursor stays on its cell."""
    result, moved = [Row()], (0, 0)
    for y, row in enumerate(rows):
        width = max(len(row.cells()), cursor[0] + 1 if y == cursor[1] else 0)
        for x in range(width):
            wide = row[x + 1].data == ""
            if len(result[-1]) + wide >= cols:
                result[-1].wrapped = True
                result.append(Row())
            if (x, y) == cursor:
                moved = (len(result[-1]), len(result) - 1)
            if (x, y) != cursor or x < width - 1 or x in row:
                result[-1][len(result[-1])] = row[x]
        if not row.wrapped and y < len(rows) - 1:
            result.append(Row())
    return result, moved
