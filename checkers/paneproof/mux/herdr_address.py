"""Finds Herdr's socket by Herdr's own rules, without loading its adapter."""

import os
import re

from paneproof.core.errors import PaneproofError
from paneproof.core.text import quoted


def is_named_by_a_variable() -> bool:
    return "HERDR_SOCKET_PATH" in os.environ or "HERDR_SESSION" in os.environ


def socket_path() -> str:
    """One rule applies, and there is no fallback if its socket is missing."""
    env = os.environ
    if "HERDR_SOCKET_PATH" in env:
        return env["HERDR_SOCKET_PATH"]
    if "XDG_CONFIG_HOME" in env:
        root = env["XDG_CONFIG_HOME"]
    else:
        root = os.path.join(env["HOME"], ".config") if "HOME" in env else env.get("TMPDIR", "/tmp")
    session = env.get("HERDR_SESSION", "default")
    if session == "default":
        return os.path.join(root, "herdr", "herdr.sock")
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", session) or session in (".", ".."):
        raise PaneproofError("usage_error", f"HERDR_SESSION is {quoted(session)}, not a name.")
    return os.path.join(root, "herdr", "sessions", session, "herdr.sock")
