"""The locks of a state: the one held to change it, and those that show a command in flight."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, sha256
from paneproof.dispatch.foreman.paths import Paths, is_in_use, our_folder
from paneproof.host import files, locks, writer
from paneproof.host.folders import root

_LONGEST_WAIT = 120.0  # seconds


@contextmanager
def transaction(
    paths: Paths,
    *,
    begins: bool = False,
    dry_run: bool = False,
    wait_seconds: float | None = None,
    slims: bool = True,
) -> Iterator[None]:
    """Hold the home guard and the state's lock, waiting up to `wait_seconds` for the latter.

    A dry run makes no file for either. Nor does a mistyped path, unless the command `begins` a
    state where there is none. Any other run first `slims` a state of our own.
    """
    create = begins or (is_in_use(paths.state) and not dry_run)
    with ExitStack() as held:
        if paths.uses_a_default:
            guard = os.path.join(root("state"), ".foreman-home.lock")
            has_foreman = os.path.isdir(os.path.join(root("state"), "foreman"))
            busy = PaneproofError("usage_error", f"The foreman is moving its home ({guard}).")
            held.enter_context(locks.shared(guard, busy, create=create and has_foreman))
        _await_turn(held, paths.state, wait_seconds, create)
        if create and slims and _may_be_ours(paths.state):
            from paneproof.dispatch.foreman.slimming import slim

            slim(paths.state)
        yield


def _await_turn(held: ExitStack, state_path: str, seconds: float | None, create: bool) -> None:
    """Keep waiting while the state changes: the lock is then changing hands, and is not stuck."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while True:
        before = _last_write(state_path)
        try:
            return held.enter_context(locks.exclusive(state_path, seconds, create=create))
        except PaneproofError:
            if _last_write(state_path) == before or time.monotonic() > deadline:
                raise


def _last_write(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


@contextmanager
def announced(state_path: str, name: str) -> Iterator[None]:
    """Enter this before the name is saved. Raises if another command is running under it."""
    path = _running_path(state_path, name)
    if not os.path.exists(path):
        writer.write(path, b"")
    with locks.exclusive(path.removesuffix(".lock")):
        try:
            yield
        finally:
            with suppress(OSError):
                os.unlink(path)


def is_running(state_path: str, name: str) -> bool:
    path = _running_path(state_path, name)
    try:
        with open(path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        # A lock that cannot be examined may be held.
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _running_path(state_path: str, name: str) -> str:
    """A name can hold any character."""
    return our_folder(state_path, "running", f"{sha256(name.encode())[:16]}.lock")


class _Marked(msgspec.Struct):
    paneproof: Json


def _may_be_ours(path: str) -> bool:
    """This only skims the file, so that a large state of the foreman's is not loaded twice."""
    try:
        msgspec.json.decode(files.require(path, files.LARGE_LIMIT).content, type=_Marked)
    except (Refused, ValueError, RecursionError):
        return False
    return True
