"""Keeps this process and its children from the files and servers of whoever started it."""

import contextlib
import os
import tempfile
from pathlib import Path

_INHERITED = (
    *("TMUX", "HERDR_", "FOREMAN_", "CLAUDE", "CODEX_", "ANTHROPIC_", "OPENAI_", "XDG_"),
    *("OPENCODE", "COPILOT_", "FORCE_COLOR", "NO_COLOR", "TTY_", "COLUMNS"),
)


@contextlib.contextmanager
def short_folder(parent="/tmp"):
    """A private folder for sockets, whose paths are limited to 104 bytes."""
    with tempfile.TemporaryDirectory(prefix="pp-", dir=parent) as folder:
        yield Path(folder).resolve()


@contextlib.contextmanager
def isolated(home):
    """While this lasts, Herdr and tmux are looked for in `home` and in an empty folder."""
    before = dict(os.environ)
    # The folder must exist, or tmux falls back on /tmp.
    with short_folder() as empty:
        for name in before:
            if name.startswith(_INHERITED):
                del os.environ[name]
        os.environ.update(HOME=str(home), TMUX_TMPDIR=str(empty))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
