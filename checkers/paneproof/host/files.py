"""Reads a file's bytes without ever blocking on it or taking in more than its limit."""

import os
import stat
import time
from collections.abc import Callable

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import ABSENT, Absent, File, Unknown
from paneproof.core.rules import Rule
from paneproof.core.verdict import Place, Refusal

MIB = 1 << 20
_COARSEST_TIME_NS = 1_000_000_000

SMALL_LIMIT = 1 * MIB  # records, process-info archives and configs
SNAPSHOT_LIMIT = 4 * MIB
FROZEN_LIMIT = 16 * MIB  # COMMON and briefs
LARGE_LIMIT = 512 * MIB  # the state, its sidecars and archives

Locate = Callable[[str], str]  # from a path as the evidence spells it to the file to open


def as_given(path: str) -> str:
    return path


def read(path: str, limit: int, locate: Locate = as_given) -> File | Absent:
    """Raises `Refused` if something is there that cannot be read, a dangling link included."""

    def refused(rule: Rule, cause: str) -> Refused:
        return Refused([Refusal(rule, f"{path} {cause}.", Place(path))])

    try:
        real = locate(path)
        # Without O_NONBLOCK, opening a FIFO waits for a writer.
        with open(real, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise refused(rules.FILE_UNREADABLE, "is not a regular file")
            if status.st_size > limit:
                raise Refused([too_large(path, limit)])
            return File(path, file.read(status.st_size), status.st_mtime)
    except FileNotFoundError:
        if presence(path, locate) is True:
            raise refused(rules.FILE_UNREADABLE, "is a link to nothing") from None
        return ABSENT
    except OSError as error:
        raise refused(rules.FILE_UNREADABLE, f"cannot be read: {error.strerror}") from None
    except ValueError:
        raise refused(rules.FILE_UNREADABLE, "is not a possible path") from None
    except MemoryError:
        raise refused(rules.FILE_TOO_LARGE, "does not fit in memory") from None


def too_large(path: str, limit: int) -> Refusal:
    message = f"{path} is over the limit of {limit // MIB} MiB."
    return Refusal(rules.FILE_TOO_LARGE, message, Place(path))


def require(path: str, limit: int, locate: Locate = as_given) -> File:
    """As `read`, but a missing file is refused too."""
    if (file := read(path, limit, locate)) is ABSENT:
        raise Refused([Refusal(rules.FILE_UNREADABLE, f"{path} does not exist.", Place(path))])
    return file


def observe(path: str | None, limit: int, locate: Locate = as_given) -> File | Absent | Unknown:
    """As `read`, but a file that cannot be read is `Unknown`."""
    try:
        return read(path, limit, locate) if path else ABSENT
    except Refused as error:
        return Unknown(error.message)


def presence(path: str, locate: Locate = as_given) -> bool | Unknown:
    """Whether anything at all is there."""
    try:
        os.lstat(os.path.join(locate(os.path.dirname(path)), os.path.basename(path)))
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        return Unknown(f"{path} cannot be examined: {error.strerror}.")
    return True


class Version:
    """Tells cheaply whether some files are still as they were when this was made."""

    def __init__(self, *paths: str) -> None:
        self._stamps = {path: _stamp(path) for path in paths}
        # A file's times are coarse, so one that is this fresh can change and keep them.
        recent = time.time_ns() - _COARSEST_TIME_NS
        fresh = (path for path, stamp in self._stamps.items() if stamp and stamp[0] > recent)
        self._contents = {path: observe(path, LARGE_LIMIT) for path in fresh}

    def is_current(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self._stamps.items()) and all(
            observe(path, LARGE_LIMIT) == content for path, content in self._contents.items()
        )


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_ino, status.st_size
