"""Reads processes from Linux's /proc. `processes.System` says what each function returns.

The files are read directly, since psutil takes longer to import than a look at a pane takes.
"""

import os
import re
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

from paneproof.core.model import Command, Process, Stream

_TICKS, _PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
_STATES = {b"R": "running", b"S": "sleeping", b"D": "disk-sleep", b"T": "stopped", b"I": "idle"}
# Columns of /proc/PID/stat, counted from the one after the name.
_STATE, _PARENT, _GROUP, _SESSION, _FOREGROUND, _THREADS, _START, _PAGES = 0, 1, 2, 3, 5, 17, 19, 21
_NAME_LENGTH = 15  # The kernel cuts a longer name.
_PTS = "/dev/pts/"
_CONTROL_GROUPS = "/sys/fs/cgroup"


def pids() -> set[int]:
    listed = set(map(int, filter(str.isdigit, os.listdir("/proc"))))
    return listed | _HIDDEN.beside(listed) if _hides_processes() else listed


def status(pid: int) -> Process:
    name, row = _stat(pid)
    # A process whose first thread has exited is listed as a zombie while the others work on.
    if row[_STATE] in b"ZX" and int(row[_THREADS]) <= 1:
        raise ProcessLookupError(f"process {pid} has ended")
    birth = round(int(row[_START]) / _TICKS, 2)
    return Process(
        pid=pid,
        parent=int(row[_PARENT]),
        session=int(row[_SESSION]),
        group=int(row[_GROUP]),
        state=_STATES.get(row[_STATE], "unknown"),
        name=_whole_name(pid, name),
        command=Command(""),
        cwd=None,
        started=_boot_time() + birth,
        birth=birth,
        memory=int(row[_PAGES]) * _PAGE,
    )


def states(pids: Collection[int]) -> dict[int, str]:
    return {}


def parents(pids: Collection[int]) -> dict[int, int]:
    found = {}
    for pid in () if _lists_children() else pids:
        with suppress(ProcessLookupError, PermissionError):
            found[pid] = int(_stat(pid)[1][_PARENT])
    return found


def children(pid: int) -> set[int]:
    found: set[int] = set()
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for thread in os.listdir(f"/proc/{pid}/task") if _lists_children() else ():
            with suppress(ProcessLookupError):
                found.update(map(int, _read(pid, f"task/{thread}/children").split()))
    return found


def argv(pid: int) -> list[str]:
    line = os.fsdecode(_read(pid, "cmdline"))
    return line.removesuffix("\0").split("\0") if line else []


def environment(pid: int) -> dict[str, str]:
    pairs = (each.partition("=") for each in os.fsdecode(_read(pid, "environ")).split("\0"))
    return {name: value for name, sign, value in pairs if name and sign}


def executable(pid: int) -> str:
    return _path(pid, "exe")


def folder(pid: int) -> str:
    return _path(pid, "cwd")


def open_files(pid: int) -> list[str]:
    try:
        links = [_link(pid, number) for number in os.listdir(f"/proc/{pid}/fd")]
    except FileNotFoundError:
        raise _why_missing(pid) from None
    return [each for each in links if each.startswith("/")]


def streams(pids: Collection[int]) -> dict[int, tuple[Stream, Stream]]:
    return {pid: (_stream(pid, "0"), _stream(pid, "1")) for pid in pids}


def open_terminals(pids: Collection[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for pid in pids:
        names = []
        for number in "012":
            try:
                name = os.readlink(link := f"/proc/{pid}/fd/{number}")
                if name.startswith(_PTS) and name not in names:
                    names.append(name)
                    # Each container numbers its terminals anew, on a file system of its own.
                    found.setdefault(pid, []).append(f"{name} on {os.stat(link).st_dev}")
            except PermissionError:
                break
            except OSError:  # It is closed, or its path is too long to be a terminal's.
                continue
    return found


def devices(pids: Collection[int]) -> dict[int, str]:
    # The link reaches the terminal even if the pane is in another mount namespace.
    return {pid: f"/proc/{pid}/fd/0" for pid in pids if _link(pid, "0").startswith(_PTS)}


def foreground_groups(pids: Collection[int]) -> dict[int, int]:
    groups = {}
    for pid in pids:
        with suppress(OSError):
            groups[pid] = int(_stat(pid)[1][_FOREGROUND])
    return groups


class _Hidden:
    """Finds the processes that a /proc with `hidepid=2` leaves out, even some of our own user's.

    The kernel still tells the session of any id. So every id is tried once, and after that only
    those that have been issued since.
    """

    _OVERLAP = 256  # An id is issued a moment before its process exists.

    def __init__(self) -> None:
        self._in_use: set[int] = set()
        self._forks = self._last_id = 0

    def beside(self, listed: set[int]) -> set[int]:
        self._in_use = set(filter(_exists, self._in_use)).union(filter(_exists, self._new_ids()))
        # A visible thread has an id too. It is not listed, but it can be found by that id.
        return {pid for pid in self._in_use - listed if not os.path.exists(f"/proc/{pid}")}

    def _new_ids(self) -> Iterable[int]:
        limit = int(_read("sys", "kernel/pid_max"))
        forks = int(_read(".", "stat").partition(b"\nprocesses ")[2].split()[0])
        last_id = int(_read(".", "loadavg").split()[-1])
        may_have_wrapped = last_id < self._last_id or forks - self._forks > limit // 2
        first = max(1, self._last_id - self._OVERLAP)
        self._forks, self._last_id = forks, last_id
        if may_have_wrapped:
            return _in_control_groups() or range(1, limit)
        return range(first, last_id + 1)


def _in_control_groups() -> set[int] | None:
    """Every process, if the control groups show them all. Trying four million ids takes seconds."""
    found: set[int] = set()
    unread: list[OSError] = []
    for group, _, _ in os.walk(_CONTROL_GROUPS, onerror=unread.append):
        try:
            with open(f"{group}/cgroup.procs", "rb") as listed:
                found.update(map(int, listed.read().split()))
        except OSError as error:
            unread.append(error)
    is_whole = {1, os.getpid()} <= found and not any(isinstance(e, PermissionError) for e in unread)
    return found if is_whole else None


_HIDDEN = _Hidden()


@cache
def _hides_processes() -> bool:
    options = re.findall(rb"(?m)^\S+ /proc proc (\S+)", _read("self", "mounts"))
    return bool(options and re.search(rb"hidepid=(2|4|invisible|ptraceable)", options[-1]))


@cache
def _lists_children() -> bool:
    return os.path.exists("/proc/thread-self/children")


@cache
def _boot_time() -> float:
    return time.clock_gettime(time.CLOCK_REALTIME) - time.clock_gettime(time.CLOCK_BOOTTIME)


def _stat(pid: int) -> tuple[bytes, list[bytes]]:
    """Its name, which can hold any character, and the columns after that."""
    head, _, tail = _read(pid, "stat").rpartition(b")")
    return head.partition(b"(")[2], tail.split(maxsplit=_PAGES + 1)


def _whole_name(pid: int, name: bytes) -> str:
    cut = os.fsdecode(name)
    program = os.path.basename("".join(argv(pid)[:1])) if len(name) >= _NAME_LENGTH else ""
    return program if program.startswith(cut) else cut


def _stream(pid: int, number: str) -> Stream:
    if (name := _link(pid, number)).startswith((_PTS, "/dev/tty")):
        return Stream.TERMINAL
    if name == os.devnull:
        return Stream.NULL
    with suppress(OSError):
        mode = os.stat(f"/proc/{pid}/fd/{number}").st_mode
        return Stream.PIPE if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) else Stream.OTHER
    return Stream.OTHER


def _link(pid: int, number: str) -> str:
    """What a descriptor is open on, or "" if that cannot be read."""
    try:
        return os.readlink(f"/proc/{pid}/fd/{number}")
    except OSError:
        return ""


def _path(pid: int, link: str) -> str:
    try:
        path = os.readlink(f"/proc/{pid}/{link}")
    except FileNotFoundError:
        raise ProcessLookupError(f"process {pid} has ended") from None
    bare = path.removesuffix(" (deleted)")
    return path if bare == path or os.path.exists(path) else bare


def _read(folder: int | str, name: str) -> bytes:
    try:
        descriptor = os.open(f"/proc/{folder}/{name}", os.O_RDONLY)
    except FileNotFoundError:
        if isinstance(folder, str):
            raise
        raise _why_missing(folder) from None
    try:
        content = b""
        while more := os.read(descriptor, 1 << 15):
            content += more
        return content
    finally:
        os.close(descriptor)


def _why_missing(pid: int) -> OSError:
    if not os.path.exists(f"/proc/{pid}") and _exists(pid):
        return PermissionError(f"/proc hides process {pid}")
    return ProcessLookupError(f"process {pid} has ended")


def _exists(pid: int) -> bool:
    try:
        os.getsid(pid)
    except (ProcessLookupError, OverflowError):
        return False
    return pid > 0
