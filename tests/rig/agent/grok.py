"""Grok's screens. They follow the markers and formats that others parse, not a recording."""

from .frame import Frame, bar, bold, hanging
from .state import State

_TABS = [
    ["Context", f"{bar(2)}  2%"],
    [
        "Weekly limit (Team Plan)",
        f"{bar(18)}  18%",
        "Resets: January 5, 07:30",
        "Credits: $4.25",
    ],
]
_TRUST = ["Trust this folder?", "", "1. Yes", "2. No", "", "Enter:confirm"]


def draw(state: State, cols: int, args: list[str]) -> Frame:
    if state.screen == "starting":
        return Frame("", [], [], [])
    if state.screen == "dialog":
        return Frame("grok", _boxed(_TRUST, cols), [], [])
    title = "⠋ Thinking - grok" if state.working else "grok"
    body = ["", f"  {bold('Grok')}", ""]
    for text in state.transcript:
        body += [*hanging("❯ ", text, cols), ""]
    if state.screen == "usage":
        return Frame(title, body, [], [*_boxed(_TABS[state.tab], cols), "  Tab:next  Esc:close"])
    *box, bottom = _boxed(hanging("❯ ", state.shown, cols - 4), cols)
    hint = "Esc:cancel" if state.working else "Shift+Tab:mode"
    return Frame(title, body, box, [bottom, f"  {hint}  │  Ctrl+.:shortcuts"])


def _boxed(rows: list[str], cols: int) -> list[str]:
    edge = "─" * (cols - 2)
    return [f"╭{edge}╮", *(f"│ {row.ljust(cols - 4)} │" for row in rows), f"╰{edge}╯"]
