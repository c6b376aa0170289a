"""Claude Code's screens."""

import os

from .frame import Frame, bar, bold, hanging, rule, styled
from .state import State

_USAGE = [
    "  Current session",
    f"  {bar(13)} 13% used",
    "  Resets 6pm (UTC)",
    "",
    "  Current week (all models)",
    f"  {bar(41)} 41% used",
    "  Resets Jan 5 at 9am (UTC)",
]
_COST = ["  Session", "  Estimated cost:         $0.0000"]
_LOADING = ["  Loading usage data…"]


def draw(state: State, cols: int, args: list[str]) -> Frame:
    if state.screen == "starting":
        return Frame("", [], [], [])
    if state.screen == "dialog":
        return Frame("", [rule(cols), *_trust()], [], [])
    title = f"{'◐' if state.working else '✳'} Claude Code"
    body = ["", f" ▐▛███▛█   {bold('Claude Code')} v2.1.358", f"  ▝▝ ▝▝    {os.getcwd()}", ""]
    if state.behaviour.notice:
        body += [*hanging("∷ ", state.behaviour.notice, cols), ""]
    for text in state.transcript:
        body += [*hanging("❯ ", text, cols), ""]
    if state.screen == "usage":
        rows = {"no-limits": _COST, "loading": _LOADING}.get(state.behaviour.usage, _USAGE)
        return Frame(title, body, [], ["▔" * cols, *rows, "", "  ←/→ to switch · esc to close"])
    draft = hanging("❯\u00a0", state.shown, cols)
    draft[-1] += styled("7", " ")
    mode = "bypass permissions" if "--dangerously-skip-permissions" in args else "auto mode"
    hint = " · esc to interrupt" if state.working else ""
    footer = f"  ⏵⏵ {mode} on (shift+tab to cycle){hint}"
    menu = ["  ❯ /usage      Show plan usage"] if state.suggesting else []
    return Frame(title, body, [*menu, rule(cols), *draft], [rule(cols), footer])


def _trust() -> list[str]:
    return [
        f" {bold('Trust this folder?')}",
        "",
        f" {bold(os.getcwd())}",
        "",
        " ❯ No, exit",
        "   Yes, I trust this folder",
        "",
        " enter to confirm · esc to cancel",
    ]
