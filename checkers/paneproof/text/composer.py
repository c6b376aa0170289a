"""Reads an agent's screen: its composer, whatever covers it, and the prompts above it."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from paneproof.text.flat import flat
from paneproof.text.styles import Row, styled_rows

_FRAME = "│┃|"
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
_SHELL_ESCAPE = re.compile(r"• You ran |! ")
_BANNERS = {
    # Codex's status card has the same first row, but a blank one after it.
    "codex": re.compile(r">_ OpenAI Codex \(v.{0,300}\n *\S"),
    "claude": re.compile(r"[█▌─] +Claude Code v\d"),
}
_CHROME_ROWS = 10  # A composer and its footer take no more than this.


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
    if draft and not is_hint:
        return AgentScreen(Shows.DRAFT, text, draft, starting, above)
    return AgentScreen(Shows.EMPTY, text, "", starting, above)


def _find_composer(rows: list[Row], glyph: str, kind: str) -> int | None:
    """Of the rows that start with the glyph, the last of those with the least indent."""
    found = [i for i, row in enumerate(rows) if glyph and row.text.lstrip().startswith(glyph)]
    start = min(reversed(found), key=lambda i: rows[i].indent, default=None)
    if start is None or kind != "claude" or glyph[0] in _FRAME:
        return start
    # Claude's glyph also starts its echo of a prompt, and many a shell's prompt. Neither is ruled.
    return start if start and rows[start - 1].text.lstrip().startswith("──") else None


def _composer(rows: list[Row], glyph: str, is_codex: bool) -> tuple[list[Row], str]:
    """Split the rows from the glyph down into the composer's content and the text below it."""
    indent, boxed = rows[0].indent, glyph[0] in _FRAME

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
    return row.after(0, len(text) - 1) if text.endswith(tuple(_FRAME)) else row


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


class Transcript(NamedTuple):
    prompts: list[str]
    whole: bool  # its start is in view


def read_transcript(screen: AgentScreen, worker: Mapping[str, Any], height: int) -> Transcript:
    text, kind = "\n".join(screen.above), worker["kind"]
    banner = _BANNERS[kind].search(text) if kind in _BANNERS else None
    # The shell's prompt may use the agent's glyph. Below the banner, no row is the shell's.
    head = text[: banner.start() if banner else None]
    launch = re.search(rf"\b{kind} (.{{0,200}} )?(-m|--model) .*", head)
    launched = launch if banner or kind not in _BANNERS else None
    rows = text[launched.end() if launched else 0 :].split("\n")
    mark = worker["composer_glyph"].strip(_FRAME + " ")
    bare = [row.strip().strip(_FRAME).strip() for row in rows]
    prompts = [row.removeprefix(mark).strip() for row in bare if row.startswith(mark)]
    prompts += [row.strip() for row in rows if _SHELL_ESCAPE.match(row)]
    # A transcript that has scrolled reaches down to the composer.
    length = len(text.rstrip(" \n─╭╮").splitlines())
    roomy = length <= max(0, min(height / 2, height - _CHROME_ROWS))
    return Transcript(prompts, bool(banner or launched or roomy))
