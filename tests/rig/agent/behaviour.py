"""What a stand-in agent can be told to do."""

from typing import NamedTuple

OLD_CODEX, NEW_CODEX = "0.167.2", "0.177.4"

CHOICES = {
    "kind": ("codex", "claude", "grok"),
    "version": (OLD_CODEX, NEW_CODEX),
    "start": ("ok", "fail", "die", "hang"),
    "dialog": (None, "trust", "migration"),
    "usage": ("ok", "second-enter", "no-limits", "loading", "dialog", "deaf"),
}


class Behaviour(NamedTuple):
    kind: str
    version: str = NEW_CODEX
    """The Codex to imitate. The old one prints its status inline and words its error otherwise."""
    start: str = "ok"
    """`fail` exits soon after it gets a draft, `die` exits at once, `hang` waits for SIGUSR1."""
    delay: float = 0.0
    """Seconds spent starting."""
    turn: float = 1.0
    """Seconds spent on each prompt."""
    dialog: str | None = None
    """Opens after starting. Enter takes its preselected answer."""
    error: str | None = None
    """Replaces the whole error line, `Error: ` included."""
    usage: str = "ok"
    """What Enter on the usage command does. `no-limits` is Claude's view under an API key."""
    notice: str | None = None
    """Claude opens with this text, marked like a reply."""

    def error_line(self) -> str:
        if self.error is not None:
            return self.error
        if self.start == "die":
            return "Error: failed to initialize state database: database is locked"
        phase = " during TUI bootstrap" if self.version == OLD_CODEX else ""
        cause = "workspace routing discovery failed (code -32603)"
        return f"Error: account/read failed{phase}: account/read failed: {cause}"
