"""Where our own files lie, by the XDG specification."""

import os

_ROOTS = {"state": "~/.local/state", "config": "~/.config", "cache": "~/.cache"}


def root(kind: str) -> str:
    """The user's folder for "state", "config" or "cache". A relative variable is ignored."""
    named = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
    return named if os.path.isabs(named) else os.path.abspath(os.path.expanduser(_ROOTS[kind]))


def state(*names: str) -> str:
    return os.path.normpath(os.path.join(root("state"), "paneproof", *names))


def cache() -> str:
    return os.path.join(root("cache"), "paneproof")


def closed_folder() -> str:
    """The receipts of ordinary panes. They need no state file."""
    return state("closed")
