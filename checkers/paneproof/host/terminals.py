"""Asks the kernel about a pane's terminal: who would get input, and when a key was last read.

A terminal's access time moves whenever a process reads a key from it. Linux moves it only if it
lies in another 8-second step than now. So a time that we set further back, the input mark, stays
exactly as long as nobody types.
"""

import fcntl
import os
import termios
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from paneproof.core.model import TIME_STEP, Terminal, Unknown
from paneproof.host.processes import system

_MICROSECONDS = 1_000_000


def of_processes(pids: Sequence[int]) -> dict[int, Terminal | Unknown]:
    """The terminal of each of these root processes."""
    try:
        devices = system().devices(pids)
    except OSError as error:
        return dict.fromkeys(pids, Unknown(f"The pane's terminal cannot be found: {error}."))
    missing = Unknown("The pane's root process does not read from a terminal.")
    return {pid: read(devices[pid]) if pid in devices else missing for pid in pids}


def read(device: str) -> Terminal | Unknown:
    """Opening a terminal like this reads nothing from it, and moves none of its times."""
    try:
        descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            line_mode = bool(termios.tcgetattr(descriptor)[3] & termios.ICANON)
            has_unread = any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
            status = os.fstat(descriptor)
        finally:
            os.close(descriptor)
    except (OSError, termios.error) as error:
        return Unknown(f"The terminal {device} cannot be examined: {error.args[-1]}.")
    read_at = status.st_atime_ns // 1000 if _shows_keys() else None
    return Terminal(device, line_mode, has_unread, read_at, status.st_mtime)


def set_mark(terminal: Terminal | Unknown) -> int | None:
    """Set the input mark and return it. None means that this terminal cannot carry one."""
    if isinstance(terminal, Unknown) or terminal.read_at is None:
        return None
    with suppress(OSError):
        return _mark(terminal.device)
    return None


def foreground_groups(pids: Sequence[int]) -> dict[int, int]:
    """For each process that has a terminal, the process group that this terminal serves."""
    with suppress(OSError):
        groups = system().foreground_groups(pids)
        return {pid: groups[pid] for pid in pids if groups.get(pid, 0) > 0}
    return {}


def _mark(device: str) -> int:
    # The kernel's own times never have this fraction, so the mark cannot come back by chance.
    seconds, fraction = int(time.time()) - 2 * TIME_STEP, 1 + int.from_bytes(os.urandom(2))
    mark = seconds * _MICROSECONDS + fraction
    os.utime(device, ns=(mark * 1000, os.stat(device).st_mtime_ns))
    return mark


@cache
def _shows_keys() -> bool:
    """Try the mark on a terminal of our own: output must leave it, and a key must move it."""
    try:
        near, far = os.openpty()
        try:
            mark = _mark(os.ttyname(far))
            os.write(far, b".")
            stood = os.fstat(far).st_atime_ns // 1000 == mark
            os.write(near, b"\n")
            os.read(far, 1)
            return stood and os.fstat(far).st_atime_ns // 1000 != mark
        finally:
            os.close(near)
            os.close(far)
    except OSError:
        return False
