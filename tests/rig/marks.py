"""Runs a test on each server or each real agent. What is not installed is skipped."""

import pytest

from . import RealHerdr, StandInHerdr, Tmux, claude_binary, codex_binaries

CODEXES, CLAUDE = codex_binaries(), claude_binary()
_NEWEST = max(CODEXES, key=lambda version: [int(n) for n in version.split(".")], default=None)
CODEX = CODEXES.get(_NEWEST)
AGENTS = {"codex": {"codex": CODEX, "sign_in": "api"}, "claude": {"claude": CLAUDE}}
"""The options that give a server this real agent, with a model to talk to."""

needs_codex = pytest.mark.skipif(not CODEX, reason="Codex is not installed")
needs_claude = pytest.mark.skipif(not CLAUDE, reason="Claude Code is not installed")
each_codex = pytest.mark.parametrize("version", CODEXES)
each_agent = pytest.mark.parametrize(
    "kind",
    [
        pytest.param("codex", marks=[pytest.mark.real, needs_codex]),
        pytest.param("claude", marks=[pytest.mark.real, needs_claude]),
    ],
)

_HERDRS = [StandInHerdr, pytest.param(RealHerdr, marks=pytest.mark.real)]
either_herdr = pytest.mark.parametrize("server", _HERDRS)
each_server = pytest.mark.parametrize("server", [Tmux, *_HERDRS])
