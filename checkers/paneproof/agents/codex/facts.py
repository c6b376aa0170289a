"""What Codex's files and processes say of one pane. It holds no prompt, command or thread's name.

A thread that cannot be the pane's appears only as a `Thread`: an id, a time and some comparisons.
"""

from enum import StrEnum

from msgspec import Struct

from paneproof.core.model import AgentFacts


class Holder(StrEnum):
    """Which process has loaded the pane's thread."""

    ITSELF = "itself"
    DAEMON = "daemon"
    REMOTE = "remote"  # a server that an option names
    MISSING = "missing"  # It has loaded none, and no daemon runs.
    NOT_YET = "not-yet"  # The same, in a home where no Codex has ever had a thread.


class Match(StrEnum):
    """A way in which a thread agrees with the pane."""

    NAME_IN_TITLE = "name-in-title"
    NAME_IN_STATUS_ROW = "name-in-status-row"
    ID_IN_ARGUMENTS = "id-in-arguments"
    FOLDER_OF_THE_PROCESS = "folder-of-the-process"
    FOLDER_ON_THE_SCREEN = "folder-on-the-screen"


class Thread(Struct, frozen=True):
    """A thread that the holder has loaded."""

    id: str
    opened: float | None  # when a Codex last began to show it, if one did
    is_used: bool  # Until its first use it has no folder, no name and no log.
    is_named: bool
    is_side: bool
    # For a subagent or a side conversation, its parent, that one's parent and so on.
    # A review names no parent, and has one empty id.
    ancestors: tuple[str, ...]
    matches: tuple[Match, ...]


class Settings(Struct, frozen=True):
    """What a thread runs under."""

    model: str
    effort: str | None
    folder: str
    has_named_permissions: bool  # as opposed to a sandbox that an option or the config describes


class Calls(Struct, frozen=True):
    """The tools that a thread has called since it was loaded."""

    tools: dict[str, float]  # the time of the first call of each
    unknown_results: tuple[str, ...]  # the tools that gave a result in a shape that we do not know
    running_scripts: int  # those that were still running when the model last heard of them


class Log(Struct, frozen=True):
    """A thread's log."""

    path: str
    changed: float
    open_turn: float | None  # when its last turn began, if that turn has no end
    calls: Calls
    settings: Settings | None


class Details(Struct, frozen=True):
    """All else that is on record of a used thread that may be the pane's."""

    loaded: float  # not later than when the holder loaded it
    log: Log | None  # None if it is not on disk, or if the log that it was forked from is not
    has_queued_prompt: bool
    goal: str | None  # the status of its goal


class Job(Struct, frozen=True):
    """A child of the holder that has a session of its own, as each command and hook has."""

    pid: int
    started: float
    thread: str | None  # None if its environment is hidden, or does not say


class Neighbours(Struct, frozen=True):
    """What else has gone on in the same home."""

    starts: tuple[float, ...]  # of the other live Codexes that work through the same daemon
    # When each thread of its folder was opened, if that has changed since this Codex started.
    # Those that another Codex holds in its own process, or a daemon of others, are left out.
    recent: dict[str, float]
    first_frame: float | None  # when this Codex got past its first dialogs, if that is on record


class CodexFacts(AgentFacts, frozen=True):
    """The facts of one Codex. Those that follow `holder_started` are the holder's."""

    started: float
    folder: str  # the one in which it was told to work
    has_default_title: bool  # No option and no config file says what the title is to show.
    holder: Holder
    holder_started: float
    holder_has_our_pane: bool  # whether its environment names the same Herdr pane
    has_remote_control: bool
    threads: tuple[Thread, ...]
    details: dict[str, Details]
    jobs: tuple[Job, ...]
    neighbours: Neighbours | None  # Not read if the pane is tied to one used thread without them.
