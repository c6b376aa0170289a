"""Codex."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.codex import limits as codex_usage
from paneproof.agents.codex import resume as codex_command
from paneproof.agents.composer import AgentScreen, Composer, Markers, Shows
from paneproof.agents.interim import OPEN_TURN, Old, Pending, Work
from paneproof.agents.probed import Probed, Usage
from paneproof.core.model import Command, Json, Pane, Role
from paneproof.screen.flat import flat
from paneproof.screen.styles import Row

QUEUED_PROMPT = Pending(Work.QUEUED, "has a prompt that waits to be sent")
BACKGROUND_COMMAND = Pending(Work.BACKGROUND, "has a command running in the background")
# It has a composer of its own, so one of the two is out of sight. Some releases do not save it.
SIDE_CONVERSATION = Pending(Work.BACKGROUND, "has a side conversation open")

# The rows that tell of work between the transcript and the composer. A reply's rows are indented
# or marked in the same way, so each pattern takes in as much of its row as a narrow pane shows.
_SIGNS = {
    OPEN_TURN: r"^\S.*\(\d[\dhms ]* • \S+ to interrupt\)",
    QUEUED_PROMPT: r"^• (Queued follow-up inputs|Messages to be submitted)",
    BACKGROUND_COMMAND: r"(^ +| · )\d+ background terminals? running( ·|…|$)",
}
_SIGN_ROWS = 12
_SIDE = r"(\^|ctrl ?\+ ?)\S+ for side\b|Side from \w+ thread"
_HINT = r"for shortcuts|Waiting for startup|context left"
_STATUS = r"(?i) · |^ +gpt-"


class _Composer(Composer):
    markers = Markers("› ", "/status", placeholders=("Ask Codex to do anything",))
    # Its status card has the same first row, but a blank one after it.
    banner = r">_ OpenAI Codex \(v.{0,300}\n *\S"

    def shows_work(self, screen: AgentScreen) -> bool:
        return bool(OLD.work_shown(screen))

    def read(self, screen: str, markers: Markers | None = None) -> AgentScreen:
        """Two views have a placeholder of their own, which is no draft."""
        seen = super().read(screen, markers)
        if seen.draft.startswith("Viewing sub-agent — "):
            return seen._replace(shows=Shows.NOTHING, draft="")
        if seen.draft == "Ask a follow-up question" and re.search(_SIDE, seen.footer):
            return seen._replace(shows=Shows.EMPTY, draft="")
        return seen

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


class Codex(Old, Probed):
    kind = "codex"
    composer = _Composer()
    starter: ClassVar[Json] = {
        "usage_marker": "Weekly limit",
        "clear_prompt": "/new",
        "tier": {"model": "gpt-6-sol", "effort": "low"},
    }
    config_variable = "CODEX_HOME"
    sets_tier = r"-m|--model|--oss|(-c=?|--config=)?model(_reasoning_effort)? ?="
    bypass_flag = codex_command.BYPASS
    safe_switches, safe_options = codex_command.SAFE_SWITCHES, codex_command.SAFE_OPTIONS

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["-m", model, *(["-c", f"model_reasoning_effort={effort}"] if effort else [])]

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        return ["resume", *options, *([conversation] if conversation else [])]

    def read_command(self, sha256: str, arguments: Sequence[str]) -> Command:
        if (role := codex_command.role_of(arguments)) is not Role.AGENT:
            return Command(sha256, role, self.kind if role is Role.DAEMON else None)
        return super().read_command(sha256, codex_command.spelled_out(arguments))

    def is_safe(self, option: str, value: str) -> bool:
        if option in codex_command.CONFIG:
            return codex_command.is_safe_setting(value)
        return super().is_safe(option, value)

    def work_shown(self, screen: AgentScreen) -> list[Pending]:
        near = "\n".join([row.rstrip() for row in screen.above if row.strip()][-_SIGN_ROWS:])
        shown = [work for work, sign in _SIGNS.items() if re.search(sign, near, re.MULTILINE)]
        return [*shown, SIDE_CONVERSATION] if re.search(_SIDE, screen.footer) else shown

    def title_names_a_conversation(self, pane: Pane) -> bool:
        # It puts the conversation's name before the folder's, and Ctrl+L leaves it there.
        return " | " in pane.title and pane.title not in pane.folder

    def opens_limits(self, text: str) -> bool:
        return codex_usage.has_answered(text)

    def read_limits(self, rows: list[str]) -> Usage:
        return codex_usage.read_limits(rows)


OLD = Codex()
