"""Claude Code."""

import re
from collections.abc import Sequence
from itertools import takewhile

from paneproof.agents.base import Agent
from paneproof.core.model import Role

# Nix renames the program that it wraps, and Claude's installer names each file for its release.
_PROGRAM = (
    r"(.*/)?(claude(-(x86_64|aarch64)-[^/]*)?(\.exe)?|\.claude-(un)?wrapped_*"
    r"|claude/versions/\d+\.\d+\.\d+[^/]*)"
)
_SCRIPT = r"(.*/)?(claude(\.js)?|claude-code/cli-wrapper\.cjs)"
_SUBCOMMAND = (
    "accept-program|agents|attach|auth|auto-mode|doctor|gateway|import|install|logs|mcp|plugins?"
    "|purge|remote-control|respawn|rm|setup-token|stop|kill|ultrareview|update|upgrade"
)


def role_of(argv: Sequence[str]) -> Role | None:
    program, first = argv[0], "".join(argv[1:2])
    if re.fullmatch(r"(.*/)?(node|bun)", program) and re.fullmatch(_SCRIPT, first):
        return Role.LAUNCHER
    if not re.fullmatch(_PROGRAM, program):
        return None
    if first == "daemon":  # It runs the background sessions of every pane.
        return Role.DAEMON
    prints = {"-p", "--print"}.intersection(takewhile("--".__ne__, argv))
    return Role.OTHER if prints or re.fullmatch(_SUBCOMMAND, first) else Role.AGENT


AGENT = Agent("claude", "Claude Code", role_of, is_provable=True)
