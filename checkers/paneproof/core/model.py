"""The frozen values that observers return and checkers read.

Where it matters, a thing is present, `ABSENT` or `Unknown`. The third never proves anything.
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
    GIT_STATUS = "git-status"  # the server that prompt themes ask about a repository
    OTHER = "other"


class Command(Struct, frozen=True, omit_defaults=True):
    """All that we keep of a command line. Its words can hold secrets, so they are left out."""

    sha256: str
    role: Role = Role.OTHER
    agent: str | None = None  # the kind of agent, for an agent or its daemon
    options: tuple[str, ...] = ()  # an agent's options that can hold no secret and no prompt
    dropped: tuple[str, ...] = ()  # the names of its other options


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


class Pane(Struct, frozen=True):
    """A pane as its multiplexer describes it, whichever multiplexer that is."""

    id: str  # its id now, which is not the one asked for if that has become an alias
    terminal_id: str  # unlike the id, never issued twice
    workspace: str  # Herdr's workspace, or tmux's session
    name: str
    folder: str
    title: str
    rows: int
    root_pid: int | None
    foreground_group: int | None
    takes_others: bool | Unknown  # whether its close would close other panes too, or a popup
    in_view: bool = False
    dead: bool = False  # Its root process has ended, and the multiplexer keeps the screen.
    agent: Registration | None = None
    active_at: float | None = None  # no output and no exit since then, if the multiplexer knows


class Cursor(Struct, frozen=True):
    column: int  # from 0
    rows_below: int  # between it and the bottom of the pane
    width: int  # of the pane


class Screen(Struct, frozen=True, tag=True, omit_defaults=True):
    """A pane's text with its styles and scrollback. Wrapped rows are joined."""

    pane_id: str
    text: str
    truncated: bool
    cursor: Cursor | None = None
    covered: str = ""  # the rows that a full-screen program hides, if the multiplexer gives them
    stamp: str = ""  # what a conditional close compares; only its adapter knows the meaning


class Terminal(Struct, frozen=True, tag=True):
    """What the kernel says of a pane's terminal."""

    device: str
    line_mode: bool  # A line editor or an agent turns this off while it waits for keys.
    has_unread: bool  # whether keys wait that no process has read yet
    read_at: int | None  # when a key was last read, in microseconds; None if that cannot be told
    written_at: float


class Work(StrEnum):
    """The kinds of thing that an agent can be doing, or be waiting to do."""

    TURN = "turn"
    DIALOG = "dialog"
    QUEUED = "queued"  # a prompt that waits to be sent
    BACKGROUND = "background"  # a command or a subagent
    SCHEDULE = "schedule"
    GOAL = "goal"
    TEAM = "team"  # a live teammate or lead
    REMOTE = "remote"  # remote control


class Pending(Struct, frozen=True):
    """One thing that an agent is doing, or waits to do."""

    work: Work
    words: str  # They finish the sentence "Codex ...", and quote no prompt and no command.


class Conversation(Struct, frozen=True):
    id: str
    path: str | None  # None if it should be on disk and is not


class Records(Struct, frozen=True, tag=True, omit_defaults=True):
    """What an agent's own files say of one of its processes."""

    pid: int
    was_used: bool  # whether the process may ever have held a conversation, even a cleared one
    conversations: tuple[Conversation, ...] = ()  # each that may be the pane's; none if it is new
    pending: tuple[Pending, ...] = ()
    active_at: float | None = None  # the end of its last turn or background command, or its start
    config_folder: str | None = None  # if its environment names one
    options: tuple[str, ...] | None = None  # safe options for a resume, if it knows better ones
    jobs: tuple[int, ...] = ()  # children that are work, however much they look like helpers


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
    records: Records | Unknown = Unknown("The agent's records were not read.")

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
        """The processes that a close can kill: the root's session, and all that descends from it.

        An agent's daemon has left the session and serves other panes too. It outlives the close,
        and so does all below it.
        """
        table, root = known_processes(self), self.pane.root_pid
        if self.pane.dead and process_with_pid(self, root):
            return ()  # The id has been issued again, which happens only once its session is empty.
        daemons = [p.pid for p in table if p.command.role is Role.DAEMON and p.session != root]
        members = family(table, (each.pid for each in table if each.session == root))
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
