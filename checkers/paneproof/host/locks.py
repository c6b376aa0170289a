"""Locks as the foreman takes them: BSD `flock`, on files that stay empty and are never deleted."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from paneproof.core.errors import PaneproofError

PATIENCE = 2.0  # seconds; a dispatch or a watcher holds its lock for one write at a time
_NOTICE_SECONDS = 0.2  # A wait that is longer than this is worth telling of.

on_wait: Callable[[str], None] | None = None  # The command line sets this, to say what is awaited.


def exclusive(
    path: str, patience: float | None = None, *, create: bool = True
) -> AbstractContextManager[None]:
    """Hold the lock that guards the file at `path`, waiting up to `patience` seconds for it."""
    message = f"Another command holds the lock {path}.lock. Try again when it has finished."
    busy = PaneproofError("state_error", message)
    patience = PATIENCE if patience is None else patience
    return _flock(f"{path}.lock", fcntl.LOCK_EX, busy, patience, create)


def shared(path: str, busy: PaneproofError, *, create: bool) -> AbstractContextManager[None]:
    """Share the lock file at `path`, or raise `busy` at once."""
    return _flock(path, fcntl.LOCK_SH, busy, 0, create)


@contextmanager
def _flock(
    path: str, mode: int, busy: PaneproofError, patience: float, create: bool
) -> Iterator[None]:
    """Without `create`, nothing is opened for writing, and a missing file needs no lock."""
    start, tell = time.monotonic(), on_wait
    with ExitStack() as opened:
        try:
            if create:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            if create or os.path.exists(path):
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT if create else os.O_RDONLY
                descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
                opened.callback(os.close, descriptor)
                while not _try(descriptor, mode):
                    if (waited := time.monotonic() - start) >= patience:
                        raise busy
                    if tell and waited >= _NOTICE_SECONDS:
                        tell(f"Waiting up to {patience:g} s for the command that holds {path}.")
                        tell = None
                    time.sleep(0.002)
        except OSError as error:
            message = f"The lock {path} cannot be taken: {error.strerror}."
            raise PaneproofError("state_error", message) from None
        yield


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
