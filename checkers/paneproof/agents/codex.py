"""Codex."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.base import Agent
from paneproof.agents.composer import Composer, Markers
from paneproof.agents.limits import NUMBER, Usage, UsageError, used_window
from paneproof.core.model import Command, Json, Pane, Role
from paneproof.screen.flat import flat
from paneproof.screen.styles import FRAME, Row

_HINT = r"for shortcuts|Waiting for startup|context left"
_STATUS = r"(?i) · |^ +gpt-"


class _Composer(Composer):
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


class Codex(Agent):
    kind, title = "codex", "Codex"
    composer = _Composer()
    markers = Markers("› ", "/status", placeholders=("Ask Codex to do anything",))
    # Its status card has the same first row, but a blank one after it.
    banner = r">_ OpenAI Codex \(v.{0,300}\n *\S"
    starter: ClassVar[Json] = {
        "usage_marker": "Weekly limit",
        "clear_prompt": "/new",
        "tier": {"model": "gpt-6-sol", "effort": "low"},
    }
    has_records = True
    config_variable = "CODEX_HOME"
    sets_tier = r"-m|--model|--oss|(-c=?|--config=)?model(_reasoning_effort)? ?="
    bypass_flag = "--dangerously-bypass-approvals-and-sandbox"
    safe_switches = frozenset({bypass_flag, "--no-alt-screen", "--search"})
    safe_options = frozenset({"-m", "--model", "-a", "--ask-for-approval", "-s", "--sandbox"})

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["-m", model, *(["-c", f"model_reasoning_effort={effort}"] if effort else [])]

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        return ["resume", *options, *([conversation] if conversation else [])]

    def read_command(self, sha256: str, arguments: Sequence[str]) -> Command:
        if arguments[:1] == ["app-server"]:
            return Command(sha256, Role.DAEMON, self.kind)
        return super().read_command(sha256, arguments)

    def title_names_a_conversation(self, pane: Pane) -> bool:
        # It puts the conversation's name before the folder's, and Ctrl+L leaves it there.
        return " | " in pane.title and pane.title not in pane.folder

    def read_limits(self, rows: list[str]) -> Usage:
        rows = [row.strip(FRAME + " ") for row in rows]
        start = max((i for i, row in enumerate(rows) if re.match(r"Account: *\S", row)), default=0)
        windows: dict[str, Json] = {}
        section = ""
        for index, row in enumerate(rows[start:], start):
            label, found, rest = row.partition(" limit:")
            if left := re.match(rf" *(?:\[[^\]]*\] *)?{NUMBER}% left", rest):
                if not windows and not any(map(_precedes_limits, rows[:index])):
                    raise UsageError("The pane is too short to show the first of Codex's limits.")
                # In a narrow pane the reset time drops to the next rows.
                after = " ".join([rest[left.end() :], *rows[index + 1 : index + 5]]).strip()
                resets = re.match(r"\(resets ([^()]+)\)", after)
                window = used_window(100 - float(left[1]), resets[1] if resets else None)
                windows[f"{section}{label} limit"] = window
            elif found and not rest and label not in ("Weekly", "5h", "Hourly", "Daily", "Monthly"):
                section = f"{label} "
        return Usage(windows)


def _precedes_limits(row: str) -> bool:
    """A blank row or another field. Without one, a tighter limit may have scrolled away."""
    return not row or (" limit:" not in row and re.match(r"[A-Z][\w. ]*:", row) is not None)


AGENT = Codex()
