"""Grok. It can be probed, but it keeps no records from which to prove it at rest."""

from collections.abc import Sequence
from posixpath import basename

from paneproof.agents.base import Agent
from paneproof.core.model import Role


def role_of(argv: Sequence[str]) -> Role | None:
    program, *script = (basename(word).removesuffix(".js") for word in argv[:2])
    if program in ("node", "bun") and script == ["grok"]:
        return Role.LAUNCHER
    return Role.AGENT if program.removesuffix(".exe") == "grok" else None


AGENT = Agent("grok", "Grok", role_of, is_provable=False)
