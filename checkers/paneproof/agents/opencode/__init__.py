"""OpenCode."""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof import agents
from paneproof.agents.base import Agent
from paneproof.core.model import Role

# Any other word is the project's folder. `attach` shows the work of a server that we cannot see.
_COMMANDS = (
    r"acp|agent|attach|auth|completion|console|db|debug|export|generate|github|import|mcp|models"
    r"|plug(in)?|pr|providers|run|serve|session|stats|uninstall|upgrade|web"
)


def role_of(argv: Sequence[str]) -> Role | None:
    program, *rest = map(basename, argv[:2])
    if program in ("node", "bun") and rest == ["opencode"]:
        return Role.LAUNCHER
    if not re.fullmatch(r"\.?opencode(\.exe|-(un)?wrapped)?", program):
        return None
    words = (each for each in agents.resumer("opencode").parse(argv[1:]) if isinstance(each, str))
    return Role.OTHER if re.fullmatch(_COMMANDS, next(words, "")) else Role.AGENT


AGENT = Agent("opencode", "OpenCode", role_of, is_provable=True)
