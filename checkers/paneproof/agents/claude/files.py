"""The small files in which Claude Code describes its processes, teams and saved schedules.

None of them is documented. Each shape names only the fields that we rely on, and times are in
milliseconds.
"""

import sys
import time
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

from paneproof.agents.base import Damaged
from paneproof.agents.claude.facts import Schedule, Source, Status
from paneproof.core.errors import Refused
from paneproof.core.model import File
from paneproof.host import files, lines, processes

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


class Versioned(Owner):
    """As much of that file as tells the release, which can be read even if the rest cannot."""

    version: Annotated[str, Meta(pattern=r"^\d[\w.+-]{0,60}\Z")]


class SessionFile(Holder):
    """`sessions/<pid>.json`."""

    kind: Literal["interactive"]
    cwd: str
    started_at: Time
    status: Status
    status_updated_at: Time
    prompted_at: Time = 0
    session_since: Time = 0
    bridge_session_id: str | None = None  # while remote control is on
    parked_job_id: str | None = None


class Typed(Struct, rename="camel"):
    """A line of `history.jsonl`, which holds what was typed into any Claude."""

    display: str
    timestamp: Time
    session_id: Annotated[str, Meta(pattern=r"^[\w-]*\Z")] = ""  # It becomes part of a path.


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
    next_fire_at: Time = 0

    def as_schedule(self, source: Source, noted_at: float) -> Schedule:
        expires_at = self.created_at and self.max_age_ms and self.created_at + self.max_age_ms
        return Schedule(
            source, noted_at, self.recurring, seconds(self.next_fire_at), seconds(expires_at)
        )


class SavedTasks(Struct):
    """`.claude/scheduled_tasks.json` in a project. The owner of the lock beside it runs them."""

    tasks: list[Task]


def seconds(milliseconds: float) -> float | None:
    """None for a time that a record leaves out."""
    return milliseconds / 1000 or None


def read(path: str, shape: type[T]) -> T | None:
    """None if there is no such file. Raises `OSError`."""
    try:
        file = files.read(path, files.SMALL_LIMIT)
    except Refused as error:
        raise Damaged(error.refusals[0].message.rstrip(".")) from None
    return lines.decoded(file.content, shape, path) if isinstance(file, File) else None


def _start_of(pid: int) -> str:
    """When a process started, as Claude Code spells it. Empty if there is no such process."""
    if sys.platform != "linux":  # It asks `ps -o lstart=`, in UTC.
        found = processes.table(None, [pid])
        is_alive = isinstance(found, tuple) and found
        return time.asctime(time.gmtime(found[0].started)) if is_alive else ""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return stat.read().rpartition(b")")[2].split()[19].decode()
    except (FileNotFoundError, ProcessLookupError):
        return ""
