"""GitHub Copilot CLI."""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof import agents
from paneproof.agents.base import Agent
from paneproof.core.model import Role

_HAS_NO_COMPOSER = {"--acp", "--environment-host", "--headless", "--prompt", "--server"}


def role_of(argv: Sequence[str]) -> Role | None:
    program, script = basename(argv[0]), "".join(argv[1:2])
    if program in ("node", "bun") and re.search(r"(^|/)copilot(/npm-loader\.js)?$", script):
        return Role.LAUNCHER
    if not re.fullmatch(r"\.?copilot(-(linux|linuxmusl|darwin)-\w+|-(un)?wrapped)?", program):
        return None
    if script.endswith("js"):  # It runs its extensions with its own program.
        return Role.OTHER
    words = list(agents.resumer("copilot").parse(argv[1:]))
    if any(isinstance(each, str) for each in words):
        return None  # This is one of its commands, or one of AWS's program of the same name.
    names = {each.name for each in words if not isinstance(each, str)}
    return Role.OTHER if names & _HAS_NO_COMPOSER else Role.AGENT


AGENT = Agent("copilot", "Copilot", role_of, is_provable=True)
