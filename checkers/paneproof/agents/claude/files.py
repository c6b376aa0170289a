"""The small files in which Claude Code describes its live processes, teams and saved schedules.

None of them is documented. Each shape names only the fields that we rely on, and times are in
milliseconds.
"""

import json
import sys
import time
from typing import Annotated, Literal, TypeVar

import msgspec
import psutil
from msgspec import Meta, Struct

from paneproof.agents.base import Damaged
from paneproof.core.errors import Refused
from paneproof.core.model import File
from paneproof.core.text import quoted
from paneproof.host import files

T = TypeVar("T")
Time = Annotated[float, Meta(ge=0, le=1e15)]


class Owner(Struct, rename="camel"):
    """The process that a record belongs to."""

    pid: Annotated[int, Meta(gt=0, lt=1 << 31)]
    proc_start: str

    @property
    def is_alive(self) -> bool:
        """A record outlives a killed process, whose id can then be issued again."""
        return self.proc_start.split() == _start_of(self.pid).split() != []


class Holder(Owner):
    """As much of `sessions/<pid>.json` as tells which conversation a process has open."""

    # It becomes part of a path and of a command.
    session_id: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}\Z")]


class SessionFile(Holder):
    """`sessions/<pid>.json`."""

    kind: Literal["interactive"]
    cwd: str
    started_at: Time
    status: Literal["idle", "busy", "waiting", "shell"]
    status_updated_at: Time
    prompted_at: Time = 0  # the latest prompt of this conversation, in this process
    session_since: Time = 0  # when /clear, /resume or /branch changed the conversation
    bridge_session_id: str | None = None  # while remote control is on
    parked_job_id: str | None = None  # once the conversation has moved to Claude's daemon


class Member(Struct, rename="camel"):
    agent_id: str
    joined_at: Time


class Team(Struct, rename="camel"):
    """`teams/<name>/config.json`."""

    lead_agent_id: str
    lead_process: Owner
    members: list[Member]


class Task(Struct, rename="camel"):
    """A scheduled prompt."""

    id: str
    created_at: Time = 0
    recurring: bool = False
    max_age_ms: Time = 0  # 0 if it never expires
    next_fire_at: Time | None = None


class SavedTasks(Struct):
    """`.claude/scheduled_tasks.json` in a project. The owner of the lock beside it runs them."""

    tasks: list[Task]


def read(path: str, shape: type[T]) -> T | None:
    """None if there is no such file. Raises `Damaged`."""
    try:
        file = files.read(path, files.SMALL_LIMIT)
    except Refused as error:
        raise Damaged(error.refusals[0].message.rstrip(".")) from None
    return shaped(parsed(file.content, path), shape, path) if isinstance(file, File) else None


def parsed(content: bytes, path: str) -> object:
    """msgspec would refuse the half of a surrogate pair that JavaScript leaves in a cut text."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise Damaged(f"{path} holds something that is not JSON") from None


def shaped(value: object, shape: type[T], path: str) -> T:
    """Raises `Damaged`."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, ValueError) as error:
        raise Damaged(f"{path} has a shape that paneproof does not know: {quoted(error)}") from None


def _start_of(pid: int) -> str:
    """When a process started, as Claude Code spells it. Empty if there is no such process."""
    try:
        if sys.platform != "linux":  # It asks `ps -o lstart=`, in UTC.
            return time.asctime(time.gmtime(psutil.Process(pid).create_time()))
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return stat.read().rpartition(b")")[2].split()[19].decode()
    except (FileNotFoundError, ProcessLookupError, psutil.NoSuchProcess):
        return ""
