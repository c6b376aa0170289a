"""Tells by a lock whether the command that began a dispatch or a probe is still running."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from paneproof.core.model import sha256
from paneproof.dispatch.foreman.paths import our_folder
from paneproof.host import locks, writer


@contextmanager
def announced(state_path: str, name: str) -> Iterator[None]:
    """Enter this before the name is saved. Raises if another command is running under it."""
    path = _path(state_path, name)
    if not os.path.exists(path):
        writer.write(path, b"")
    with locks.exclusive(path.removesuffix(".lock")):
        try:
            yield
        finally:
            with suppress(OSError):
                os.unlink(path)


def is_running(state_path: str, name: str) -> bool:
    path = _path(state_path, name)
    try:
        with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        # A lock that cannot be examined may be held.
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _path(state_path: str, name: str) -> str:
    """A name can hold any character."""
    return our_folder(state_path, "running", f"{sha256(name.encode())[:16]}.lock")
