"""Reads processes on macOS, from psutil and, where that is wrong or silent, from `ps` and `lsof`.

`processes.System` says what each function returns.
"""

import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import psutil

from paneproof.core.model import Command, Process, Stream

_SECONDS = 10
_SYSTEM_FOLDERS = "/bin:/usr/bin:/usr/sbin"  # The last holds lsof, and is not on cron's PATH.
_STATES = {"R": "running", "S": "sleeping", "I": "sleeping", "U": "disk-sleep", "T": "stopped"}
_TERMINALS = ("/dev/tty", "/dev/pts/")


def pids() -> set[int]:
    return set(psutil.pids()) - {0}


def status(pid: int) -> Process:
    with _process(pid) as process, process.oneshot():
        if process.status() == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(pid)
        try:
            name = process.name()
        except SystemError:  # psutil reads the command line to complete a long name.
            name = ""
        try:
            memory = process.memory_info().rss
        except psutil.AccessDenied:
            memory = 0
        return Process(
            pid=pid,
            parent=process.ppid(),
            session=os.getsid(pid),
            group=os.getpgid(pid),
            state="unknown",
            name=name,
            command=Command(""),
            cwd=None,
            started=process.create_time(),
            birth=process.create_time(),
            memory=memory,
        )


def states(pids: Collection[int]) -> dict[int, str]:
    """psutil calls a sleeping process running, and a busy session leader sleeping."""
    return {pid: _STATES.get(word[0], "unknown") for pid, word in _ps("stat", pids).items()}


def parents(pids: Collection[int]) -> dict[int, int]:
    found = {}
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError), _process(pid) as process:
            found[pid] = process.ppid()
    return found


def children(pid: int) -> set[int]:
    return set()


def argv(pid: int) -> list[str]:
    with _process(pid) as process:
        return process.cmdline()


def environment(pid: int) -> dict[str, str]:
    with _process(pid) as process:
        if variables := process.environ():
            return variables
    # The system's own programs, such as /bin/zsh, seem to have none.
    raise PermissionError(f"macOS hides the environment of process {pid}")


def executable(pid: int) -> str:
    with _process(pid) as process:
        return process.exe()


def folder(pid: int) -> str:
    with _process(pid) as process:
        return process.cwd()


def open_files(pid: int) -> list[str]:
    with _process(pid) as process:
        return [each.path for each in process.open_files()]


def streams(pids: Collection[int]) -> dict[int, tuple[Stream, Stream]]:
    return {
        pid: (_stream(*files.get("0", ("", ""))), _stream(*files.get("1", ("", ""))))
        for pid, files in _lsof(pids).items()
    }


def open_terminals(pids: Collection[int]) -> dict[int, list[str]]:
    return {
        pid: [name for _, name in files.values() if name.startswith(_TERMINALS)]
        for pid, files in _lsof(pids).items()
    }


def devices(pids: Collection[int]) -> dict[int, str]:
    """psutil reads its map of terminals once, and so misses any that is made later."""
    return {pid: f"/dev/{name}" for pid, name in _ps("tty", pids).items() if name.strip("?")}


def foreground_groups(pids: Collection[int]) -> dict[int, int]:
    return {pid: int(group) for pid, group in _ps("tpgid", pids).items()}


@contextmanager
def _process(pid: int) -> Iterator[psutil.Process]:
    """Turns psutil's errors into the system's. It raises `SystemError` for some refusals."""
    try:
        yield psutil.Process(pid)
    except (psutil.NoSuchProcess, ValueError):
        raise ProcessLookupError(f"process {pid} has ended") from None
    except (psutil.Error, SystemError):
        raise PermissionError(f"macOS does not show process {pid}") from None


def _stream(kind: str, name: str) -> Stream:
    if kind in ("PIPE", "FIFO", "unix"):
        return Stream.PIPE
    if name.startswith(_TERMINALS):
        return Stream.TERMINAL
    return Stream.NULL if name == os.devnull else Stream.OTHER


def _ps(column: str, pids: Collection[int]) -> dict[int, str]:
    rows = map(str.split, _run("ps", "-o", "pid=", "-o", f"{column}=", pids=pids))
    return {int(row[0]): row[1] for row in rows if len(row) == 2}


def _lsof(pids: Collection[int]) -> dict[int, dict[str, tuple[str, str]]]:
    """For each process, the type and the name of each standard stream, by its number."""
    files: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
    fields: dict[str, str] = {}
    for row in _run("lsof", "-nPw", "-a", "-d", "0,1,2", "-F", "pftn", pids=pids):
        fields[row[0]] = row[1:]
        if row[0] == "n":  # The name is the last field of a descriptor.
            files[int(fields["p"])][fields["f"]] = fields.get("t", ""), fields["n"]
    return files


def _run(tool: str, *options: str, pids: Collection[int]) -> list[str]:
    """Both tools exit with 1 if a process has ended, so their status says nothing.

    They are asked about our own process too. An answer with no row at all is then a failure.
    """
    if not pids:
        return []
    program = shutil.which(tool) or shutil.which(tool, path=_SYSTEM_FOLDERS) or tool
    command = [program, *options, "-p", ",".join(map(str, {*pids, os.getpid()}))]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"{tool} did not answer within {_SECONDS} s") from None
    if not (rows := [row for row in done.stdout.decode(errors="replace").split("\n") if row]):
        raise OSError(f"{tool} gave no answer")
    return rows
