"""Runs the real Herdr, Codex and Claude Code in private, offline."""

from .discovery import claude_binary, codex_binaries, herdr_binary
from .herdr import RealHerdr, make_repository
from .panes import Pane

__all__ = [
    "Pane",
    "RealHerdr",
    "claude_binary",
    "codex_binaries",
    "herdr_binary",
    "make_repository",
]
