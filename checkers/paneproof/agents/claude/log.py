"""Reads the log of one of Claude Code's conversations. Raises `OSError`.

A log can take hundreds of megabytes, so only its end and the lines with certain keys are parsed.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct, field

from paneproof.agents.base import Damaged
from paneproof.agents.claude.files import Task, Time, parsed, shaped
from paneproof.host import lines

# Inside a text the quotes would be escaped, so no prompt and no output can match these.
_PLANNING = (b'"humanSchedule"', b'"scheduledFor"', b'"session_cron_carry"', b'"goal_status"')
_CANCELLING = (b'"scheduled_task_fire"', b'"toolUseResult":{"id"', b'"toolUseResult":{"jobs"')
_MODEL_COMMAND = r"(?s)<command-name>/model<.*<command-args>(.+)</command-args>"


class _Line(Struct, rename="camel"):
    type: str
    subtype: str = ""
    timestamp: datetime | None = None
    attachment: dict[str, Any] = field(default_factory=dict)
    tool_use_result: Any = None
    message: Any = None
    task_id: str = ""
    task_kind: str = ""
    requested_model: str | None = None
    effort: Any = None
    is_api_error_message: bool = False
    pending_background_agent_count: int = 0
    pending_workflow_count: int = 0

    @property
    def at(self) -> float:
        """In milliseconds. A line with no time may be as late as any."""
        return self.timestamp.timestamp() * 1000 if self.timestamp else math.inf


class _WakeUp(Struct, frozen=True, rename="camel"):
    scheduled_for: Time  # 0 when a loop is stopped


class _Carry(Struct, rename="camel"):
    """What is still scheduled after /clear, /compact or a cancelled wake-up."""

    tasks: list[Task]
    other_armed: tuple[Task, ...] = ()  # those of an earlier conversation
    wakeup: _WakeUp = _WakeUp(0)


class _Listing(Struct):
    jobs: list[Task]


class _Goal(Struct):
    met: bool
    failed: bool = False


class Plans:
    """What a conversation has arranged to do later, for a process that `started` at this time.

    /clear copies what is still scheduled into the new log, and /resume drops it, so the present
    log has it all. A resumed process revives the conversation's own tasks, but no wake-up and no
    task from before a /clear. A fork revives nothing.
    """

    def __init__(self, path: str, started: float, is_fork: bool) -> None:
        self.tasks: dict[str, Task] = {}
        self.wake_up = 0.0
        self.has_goal = False
        self._path, self._started, self._is_fork = path, started, is_fork
        if next(lines.containing(path, *_PLANNING), None):  # Most logs need no second pass.
            for line in _parse(lines.containing(path, *_PLANNING, *_CANCELLING), path):
                self._take(line)

    def _take(self, line: _Line) -> None:
        kind, is_own = line.attachment.get("type"), line.at >= self._started
        if kind == "goal_status":
            goal = shaped(line.attachment, _Goal, self._path)
            self.has_goal = not (goal.met or goal.failed)
        elif self._is_fork and not is_own:
            return
        elif kind == "session_cron_carry":
            carry = shaped(line.attachment, _Carry, self._path)
            carried = (*carry.tasks, *(carry.other_armed if is_own else ()))
            self.tasks = {task.id: task for task in carried} | self.tasks
            self.wake_up = carry.wakeup.scheduled_for if is_own else 0
        elif line.subtype == "scheduled_task_fire":
            if not self.tasks.get(line.task_id, Task("")).recurring:
                self.tasks.pop(line.task_id, None)
            if line.task_kind == "loop" and line.at >= self.wake_up:
                self.wake_up = 0
        elif isinstance(line.tool_use_result, dict):
            self._take_result(line.tool_use_result, line.at)

    def _take_result(self, result: dict[str, Any], at: float) -> None:
        """A result does not name its tool, so each is known by its keys."""
        if "humanSchedule" in result:  # CronCreate
            task = shaped(result, Task, self._path)
            task.created_at, self.tasks[task.id] = at, task
        elif "scheduledFor" in result:  # ScheduleWakeup replaces the wake-up before it.
            wake_up = shaped(result, _WakeUp, self._path)
            self.wake_up = wake_up.scheduled_for if at >= self._started else 0
        elif result.keys() == {"jobs"}:  # CronList
            listed = {job.id for job in shaped(result, _Listing, self._path).jobs}
            self.tasks = {key: task for key, task in self.tasks.items() if key in listed}
        elif result.keys() - {"endedLoopWakeup"} == {"id"}:  # CronDelete
            self.tasks.pop(str(result["id"]), None)
            self.wake_up = 0 if result.get("endedLoopWakeup") else self.wake_up


class Ending(NamedTuple):
    """What a log says from the model's last reply on."""

    has_reply: bool = False
    awaits_subagents: bool = False  # The turn has ended, and they work on.
    model: str = ""  # that of the reply, if this process asked for it
    effort: str = ""
    chosen_model: str = ""  # what /model has been given since


def read_ending(path: str, started: float) -> Ending:
    """`started` is when the process started. What an earlier one chose no longer holds."""
    awaits, chosen, is_confirmed = None, "", False
    for line in _parse(lines.backwards(path), path):
        is_own = line.at >= started
        if awaits is None and (line.type == "user" or line.subtype == "turn_duration"):
            awaits = bool(line.pending_background_agent_count or line.pending_workflow_count)
        if line.type == "user" and is_own and not chosen:
            text = str(line.message)
            if is_confirmed and (command := re.search(_MODEL_COMMAND, text[:1000])):
                chosen = command[1]
            is_confirmed = "<local-command-stdout>Set model to" in text
        if line.type == "assistant" and not line.is_api_error_message:
            tier = (line.requested_model or "", str(line.effort or "")) if is_own else ("", "")
            return Ending(True, bool(awaits), *tier, chosen)
    return Ending(chosen_model=chosen)


def _parse(given: Iterable[bytes], path: str) -> Iterator[_Line]:
    for line in given:
        try:
            value = parsed(line, path)
        except Damaged:
            if _is_being_written(line, path):
                continue
            raise
        yield shaped(value, _Line, path)


def _is_being_written(line: bytes, path: str) -> bool:
    """Whether the log ends in this start of a line, with no line end."""
    with open(path, "rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - len(line)))
        return line.startswith(b"{") and log.read() == line
