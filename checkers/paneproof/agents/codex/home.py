"""Reads Codex's processes, and the databases of a home. It changes nothing. Raises `OSError`.

A process holds `thread-writer-locks/<id>.lock` open for each thread that it has loaded, used or
not. The file itself can outlast the process, so only an open one counts.
"""

import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from paneproof.agents.base import Damaged
from paneproof.agents.codex import role_of
from paneproof.agents.codex.facts import Job
from paneproof.agents.codex.resume import RESUMER
from paneproof.core.model import Role
from paneproof.host import lines, processes

LOCKS = "thread-writer-locks"
THREAD_VARIABLE = "CODEX_THREAD_ID"  # Each command has it.
ID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_LOCK = re.compile(rf"/{LOCKS}/{ID}\.lock( \(deleted\))?$")
_LOG = re.compile(rf"/rollout-[^/]*{ID}\.jsonl$")
_SCRATCH = re.compile(r"/codex-arg0\w+/\.lock$")
# Naming the columns makes a release that has renamed one fail with that name.
_THREAD = "SELECT rollout_path, cwd, source, name, * FROM threads WHERE id = ?"
_BUSY_SECONDS = 1.0


class Running:
    """A live process of Codex's, as it was when this was made."""

    def __init__(self, pid: int) -> None:
        self.pid, self.argv = pid, processes.argv(pid)
        self.role = role_of(self.argv) if self.argv else None
        self.options = {each.name: each.values for each in RESUMER.repeated(self.argv[1:])}
        self.cwd, self.environment = processes.folder(pid), processes.environment(pid)
        self.home = home_of(self.environment, self.cwd)
        self.files = processes.open_files(pid)
        self.logs = {match[1]: path for path in self.files if (match := _LOG.search(path))}
        self.loaded = {*self.logs, *(m[1] for m in map(_LOCK.search, self.files) if m)}
        # It makes a scratch file first. The system's own figure for its start can be a second
        # early, and moves when the clock is set.
        times = (modified(Path(path)) for path in self.files if _SCRATCH.search(path))
        self.started = next(filter(None, times), None) or processes.system().status(pid).started

    @property
    def is_remote(self) -> bool:
        return "--remote" in self.options or "--cloud" in self.options

    @property
    def uses_the_daemon(self) -> bool:
        return self.role is Role.AGENT and not (self.loaded or self.is_remote)

    @cached_property
    def jobs(self) -> tuple[Job, ...]:
        return jobs_among(processes.children(self.pid))


def home_of(environment: Mapping[str, str], folder: str) -> Path:
    user_home = environment.get("HOME") or os.path.expanduser("~")
    named = environment.get("CODEX_HOME") or os.path.join(user_home, ".codex")
    return Path(os.path.realpath(os.path.join(folder, named)))


def all_running() -> Iterator[Running]:
    """Each Codex and each daemon of Codex's that we may examine."""
    for pid in processes.pids():
        with suppress(OSError):
            argv = processes.argv(pid)
            if argv and role_of(argv) in (Role.AGENT, Role.DAEMON):
                yield Running(pid)


def jobs_among(children: set[int]) -> tuple[Job, ...]:
    """A command or a hook has a session of its own, which an MCP server has not. The daemon's
    updater has one too, and is left out.
    """
    found = []
    for pid in sorted(children):
        with suppress(ProcessLookupError):
            if os.getsid(pid) == pid and "pid-update-loop" not in processes.arguments(pid):
                found.append(Job(pid, processes.system().status(pid).started, _thread_of(pid)))
    return tuple(found)


def _thread_of(command: int) -> str | None:
    """macOS hides the environment of its own programs, such as the shell."""
    try:
        thread = processes.environment(command).get(THREAD_VARIABLE, "")
    except PermissionError:
        return None
    return thread if re.fullmatch(ID, thread) else None


class Row(NamedTuple):
    """What the database of threads has on one that has been used."""

    log: str
    folder: str
    name: str | None
    parent: str | None  # Empty for a review, which names none and ends within its parent's turn.
    is_side: bool


class _DaemonFile(Struct):
    pid: int | None = None
    has_remote_control: bool = field(default=False, name="remoteControlEnabled")


class Home(NamedTuple):
    """Where a Codex keeps its records."""

    path: Path
    databases: Path

    @classmethod
    def of(cls, codex: Running) -> "Home":
        # The config can put the databases elsewhere. Codex does not always hold each one open.
        held = (os.path.dirname(path) for path in codex.files if path.endswith(".sqlite"))
        named = codex.environment.get("CODEX_SQLITE_HOME") or codex.home
        return cls(codex.home, Path(next(held, named)))

    @property
    def is_blank(self) -> bool:
        """Whether it has neither of the folders that come with a first thread."""
        return not any((self.path / name).exists() for name in (LOCKS, "sessions"))

    def daemon_pid(self) -> int | None:
        """The id that the daemon last had."""
        return self._daemon_file("daemon.pid").pid

    def has_remote_control(self, daemon: Running) -> bool:
        """Whether it is on by the daemon's settings, by its arguments or by a saved preference."""
        enrolled = "SELECT 1 FROM remote_control_enrollments WHERE remote_control_enabled"
        return (
            self._daemon_file("settings.json").has_remote_control
            or "--remote-control" in daemon.options
            or bool(self.rows("state", enrolled))
        )

    def sets_the_title(self, folder: str) -> bool:
        """Whether any config file that a Codex in this folder may read does so."""
        places = [self.path, Path("/etc/codex")]
        places += [each / ".codex" for each in (Path(folder), *Path(folder).parents)]
        files = (file for place in places for file in place.glob("*.toml") if file.is_file())
        return any(any(lines.containing(str(file), b"terminal_title")) for file in files)

    def row(self, thread: str) -> Row | None:
        for row in self.rows("state", _THREAD, thread):
            side_of, source = row.get("attached_thread_parent_id"), row["source"]
            spawned_by = re.search(f'"parent_thread_id":"{ID}"', source)
            is_below = source.startswith(('{"subagent"', '{"internal"'))
            parent = side_of or (spawned_by[1] if spawned_by else "" if is_below else None)
            return Row(row["rollout_path"], row["cwd"], row["name"], parent, bool(side_of))
        return None

    def rows(self, database: str, query: str, *values: object) -> list[dict[str, Any]]:
        """Query the newest version of a database, such as `state_5.sqlite` for "state"."""
        versions = self.databases.glob(f"{database}_*.sqlite")
        path = max(versions, key=lambda each: (len(each.name), each.name), default=None)
        if not (path and path.is_file()):
            raise Damaged(f"{self.databases} has no {database} database")
        # A reader would create the journal's files if nobody had the database open.
        mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
        try:
            address = f"{path.absolute().as_uri()}?{mode}"
            with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                return [dict(row) for row in connection.execute(query, values)]
        except sqlite3.Error as error:
            raise Damaged(f"{path}: {error}") from None

    def _daemon_file(self, name: str) -> _DaemonFile:
        path = self.path / "app-server-daemon" / name
        return lines.decoded(path.read_bytes() if path.is_file() else b"{}", _DaemonFile, str(path))


def opened(home: Path, thread: str) -> float | None:
    """A Codex writes this file each time that it begins to show a thread."""
    return modified(home / "tui-thread-reference-capabilities" / thread)


def modified(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return None
