"""Reads a thread's log, mostly from its end, in little memory. Raises `OSError`."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any, TypeVar

from msgspec import Raw, Struct

from paneproof.agents.base import Damaged
from paneproof.agents.codex.facts import Calls, Log, Settings
from paneproof.host import lines

T = TypeVar("T")

# The words in a log on whose absence a proof rests.
WORDINGS = ("task_started", "custom_tool_call", "history_base", "Script running with cell ID ")
_TURN_ENDS = ("task_complete", "turn_aborted")
# How a result can begin, for the two tools that start a script and wait for one.
_RESULT = re.compile(
    r"Script running with cell ID (?P<running>\w+)|(?P<ended>Script (completed|failed|terminated))"
    r"|(?P<no_such_tool>unsupported (custom tool )?call:)|(Wall time.*\n)?aborted"
    r"|exec (pragma|expects)|failed to parse function arguments|Tool call blocked by"
)
# A script calls tools by name. Its strings and comments are matched only to be passed over.
_IN_A_SCRIPT = re.compile(
    r"""(?<![\w.])tools(?:\??\.(\w+)\s*\(|\[\s*["'`]([\w.-]+)["'`]\s*\]|(\[))"""
    r"""|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\(?s:.)|[^`\\])*+`|//.*"""
)
_MAX_NAME = 100


class _Head(Struct):
    type: str = ""
    call_id: str | None = None


class _Record(Struct):
    timestamp: datetime
    type: str
    payload: Raw


class _Base(Struct):
    thread_id: str


class _Description(Struct):
    id: str
    history_base: _Base | None = None


class _Settings(Struct):
    """The two kinds of record that hold these name the effort differently."""

    model: str
    cwd: str
    effort: str | None = None
    reasoning_effort: str | None = None
    active_permission_profile: dict[str, Any] | None = None


class _Change(Struct):
    thread_settings: _Settings


class _Call(Struct):
    call_id: str
    name: str
    namespace: str | None = None


class _Script(Struct):
    input: str


class _Wait(Struct):
    arguments: str


class _Part(Struct):
    text: str = ""


class _Output(Struct):
    output: str | list[_Part]


class _Item(Struct):
    content: list[_Part] = []


class _Event(Struct):
    error: dict[str, Any] | None = None
    message: str = ""
    item: _Item | None = None


class _Entry:
    """One line of a log. Its kind is the type of its payload, or else its own."""

    def __init__(self, record: _Record, path: str) -> None:
        self._payload, self._path = record.payload, path
        head = self.read(_Head)
        self.at, self.kind = record.timestamp.timestamp(), head.type or record.type
        self.is_event, self.call = record.type == "event_msg", head.call_id
        is_like_a_call = bool(self.call) or self.kind.endswith("_call")
        self.is_call = is_like_a_call and not (self.is_event or self.kind.endswith("_output"))

    def read(self, shape: type[T]) -> T:
        return lines.decoded(self._payload, shape, self._path)


def read(path: str, loaded: float) -> Log:
    """The calls are those that were made after the time `loaded`."""
    # Its time is read last, so that it is not older than anything else that is read here.
    turn, calls, settings = _open_turn(path), _calls(path, loaded), _settings(path)
    return Log(path, os.path.getmtime(path), turn, calls, settings)


def forked_from(path: str, thread: str) -> str | None:
    """The thread whose log holds this one's earlier turns, if this one is a fork."""
    first = next(_entries(lines.containing(path, b'"session_meta"'), path), None)
    described = first and first.kind == "session_meta" and first.read(_Description)
    if not described or described.id != thread:
        raise Damaged(f"{path} has no session_meta that describes its conversation")
    return described.history_base.thread_id if described.history_base else None


def first_prompt(path: str) -> str:
    for entry in _entries(lines.containing(path, b'"UserMessage"', b'"user_message"'), path):
        if entry.is_event:
            event = entry.read(_Event)
            return (
                "".join(each.text for each in event.item.content) if event.item else event.message
            )
    return ""


def last_turn_failed(path: str) -> bool:
    marks = (each for each in _backwards(path) if each.kind in ("task_started", *_TURN_ENDS))
    return bool((last := next(marks, None)) and last.read(_Event).error)


def _open_turn(path: str) -> float | None:
    has_end = has_context = False
    for entry in _backwards(path):
        if entry.kind == "task_started":
            return None if has_end else entry.at
        if entry.kind in _TURN_ENDS and has_context and not has_end:
            break
        has_end |= entry.kind in _TURN_ENDS
        has_context |= entry.kind == "turn_context"
    if has_context:
        raise Damaged(f"{path} holds a turn with no task_started")
    return None


def _settings(path: str) -> Settings | None:
    """Those that were recorded last, be it by a turn or by a change between turns."""
    for entry in _backwards(path):
        if entry.kind in ("turn_context", "thread_settings_applied"):
            last = entry.read(_Change).thread_settings if entry.is_event else entry.read(_Settings)
            effort, is_named = last.effort or last.reasoning_effort, last.active_permission_profile
            return Settings(last.model, effort, last.cwd, bool(is_named))
    return None


def _calls(path: str, since: float) -> Calls:
    """A script outlives its turn, and its end is recorded only if the model waits for it.

    Those of a turn that the user interrupted are not counted, since that tells them to stop.
    """
    tools: dict[str, float] = {}
    unknown_results, running, ended = set(), 0, set()
    for call, text, was_interrupted in _answered(path, since):
        tool, result = _tool(call), _RESULT.match(text)
        if result and result["no_such_tool"]:
            continue
        tools |= dict.fromkeys([tool, *_named_in_script(call, tool, text)], call.at)
        if tool in ("exec", "wait") and not result:
            unknown_results.add(tool)
        elif tool == "wait" and result and result["ended"]:
            ended.update(re.findall(r'"cell_id"\s*:\s*"?(\w+)', call.read(_Wait).arguments))
        elif tool == "exec" and result and (cell := result["running"]):
            running += not (cell in ended or was_interrupted)
            ended.discard(cell)
    return Calls(tools, tuple(sorted(unknown_results)), running)


def _answered(path: str, since: float) -> Iterator[tuple[_Entry, str, bool]]:
    """Each call, the latest first, with its result, and whether its turn was interrupted."""
    results: dict[str | None, str] = {}  # those whose calls are still to come, by the call's id
    ending = None
    for entry in takewhile(lambda each: each.at >= since, _backwards(path)):
        if entry.kind in _TURN_ENDS:
            ending = entry.kind
        elif entry.kind.endswith("_call_output"):
            # A script's notices are further results of its call.
            if not _RESULT.match(results.get(entry.call, "")):
                results[entry.call] = _text(entry.read(_Output).output)
        elif entry.is_call:
            # A script has a result by the time that its turn is complete.
            is_due = (entry.kind, ending) == ("custom_tool_call", "task_complete")
            result = results.pop(entry.call, "" if is_due else "aborted")
            yield entry, result, ending == "turn_aborted"


def _tool(entry: _Entry) -> str:
    """Its name as a script spells it. A tool that the provider runs has its own kind of record."""
    if entry.kind not in ("function_call", "custom_tool_call"):
        return entry.kind[:_MAX_NAME]
    call = entry.read(_Call)
    name = f"{call.namespace.rstrip('_')}__{call.name}" if call.namespace else call.name
    return name.removeprefix("functions__")[:_MAX_NAME]


def _named_in_script(entry: _Entry, tool: str, result: str) -> Iterator[str]:
    """The tools that this call's script names, if it has one. Codex logs few of their calls."""
    is_script = (tool, entry.kind) == ("exec", "custom_tool_call")
    for found in _IN_A_SCRIPT.finditer(entry.read(_Script).input if is_script else ""):
        if found[3]:
            yield "tools[…]"  # The script works the name out.
        elif (name := found[1] or found[2]) and f"tools.{name} is not a function" not in result:
            yield name[:_MAX_NAME]


def _text(output: str | list[_Part]) -> str:
    """The start and the end of a result, which is where Codex's own words are."""
    whole = output if isinstance(output, str) else "".join(part.text for part in output)
    return f"{whole[:_MAX_NAME]}\n{whole[-1000:]}"


def _backwards(path: str) -> Iterator[_Entry]:
    return _entries(lines.backwards(path), path)


def _entries(given: Iterable[bytes], path: str) -> Iterator[_Entry]:
    return (_Entry(record, path) for record in lines.records(given, _Record, path))
