"""Grok."""

import re
from typing import ClassVar

from paneproof.agents.base import Agent
from paneproof.agents.composer import Markers
from paneproof.agents.limits import BAR, NUMBER, Usage, used_window
from paneproof.core.model import Json
from paneproof.screen.styles import FRAME


class Grok(Agent):
    kind, title = "grok", "Grok"
    markers = Markers("│ ❯", "/usage", idle=("Shift+Tab:mode",), working=("Esc:cancel",))
    starter: ClassVar[Json] = {
        "usage_marker": "Weekly limit",
        "clear_prompt": "/new",
        "slash_delivery": "type",
        "close_keys": ["esc"],
        "dialog_next_tab_keys": ["tab"],
        "tier": {"model": "grok-4.6", "effort": "low"},
    }
    bypass_flag = "--always-approve"

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["--model", model, *(["--reasoning-effort", effort] if effort else [])]

    def read_limits(self, rows: list[str]) -> Usage:
        rows = [row for row in map(_inside_frame, rows) if row]
        window, credits, plan = None, None, None
        for row, following in zip(rows, [*rows[1:], ""], strict=False):
            heading = re.fullmatch(r"Weekly limit(?: \((.+)\))?", row)
            if inline := re.match(rf"Weekly limit: *{NUMBER}%", row):
                window, plan = used_window(float(inline[1])), None
            elif heading and (used := re.fullmatch(f"{NUMBER}%", following.lstrip(BAR + " "))):
                window, plan = used_window(float(used[1])), heading[1]
            elif window and (resets := re.match(r"(?:Next reset|Resets): *(\S.*)", row)):
                window["resets"] = resets[1]
            elif balance := re.match(rf"Credits: *(-?)\$?(-?){NUMBER}", row):
                credits = float(balance[3]) * (-1 if balance[1] or balance[2] else 1)
        return Usage({"Weekly limit": window} if window else {}, credits, plan)


def _inside_frame(row: str) -> str:
    """A dialog is drawn over the chat, so only what is between its borders is its own."""
    borders = [index for index, char in enumerate(row) if char in FRAME]
    start, end = (borders[0] + 1 if borders else 0), (borders[-1] if borders[1:] else None)
    return row[start:end].strip()


AGENT = Grok()
