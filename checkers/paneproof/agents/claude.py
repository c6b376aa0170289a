"""Claude Code."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.base import Agent
from paneproof.agents.composer import Composer, Markers
from paneproof.agents.limits import BAR, NUMBER, Usage, used_window
from paneproof.core.model import Json
from paneproof.screen.styles import Row

_ZONE = r"\([A-Za-z][\w/+-]*\)"


class _Composer(Composer):
    def may_start(self, rows: list[Row], index: int) -> bool:
        # The glyph also starts the echo of a prompt, and many a shell's prompt. Neither is ruled.
        return index > 0 and rows[index - 1].text.lstrip().startswith("──")

    def hides_a_draft(self, above: tuple[str, ...]) -> bool:
        return any(re.search(r"(?<![/\w-])draft stashed", row) for row in above[-3:])


class Claude(Agent):
    kind, title = "claude", "Claude Code"
    composer = _Composer()
    markers = Markers("❯ ", "/usage")
    banner = r"[█▌─] +Claude Code v\d"
    starter: ClassVar[Json] = {
        "usage_marker": "Current week",
        "clear_prompt": "/clear",
        "tier": {"model": "claude-haiku-4-5"},
    }
    # It would otherwise draw a predicted prompt in its composer.
    probe_env: ClassVar = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    has_records = prunes_conversations = True
    config_variable = "CLAUDE_CONFIG_DIR"
    bypass_flag = "--dangerously-skip-permissions"
    safe_switches = frozenset({bypass_flag})
    safe_options = frozenset({"--model", "--effort", "--permission-mode"})

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["--model", model, *(["--effort", effort] if effort else [])]

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        return [*options, "--resume", *([conversation] if conversation else [])]

    def read_limits(self, rows: list[str]) -> Usage:
        windows = {}
        for index, row in enumerate(rows):
            heading = re.fullmatch(
                r"(Current session|Current week \(.+?\))(?: · Resets (.+))?", row
            )
            if heading and (window := _read_window(rows[index + 1 : index + 12], heading[2])):
                windows[heading[1]] = window
        return Usage(windows)


def _read_window(rows: list[str], resets: str | None) -> Json | None:
    # A reset time on the heading may wrap onto the next rows.
    while resets and rows and not resets.endswith(")"):
        time = rf"|\d\d?(:\d\d)?[ap]m( {_ZONE})?" if resets.endswith(" at") else ""
        if not re.fullmatch(_ZONE + time, rows[0]):
            break
        resets, rows = f"{resets} {rows[0]}", rows[1:]
    figure, after, *_ = [*filter(None, (row.lstrip(BAR + " ") for row in rows)), "", ""]
    if not (used := re.fullmatch(rf"(-?){NUMBER}% used", figure)):
        return None
    if not resets and after.startswith("Resets "):
        resets = after.removeprefix("Resets ").strip()
    return used_window(float(used[1] + used[2]), resets)


AGENT = Claude()
