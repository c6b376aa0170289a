"""Reads the process table, which shows what Herdr's list of the foreground leaves out."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch

import psutil

from paneproof.proof.evidence import Process, Unknown

_ENDED = (ProcessLookupError, psutil.NoSuchProcess)


def table(shell: int | None, recorded: Iterable[int] = ()) -> tuple[Process, ...] | Unknown:
    """The live processes in or below the session of `shell`, and those with `recorded` ids."""
    if sys.platform not in ("linux", "darwin"):
        return Unknown(f"paneproof reads processes on Linux and macOS only, not {sys.platform}.")
    try:
        pids = {*recorded, *(_at_stake(shell) if shell else ())}
        return tuple(process for pid in sorted(pids) if (process := _describe(int(pid))))
    except (OSError, psutil.Error) as error:
        return Unknown(f"The process table cannot be read: {error}.")


def _at_stake(shell: int) -> set[int]:
    sessions: dict[int, int] = {}
    # A job that forks and exits during a pass leaves a child that the pass never listed.
    while fresh := [pid for pid in psutil.pids() if pid and pid not in sessions]:
        for pid in fresh:
            sessions[pid] = -1
            with suppress(*_ENDED):
                sessions[pid] = os.getsid(pid)
        if all(sessions[pid] != -1 for pid in fresh):
            break
    found = [
        shell,
        *(pid for pid, session in sessions.items() if session == shell and pid != shell),
    ]
    seen = set(found)
    for pid in found:
        found += (children := _children(pid) - seen)
        seen |= children
    return seen


def _children(pid: int) -> set[int]:
    children: set[int] = set()
    with suppress(*_ENDED):
        process = psutil.Process(pid)
        # psutil reads every process on the machine to find the children. Linux can list them.
        if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
            return {child.pid for child in process.children()}
        for thread in process.threads():
            path = f"/proc/{pid}/task/{thread.id}/children"
            with suppress(FileNotFoundError), open(path, "rb") as listed:
                children.update(map(int, listed.read().split()))
    return children


def _describe(pid: int) -> Process | None:
    try:
        process = psutil.Process(pid)
        facts = process.as_dict(["ppid", "status", "name", "cmdline", "cwd", "num_threads"])
        started, session = process.create_time(), os.getsid(pid)
        logs = _rollouts(process) if facts["name"] == "codex" else ()
    except _ENDED:
        return None
    # A process whose first thread has exited is listed as a zombie while the others work on.
    if facts["status"] == psutil.STATUS_ZOMBIE and (facts["num_threads"] or 0) <= 1:
        return None
    # Linux counts from boot, and derives the wall-clock time from a boot time that moves.
    birth = round(started - psutil.boot_time(), 2) if sys.platform == "linux" else started
    name, argv = _text(facts["name"] or "?"), tuple(map(_text, facts["cmdline"] or ()))
    cwd = facts["cwd"] and _text(facts["cwd"])
    state = facts["status"] or "unknown"
    return Process(pid, facts["ppid"] or 0, session, state, name, argv, cwd, started, birth, logs)


def _rollouts(codex: psutil.Process) -> tuple[str, ...]:
    """Codex opens its log at the first turn, and keeps it open when the screen is cleared."""
    written = (each.path for each in codex.open_files() if getattr(each, "mode", "a") != "r")
    names = map(os.path.basename, written)
    return tuple(_text(name) for name in names if fnmatch(name, "rollout-*.jsonl"))


def _text(raw: str) -> str:
    """Replace bytes that are not UTF-8, as Herdr does."""
    return os.fsencode(raw).decode(errors="replace")


def lineage() -> tuple[int, ...]:
    """This process, its session's leader and its ancestors."""
    pids = [os.getpid(), os.getsid(0), os.getppid()]
    with suppress(psutil.Error):
        while pids[-1] > 1:
            pids.append(psutil.Process(pids[-1]).ppid())
    return tuple(pids)
