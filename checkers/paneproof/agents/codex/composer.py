"""How Codex's screen reads: its composer, and the signs of work around that."""

import re
from enum import Enum, auto

from paneproof.agents.composer import AgentScreen, Composer, Markers, Shows
from paneproof.screen.flat import flat
from paneproof.screen.styles import Row


class Sign(Enum):
    """Something that the rows around the composer tell of."""

    TURN = auto()
    QUEUED = auto()
    COMMAND = auto()
    SIDE = auto()
    NEW_SETTINGS = auto()  # other permissions, another model, or plan mode


# The words of the signs below. A release that lacks one could show that work, and go unseen.
WORDINGS = (
    *(" to interrupt", "Queued follow-up inputs", "Messages to be submitted"),
    *(" background terminal", " for side", "Permission selection requested"),
    *("Model changed to", "Plan mode"),
)
# These rows lie between the transcript and the composer. A reply's rows are indented or marked in
# the same way, so each pattern takes in as much of its row as a narrow pane shows.
_NEAR_THE_COMPOSER = {
    Sign.TURN: r"(?m)^\S.*\(\d[\dhms ]* • \S+ to interrupt\)",
    Sign.QUEUED: r"(?m)^• (Queued follow-up inputs|Messages to be submitted)",
    Sign.COMMAND: r"(?m)(^ +| · )\d+ background (terminals? running( ·|$)|t[a-z ]*…)",
}
_NEAR_ROWS = 12
_SIDE = r"(\^|ctrl ?\+ ?)\S+ for side\b|Side from \w+ thread"
_NEW_SETTINGS = r"•(Permission(selectionrequested:|supdatedto)|Modelchangedto)"  # with no spaces
_HINT = r"for shortcuts|Waiting for startup|context left"
_STATUS = r"(?i) · |^ +gpt-"


def signs_on(screen: AgentScreen) -> set[Sign]:
    rows = [row.rstrip() for row in screen.above if row.strip()]
    near = "\n".join(rows[-_NEAR_ROWS:])
    found = {sign: re.search(pattern, near) for sign, pattern in _NEAR_THE_COMPOSER.items()}
    found[Sign.SIDE] = re.search(_SIDE, screen.footer)
    is_planning = re.search(r"\bPlan mode", screen.footer)
    found[Sign.NEW_SETTINGS] = is_planning or re.search(_NEW_SETTINGS, flat("".join(rows)))
    return {sign for sign, match in found.items() if match}


class _Composer(Composer):
    markers = Markers("› ", "/status", placeholders=("Ask Codex to do anything",))
    # Its status card has the same first row, but a blank one after it.
    banner = r">_ OpenAI Codex \(v.{0,300}\n *\S"
    farewell = r"To (?:continue this session|reconnect),? run:?\s*.*"

    def shows_work(self, screen: AgentScreen) -> bool:
        return bool(signs_on(screen) - {Sign.NEW_SETTINGS})

    def read(self, screen: str, markers: Markers | None = None) -> AgentScreen:
        """Two views have a placeholder of their own, which is no draft."""
        seen = super().read(screen, markers)
        if seen.draft.startswith("Viewing sub-agent — "):
            return seen._replace(shows=Shows.NOTHING, draft="")
        if seen.draft == "Ask a follow-up question" and re.search(_SIDE, seen.footer):
            return seen._replace(shows=Shows.EMPTY, draft="")
        return seen

    def holds(self, screen: AgentScreen, text: str) -> bool:
        """Codex folds a long paste, and scrolls a tall one."""
        top, _, rest = screen.draft.partition("\n")
        if top.endswith("↑") and (tail := flat(top[:-1] + rest)):
            return flat(text).endswith(tail)
        return flat(screen.draft) in (flat(text), flat(f"[Pasted Content {len(text)} chars]"))

    def has_room_for(self, screen: AgentScreen, text: str, height: int) -> bool:
        """A ruled composer gives up its footer once it, the two rules and the footer's two rows
        outgrow two thirds of the pane.
        """
        rule = screen.above[-1].strip() if screen.above else ""
        # No character is wider than its bytes, and wrapping leaves rows at least half full.
        room = (height * 2 // 3 - 4) * (len(rule) - 4)
        return not rule.startswith("──") or 2 * len(text.encode()) <= room

    def footer_start(self, rows: list[Row]) -> int:
        """With no rule under the composer, the footer is the last block, if it reads like one."""
        last = max(i for i, row in enumerate(rows) if row.text.strip())
        blank = max((i for i in range(last) if not rows[i].text.strip()), default=None)
        if blank is None:
            return len(rows)
        # Under a bare glyph, where the placeholder would be, a status row could as well be a draft.
        has_content = len(flat("".join(row.text for row in rows[:blank]))) > 1
        marks = (_HINT, _STATUS) if has_content else (_HINT,)
        is_footer = any(re.search(mark, row.text) for mark in marks for row in rows[blank:])
        return blank if is_footer else len(rows)

    def is_waiting(self, last_row: str) -> bool:
        return flat(last_row) in ("Waitingforstartup", "Waitingforstartup·esccancel")

    def is_starting(self, footer: str) -> bool:
        # Until its session is up, Codex has no status row: at most the hint about shortcuts.
        return re.fullmatch(r"─*(\?forshortcuts)?(⚠.*)?", flat(footer)) is not None


COMPOSER = _Composer()
