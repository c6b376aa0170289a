"""Reads an agent's screen: its composer, and whatever covers it."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from paneproof.text.flat import flat
from paneproof.text.styles import FRAME, Row, styled_rows

_FOOTER_ROWS = 3
_CHOICE = re.compile(r"[\s│┃|]*[›❯>] ?\d{1,2}\. \S")
_CURSOR = re.compile(r" +[›❯] \w")
_DIALOG_HINT = re.compile(r"(?i)\benter\b.{0,12}(confirm|continue|select|accept|choose)")
_VIEW_HINT = re.compile(r"(?i)\besc\W{1,3}(to )?(close|cancel|exit|dismiss|(go )?back)")
_CODEX_WAITING = re.compile(r"Waitingforstartup(·esccancel)?")
_CODEX_HINT = re.compile(r"for shortcuts|Waiting for startup|context left")
_CODEX_STATUS = re.compile(r"(?i) · |^ +gpt-")
_CODEX_STARTING = re.compile(r"─*(\?forshortcuts)?(⚠.*)?")
_FOLDED_INPUT = re.compile(r"\[(Pasted|Image)")
_STASHED = re.compile(r"(?<![/\w-])draft stashed")


class Shows(Enum):
    EMPTY = "an empty composer"
    DRAFT = "a draft"
    DIALOG = "a dialog"
    VIEW = "a view that Esc closes"
    NOTHING = "no composer"


class AgentScreen(NamedTuple):
    shows: Shows
    text: str
    draft: str = ""
    starting: bool = False
    above: tuple[str, ...] = ()  # the rows above the composer
    footer: str = ""

    def holds(self, text: str) -> bool:
        """Whether the draft is `text`. Codex folds a long paste, and scrolls a tall one."""
        top, _, rest = self.draft.partition("\n")
        if top.endswith("↑") and (tail := flat(top[:-1] + rest)):
            return flat(text).endswith(tail)
        return flat(self.draft) in (flat(text), flat(f"[Pasted Content {len(text)} chars]"))

    def has_room_for(self, text: str, height: int) -> bool:
        """Whether Codex's footer is sure to stay in view below `text`.

        A ruled composer gives the footer up once it, the two rules and the footer's two rows
        outgrow two thirds of the pane.
        """
        rule = self.above[-1].strip() if self.above else ""
        if not rule.startswith("──"):
            return True
        # No character is wider than its bytes, and wrapping leaves rows at least half full.
        return 2 * len(text.encode()) <= (height * 2 // 3 - 4) * (len(rule) - 4)


def read_agent_screen(screen: str, worker: Mapping[str, Any]) -> AgentScreen:
    """`worker` is a worker kind of the config. Raises `UnknownEscape`."""
    rows = styled_rows(screen)
    text = "\n".join(row.text for row in rows)
    footer = [row.text for row in rows if row.text.strip()][-_FOOTER_ROWS:]
    is_codex, glyph = worker["kind"] == "codex", worker["composer_glyph"].strip()
    waiting = is_codex and any(_CODEX_WAITING.fullmatch(flat(row)) for row in footer[-1:])
    start = _find_composer(rows, glyph, worker["kind"])
    # A dialog's cursor can be the composer's glyph, so a dialog is looked for first.
    if any(map(_DIALOG_HINT.search, footer)) or any(_CHOICE.match(r.text) for r in rows[start:]):
        return AgentScreen(Shows.DIALOG, text)
    working = any(marker in row for marker in worker["working_markers"] if marker for row in footer)
    if not (waiting or working) and any(map(_VIEW_HINT.search, footer)):
        has_cursor = any(_CURSOR.match(row.text) for row in rows)
        return AgentScreen(Shows.DIALOG if has_cursor else Shows.VIEW, text)
    if start is None:
        return AgentScreen(Shows.NOTHING, text, starting=waiting)
    parts, below = _composer(rows[start:], glyph, is_codex)
    draft = "\n".join(part.text.strip() for part in parts).strip()
    all_dim = not any(part.bright.strip() for part in parts) and not _FOLDED_INPUT.search(draft)
    placeholders = [each.strip() for each in worker["composer_placeholders"]]
    is_hint = all_dim and (draft in placeholders if placeholders else worker["composer_ignore_dim"])
    # Until its session is up, Codex has no status row: at most the hint about shortcuts.
    starting = waiting or (is_codex and bool(_CODEX_STARTING.fullmatch(flat(below))))
    above = tuple(row.text for row in rows[:start])
    # Claude keeps a stashed draft out of sight, and says so just above the composer's rule.
    stashed = worker["kind"] == "claude" and any(map(_STASHED.search, above[-3:]))
    draft = "" if is_hint else draft
    shows = Shows.DRAFT if draft or stashed else Shows.EMPTY
    return AgentScreen(shows, text, draft, starting, above, below)


def _find_composer(rows: list[Row], glyph: str, kind: str) -> int | None:
    """Of the rows that start with the glyph, the last of those with the least indent."""
    found = [i for i, row in enumerate(rows) if glyph and row.text.lstrip().startswith(glyph)]
    start = min(reversed(found), key=lambda i: rows[i].indent, default=None)
    if start is None or kind != "claude" or glyph[0] in FRAME:
        return start
    # Claude's glyph also starts its echo of a prompt, and many a shell's prompt. Neither is ruled.
    return start if start and rows[start - 1].text.lstrip().startswith("──") else None


def _composer(rows: list[Row], glyph: str, is_codex: bool) -> tuple[list[Row], str]:
    """Split the rows from the glyph down into the composer's content and the text below it."""
    indent, boxed = rows[0].indent, glyph[0] in FRAME

    def is_inside(row: Row) -> bool:
        if boxed:
            return row.text[indent : indent + 1] == glyph[0]
        return not row.text.strip() or row.indent > indent

    end = next((i for i, row in enumerate(rows) if i and not is_inside(row)), len(rows))
    if is_codex and end == len(rows):
        end = _codex_footer(rows)
    parts = [rows[0].after(indent + len(glyph)), *(row.after(indent + 1) for row in rows[1:end])]
    if boxed:
        parts = [_without_right_frame(part) for part in parts]
    return parts, "\n".join(row.text for row in rows[end:])


def _without_right_frame(row: Row) -> Row:
    text = row.text.rstrip()
    return row.after(0, len(text) - 1) if text.endswith(tuple(FRAME)) else row


def _codex_footer(rows: list[Row]) -> int:
    """With no rule under the composer, the footer is the last block, if it reads like one."""
    last = max(i for i, row in enumerate(rows) if row.text.strip())
    blank = max((i for i in range(last) if not rows[i].text.strip()), default=None)
    if blank is None:
        return len(rows)
    # Under a bare glyph, where the placeholder would be, a status row could as well be a draft.
    has_content = len(flat("".join(row.text for row in rows[:blank]))) > 1
    marks = (_CODEX_HINT, _CODEX_STATUS) if has_content else (_CODEX_HINT,)
    is_footer = any(mark.search(row.text) for mark in marks for row in rows[blank:])
    return blank if is_footer else len(rows)
