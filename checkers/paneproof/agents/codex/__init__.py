"""Codex. It calls a conversation a thread.

A Codex works in its own process, or through a daemon that all panes with the same home share.
"""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof.agents.base import Agent
from paneproof.core.model import Role

# `resume` and `fork` are the only subcommands that lead to the ordinary composer.
_OTHER_SUBCOMMANDS = (
    r"a|e|agents|app|apply|archive|cloud|completion|debug|delete|doctor|exec|features|help|login"
    r"|logout|mcp|plugin|queue|remote-control|review|sandbox|unarchive|update"
    r"|(app|exec|mcp)-server|migrate-[a-z-]+"
)
# Any other app-server belongs to whoever started it, and ends with them.
_OF_THE_DAEMON = {"--managed-daemon", "pid-update-loop"}


def role_of(argv: Sequence[str]) -> Role | None:
    program, *rest = map(basename, argv[:2])
    if program in ("node", "bun") and rest in (["codex"], ["codex.js"]):
        return Role.LAUNCHER
    if not re.fullmatch(r"codex(-(x86_64|aarch64)-.*)?(\.exe)?", program):
        return None
    from paneproof.agents.codex.resume import RESUMER  # Most processes are not Codex's.

    words = argv[1 : argv.index("--") if "--" in argv else None]
    subcommand = next((each for each in RESUMER.parse(words) if isinstance(each, str)), "")
    if subcommand == "app-server" and _OF_THE_DAEMON.intersection(words):
        return Role.DAEMON
    is_helper = any(word.startswith("--codex-run-as-") for word in rest)
    return Role.OTHER if is_helper or re.fullmatch(_OTHER_SUBCOMMANDS, subcommand) else Role.AGENT


AGENT = Agent("codex", "Codex", role_of, is_provable=True)
