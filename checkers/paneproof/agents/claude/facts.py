"""What Claude Code's own files say of one of its processes. Times are seconds since the epoch."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from paneproof.core.model import AgentFacts, Unknown

Status = Literal["idle", "busy", "waiting", "shell"]


class Source(StrEnum):
    """How a schedule comes to be on record."""

    TASK = "task"  # The conversation made it.
    CARRIED = "carried"  # An earlier conversation of the same process made it.
    WAKE_UP = "wake-up"  # The model asked to be woken once.
    SAVED = "saved"  # It is in the project's file, and this process holds that file's lock.


class Schedule(Struct, frozen=True):
    """A scheduled prompt that no record shows to have been deleted, or to have had its one run."""

    source: Source
    noted_at: float  # when the record of it was written
    recurs: bool
    due_at: float | None  # None if the record does not say
    expires_at: float | None  # None if it never does, or the record does not say


class Tool(Struct, frozen=True):
    """A built-in tool that the process has called."""

    name: str
    # "read" if each of its results was understood, "unread" if none was looked at, and otherwise
    # what was wrong with one.
    results: str


class Choices(Struct, frozen=True):
    """What has been chosen since the process started. None means that the log tells of nothing."""

    model: str | Unknown | None = None  # by /model
    effort: str | None = None  # by /effort, or in the menu of /model
    replied_model: str | None = None  # that of the last reply, if that came after any choice
    replied_effort: str | None = None
    mode: str | None = None  # the permission mode at the last prompt
    folders: tuple[str, ...] = ()  # by /add-dir

    def after(self, earlier: "Choices") -> "Choices":
        """These choices, and those of an earlier conversation that they have not replaced."""
        return Choices(
            self.model or earlier.model,
            self.effort or earlier.effort,
            self.replied_model or (None if self.model else earlier.replied_model),
            self.replied_effort or (None if self.effort else earlier.replied_effort),
            self.mode or earlier.mode,
            tuple(dict.fromkeys((*earlier.folders, *self.folders))),
        )


class Log(Struct, frozen=True):
    """The log of the conversation that the process holds now."""

    path: str
    has_conversation: bool  # a prompt, a reply or a /clear, and not only other commands
    last_row_at: float | None
    ends_mid_turn: bool  # The process's last row is a prompt, a tool's call or a tool's result.
    awaits_subagents: bool  # The last turn ended while some were at work.
    has_goal: bool
    schedules: tuple[Schedule, ...]
    tools: tuple[Tool, ...]
    first_mcp_call_at: float | None
    choices: Choices


class Session(Struct, frozen=True):
    """What the process says of itself."""

    id: str  # its conversation's
    started_at: float
    status: Status
    status_at: float
    prompted_at: float | None  # its latest prompt in this conversation
    switched_at: float | None  # when /clear, /resume or /branch changed the conversation
    is_parked: bool  # The conversation has moved to Claude's daemon.
    has_remote_control: bool


class ClaudeFacts(AgentFacts, frozen=True):
    session: Session | None  # None for a teammate, which says nothing of itself
    log: Log | None  # None if there is no such file
    screen_ends_as_log: bool  # whether the screen shows the log's last prompt and reply last
    saved_schedules: tuple[Schedule, ...]
    teammates: int  # those that it leads, and that have not shut down
    has_live_lead: bool
    was_resumed: bool  # This and the next two are by its command line.
    is_fork: bool
    has_channels: bool
