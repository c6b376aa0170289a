"""Finds the processes of a pane in the process table, and ends them."""

import contextlib
import os
import signal
import time
import uuid
from collections.abc import Callable, Iterator

import psutil

from .install import as_launched
from .wire import Json

_MARK = "PANEPROOF_TEST_FAMILY"


def in_group(group: int) -> list[Json]:
    """The members of a process group, as `pane.process_info` lists them."""
    members = []
    for process in _matching(lambda pid: os.getpgid(pid) == group):
        with contextlib.suppress(psutil.Error):
            name, argv = as_launched(process.name(), [word for word in process.cmdline() if word])
            command = {"argv": argv, "cmdline": " ".join(argv)}
            members.append({"pid": process.pid, "name": name, **command, "cwd": process.cwd()})
    return members


def cwd(pid: int) -> str | None:
    try:
        return psutil.Process(pid).cwd()
    except psutil.Error:
        return None


def in_session(leader: int) -> list[psutil.Process]:
    return _matching(lambda pid: os.getsid(pid) == leader)


def end_session(leader: int) -> None:
    """Signal everything in a POSIX session, ever more firmly, until it is gone."""
    members = in_session(leader)
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL):
        _signal(members, number)


def end_descendants(pid: int) -> None:
    """Kill everything below a process."""
    with contextlib.suppress(psutil.NoSuchProcess):
        while members := list(filter(lives, psutil.Process(pid).children(recursive=True))):
            _signal(members, signal.SIGKILL)


@contextlib.contextmanager
def family() -> Iterator[dict[str, str]]:
    """Yield a variable to hand to children, and afterwards kill each process that inherited it.

    A daemon leaves its parent and its session, but takes its environment along.
    """
    mark, older = uuid.uuid4().hex, set(psutil.process_iter())

    def inherited(pid: int) -> bool:
        process = psutil.Process(pid)
        return process not in older and process.environ().get(_MARK) == mark

    try:
        yield {_MARK: mark}
    finally:
        while members := _matching(inherited):
            _signal(members, signal.SIGKILL)


def _matching(test: Callable[[int], bool]) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if pid and test(pid):
                found.append(psutil.Process(pid))
    return found


def _signal(members: list[psutil.Process], number: int) -> None:
    for process in filter(lives, members):
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
    deadline = time.monotonic() + 0.25
    while any(map(lives, members)) and time.monotonic() < deadline:
        time.sleep(0.002)


def lives(process: psutil.Process | int) -> bool:
    """Whether a process, or the one with this pid, has not ended yet."""
    try:
        process = psutil.Process(process) if isinstance(process, int) else process
        # A process whose first thread has ended is listed as a zombie while the others go on.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False
