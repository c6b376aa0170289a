"""Reads OpenCode's log, which ties a process to its conversations, and their rows in its database.

Every OpenCode of a user shares those two files. The database also holds credentials, so it is
opened read-only, and only its conversations are asked for.
"""

import os
import re
import sqlite3
import time
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from msgspec import Struct

from paneproof.agents import releases
from paneproof.agents.base import Damaged, Topic
from paneproof.agents.opencode import role_of
from paneproof.agents.opencode.rest import HARMLESS_TOOLS, WORDINGS, OpenCodeFacts, Turns
from paneproof.core.model import TIME_STEP, Conversation, Look, Process, Release, Role, Terminal
from paneproof.host import lines, processes

_LINE = re.compile(rb"timestamp=(\S+) level=\w+ run=(\w+) message=(.*)")
_NAMES = re.compile(rb" session\.id=(\w+)")
_DATABASE = re.compile(r"/opencode[^/]*\.db$|/opencode/.*\.db$")
_SLACK_SECONDS = 60  # Lines are written in batches, and a process's start time is not exact.
_UNLOGGED_SECONDS = 10  # A turn is in the database at once, and in the log about a second later.
_MAX_CANDIDATES, _MAX_LINE = 20, 1 << 20

_TURNS = """
    select time_created, json_extract(data, '$.role'), json_extract(data, '$.time.completed'),
        json_extract(data, '$.finish')
    from message where session_id = ? and time_created >= ? order by time_created, id
"""
_TOOLS = """
    select json_extract(data, '$.tool'), min(time_created) from part
    where session_id = ? and time_created >= ? and json_extract(data, '$.type') = 'tool' group by 1
"""
_NEWEST_PROMPTS = """
    select session_id, time_created from (select * from message order by rowid desc limit 100)
    where time_created > ? and json_extract(data, '$.role') = 'user'
"""


class _Log(NamedTuple):
    """What the log says from a process's start on."""

    started: float
    own: list[str]  # the conversations that this process has run, the latest last
    named_at: dict[str, float]  # when any process last named each conversation


class _Picks(Struct):
    recent: list[dict[str, str]]


class _Reader:
    def release(self, process: Process) -> Release:
        program = releases.program_of(process.pid)
        version = releases.remembered(program, "version", lambda: _version_of(program))
        return Release(version, releases.missing_wordings(program, WORDINGS))

    def facts(self, process: Process, look: Look) -> OpenCodeFacts:
        files = _descriptors(process.pid)
        path, log = _database_among(files), _read_log(process, files)
        since = log.started * 1000
        with _opened(path) as database:
            run = dict.fromkeys(log.own + _not_yet_logged(database, log, look))
            turns = tuple(each for key in run if (each := _turns(database, key, since)))
            calls = [row for key in log.own for row in database.execute(_TOOLS, [key, since])]
            likely = [*reversed(log.own), *_named_by(processes.argv(process.pid))]
            candidates = _candidates(database, look.pane.title, process.cwd, likely)
        program = releases.program_of(process.pid)
        built_in = {name for name, _ in calls if _is_built_in(name, program)}
        return OpenCodeFacts(
            process.pid,
            log.started,
            path,
            turns,
            tuple(candidates),
            tuple(sorted({agent for agent, _ in candidates.values() if agent})),
            tuple(sorted({model for _, model in candidates.values() if model})),
            *_last_pick(processes.environment(process.pid)),
            tuple(sorted(built_in)),
            min((at / 1000 for name, at in calls if name not in built_in), default=None),
            _is_listening(process.pid, files),
        )

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        """Those that ran it last, or were started on it and have run no other since."""
        found = []
        for pid in processes.pids():
            with suppress(OSError, ValueError):
                if (argv := processes.argv(pid)) and role_of(argv) is Role.AGENT:
                    table = processes.table(None, [pid])
                    for process in table if isinstance(table, tuple) else ():
                        own = _read_log(process, _descriptors(pid)).own
                        found += [pid] if conversation.id in (own[-1:] or _named_by(argv)) else []
        return found

    def topic(self, conversation: Conversation) -> Topic:
        last = "select json_extract(data, '$.error.name') from message where session_id = :id"
        query = f"select title, ({last} order by time_created desc) from session where id = :id"
        if not conversation.path:
            return Topic("", False)
        with _opened(conversation.path) as database:
            title, error = database.execute(query, {"id": conversation.id}).fetchone() or ("", None)
        return Topic(title, error not in (None, "MessageAbortedError"))


READER = _Reader()


def _version_of(program: str) -> str:
    with releases.mapped(program) as data:
        at = data.rfind(b"--user-agent=opencode/")
        if not (named := re.match(rb"[^/]*/(\d[\w.-]*)", data[at : at + 80])):
            raise Damaged("its program does not name a version")
        return named[1].decode()


def _is_built_in(tool: str, program: str) -> bool:
    """The database does not say whose a tool is, but the program holds the names of its own."""
    return tool in HARMLESS_TOOLS or not releases.missing_wordings(program, [f'"{tool}"'])


def _descriptors(pid: int) -> dict[str, str]:
    """What each of the process's descriptors leads to, by its number."""
    if not os.path.isdir("/proc/self/fdinfo"):
        raise Damaged("only Linux can tell which conversations in them are this process's")
    found = {}
    for number in os.listdir(f"/proc/{pid}/fd"):
        with suppress(FileNotFoundError):
            found[number] = os.readlink(f"/proc/{pid}/fd/{number}")
    return found


def _database_among(files: Mapping[str, str]) -> str:
    paths = set(filter(_DATABASE.search, files.values()))
    if len(paths) != 1:
        raise Damaged("it does not have exactly one database open")
    return paths.pop()


def _last_pick(variables: Mapping[str, str]) -> tuple[str | None, float]:
    state = variables.get("XDG_STATE_HOME") or os.path.join(variables["HOME"], ".local/state")
    if not (path := Path(state, "opencode/model.json")).is_file():
        return None, 0
    recent = lines.decoded(path.read_bytes(), _Picks, str(path)).recent
    named = (f"{each['providerID']}/{each['modelID']}" for each in recent)
    return next(named, None), path.stat().st_mtime


def _is_listening(pid: int, files: Mapping[str, str]) -> bool:
    rows = []
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/{pid}/net/{table}") as file:
            rows += [line.split() for line in file]
    return any(row[3] == "0A" and f"socket:[{row[9]}]" in files.values() for row in rows)


def _read_log(process: Process, files: Mapping[str, str]) -> _Log:
    """A line names a run, and no pid. But each descriptor stands where its own last line ended."""
    ends = {}
    for number in (key for key, path in files.items() if "/log/opencode.log" in path):
        with open(f"/proc/{process.pid}/fdinfo/{number}") as file:
            ends[int(file.readline().split()[1])] = number
    if not any(ends):
        raise Damaged("it has written nothing to its log")
    with open(f"/proc/{process.pid}/fd/{ends[max(ends)]}", "rb") as file:
        runs = {_run_that_wrote_up_to(file, end) for end in ends if end}
        earliest, offsets = process.started - _SLACK_SECONDS, range(max(ends))
        start = bisect_left(offsets, earliest, key=lambda offset: _time_after(file, offset))
        # The clock may have been set since the process started.
        log = _read_from(file, max(0, start - 1), runs) or _read_from(file, 0, runs)
    if not log or log.started > process.started + _SLACK_SECONDS:
        raise Damaged("its log does not go back to its start, or has a level above INFO")
    return log


def _run_that_wrote_up_to(file: BinaryIO, end: int) -> bytes:
    text = file.read(end - file.seek(max(0, end - _MAX_LINE)))
    line = _LINE.match(text.removesuffix(b"\n").rpartition(b"\n")[2])
    if not line or file.tell() != end:
        raise Damaged("its log has been cut, or has a shape that paneproof does not know")
    return line[2]


def _read_from(file: BinaryIO, offset: int, runs: set[bytes]) -> _Log | None:
    """None unless these runs begin after the offset."""
    started, own, named_at = 0.0, {}, {}
    file.seek(offset)
    wanted = (each for each in file if b" session.id=" in each or b'"creating instance"' in each)
    for stamp, run, message in (line.groups() for line in map(_LINE.match, wanted) if line):
        if named := _NAMES.search(message):
            named_at[key := named[1].decode()] = _seconds(stamp)
            if run in runs:
                own[key] = named_at[key]
        elif run in runs:
            started = started or _seconds(stamp)
    return _Log(started, sorted(own, key=own.__getitem__), named_at) if started else None


def _time_after(log: BinaryIO, offset: int) -> float:
    log.seek(offset)
    line = next(filter(None, map(_LINE.match, log)), None)
    return _seconds(line[1]) if line else float("inf")


def _seconds(stamp: bytes) -> float:
    return datetime.fromisoformat(stamp.decode()).timestamp()


@contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
    """The database has a write-ahead log, so a reader keeps no writer waiting."""
    try:
        address = f"file:{quote(os.fsencode(path))}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=1)) as database:
            yield database
    except sqlite3.Error as error:
        raise Damaged(f"{path}: {error}") from None


def _not_yet_logged(database: sqlite3.Connection, log: _Log, look: Look) -> list[str]:
    """The conversations with a prompt so new that no log has it, if it may have been typed here."""
    recent = time.time() - _UNLOGGED_SECONDS
    key_read_at = look.terminal.read_at if isinstance(look.terminal, Terminal) else None
    if key_read_at and max(key_read_at / 1e6 + TIME_STEP, log.started) < recent:
        return []
    newest = database.execute(_NEWEST_PROMPTS, [recent * 1000])
    return [key for key, at in newest if at / 1000 > log.named_at.get(key, log.started)]


def _turns(database: sqlite3.Connection, key: str, since: float) -> Turns | None:
    """None if the conversation has been deleted."""
    session = database.execute("select parent_id from session where id = ?", [key]).fetchone()
    if not session:
        return None
    messages = database.execute(_TURNS, [key, since]).fetchall()
    if any(role not in ("user", "assistant") for _, role, _, _ in messages):
        raise Damaged("a message has a shape that paneproof does not know")
    answers = [(at, ended, finish) for at, role, ended, finish in messages if role == "assistant"]
    return Turns(
        key,
        is_subagent=session[0] is not None,
        prompted_at=max((at for at, role, _, _ in messages if role == "user"), default=0) / 1000,
        answer_began_at=max((at for at, _, _ in answers), default=0) / 1000,
        answer_ended_at=max((ended or 0 for _, ended, _ in answers), default=0) / 1000,
        has_unfinished_answer=any(ended is None for _, ended, _ in answers),
        last_answer_calls_tools=bool(answers) and answers[-1][2] == "tool-calls",
    )


def _named_by(argv: list[str]) -> list[str]:
    return re.findall(r"\bses_\w+", " ".join(argv))


def _candidates(
    database: sqlite3.Connection, title: str, folder: str | None, likely: list[str]
) -> dict[str, tuple[str | None, str | None]]:
    """Each conversation that the pane may show, with its agent and its model."""
    likely = likely[:_MAX_CANDIDATES]
    is_likely = f"id in ({', '.join('?' * len(likely))})"
    tests = [(f"directory = ? or {is_likely}", [folder, *likely])]
    if (words := title.removeprefix("OC | ")) != title:
        # A long title is cut short, and ends in an ellipsis.
        start = words.removesuffix("…")
        tests.insert(0, ("title between ? and ?", [start, start + "\U0010ffff" * (start != words)]))
    for test, values in tests:
        query = f"""
            select id, agent,
                json_extract(model, '$.providerID') || '/' || json_extract(model, '$.id')
            from session where ({test}) and parent_id is null
            order by {is_likely} desc, time_updated desc limit {_MAX_CANDIDATES}
        """
        if rows := database.execute(query, [*values, *likely]).fetchall():
            return {key: (agent, model) for key, agent, model in rows}
    return {}
