"""The frozen values that observers return and checkers read.

A thing is present, `ABSENT` or `Unknown`. The third never proves anything.
"""

import hashlib
import json
from enum import Enum
from typing import Any, Final, NamedTuple

Json = dict[str, Any]  # an object that has passed its schema
PENDING = ("reserved", "sending", "sent_but_not_started")  # statuses that await a verdict


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


class Unknown(NamedTuple):
    unknown: str  # why the observer could not tell


class Subject(NamedTuple):
    """What a proof is about."""

    agent: str
    pane_id: str


class File(NamedTuple):
    path: str
    content: bytes
    modified: float

    @property
    def receipt(self) -> Json:
        return {"path": self.path, "sha256": sha256(self.content)}


class Process(NamedTuple):
    pid: int
    parent: int
    session: int
    state: str
    name: str
    argv: tuple[str, ...]
    cwd: str | None
    started: float  # by the wall clock, to compare with a file's time
    birth: float  # unmoved by clock changes, to tell one holder of a pid from the next
    rollouts: tuple[str, ...] = ()  # the logs of conversations that a Codex is writing


class Screen(NamedTuple):
    pane_id: str
    text: str
    truncated: bool


class Caller(NamedTuple):
    """The process that asks for the close."""

    pids: tuple[int, ...]  # its own, its ancestors' and its session leader's
    pane_id: str | None  # the current id of the pane that its environment names
    identity: Json  # as the foreman's supervision binding spells it


class Look(NamedTuple):
    """One look at a pane that Herdr has."""

    subject: Subject
    agents: tuple[Json, ...]  # those with the subject's name or in its pane
    processes: tuple[Process, ...] | Unknown  # the shell's session and descendants; recorded pids
    caller: Caller
    pane: Json
    workspaces: tuple[Json, ...]  # the pane's own, and those with a worktree
    foreground: Json | Unknown
    screen: Screen | Unknown

    @property
    def shell(self) -> Process | None:
        """The pane's root process, if Herdr and the process table both show it."""
        if isinstance(self.foreground, Unknown) or isinstance(self.processes, Unknown):
            return None
        pid = self.foreground.get("shell_pid")
        return next((each for each in self.processes if each.pid == each.session == pid), None)


class Vacancy(NamedTuple):
    """One look that found no such pane. Another Herdr session would say the same."""

    subject: Subject
    agents: tuple[Json, ...]
    processes: tuple[Process, ...] | Unknown
    caller: Caller


class OriginArchive(NamedTuple):
    receipt: Json
    process_info: Json


class Case(NamedTuple):
    """All that the files say about one failed dispatch."""

    record: Json
    dispatch: Json
    assignments: tuple[Json, ...]  # those of this worker
    other_dispatches: tuple[Json, ...]  # of this worker
    member: Json | Absent
    events: tuple[Json, ...]  # those of the member
    acknowledged: tuple[str, ...]
    foreman: Json | None  # for a service task, the identity that the caller must have
    origin: Json | Absent
    outcome: Json | Absent
    common: File | Absent | Unknown
    brief: File | Absent | Unknown
    snapshot: File | Absent | Unknown
    origin_archive: OriginArchive | Absent | Unknown
    report: str | Absent | Unknown  # the report's path, if anything is there
    endings: tuple[str, ...]  # closing sentences that the user vouches for
    attested: Json | None = None  # the receipt of a snapshot that `capture --untouched` took

    @property
    def subject(self) -> Subject:
        return subject_of(self.dispatch)


class Probe(NamedTuple):
    """An agent that we launched, as it was bound then, and the config as it is now."""

    row: Json  # in the shape of a row of the gate
    config_path: str
    worker: Json | Absent
    watched: bool  # this very run has looked at the pane since it made it

    @property
    def subject(self) -> Subject:
        return Subject(self.row["agent"], self.row["pane_id"])


class Launch(NamedTuple):
    """A pane that we made for an agent, which never got any input from us."""

    subject: Subject
    kind: str
    shell: Json | None
    idle_screen: str | None  # the digest of the shell's first prompt
    watched: bool


def subject_of(dispatch: Json) -> Subject:
    return Subject(dispatch["agent"], (dispatch.get("observed_before") or {}).get("pane_id") or "")


def tier_of(dispatch: Json) -> Json:
    return dispatch.get("context_before_send", {}).get("tier") or {}


def verified_of(dispatch: Json) -> Json:
    """The Codex process that the dispatcher verified, or {} if it recorded no pid."""
    verified = tier_of(dispatch).get("verified") or {}
    return verified if verified.get("source") == "process_argv" else {}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())
