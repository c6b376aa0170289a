"""Claude Code."""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof.agents.base import Agent
from paneproof.core.model import Role


def role_of(argv: Sequence[str]) -> Role | None:
    from paneproof.agents.claude.old import OLD

    program, *rest = map(basename, argv[:2])
    if program in ("node", "bun") and rest in (["claude"], ["claude.js"]):
        return Role.LAUNCHER
    is_ours = re.fullmatch(r"claude(-(x86_64|aarch64)-.*)?(\.exe)?", program)
    return OLD.read_command("", argv[1:]).role if is_ours else None


AGENT = Agent("claude", "Claude Code", role_of, is_provable=True)
