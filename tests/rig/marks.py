"""Runs a test on each server or each real agent. What is not installed is skipped."""

import pytest

from . import RealHerdr, StandInHerdr, Tmux, agent_binaries
from .mock.accounts import SIGN_INS

_NEWEST = {kind: next(reversed(agent_binaries(kind).values()), None) for kind in SIGN_INS}
CODEXES, CODEX, CLAUDE = agent_binaries("codex"), _NEWEST["codex"], _NEWEST["claude"]
AGENTS = {kind: {kind: program} for kind, program in _NEWEST.items()}
"""The options that give a server this real agent, with a model to talk to."""
AGENTS["codex"]["sign_in"] = "api"


def needs(kind):
    return pytest.mark.skipif(not _NEWEST[kind], reason=f"{kind} is not installed")


def each_of(*kinds):
    """Runs a test with each of these real agents as its `kind`."""
    cases = [pytest.param(kind, marks=[pytest.mark.real, needs(kind)]) for kind in kinds]
    return pytest.mark.parametrize("kind", cases)


needs_codex, needs_claude = needs("codex"), needs("claude")
each_codex = pytest.mark.parametrize("version", CODEXES)
each_agent = each_of("codex", "claude")

_HERDRS = [StandInHerdr, pytest.param(RealHerdr, marks=pytest.mark.real)]
either_herdr = pytest.mark.parametrize("server", _HERDRS)
each_server = pytest.mark.parametrize("server", [Tmux, *_HERDRS])
