"""Reads the process table, which shows what no multiplexer does: all that lives in a pane."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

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

Table = tuple[Process, ...] | Unknown
# It takes a command line, and a function that returns the text of a script which that names.
ReadCommand = Callable[[Sequence[str], Callable[[str], str | None]], Command]

_CENSUS_SECONDS = 0.25  # Looks within this time share one census, and add only new processes to it.
_MAX_SCRIPT = 1 << 14  # bytes
_UNREADABLE = Process(0, 0, 0, 0, "unreadable", "?", Command(argv_digest([])), None, 0, 0)


class System(Protocol):
    """What `linux` and `macos` both offer. Each function can raise `OSError`, and no other error.

    For one process, `ProcessLookupError` means that it has ended, and `PermissionError` that it
    cannot be read. A function that takes several leaves those out.
    """

    def pids(self) -> set[int]: ...

    def status(self, pid: int) -> Process:
        """All but its command, its folder and its streams."""

    def states(self, pids: Collection[int]) -> dict[int, str]:
        """The states that `status` cannot tell."""

    def children(self, pid: int) -> set[int]:
        """Empty if this system keeps no such list."""

    def parents(self, pids: Collection[int]) -> dict[int, int]:
        """Empty if this system has the quicker `children`."""

    def argv(self, pid: int) -> list[str]: ...

    def environment(self, pid: int) -> dict[str, str]: ...

    def executable(self, pid: int) -> str: ...

    def folder(self, pid: int) -> str: ...

    def open_files(self, pid: int) -> list[str]: ...

    def streams(self, pids: Collection[int]) -> dict[int, tuple[Stream, Stream]]:
        """Standard input and output."""

    def open_terminals(self, pids: Collection[int]) -> dict[int, list[str]]:
        """A name for each terminal among the standard streams, in the order of those."""

    def devices(self, pids: Collection[int]) -> dict[int, str]:
        """A path that opens the terminal from which it reads."""

    def foreground_groups(self, pids: Collection[int]) -> dict[int, int]:
        """The process group that its terminal serves. It is not positive if there is none."""


def system() -> System:
    return _system_named(sys.platform)


@lru_cache(maxsize=1)
def _system_named(platform: str) -> System:
    if platform == "linux":
        from paneproof.host import linux

        return linux
    if platform == "darwin":
        from paneproof.host import macos

        return macos
    raise OSError(f"paneproof reads processes on Linux and macOS only, not {platform}")


def table(root: int | None, recorded: Iterable[int] = ()) -> Table:
    """The live processes of the pane with this root process, and those with `recorded` ids."""
    return tables([root], [recorded], lambda argv, _: Command(argv_digest(argv)))[0]


def tables(
    roots: Sequence[int | None], recorded: Sequence[Iterable[int]], read_command: ReadCommand
) -> list[Table]:
    """As `table`, for several panes in one pass."""
    try:
        panes = _members([root for root in roots if root], _CENSUS_SECONDS)
        members = [panes[root] if root else {} for root in roots]
        wanted = [{*each, *map(int, more)} for each, more in zip(members, recorded, strict=True)]
        found = _describe(set().union(*wanted), read_command)
        return [_table(found, *each) for each in zip(roots, wanted, members, strict=True)]
    except OSError as error:
        return [Unknown(f"The process table cannot be read: {error}.")] * len(roots)


def have_no_new_process(looks: Sequence[Look]) -> list[bool]:
    """For each look, whether its pane has gained no process since."""
    roots = [look.pane.root_pid or 0 for look in looks]
    try:
        panes = _members([root for root in roots if root], census_seconds=float("inf"))
        seen = [{process.pid for process in known_processes(look)} for look in looks]
        new = [panes.get(root, {}).keys() - pids for root, pids in zip(roots, seen, strict=True)]
        return [not any(map(_status, pids)) for pids in new]
    except OSError:
        return [False] * len(looks)


def birth_of(pid: int) -> float | None:
    """None if there is no such process. Raises if that cannot be told."""
    try:
        return now.birth if (now := _status(int(pid))) else None
    except OSError as error:
        raise PaneproofError("state_error", f"Process {pid} cannot be read: {error}.") from None


def may_be_alive(process: Process | Root) -> bool:
    """False only if this very process is known to have ended."""
    try:
        return birth_of(process.pid) == process.birth
    except PaneproofError:
        return True


def send_signal(process: Process, number: int) -> None:
    """Signal this very process, if it is still alive."""
    with suppress(OSError, PaneproofError):
        if birth_of(process.pid) == process.birth:
            os.kill(process.pid, number)


def pids() -> set[int]:
    """The ids of all processes. This and the next five raise `OSError`, as `System` says."""
    return system().pids()


def argv(pid: int) -> list[str]:
    return system().argv(pid)


def environment(pid: int) -> dict[str, str]:
    return system().environment(pid)


def executable(pid: int) -> str:
    return system().executable(pid)


def folder(pid: int) -> str:
    return system().folder(pid)


def open_files(pid: int) -> list[str]:
    return system().open_files(pid)


def arguments(pid: int) -> list[str]:
    """A command line as Herdr reports it, or [] if it cannot be read."""
    with suppress(OSError):
        return [_text(word) for word in argv(pid) if word]
    return []


def children(pid: int) -> set[int]:
    return system().children(pid) | _grouped(system().parents(pids()).items())[pid]


def lineage() -> tuple[int, ...]:
    """This process, its session's leader and its ancestors."""
    return os.getpid(), os.getsid(0), *_ancestors(os.getppid())


@lru_cache(maxsize=1)
def _ancestors(parent: int) -> tuple[int, ...]:
    found = [parent]
    with suppress(OSError):
        while found[-1] > 1:
            found.append(system().status(found[-1]).parent)
    return tuple(found)


class _Census(NamedTuple):
    """What can tie any process of the machine to a pane, by its id."""

    taken_at: float
    sessions: dict[int, int]
    parents: dict[int, int]
    terminals: dict[int, list[str]]


_latest_census = _Census(float("-inf"), {}, {}, {})


def _census(seconds: float) -> _Census:
    """The latest one if it is younger than `seconds`, with every process that has begun since.

    A process can leave its session and its parent but never join another, so an older answer can
    only make a pane's table too wide.
    """
    global _latest_census
    old, now = _latest_census, time.monotonic()
    if now - old.taken_at >= seconds:
        old = _Census(now, {}, {}, {})
    listed = pids()
    census = _Census(old.taken_at, old.sessions.copy(), old.parents.copy(), old.terminals.copy())
    for pid in old.sessions.keys() - listed:
        del census.sessions[pid]
        census.parents.pop(pid, None)
        census.terminals.pop(pid, None)
    fresh = listed - old.sessions.keys()
    while fresh:
        for pid in fresh:
            with suppress(ProcessLookupError):
                census.sessions[pid] = os.getsid(pid)
        # A job that forks and exits during a pass leaves a child that the pass never listed.
        fresh = set() if fresh <= census.sessions.keys() else pids() - listed
        listed |= fresh
    begun = census.sessions.keys() - old.sessions.keys()
    census.parents.update(system().parents(begun))
    census.terminals.update(system().open_terminals(begun))
    _latest_census = census
    return census


class _Tie(NamedTuple):
    """What ties a process to a pane. It is all that is known of one that cannot be read."""

    parent: int = 0
    session: int = 0
    has_terminal: bool = False


def _members(roots: Sequence[int], census_seconds: float) -> dict[int, dict[int, _Tie]]:
    """For each root: its session, whatever else has its terminal open, and all below those."""
    if not roots:
        return {}
    host, census = system(), _census(census_seconds)
    terminal_of = {root: names[0] for root in roots if (names := census.terminals.get(root))}
    sessions, terminals = set(roots), set(terminal_of.values())
    in_session = _grouped(pair for pair in census.sessions.items() if pair[1] in sessions)
    on_terminal = _grouped(
        (pid, name)
        for pid, names in census.terminals.items()
        for name in names
        if name in terminals
    )
    below, panes = _grouped(census.parents.items()), {}
    for root in roots:
        session = {root, *in_session[root]}
        users = on_terminal[terminal_of.get(root)] - {os.getpid()}
        if not users <= session and (process := _status(root)):
            users.discard(process.parent)  # That is the multiplexer, with every pane below it.
        panes[root] = ties = {
            pid: _Tie(0, root if pid in session else 0, pid in users) for pid in session | users
        }
        queue = list(ties)
        for pid in queue:
            for child in host.children(pid) | below[pid]:
                if child not in ties:
                    ties[child] = _Tie(parent=pid)
                    queue.append(child)
    return panes


def _grouped(pairs: Iterable[tuple[int, object]]) -> dict[object, set[int]]:
    """The ids of processes, by the value that is paired with each."""
    found = defaultdict(set)
    for pid, value in pairs:
        found[value].add(pid)
    return found


def _status(pid: int) -> Process | None:
    """None if it has ended."""
    try:
        return system().status(pid)
    except ProcessLookupError:
        return None


def _describe(pids: set[int], read_command: ReadCommand) -> dict[int, Process | None]:
    """Each live process. One that cannot be read is None."""
    host = system()
    states, streams = host.states(pids), host.streams(pids)
    found: dict[int, Process | None] = {}
    for pid in pids:
        try:
            process, words = host.status(pid), []
            with suppress(PermissionError):
                words = [_text(word) for word in host.argv(pid)]
        except ProcessLookupError:
            continue
        except PermissionError:
            found[pid] = None
            continue
        try:
            cwd = _text(host.folder(pid))
        except OSError:
            cwd = None
        stdin, stdout = streams.get(pid, (Stream.OTHER, Stream.OTHER))
        found[pid] = replace(
            process,
            state=states.get(pid, process.state),
            # A program that sets its own title can put its arguments into its name.
            name=(_text(process.name).split() or ["?"])[0],
            command=read_command(words, partial(_script, process)),
            cwd=cwd,
            stdin=stdin,
            stdout=stdout,
        )
    return found


def _table(
    found: dict[int, Process | None], root: int | None, pids: set[int], ties: dict[int, _Tie]
) -> Table:
    rows = []
    for pid in sorted(pid for pid in pids if pid in found):
        process, tie = found[pid], ties.get(pid)
        if not (process or tie):  # It may be the one on record, or a later holder of its id.
            return Unknown(f"Process {pid} exists, and cannot be read.")
        tie = tie or _Tie()
        process = process or replace(_UNREADABLE, pid=pid, parent=tie.parent, session=tie.session)
        is_outside = tie.has_terminal and process.session != root
        rows.append(replace(process, uses_terminal=True) if is_outside else process)
    return tuple(rows)


def _script(process: Process, path: str) -> str | None:
    """The text of a short script, unless that has changed since the process began to run it."""
    with suppress(OSError):
        path = os.path.join(folder(process.pid), path)
        if os.path.isfile(path):
            with open(path, "rb") as file:
                text = file.read(_MAX_SCRIPT + 1)
                if len(text) <= _MAX_SCRIPT and os.fstat(file.fileno()).st_ctime <= process.started:
                    return text.decode(errors="replace")
    return None


def _text(raw: str) -> str:
    """Replace bytes that are not UTF-8, as Herdr does."""
    return raw if raw.isascii() else os.fsencode(raw).decode(errors="replace")
