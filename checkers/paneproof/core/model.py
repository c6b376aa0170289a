"""The frozen values that observers return and checkers read.

A thing is present, `ABSENT` or `Unknown`. The third never proves anything, and no field has a
default that would let a pane close.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, StrEnum
from functools import cached_property
from typing import Any, Final

from msgspec import Struct

Json = dict[str, Any]  # a JSON object that has passed its schema, or is about to be written
TIME_STEP = 8  # seconds; a terminal's times can be behind by up to this much


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


class Unknown(Struct, frozen=True, tag=True):
    """The observer could not tell."""

    reason: str


class FileDigest(Struct, frozen=True):
    path: str
    sha256: str


class File(Struct, frozen=True, tag=True):
    path: str
    content: bytes
    modified: float

    @property
    def digest(self) -> FileDigest:
        return FileDigest(self.path, sha256(self.content))


class Role(StrEnum):
    """What a command line says that its process is."""

    SHELL = "shell"  # an interactive one
    AGENT = "agent"
    DAEMON = "daemon"  # an agent's server, which several panes can share
    LAUNCHER = "launcher"  # it runs one program, and does nothing afterwards
    SLEEPER = "sleeper"  # our own small program, in the place of an agent that sleeps
    GIT_STATUS = "git-status"  # the server that prompt themes ask about a repository
    OTHER = "other"


class Command(Struct, frozen=True, omit_defaults=True):
    """All that we keep of a command line. Its words can hold secrets, so they are left out."""

    sha256: str
    role: Role = Role.OTHER
    agent: str | None = None  # the kind of agent, for an agent or its daemon


class Stream(StrEnum):
    """What a process's standard input or output is connected to."""

    TERMINAL = "terminal"
    PIPE = "pipe"  # or a socket
    NULL = "null"
    OTHER = "other"  # a file, or something that could not be read


class Process(Struct, frozen=True, omit_defaults=True):
    pid: int
    parent: int
    session: int
    group: int
    state: str
    name: str
    command: Command
    cwd: str | None
    started: float  # by the wall clock, to compare with a file's time
    birth: float  # unmoved by clock changes, to tell one holder of a pid from the next
    memory: int = 0  # resident bytes
    stdin: Stream = Stream.OTHER
    stdout: Stream = Stream.OTHER
    uses_terminal: bool = False  # It is outside the pane's session, yet has its terminal open.

    @property
    def is_on_pipes(self) -> bool:
        return self.stdin is self.stdout is Stream.PIPE


class Root(Struct, frozen=True):
    """What tells a pane's root process from any other, now and later."""

    pid: int
    birth: float
    terminal_id: str


class Session(Struct, frozen=True):
    """A conversation, as an agent's integration reported it to the multiplexer."""

    source: str = ""
    agent: str = ""
    kind: str = ""
    value: str = ""

    def is_of(self, agent: str) -> bool:
        """Whether it is well formed, and comes from the integration of this kind of agent."""
        return (
            (self.source, self.agent) == (f"herdr:{agent}", agent)
            and self.kind in ("id", "path")
            and self.value.isprintable()
            and bool(self.value.strip())
        )


class Registration(Struct, frozen=True, omit_defaults=True):
    """An agent as the multiplexer believes it to be. Its word can only add a reason to refuse."""

    pane_id: str
    name: str | None = None
    kind: str | None = None  # None until the multiplexer has recognised the program
    status: str = "unknown"  # else idle, done, working or blocked
    session: Session | None = None


class Mode(StrEnum):
    """What the multiplexer shows in a pane."""

    LIVE = "live"  # the program's own screen
    COPY = "copy"  # its scrollback, which someone may be reading
    SELECTING = "selecting"  # the same, with text selected
    UNKNOWN = "unknown"


class Pane(Struct, frozen=True):
    """A pane as its multiplexer describes it, whichever multiplexer that is."""

    id: str  # its id now, which is not the one asked for if that has become an alias
    terminal_id: str  # unlike the id, never issued twice
    workspace: str  # Herdr's workspace, or tmux's session
    name: str
    place: str  # as people say it, such as app:3.0
    folder: str
    title: str
    rows: int
    root_pid: int | None
    foreground_group: int | None
    takes_others: bool | Unknown  # whether its close would close other panes too, or a popup
    in_view: bool | Unknown
    mode: Mode
    dead: bool  # Its root process has ended, and the multiplexer keeps the screen.
    agent: Registration | None
    active_at: float | None  # no output and no exit since then, if the multiplexer knows
    server_panes: int | None  # how many its server has, if that server ends with the last of them


class Cursor(Struct, frozen=True):
    column: int  # from 0
    rows_below: int  # between it and the bottom of the pane
    width: int  # of the pane


class Screen(Struct, frozen=True, tag=True, omit_defaults=True):
    """A pane's text with its styles, and the end of its scrollback. Wrapped rows are joined."""

    pane_id: str
    text: str
    truncated: bool
    cursor: Cursor | None = None
    covered: str = ""  # the rows that a full-screen program hides, if the multiplexer gives them
    skipped_rows: int = 0  # how many rows of scrollback lie above `text`, and were not read
    older: str = ""  # those rows, once they have been read for an archive
    stamp: str = ""  # what a conditional close compares; only its adapter knows the meaning


class Terminal(Struct, frozen=True, tag=True):
    """What the kernel says of a pane's terminal."""

    device: str
    line_mode: bool  # A line editor or an agent turns this off while it waits for keys.
    has_unread: bool  # whether keys wait that no process has read yet
    read_at: int | None  # when a key was last read, in microseconds; None if that cannot be told
    written_at: float


class Conversation(Struct, frozen=True):
    id: str
    path: str | None  # None if it should be on disk and is not


class Release(Struct, frozen=True, tag=True):
    """Which release of an agent a process runs."""

    version: str
    missing_wordings: tuple[str, ...]  # those that our proofs look for, and its program lacks


class AgentFacts(Struct, frozen=True, tag=True):
    """What an agent's own files say of one of its processes. Each agent adds its own fields.

    They are archived, so they may hold no secret, no prompt and no command.
    """

    pid: int


class Sleeper(Struct, frozen=True, tag=True):
    """What a sleeper says of itself."""

    receipt: str
    agent: str  # the kind that sleeps
    memory: int  # the bytes that the agent and its helpers gave back
    is_waking: bool  # It has had a key, or a call to wake.


class Terms(Struct, frozen=True, tag=True):
    """What the caller demands of a pane, whichever policy judges it."""

    heeds_pins: bool  # False only for a recovery that was run by name
    terminal_id: str | None  # the terminal that the caller means, if it has seen one
    idle: float | None  # in a sweep, the seconds for which the pane must have been idle
    closing_first: int = 0  # how many other panes the executor is about to close before this one


class Redraw(Struct, frozen=True):
    """We closed a neighbour of this pane, so its shell has drawn its prompt again."""

    active_at: float  # its last output before that
    until: float  # Output up to this time is that redraw.


class Caller(Struct, frozen=True):
    """The process that asks for the close."""

    pids: tuple[int, ...]  # its own, its ancestors' and its session leader's
    pane_id: str | None  # the current id of the pane that its environment names
    identity_sha256: str  # the digest of what a foreman's supervision would bind it by


class Subject(Struct, frozen=True):
    """What a proof is about. A pane that we did not start has no agent's name."""

    agent: str
    pane_id: str


class Vacancy(Struct, frozen=True, tag=True):
    """One look that found no such pane. Another server would say the same."""

    subject: Subject
    agents: tuple[Registration, ...]  # those with the subject's name
    processes: tuple[Process, ...] | Unknown  # those whose ids are on record
    caller: Caller


class Look(Struct, frozen=True, tag=True, dict=True):
    """One look at a pane that the multiplexer has."""

    subject: Subject
    agents: tuple[Registration, ...]  # those with the subject's name, or in its pane
    processes: tuple[Process, ...] | Unknown  # the pane's, and those whose ids are on record
    caller: Caller
    pane: Pane
    screen: Screen | Unknown
    terminal: Terminal | Unknown = Unknown("The terminal was not examined.")
    at: float | Unknown = Unknown("The time of the look is not known.")
    pinned: bool | Unknown = Unknown("The pins were not read.")
    terms: Terms | Unknown = Unknown("The caller's terms are not known.")
    redraw: Redraw | None = None
    release: Release | Unknown = Unknown("The agent's release was not read.")
    facts: AgentFacts | Unknown = Unknown("The agent's records were not read.")
    sleeper: Sleeper | Unknown = Unknown("No sleeper was asked.")

    @property
    def root_process(self) -> Process | None:
        """The pane's root process, if the multiplexer and the process table both show it."""
        process = process_with_pid(self, self.pane.root_pid)
        return (
            process if process and process.session == process.pid and not self.pane.dead else None
        )

    @property
    def is_cut(self) -> bool:
        """Whether the pane has more scrollback than the screen holds."""
        return isinstance(self.screen, Screen) and self.screen.truncated

    @property
    def root(self) -> Root | None:
        process = self.root_process
        return Root(process.pid, process.birth, self.pane.terminal_id) if process else None

    @cached_property
    def at_stake(self) -> tuple[Process, ...]:
        """The processes that a close can kill: the root's session, whatever else has the pane's
        terminal open, and all that descends from those.

        An agent's daemon has left the session and serves other panes too. It outlives the close,
        and so does all below it.
        """
        table, root = known_processes(self), self.pane.root_pid
        if self.pane.dead and process_with_pid(self, root):
            return ()  # The id has been issued again, which happens only once its session is empty.
        daemons = [p.pid for p in table if p.command.role is Role.DAEMON and p.session != root]
        members = family(table, (p.pid for p in table if p.session == root or p.uses_terminal))
        members -= family(table, daemons)
        return tuple(each for each in table if each.pid in members)

    @cached_property
    def agent_process(self) -> Process | None:
        """The one agent in the foreground. Its own forks, which look the same, do not count."""
        found = [each for each in self.foreground if each.command.role is Role.AGENT]
        below = family(self.at_stake, (each.pid for each in found))
        outermost = [each for each in found if each.parent not in below]
        return outermost[0] if len(outermost) == 1 else None

    @property
    def foreground(self) -> list[Process]:
        """The processes of the job that has the terminal."""
        return [each for each in self.at_stake if each.group == self.pane.foreground_group]


Observation = Look | Vacancy


def known_processes(look: Observation) -> tuple[Process, ...]:
    """The process table, or none of it. A policy must refuse an unknown table by another rule."""
    return () if isinstance(look.processes, Unknown) else look.processes


def process_with_pid(look: Observation, pid: int | None) -> Process | None:
    """The live process with this id, if the look shows one."""
    return next((each for each in known_processes(look) if each.pid == pid), None)


def family(table: Iterable[Process], ancestors: Iterable[int]) -> set[int]:
    """These process ids, and those of all their descendants."""
    children = defaultdict(list)
    for process in table:
        children[process.parent].append(process.pid)
    found = list(ancestors)
    for pid in found:
        found += children.pop(pid, [])
    return set(found)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def argv_digest(argv: Iterable[str]) -> str:
    """The digest of a command line. Herdr drops empty words, so they do not count."""
    return digest([word for word in argv if word])
