"""Reads a Codex's home folder, and the processes that work in it. It changes nothing there.

A process holds `thread-writer-locks/<id>.lock` open for each conversation that it has loaded,
used or not. The file itself can outlast the process, so only an open one counts.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from paneproof.agents.base import Damaged
from paneproof.agents.codex.ties import Thread
from paneproof.agents.commands import read_command
from paneproof.core.model import Role
from paneproof.host import lines

LOCKS = "thread-writer-locks"
_ID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_LOCK = re.compile(rf"/{LOCKS}/{_ID}\.lock$")
_LOG = re.compile(rf"/rollout-[^/]*{_ID}\.jsonl$")
_SCRATCH = re.compile(r"/codex-arg0\w+/\.lock$")
_FIRST_FRAME = """
    SELECT min(ts) AS ts FROM logs
    WHERE thread_id IS NULL AND process_uuid BETWEEN ? AND ? AND ts >= ?
    AND feedback_log_body LIKE 'tui startup initial frame%'
"""
_BUSY_SECONDS = 1.0


class Running:
    """A live Codex process. Raises `psutil.Error` if it cannot be examined."""

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)
        argv = self.process.cmdline()
        self.command, self.arguments = read_command(argv), argv[1:]
        self.cwd, self.environment = self.process.cwd(), self.process.environ()
        self.user_home = self.environment.get("HOME") or os.path.expanduser("~")
        named = self.environment.get("CODEX_HOME") or os.path.join(self.user_home, ".codex")
        self.home = Path(os.path.realpath(os.path.join(self.cwd, named)))
        self.files = [each.path for each in self.process.open_files()]
        self.logs = {match[1]: path for path in self.files if (match := _LOG.search(path))}
        self.loaded = {*self.logs, *(m[1] for m in map(_LOCK.search, self.files) if m)}

    @property
    def started(self) -> float:
        """The time of the scratch file that it makes first.

        The system's own figure can be a second early, and moves when the clock is set.
        """
        times = (_modified(Path(path)) for path in self.files if _SCRATCH.search(path))
        return next(filter(None, times), None) or self.process.create_time()

    def commands(self) -> Iterator[str]:
        """The id of the conversation of each command that it runs."""
        for child in self.process.children():
            # A command has a session of its own, which an MCP server has not. The screen tells of
            # a command that has hidden its environment.
            with suppress(OSError, psutil.Error):
                if os.getsid(child.pid) == child.pid:
                    yield child.environ().get("CODEX_THREAD_ID", "")


def all_running() -> Iterator[Running]:
    """Each Codex process that we may examine."""
    for process in psutil.process_iter(["cmdline"]):
        if os.path.basename((process.info["cmdline"] or [""])[0]).startswith("codex"):
            with suppress(OSError, psutil.Error):
                yield Running(process.pid)


class Home:
    """The home of this Codex. Its methods raise `Damaged`, `OSError` or `psutil.Error`."""

    def __init__(self, codex: Running) -> None:
        self.path = codex.home
        # The config can put the databases elsewhere. Codex does not always hold each one open.
        held = (os.path.dirname(path) for path in codex.files if path.endswith(".sqlite"))
        self._databases = Path(next(held, codex.environment.get("CODEX_SQLITE_HOME") or self.path))

    @property
    def is_blank(self) -> bool:
        """Whether no Codex has ever had a conversation here."""
        return not any((self.path / name).exists() for name in (LOCKS, "sessions"))

    def daemon(self) -> Running | None:
        """The daemon, if it runs."""
        pid = self._setting("daemon.pid", "pid", int)
        with suppress(psutil.NoSuchProcess, ValueError):
            daemon = Running(pid) if pid else None
            if daemon and daemon.command.role is Role.DAEMON and daemon.home == self.path:
                return daemon
        return None

    def has_remote_control(self, daemon: Running) -> bool:
        """Whether it is on by the daemon's settings, by its arguments or by a saved preference."""
        enrolled = self.rows("state", "SELECT * FROM remote_control_enrollments")
        return (
            bool(self._setting("settings.json", "remoteControlEnabled", bool))
            or "--remote-control" in daemon.arguments
            or any(row.get("remote_control_enabled") for row in enrolled)
        )

    def has_default_title(self, folder: str) -> bool:
        """Whether no config file that a Codex in this folder may read sets the title."""
        places = [self.path, Path("/etc/codex")]
        places += [each / ".codex" for each in (Path(folder), *Path(folder).parents)]
        files = (file for place in places for file in place.glob("*.toml") if file.is_file())
        return not any(any(lines.containing(str(file), b"terminal_title")) for file in files)

    def thread(self, thread_id: str, open_log: str | None = None) -> Thread:
        """What is on record of a conversation. One that is unused has no row."""
        # A Codex writes this file each time that it begins to show the conversation.
        opened = _modified(self.path / "tui-thread-reference-capabilities" / thread_id)
        for row in self.rows("state", "SELECT * FROM threads WHERE id = ?", thread_id):
            match row:
                case {"rollout_path": str(log), "cwd": str(folder), "source": str(source)}:
                    side_of = row.get("attached_thread_parent_id")
                    parent, name = side_of or _spawned_by(source), row.get("name")
                    log = open_log or log
                    return Thread(thread_id, opened, log, folder, name, parent, bool(side_of))
            raise Damaged("its table of conversations has a shape that paneproof does not know")
        return Thread(thread_id, opened, open_log)

    def first_frame(self, codex: Running) -> float | None:
        """When this Codex got past its first dialogs, if its debugging log still says so."""
        prefix = f"pid:{codex.process.pid}:"
        with suppress(Damaged):
            [row] = self.rows("logs", _FIRST_FRAME, prefix, f"{prefix}~", int(codex.started))
            return row["ts"] if isinstance(row["ts"], int) else None
        return None

    def rows(self, database: str, query: str, *values: object) -> list[dict[str, Any]]:
        """Query the newest version of a database, such as `state_5.sqlite` for "state"."""
        versions = self._databases.glob(f"{database}_*.sqlite")
        path = max(versions, key=lambda each: (len(each.name), each.name), default=None)
        if not (path and path.is_file()):
            raise Damaged(f"{self._databases} has no {database} database")
        # A reader would create the journal's files if nobody had the database open.
        mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
        try:
            address = f"{path.absolute().as_uri()}?{mode}"
            with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                return [dict(row) for row in connection.execute(query, values)]
        except sqlite3.Error as error:
            raise Damaged(f"{path}: {error}") from None

    def _setting(self, name: str, key: str, kind: type) -> Any:
        """A value in one of the daemon's JSON files, or None if there is none."""
        path = self.path / "app-server-daemon" / name
        if not path.is_file():
            return None
        with suppress(ValueError, AttributeError):
            value = json.loads(path.read_bytes()).get(key)
            if value is None or isinstance(value, kind):
                return value
        raise Damaged(f"{path} has a shape that paneproof does not know")


def _spawned_by(source: str) -> str | None:
    """A review and an approval's check name no parent. They end within their parent's turn."""
    if not source.startswith(('{"subagent"', '{"internal"')):
        return None
    return match[1] if (match := re.search(f'"parent_thread_id":"{_ID}"', source)) else ""


def _modified(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return None
