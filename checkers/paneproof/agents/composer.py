"""Reads an agent's screen: its composer, and whatever covers it."""

import re
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from paneproof.core.model import Look, Screen
from paneproof.screen.escapes import UnknownEscape
from paneproof.screen.flat import flat
from paneproof.screen.styles import FRAME, Row, styled_rows

_FOOTER_ROWS = 3
_CHOICE = re.compile(r"[\s│┃|]*[›❯>] ?\d{1,2}\. \S")
_CURSOR = re.compile(r" +[›❯] \w")
_DIALOG_HINT = re.compile(r"(?i)\benter\b.{0,12}(confirm|continue|select|accept|choose)")
_VIEW_HINT = re.compile(r"(?i)\besc\W{1,3}(to )?(close|cancel|exit|dismiss|(go )?back)")
_FOLDED_INPUT = re.compile(r"\[(Pasted|Image)")


class Markers(Struct, frozen=True):
    """The texts by which an agent's screen is read. A worker kind of the config can set each."""

    glyph: str  # what the composer's row starts with
    usage_command: str
    placeholders: tuple[str, ...] = ()  # If there are any, no other dim text is a hint.
    ignore_dim: bool = True
    idle: tuple[str, ...] = ()
    working: tuple[str, ...] = ()


class Shows(Enum):
    EMPTY = "an empty composer"
    DRAFT = "a draft"
    DIALOG = "a dialog"
    VIEW = "a view that Esc closes"
    NOTHING = "no composer"


class AgentScreen(NamedTuple):
    """What an agent's screen shows. `text` is all of it, without styles."""

    shows: Shows
    text: str
    draft: str = ""
    starting: bool = False
    above: tuple[str, ...] = ()  # the rows above the composer
    footer: str = ""


class Composer:
    """The reader. Where its screen differs, an agent overrides the methods from `holds` on."""

    markers: Markers  # how the screen reads, where no config says otherwise
    banner: str | None = None  # a pattern for the first rows of the agent's transcript
    farewell: str | None = None  # a pattern for what it prints as it exits, to the end of that

    def shows_work(self, screen: AgentScreen) -> bool:
        """Whether there is a sign of work around the composer."""
        raise NotImplementedError

    def shown_in(self, look: Look) -> AgentScreen:
        """A screen that cannot be read shows nothing. An obligation of every agent's refuses it."""
        with suppress(UnknownEscape):
            if isinstance(look.screen, Screen):
                return _read_once(self, look.screen.text)
        return AgentScreen(Shows.NOTHING, "")

    def read(self, screen: str, markers: Markers | None = None) -> AgentScreen:
        """Raises `UnknownEscape`."""
        markers = markers or self.markers
        rows, glyph = styled_rows(screen), markers.glyph.strip()
        text = "\n".join(row.text for row in rows)
        footer = [row.text for row in rows if row.text.strip()][-_FOOTER_ROWS:]
        waiting, start = any(map(self.is_waiting, footer[-1:])), self._find(rows, glyph)
        # A dialog's cursor can be the composer's glyph, so a dialog is looked for first.
        has_choice = any(_CHOICE.match(row.text) for row in rows[start:])
        if has_choice or any(map(_DIALOG_HINT.search, footer)):
            return AgentScreen(Shows.DIALOG, text)
        working = any(marker in row for marker in markers.working if marker for row in footer)
        if not (waiting or working) and any(map(self.offers_to_close, footer)):
            has_cursor = any(_CURSOR.match(row.text) for row in rows)
            return AgentScreen(Shows.DIALOG if has_cursor else Shows.VIEW, text)
        if start is None:
            return AgentScreen(Shows.NOTHING, text, starting=waiting)
        parts, below = self._split(rows[start:], glyph)
        draft = _draft([self.without_cursor(parts[0]), *parts[1:]], markers)
        above = tuple(row.text for row in rows[:start])
        shows = Shows.DRAFT if draft or self.hides_a_draft(above, below) else Shows.EMPTY
        return AgentScreen(shows, text, draft, waiting or self.is_starting(below), above, below)

    def _find(self, rows: list[Row], glyph: str) -> int | None:
        """Of the rows that start with the glyph, the last of those with the least indent."""
        found = [i for i, row in enumerate(rows) if glyph and row.text.lstrip().startswith(glyph)]
        start = min(reversed(found), key=lambda i: rows[i].indent, default=None)
        return start if start is None or glyph[0] in FRAME or self.may_start(rows, start) else None

    def _split(self, rows: list[Row], glyph: str) -> tuple[list[Row], str]:
        """Split the rows from the glyph down into the composer's content and the text below it."""
        indent, boxed = rows[0].indent, glyph[0] in FRAME

        def is_inside(row: Row) -> bool:
            if boxed:
                return row.text[indent : indent + 1] == glyph[0]
            return not row.text.strip() or row.indent > indent

        outside = (i for i, row in enumerate(rows) if i and not is_inside(row))
        end = next(outside, None) or self.footer_start(rows)
        parts = [rows[0].after(indent + len(glyph)), *(r.after(indent + 1) for r in rows[1:end])]
        if boxed:
            parts = [_without_right_frame(part) for part in parts]
        return parts, "\n".join(row.text for row in rows[end:])

    def holds(self, screen: AgentScreen, text: str) -> bool:
        """Whether the draft is this text, however it has been wrapped."""
        return flat(screen.draft) == flat(text)

    def has_room_for(self, screen: AgentScreen, text: str, height: int) -> bool:
        """Whether the footer is sure to stay in view once the composer holds this text."""
        return True

    def may_start(self, rows: list[Row], index: int) -> bool:
        """Whether this row, which starts with the glyph, can be the composer's first."""
        return True

    def footer_start(self, rows: list[Row]) -> int:
        """Where the footer starts among rows that are all indented like the composer's own."""
        return len(rows)

    def is_waiting(self, last_row: str) -> bool:
        """Whether the agent has queued input until it has started."""
        return False

    def is_starting(self, footer: str) -> bool:
        return False

    def offers_to_close(self, row: str) -> bool:
        """Whether one of the last rows says that Esc closes a view."""
        return _VIEW_HINT.search(row) is not None

    def without_cursor(self, first: Row) -> Row:
        """The composer's first row, styled as if the agent had drawn no cursor of its own."""
        return first

    def hides_a_draft(self, above: tuple[str, ...], footer: str) -> bool:
        """Whether the rows around an empty composer tell of text that is kept out of sight."""
        return False


@lru_cache(maxsize=1)  # Many obligations read the same screen, one after another.
def _read_once(composer: Composer, screen: str) -> AgentScreen:
    return composer.read(screen)


def _draft(parts: list[Row], markers: Markers) -> str:
    """The composer's text, unless that is only a hint."""
    draft = "\n".join(part.text.strip() for part in parts).strip()
    all_dim = not any(part.bright.strip() for part in parts) and not _FOLDED_INPUT.search(draft)
    placeholders = [each.strip() for each in markers.placeholders]
    is_hint = all_dim and (draft in placeholders if placeholders else markers.ignore_dim)
    return "" if is_hint else draft


def _without_right_frame(row: Row) -> Row:
    text = row.text.rstrip()
    return row.after(0, len(text) - 1) if text.endswith(tuple(FRAME)) else row
