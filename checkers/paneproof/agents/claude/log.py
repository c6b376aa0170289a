"""Reads the log of one of Claude Code's conversations. Raises `OSError`.

A log can take hundreds of megabytes, so it is read row by row, and the large parts of a row are
decoded only where they matter.

One log tells of the work of every conversation that its process has held. /clear copies the
schedules and the names of the tools that were used into the new log, /branch copies the whole log,
and /resume ends the schedules of the conversation that it leaves. `tests/releases` stages a
schedule across each.
"""

import os
import re
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from msgspec import Raw, Struct
from msgspec.structs import replace

from paneproof.agents.base import Damaged, Topic
from paneproof.agents.claude.facts import Choices, Log, Schedule, Source, Tool
from paneproof.agents.claude.files import Task, Time
from paneproof.core.model import Unknown
from paneproof.host import lines
from paneproof.screen.escapes import without_escapes

T = TypeVar("T")

_WAKE_UP = ""  # the key of the one wake-up among the schedules, whose ids are never empty
_MAX_TOOLS = 1000
_TOPIC_LENGTH = 200  # characters
_ABSENT = Raw()
_EFFORT = "(low|medium|high|xhigh|max)"
_EFFORT_CHOSEN = rf"Set effort level to {_EFFORT}\b|Set model to .*`{_EFFORT}` effort"


class _Row(Struct, rename="camel"):
    type: str
    subtype: Any = None
    timestamp: datetime | None = None
    message: Raw = _ABSENT
    attachment: Raw = _ABSENT
    content: Raw = _ABSENT  # of a command that Claude answers itself
    tool_use_result: Raw = _ABSENT
    tools: Raw = _ABSENT
    permission_mode: Any = None  # Of the user's rows, only a prompt has one.
    task_id: Any = None
    task_kind: Any = None
    requested_model: Any = None
    effort: Any = None
    is_api_error_message: bool = False
    pending_background_agent_count: int = 0
    pending_workflow_count: int = 0
    custom_title: str = ""
    ai_title: str = ""


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""  # This and the name are of a tool's call.
    name: str = ""
    tool_use_id: str = ""  # This and the rest are of a tool's result.
    is_error: bool = False
    content: Raw = _ABSENT


class _Message(Struct):
    content: str | list[_Block]

    @property
    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.text)


class _Attachment(Struct):
    type: str


class _Goal(Struct):
    met: bool
    failed: bool = False


class _Made(Struct, rename="camel"):
    """The result of CronCreate."""

    id: str
    human_schedule: str
    recurring: bool
    max_age_ms: Time = 0
    next_fire_at: Time = 0


class _Deleted(Struct, rename="camel"):
    """The result of CronDelete."""

    id: str
    ended_loop_wakeup: bool = False


class _Listed(Struct):
    """The result of CronList."""

    jobs: list[Task]


class _WakeUp(Struct, rename="camel"):
    """The result of ScheduleWakeup, which replaces the wake-up before it."""

    scheduled_for: Time  # 0 when a loop is stopped


class _Carry(Struct, rename="camel", forbid_unknown_fields=True):
    """What is still scheduled after /clear, /compact or a cancelled wake-up.

    It leaves out what is empty, so a key that we do not know could be one of these, renamed.
    """

    type: str
    tasks: list[Task]
    other_armed: tuple[Task, ...] = ()  # those of an earlier conversation
    ended: tuple[str, ...] = ()
    wakeup: _WakeUp | None = None
    tick_prompt: Any = None
    tick_plugin: Any = None


_RESULTS: dict[str, type[_Made | _Deleted | _Listed | _WakeUp]] = {
    "CronCreate": _Made,
    "CronDelete": _Deleted,
    "CronList": _Listed,
    "ScheduleWakeup": _WakeUp,
}


class Reading(NamedTuple):
    """A log's facts, and the words that it ends in. Those must go into no archive."""

    log: Log
    cleared_at: float | None  # when the process began this conversation with /clear
    last_prompt: str  # empty if there has been none since the conversation was compacted
    last_reply: str  # empty if there has been none since that prompt


def read(path: str, started_at: float) -> Reading:
    """The rows from `started_at` on are those of the process, and the others came before it."""
    status = os.stat(path)
    return _read(path, started_at, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=256)  # A close looks several times, and its log has seldom changed.
def _read(path: str, started_at: float, version: object) -> Reading:
    replay = _Replay(path, started_at)
    for line in lines.forwards(path):
        try:
            replay.take(lines.decoded(line, _Row, path))
        except lines.NotJson:
            # The last line may still be being written. An earlier process may have died in the
            # middle of one, which this process has then left out too.
            if line.endswith(b"\n") and replay.is_own:
                raise
    return replay.reading()


class _Replay:
    """Keeps the last word of a log on each thing that we need to know."""

    def __init__(self, path: str, started_at: float) -> None:
        self._path, self._started_at = path, started_at
        self._at: float | None = None
        self._has_conversation = self._is_mid_turn = self._awaits_subagents = self._has_goal = False
        self._schedules: dict[str, Schedule] = {}
        self._calls: dict[str, str] = {}  # the tool of each call that has no result yet
        self._tools: dict[str, str] = {}  # each tool's `Tool.results`, by its name
        self._named: set[str] = set()  # the tools that Claude itself lists as used
        self._called_earlier: set[str] = set()
        self._cleared_at: float | None = None
        self._first_mcp_call_at: float | None = None
        self._choices = Choices()
        self._typed_model: str | None = None
        self._prompt = self._reply = ""

    @property
    def is_own(self) -> bool:
        """Whether the row at hand was written by the process."""
        return self._at is not None and self._at >= self._started_at

    def reading(self) -> Reading:
        # Claude's list adds the tools of subagents and of cleared conversations.
        tools = dict.fromkeys(self._named - self._called_earlier, "unread") | self._tools
        for name in self._calls.values() if self.is_own else ():
            tools[name] = "one is missing" if name in _RESULTS else "unread"
        if len(tools) > _MAX_TOOLS:
            raise Damaged(f"{self._path} names over {_MAX_TOOLS} tools")
        log = Log(
            self._path,
            self._has_conversation,
            self._at,
            self._is_mid_turn and self.is_own,
            self._awaits_subagents,
            self._has_goal,
            tuple(self._schedules.values()),
            tuple(Tool(name[:80], tools[name]) for name in sorted(tools) if not _is_mcp(name)),
            self._first_mcp_call_at,
            self._choices,
        )
        return Reading(log, self._cleared_at, self._prompt[:1000], self._reply[-1000:])

    def take(self, row: _Row) -> None:
        if row.type == "tools-used":
            # The list also has marks, such as "unreadable-tools-used-before-summary".
            self._named = set(filter(str.isidentifier, self._decoded(row.tools, list[str])))
        if row.type not in ("user", "assistant", "attachment", "system"):
            return
        if not (row.timestamp and row.timestamp.tzinfo):
            raise Damaged(f"{self._path} has a row with no timestamp")
        was_own = self.is_own
        self._at = at = max(self._at or 0, row.timestamp.timestamp())
        if self.is_own and not was_own:
            self._calls.clear()  # The process that made them has ended.
        if row.type == "user":
            self._take_user(row, at)
        elif row.type == "assistant":
            self._take_reply(row)
        elif row.type == "attachment":
            self._take_attachment(row.attachment, at)
        else:
            self._take_event(row, at)

    def _take_event(self, row: _Row, at: float) -> None:
        if row.subtype == "turn_duration":
            self._is_mid_turn = False
            pending = row.pending_background_agent_count or row.pending_workflow_count
            self._awaits_subagents = bool(pending)
        elif row.subtype == "compact_boundary":
            self._prompt, self._reply = "", "Compacted"  # That is what the screen then ends in.
        elif row.subtype == "local_command":
            self._take_command(self._decoded(row.content, str))
        elif row.subtype == "scheduled_task_fire":
            key = _WAKE_UP if row.task_kind == "loop" else str(row.task_id)
            fired = self._schedules.get(key)
            # A wake-up that is due later is the next one.
            if fired and not fired.recurs and (key or at >= (fired.due_at or 0)):
                del self._schedules[key]

    def _take_user(self, row: _Row, at: float) -> None:
        message = self._message(row)
        results = [block for block in message.blocks if block.tool_use_id]
        self._awaits_subagents, self._is_mid_turn = False, bool(results or row.permission_mode)
        for result in results:
            self._take_result(result, row.tool_use_result, at)
        if not row.permission_mode:
            self._take_command(message.text)
            return
        self._has_conversation, self._reply = True, ""
        self._choose(mode=_word(row.permission_mode))
        if _is_typed(message.text):
            self._prompt = message.text

    def _take_reply(self, row: _Row) -> None:
        message = self._message(row)
        calls = [block for block in message.blocks if block.type == "tool_use"]
        self._has_conversation, self._is_mid_turn = True, bool(calls)
        self._reply = "" if row.is_api_error_message else message.text
        for call in calls:
            if not call.name:
                raise Damaged(f"{self._path} has a call with no name")
            if self.is_own or call.name in _RESULTS:
                self._calls[call.id] = call.name
            if not self.is_own:
                self._called_earlier.add(call.name)
            elif _is_mcp(call.name):
                self._first_mcp_call_at = self._first_mcp_call_at or self._at
        if row.requested_model and not row.is_api_error_message:
            self._choose(replied_model=_word(row.requested_model), replied_effort=_word(row.effort))

    def _take_result(self, block: _Block, result: Raw, at: float) -> None:
        name = self._calls.pop(block.tool_use_id, None)
        if not name or (block.is_error and b"No such tool available" in bytes(block.content)):
            return
        if name not in _RESULTS:
            self._tools[name] = "unread"
            return
        try:
            if not block.is_error:
                self._schedule(lines.decoded(result or b"null", _RESULTS[name], "one"), at)
            self._tools.setdefault(name, "read")
        except OSError as error:
            self._tools[name] = str(error)

    def _schedule(self, result: _Made | _Deleted | _Listed | _WakeUp | None, at: float) -> None:
        if isinstance(result, _Made):
            made = Task(
                result.id, at * 1000, result.recurring, result.max_age_ms, result.next_fire_at
            )
            self._schedules[result.id] = made.as_schedule(Source.TASK, at)
        elif isinstance(result, _Deleted):
            self._schedules.pop(result.id, None)
            if result.ended_loop_wakeup:
                self._schedules.pop(_WAKE_UP, None)
        elif isinstance(result, _Listed):
            listed = {_WAKE_UP, *(job.id for job in result.jobs)}
            self._schedules = {key: each for key, each in self._schedules.items() if key in listed}
        elif result and result.scheduled_for:
            due_at = result.scheduled_for / 1000
            self._schedules[_WAKE_UP] = Schedule(Source.WAKE_UP, at, False, due_at, None)
        else:
            self._schedules.pop(_WAKE_UP, None)

    def _take_attachment(self, attachment: Raw, at: float) -> None:
        kind = self._decoded(attachment, _Attachment).type
        if kind == "goal_status":
            goal = self._decoded(attachment, _Goal)
            self._has_goal = not (goal.met or goal.failed)
        elif kind == "session_cron_carry":
            carry = self._decoded(attachment, _Carry)
            for source, tasks in ((Source.TASK, carry.tasks), (Source.CARRIED, carry.other_armed)):
                for task in tasks:
                    known = self._schedules.get(task.id) or task.as_schedule(source, at)
                    self._schedules[task.id] = replace(known, noted_at=at)
            for key in carry.ended:
                self._schedules.pop(key, None)
            self._schedule(carry.wakeup, at)

    def _take_command(self, text: str) -> None:
        """A command such as /model has one row for what was typed, and one for the answer."""
        if text.startswith("<command-name>/clear<"):
            self._has_conversation, self._cleared_at = True, self._at if self.is_own else None
        if text.startswith("<command-name>"):
            typed = re.match(r"(?s)<command-name>/model<.*<command-args>(.*)<", text[:1000])
            self._typed_model = _word(typed[1]) if typed else None
        if not text.startswith("<local-command-stdout>"):
            return
        answer = without_escapes(text[:2000]).partition(">")[2]
        if model := re.match(r"Set model to `(.+?)`", answer):
            self._choose(model=self._typed_model or _model_named(model[1]), replied_model=None)
        if effort := re.match(_EFFORT_CHOSEN, answer):
            self._choose(effort=effort[1] or effort[2], replied_effort=None)
        if added := re.match(r"Added (.+) as a working directory for this session", answer):
            self._choose(folders=tuple(dict.fromkeys([*self._choices.folders, added[1]])))

    def _choose(self, **changes: object) -> None:
        if self.is_own:
            self._choices = replace(self._choices, **changes)

    def _message(self, row: _Row) -> _Message:
        if not row.message:
            raise Damaged(f"{self._path} has a row with no message")
        return self._decoded(row.message, _Message)

    def _decoded(self, value: Raw, shape: type[T]) -> T:
        return lines.decoded(value or b"null", shape, self._path)


def topic(path: str) -> Topic:
    """Reads only the rows that it needs."""
    named = given = ""
    for row in lines.records(lines.containing(path, b'-title"'), _Row, path):
        named, given = row.custom_title or named, row.ai_title or given
    rows = lines.records(lines.containing(path, b'"user"'), _Row, path)
    texts = (lines.decoded(r.message, _Message, path).text for r in rows if r.type == "user")
    words = named or given or next(filter(_is_typed, texts), "")
    backwards = lines.records(lines.backwards(path), _Row, path)
    reply = next((row for row in backwards if row.type == "assistant"), None)
    has_failed = reply is not None and reply.is_api_error_message
    return Topic(" ".join(words[:_TOPIC_LENGTH].split()), has_failed)


def _is_typed(text: str) -> bool:
    """Claude puts tags around commands, and around what it prompts itself with."""
    return text[:1] not in ("", "<")


def _is_mcp(tool: str) -> bool:
    return tool.startswith("mcp__")


def _word(value: object) -> str | None:
    """The value, if it can be the name of a model, an effort or a mode."""
    is_word = isinstance(value, str) and re.fullmatch(r"\w[\w.:/@\[\]-]{0,199}", value)
    return str(value) if is_word else None


def _model_named(label: str) -> str | Unknown:
    """What --model calls a model that was picked from the menu, such as Opus 5.6 (1M context)."""
    if label.endswith("(default)"):
        return "default"
    if label.startswith(("Opus Plan", "Opus in plan mode")):
        return "opusplan"
    if found := re.fullmatch(r"([A-Z][a-z]+) (\d+(?:\.\d+)?)( \(1M context\))?", label):
        return f"claude-{found[1].lower()}-{found[2].replace('.', '-')}{'[1m]' if found[3] else ''}"
    return _word(label) or Unknown("The model that was picked has a name that is not known.")
