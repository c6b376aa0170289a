"""The foreman's locks: BSD `flock` on files that stay empty and are never deleted."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from paneproof.errors import PaneproofError
from paneproof.store.paths import Paths, is_in_use, root

PATIENCE = 2.0  # seconds; a dispatch or a watcher holds its lock for one write at a time


@contextmanager
def transaction(
    paths: Paths, *, begins: bool = False, dry_run: bool = False, patience: float = PATIENCE
) -> Iterator[None]:
    """Hold the home guard and the state's lock, waiting up to `patience` seconds for the latter.

    A dry run makes no file for either. Nor does a mistyped path, unless the command `begins` a
    state where there is none.
    """
    create = begins or (is_in_use(paths.state) and not dry_run)
    with ExitStack() as held:
        guard = os.path.join(root("state"), ".foreman-home.lock")
        has_foreman = os.path.isdir(os.path.join(root("state"), "foreman"))
        if paths.uses_a_default and (os.path.exists(guard) or (create and has_foreman)):
            busy = PaneproofError("usage_error", f"The foreman is moving its home ({guard}).")
            held.enter_context(_flock(guard, fcntl.LOCK_SH, busy))
        if create or os.path.exists(f"{paths.state}.lock"):
            held.enter_context(_exclusive(paths.state, patience))
        yield


@contextmanager
def supervision(path: str) -> Iterator[None]:
    with _exclusive(path, PATIENCE):
        yield


@contextmanager
def _exclusive(path: str, patience: float) -> Iterator[None]:
    message = f"Another command holds the lock {path}.lock. Try again when it has finished."
    with _flock(f"{path}.lock", fcntl.LOCK_EX, PaneproofError("state_error", message), patience):
        yield


@contextmanager
def _flock(path: str, mode: int, busy: PaneproofError, patience: float = 0) -> Iterator[None]:
    deadline = time.monotonic() + patience
    with ExitStack() as opened:
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(
                path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666
            )
            opened.callback(os.close, descriptor)
            while not _try(descriptor, mode):
                if time.monotonic() >= deadline:
                    raise busy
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
