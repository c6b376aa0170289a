"""Reads the process table, which shows what no multiplexer does: all that lives in a pane."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import psutil
from msgspec.structs import replace

from paneproof.core.errors import PaneproofError
from paneproof.core.model import (
    Command,
    Look,
    Process,
    Root,
    Stream,
    Unknown,
    argv_digest,
    known_processes,
)
from paneproof.host import ps

Table = tuple[Process, ...] | Unknown
ReadCommand = Callable[[Sequence[str]], Command]

_ENDED = (ProcessLookupError, psutil.NoSuchProcess)
_FACTS = ["ppid", "status", "name", "cmdline", "cwd", "num_threads", "memory_info"]


def _digest_only(argv: Sequence[str]) -> Command:
    return Command(argv_digest(argv))


def table(root: int | None, recorded: Iterable[int] = ()) -> Table:
    """The live processes in or below the session of `root`, and those with `recorded` ids."""
    return tables([root], [recorded], _digest_only)[0]


def tables(
    roots: Sequence[int | None], recorded: Sequence[Iterable[int]], read_command: ReadCommand
) -> list[Table]:
    """As `table`, for several panes in one pass."""
    if sys.platform not in ("linux", "darwin"):
        reason = f"paneproof reads processes on Linux and macOS only, not {sys.platform}."
        return [Unknown(reason)] * len(roots)
    try:
        members = _members([root for root in roots if root])
        wanted = [
            {*more, *members.get(root or 0, ())} for root, more in zip(roots, recorded, strict=True)
        ]
        found = {
            each.pid: each
            for each in (_describe(pid, read_command) for pid in set().union(*wanted))
            if each
        }
        _add_streams(found, [pid for pids in members.values() for pid in pids - members.keys()])
        if sys.platform == "darwin" and found:
            _correct_states(found)
        return [tuple(found[pid] for pid in sorted(pids) if pid in found) for pids in wanted]
    except (OSError, psutil.Error) as error:
        return [Unknown(f"The process table cannot be read: {error}.")] * len(roots)


def birth_of(pid: int) -> float | None:
    """None if there is no such process. Raises if that cannot be told."""
    if isinstance(found := table(None, [pid]), Unknown):
        raise PaneproofError("state_error", found.reason)
    return found[0].birth if found else None


def may_be_alive(process: Process | Root) -> bool:
    """False only if this very process is known to have ended."""
    found = table(None, [process.pid])
    return isinstance(found, Unknown) or any(each.birth == process.birth for each in found)


def have_no_new_process(looks: Sequence[Look]) -> list[bool]:
    """For each look, whether its pane has gained no process since."""
    try:
        members = _members([look.pane.root_pid for look in looks if look.pane.root_pid])
        seen = [{process.pid for process in known_processes(look)} for look in looks]
        return [
            not any(map(_describe, members.get(look.pane.root_pid or 0, set()) - pids))
            for look, pids in zip(looks, seen, strict=True)
        ]
    except (OSError, psutil.Error):
        return [False] * len(looks)


def arguments(pid: int) -> list[str]:
    """A process's command line, or [] if it has ended. Only for a process that we launched."""
    with suppress(psutil.Error):
        return [_text(word) for word in psutil.Process(pid).cmdline() if word]
    return []


def agent_with_argument(word: str, kind: str) -> int | None:
    """The id of a live agent of this kind that has this word among its arguments."""
    for process in psutil.process_iter(["cmdline"]):
        argv = process.info["cmdline"] or ()
        if word in argv and kind in os.path.basename("".join(argv[:1])):
            return process.pid
    return None


def send_signal(process: Process, number: int) -> None:
    """Signal this very process, if it is still alive."""
    with suppress(OSError, psutil.Error):
        if (now := _describe(process.pid)) and now.birth == process.birth:
            os.kill(process.pid, number)


def children(pid: int) -> set[int]:
    return _children(pid) if _lists_children() else _children_of_all()[pid]


def lineage() -> tuple[int, ...]:
    """This process, its session's leader and its ancestors."""
    return os.getpid(), os.getsid(0), *_ancestors(os.getppid())


@lru_cache(maxsize=1)
def _ancestors(parent: int) -> tuple[int, ...]:
    pids = [parent]
    with suppress(psutil.Error):
        while pids[-1] > 1:
            pids.append(psutil.Process(pids[-1]).ppid())
    return tuple(pids)


def _members(roots: Sequence[int]) -> dict[int, set[int]]:
    """For each root, the ids of all that is in its session or below it."""
    sessions = _sessions() if roots else {}
    # Linux can list a process's children. Elsewhere, every process is asked for its parent.
    everyone = None if not roots or _lists_children() else _children_of_all()
    members = {}
    for root in roots:
        found = [root, *(pid for pid in sessions.get(root, ()) if pid != root)]
        members[root] = seen = set(found)
        for pid in found:
            children = (_children(pid) if everyone is None else everyone[pid]) - seen
            found += children
            seen |= children
    return members


def _sessions() -> dict[int, list[int]]:
    sessions: dict[int, list[int]] = defaultdict(list)
    asked: set[int] = {0}
    missed_one = True
    # A job that forks and exits during a pass leaves a child that the pass never listed.
    while missed_one:
        missed_one, fresh = False, set(psutil.pids()) - asked
        for pid in fresh:
            try:
                sessions[os.getsid(pid)].append(pid)
            except ProcessLookupError:
                missed_one = True
        asked |= fresh
    return sessions


def _lists_children() -> bool:
    return sys.platform == "linux" and os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _children(pid: int) -> set[int]:
    children: set[int] = set()
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            path = f"/proc/{pid}/task/{thread}/children"
            with suppress(FileNotFoundError, ProcessLookupError), open(path, "rb", 0) as listed:
                children.update(map(int, listed.read().split()))
    return children


def _children_of_all() -> dict[int, set[int]]:
    children: dict[int, set[int]] = defaultdict(set)
    for pid in psutil.pids():
        with suppress(*_ENDED):
            children[psutil.Process(pid).ppid()].add(pid)
    return children


def _describe(pid: int, read_command: ReadCommand = _digest_only) -> Process | None:
    try:
        process = psutil.Process(int(pid))
        facts = process.as_dict(_FACTS)
        started, session, group = (
            process.create_time(),
            os.getsid(process.pid),
            os.getpgid(process.pid),
        )
    except _ENDED:
        return None
    # A process whose first thread has exited is listed as a zombie while the others work on.
    if facts["status"] == psutil.STATUS_ZOMBIE and (facts["num_threads"] or 0) <= 1:
        return None
    return Process(
        pid=process.pid,
        parent=facts["ppid"] or 0,
        session=session,
        group=group,
        state=facts["status"] or "unknown",
        # A program that sets its own title can put its arguments into its name.
        name=(_text(facts["name"] or "").split() or ["?"])[0],
        command=read_command([_text(word) for word in facts["cmdline"] or ()]),
        cwd=facts["cwd"] and _text(facts["cwd"]),
        started=started,
        # Linux counts from boot, and derives the wall-clock time from a boot time that moves.
        birth=round(started - psutil.boot_time(), 2) if sys.platform == "linux" else started,
        memory=facts["memory_info"].rss if facts["memory_info"] else 0,
    )


def _correct_states(found: dict[int, Process]) -> None:
    """On macOS psutil calls a sleeping process running, and only `ps` can tell the two apart."""
    for pid, (letters,) in ps.columns(found, "stat").items():
        if found[pid].state == psutil.STATUS_RUNNING and letters[0] in "SI":
            found[pid] = replace(found[pid], state=psutil.STATUS_SLEEPING)


def _add_streams(found: dict[int, Process], pids: Sequence[int]) -> None:
    """These tell a helper from a job, so a pane's root process needs none."""
    pids = [pid for pid in pids if pid in found]
    listed: dict[int, dict[str, tuple[str, str]]] = {}
    if pids and sys.platform != "linux":
        with suppress(OSError):  # Then no process passes for a helper by its streams.
            listed = ps.standard_streams(pids)
    for pid in pids:
        stdin, stdout = (
            _linux_stream(pid, number)
            if sys.platform == "linux"
            else _stream(*listed.get(pid, {}).get(number, ("", "")))
            for number in "01"
        )
        found[pid] = replace(found[pid], stdin=stdin, stdout=stdout)


def _linux_stream(pid: int, number: str) -> Stream:
    try:
        mode = os.stat(link := f"/proc/{pid}/fd/{number}").st_mode
        return _stream(
            "PIPE" if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) else "", os.readlink(link)
        )
    except OSError:
        return Stream.OTHER


def _stream(kind: str, name: str) -> Stream:
    """`kind` is a type as lsof spells it."""
    if kind in ("PIPE", "FIFO", "unix"):
        return Stream.PIPE
    if name.startswith(("/dev/pts/", "/dev/tty")):
        return Stream.TERMINAL
    return Stream.NULL if name == os.devnull else Stream.OTHER


def _text(raw: str) -> str:
    """Replace bytes that are not UTF-8, as Herdr does."""
    return os.fsencode(raw).decode(errors="replace")
