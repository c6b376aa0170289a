"""Reads Claude Code's screen: its composer, its footer and the end of its transcript."""

import re

from paneproof.agents.composer import AgentScreen, Composer, Markers, Shows
from paneproof.core.model import Look
from paneproof.screen.styles import Row

# The footer's words for each value of --permission-mode.
_MODES = {
    "manual mode": "default",
    "accept edits": "acceptEdits",
    "plan mode": "plan",
    "auto mode": "auto",
    "don't ask": "dontAsk",
    "bypass permissions": "bypassPermissions",
}
_MODE = rf"(?:⏸|⏵⏵) ({'|'.join(_MODES)}) on\b"
QUEUED = "to edit queued messages"
CONTINUES = "Continuing automatically"
NOT_SAVING = "Transcript saving is off"
STASHED = "draft stashed"
# A proof rests on the absence of these, or on that of the count of tasks after a mode.
WORDINGS = (QUEUED, CONTINUES, NOT_SAVING, *_MODES)
_COMPARED = 20  # letters and digits


class _Composer(Composer):
    markers = Markers("❯ ", "/usage")
    banner = r"[█▌─] +Claude Code v\d"
    farewell = r"Resume this session with:\s*.*"

    def shows_work(self, screen: AgentScreen) -> bool:
        is_busy = shows_a_turn(screen) or shows_a_queue(screen) or CONTINUES in screen.footer
        return is_busy or shows_tasks(screen) or not has_room_for_tasks(screen)

    def may_start(self, rows: list[Row], index: int) -> bool:
        """The glyph also starts the echo of a prompt, and many a shell's prompt. Neither has a
        line of ── above it. A long name can cover that line, and then the one below must do."""
        above = rows[index - 1].text.strip() if index else ""
        has_line_below = any(row.text.startswith("──") for row in rows[index:])
        return above.startswith("──") or (above.endswith(" ─") and has_line_below)

    def offers_to_close(self, row: str) -> bool:
        return CONTINUES not in row and super().offers_to_close(row)

    def without_cursor(self, first: Row) -> Row:
        # Inline, it draws its cursor on the first letter of a hint, and leaves that letter bright.
        is_hint = len(first.bright.rstrip()) == 2 and len(first.text.rstrip()) > 2
        return first._replace(bright="") if is_hint else first

    def hides_a_draft(self, above: tuple[str, ...], footer: str) -> bool:
        # The notice stands above the composer on the full screen, and below it inline.
        notice = rf"(?<![/\w-]){STASHED}|› stashed"
        return any(re.search(notice, row) for row in (*above[-3:], footer))


COMPOSER = _Composer()


def screen_of(look: Look) -> AgentScreen | None:
    """None if the screen cannot be read, or shows no composer."""
    screen = COMPOSER.shown_in(look)
    return screen if screen.shows in (Shows.EMPTY, Shows.DRAFT) else None


# Only the composer and the footer count as signs, since a reply above them can hold any words.


def shows_a_turn(screen: AgentScreen) -> bool:
    return "esc to interrupt" in screen.footer


def shows_a_queue(screen: AgentScreen) -> bool:
    return QUEUED in screen.text.split("\n")[len(screen.above)]


def shows_tasks(screen: AgentScreen) -> bool:
    return re.search(rf"{_MODE}(?: \(.*?\))? · \d|↓ to manage", screen.footer) is not None


def has_room_for_tasks(screen: AgentScreen) -> bool:
    """Tasks are counted after the mode, and a count that does not fit is left out with no sign."""
    line, mode = screen.footer.partition("\n")[0], re.search(rf"(?m)^.*{_MODE}", screen.footer)
    return len(line) >= len(mode[0] if mode else "  ⏵⏵ bypass permissions on") + len(" · 1  ")


def mode_shown(look: Look) -> str | None:
    """The permission mode, as its option spells it. A status line above it can hold any words."""
    shown = re.findall(_MODE, screen.footer) if (screen := screen_of(look)) else []
    return _MODES[shown[-1]] if shown else None


def ends_in(look: Look, prompt: str, reply: str) -> bool:
    """Whether the transcript shows the end of this reply after this prompt, with none later."""
    above = screen.above if (screen := screen_of(look)) else ()
    echoes = [i for i, row in enumerate(above) if re.match(r"❯ (?!/)", row)]
    ends = _last_words(reply)
    if prompt and echoes:
        if not _letters(prompt).startswith(_letters(above[echoes[-1]])[:_COMPARED]):
            return False
        above = above[echoes[-1] :]
    elif prompt and not ends:  # Only a reply could have pushed the prompt out of view.
        return False
    shown = _letters("".join(above))
    return all(end in shown for end in ends)


def _last_words(reply: str) -> list[str]:
    """The ends of its last two lines. A link's address, a fence's language and an item's number
    are left out, since they are not drawn as they were written."""
    drawn = re.sub(r"(?m)\]\(\S*\)|^[ >]*(\d+[.)] |```.*|~~~.*)", "", reply)
    return [line[-_COMPARED:] for line in map(_letters, drawn.split("\n")) if line][-2:]


def _letters(text: str) -> str:
    """What is left alone when Markdown is drawn and rows are wrapped."""
    return re.sub(r"[\W_]+", "", text).lower()
