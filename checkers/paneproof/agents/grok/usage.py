"""Grok's screen and its usage view."""

import re
from typing import ClassVar

from paneproof.agents.composer import AgentScreen, Composer, Markers
from paneproof.agents.probed import BAR, NUMBER, Probed, Usage, UsageError, used_window
from paneproof.core.model import Json
from paneproof.core.text import quoted
from paneproof.screen.styles import FRAME

_LIMIT = r"(Weekly limit|Monthly limit|Usage)"  # Which of these it says depends on the plan.
# A bare "Usage" is a title, and starts no window.
_WINDOW_STARTS = ("Weekly limit", "Monthly limit", "Usage:", "Usage (")


class _Composer(Composer):
    markers = Markers("│ ❯", "/usage", idle=("Shift+Tab:mode",), working=("Esc:cancel",))

    def shows_work(self, screen: AgentScreen) -> bool:
        near = [*[row for row in screen.above if row.strip()][-4:], screen.footer]
        return any("esc to interrupt" in row for row in near)


class Grok(Probed):
    kind = "grok"
    composer = _Composer()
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

    def opens_limits(self, text: str) -> bool:
        rows = "\n".join(_inside_frame(row) for row in text.split("\n"))
        figure = rf"(?m)^{_LIMIT}(?: \(.+\))?[:\s{BAR}]+{NUMBER}%"
        return re.search(figure, rows) is not None

    def read_limits(self, rows: list[str]) -> Usage:
        rows = [row for row in map(_inside_frame, rows) if row]
        windows: dict[str, Json] = {}
        last, credits, plan = None, None, None
        for row, following in zip(rows, [*rows[1:], ""], strict=False):
            heading = re.fullmatch(rf"{_LIMIT}(?: \((.+)\))?", row)
            if inline := re.match(rf"{_LIMIT}: *{NUMBER}%", row):
                windows[inline[1]] = last = used_window(float(inline[2]))
                plan = None
            elif heading and (used := re.fullmatch(f"{NUMBER}%", following.lstrip(BAR + " "))):
                windows[heading[1]] = last = used_window(float(used[1]))
                plan = heading[2]
            elif row.startswith(_WINDOW_STARTS):
                raise UsageError(f"Grok shows {quoted(row)} with no figure that can be read.")
            elif last and (resets := re.match(r"(?:Next reset|Resets): *(\S.*)", row)):
                last["resets"] = resets[1]
            elif balance := re.match(rf"Credits: *(-?)\$?(-?){NUMBER}", row):
                credits = float(balance[3]) * (-1 if balance[1] or balance[2] else 1)
        return Usage(windows, credits, plan)


def _inside_frame(row: str) -> str:
    """A dialog is drawn over the chat, so only what is between its borders is its own."""
    borders = [index for index, char in enumerate(row) if char in FRAME]
    start, end = (borders[0] + 1 if borders else 0), (borders[-1] if borders[1:] else None)
    return row[start:end].strip()


PROBED = Grok()
