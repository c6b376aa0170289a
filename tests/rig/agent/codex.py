"""Codex's screens."""

import os
from itertools import pairwise

from .behaviour import OLD_CODEX
from .frame import Frame, bar, bold, dim, hanging, rule, styled
from .state import State

_LIMITS = [
    f"  {dim('5h limit:            ')}[{bar(63)}] 63% left{dim(' (resets 13:45)')}",
    f"  {dim('Weekly limit:        ')}[{bar(38)}] 38% left{dim(' (resets 11:45 on 5 Jan)')}",
]
_SHORTCUTS = f"{bold('?')} for shortcuts"


def draw(state: State, cols: int, args: list[str]) -> Frame:
    if state.screen == "dialog":
        return Frame("", _trust() if state.behaviour.dialog == "trust" else _migration(), [], [])
    version, folder = state.behaviour.version, os.getcwd()
    title = ("⠋ " if state.working else "") + os.path.basename(folder)
    body = ["", f"  >_ {bold('OpenAI Codex')}{dim(f' (v{version})')}", f"     {dim(folder)}", ""]
    for text in state.transcript:
        body += _entry(text, cols)
    if state.screen == "usage":
        return Frame(title, body, [], _status_view())
    edge = "" if version == OLD_CODEX else rule(cols)
    above = [f"• Working (0s • {bold('esc')} to interrupt)", ""] if state.working else []
    if state.suggesting:
        above += [styled("1;7", "› /status      show the session's status"), "  /statusline"]
    draft = hanging(f"{bold('›')} ", state.shown, cols, breaks=" /-")
    if not state.draft:
        draft = [draft[0] + dim("Ask Codex to do anything")]
    footer = _footer(state, _model(args), folder)
    if version == OLD_CODEX and state.screen == "starting":
        footer.insert(0, "")
    return Frame(title, body, [*above, edge, *draft], [edge, *footer])


def _model(args: list[str]) -> str:
    pairs = dict(pairwise(args))
    efforts = [arg.partition("=")[2] for arg in args if arg.startswith("model_reasoning_effort=")]
    model = pairs.get("-m") or pairs.get("--model", "gpt-6-sol")
    return f"{model} {efforts[-1] if efforts else 'medium'}"


def _footer(state: State, model: str, folder: str) -> list[str]:
    if state.queued:
        return [f"  {bold('Waiting for startup')}  · {bold('esc')} cancel"]
    if state.screen == "starting":
        return ["" if state.draft else f"  {_SHORTCUTS}"]
    return [
        f"  {styled('38;2;246;226;183', model)} · {styled('38;2;171;223;167', folder)}",
        "" if state.draft else f"  {bold('←')} for agents · {_SHORTCUTS}",
    ]


def _entry(text: str, cols: int) -> list[str]:
    if text == "/status":
        account = f"  {dim('Account:             ')}user@example.invalid (Plus)"
        return [styled("35", text), "", account, "", *_LIMITS, ""]
    return [*hanging(styled("1;2", "› "), text, cols, breaks=" /-"), ""]


def _status_view() -> list[str]:
    return [
        f"  >_ {bold('Session status')}",
        "",
        f"  {styled('1;4', ' Overview ')} {dim(' Configuration ')} {dim(' Session ')}",
        "",
        *_LIMITS,
        "",
        f"  {bold('←/→')}{dim(' tabs · ')}{bold('esc')}{dim(' close')}",
    ]


def _trust() -> list[str]:
    return [
        "",
        bold("  Folder access"),
        f"  {dim(os.getcwd())}",
        "",
        "  Trust this folder?",
        "",
        styled("1;7", "› 1. Trust and continue"),
        "  2. Back to Agent Command Center",
        "",
        f"  {bold('enter')}{dim(' continue · ')}{bold('esc')}{dim(' back')}",
    ]


def _migration() -> list[str]:
    return [
        "",
        "  Meet GPT-6 Sol",
        "",
        styled("1;7", "› 1. Try new model"),
        "  2. Use existing model",
        "",
        f"  {bold('enter/esc')}{dim(' confirm · ')}{bold('^c')}{dim(' quit')}",
    ]
