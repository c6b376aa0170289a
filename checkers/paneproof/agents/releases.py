"""Finds out what a release of an agent would show, by searching its program once."""

import json
import mmap
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from paneproof.core.errors import PaneproofError
from paneproof.core.model import digest
from paneproof.host import folders, processes, writer

T = TypeVar("T")


def program_of(pid: int) -> str:
    """The file that this process runs. On Linux that is right even after an upgrade."""
    link = f"/proc/{pid}/exe"
    return link if os.path.islink(link) else processes.executable(pid)


def mapped(program: str) -> mmap.mmap:
    """A program's bytes, to search without reading them all. The caller closes it."""
    with open(program, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def missing_wordings(program: str, wordings: Sequence[str]) -> tuple[str, ...]:
    """The wordings that the program does not hold. Raises `OSError`."""

    def search() -> list[str]:
        with mapped(program) as data:
            return [each for each in wordings if data.find(each.encode()) < 0]

    return tuple(remembered(program, list(wordings), search))


def remembered(program: str, question: object, answer: Callable[[], T]) -> T:
    """The answer, a JSON value, is worked out once for each program, and then read from a cache."""
    status = os.stat(program)
    key = digest([status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, question])
    path = os.path.join(folders.cache(), f"release-{key[:32]}.json")
    with suppress(OSError, ValueError), open(path, "rb") as file:
        known: T = json.load(file)
        return known
    found = answer()
    with suppress(PaneproofError):  # Without the cache it is only slower.
        writer.write(path, json.dumps(found).encode())
    return found
