"""Marks a dispatch as in flight while its `apply` runs. The mark dies with the process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from paneproof.observe import dossier
from paneproof.store import writer


@contextmanager
def marked(state_path: str, dispatch: str) -> Iterator[None]:
    """Enter this before the dispatch is saved, so that no reader ever competes for the mark."""
    path = dossier.path(state_path, dispatch, dossier.IN_FLIGHT)
    writer.write(path, b"")
    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            with suppress(OSError):
                os.unlink(path)
                os.rmdir(os.path.dirname(path))


def is_marked(state_path: str, dispatch: str) -> bool:
    path = dossier.path(state_path, dispatch, dossier.IN_FLIGHT)
    try:
        with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
