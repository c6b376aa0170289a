"""Reads a conversation's log: whether a turn is open, and under which settings it runs."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from paneproof.agents.base import Damaged

T = TypeVar("T")

_TURN_ENDS = ("task_complete", "turn_aborted")
_RUNNING_SCRIPT = re.compile(rb'"Script running with cell ID (\d+)')
_AWAITED_SCRIPT = re.compile(rb'\\"cell_id\\": *(?:\\")?(\d+)')


class Settings(Struct, frozen=True):
    """What a conversation runs under. The two kinds of record name the effort differently."""

    model: str
    cwd: str
    effort: str | None = None
    reasoning_effort: str | None = None
    active_permission_profile: dict[str, Any] | None = None  # set once one is chosen by name


class LastTurn(NamedTuple):
    """The latest turn of a conversation."""

    started: float
    is_open: bool
    left_a_script: bool  # A script outlives its turn, and nothing records when it ends.


class _Base(Struct):
    thread_id: str


class _Description(Struct):
    id: str
    history_base: _Base | None = None


class _Event(Struct):
    type: str
    thread_settings: Settings | None = None


class _Record(Struct):
    timestamp: datetime
    type: str
    payload: Raw

    @property
    def kind(self) -> str:
        """The type of an event or of an item, and else the record's own."""
        has_own = self.type in ("event_msg", "response_item")
        return _decode(self.payload, _Event).type if has_own else self.type


def history_base(first_line: bytes, conversation: str) -> str | None:
    """The conversation whose log holds this one's earlier turns, if this one is a fork."""
    record = _decode(first_line, _Record)
    described = record.type == "session_meta" and _decode(record.payload, _Description)
    if not described or described.id != conversation:
        raise Damaged("it does not begin by describing this conversation")
    return described.history_base.thread_id if described.history_base else None


def last_turn(backwards: Iterable[bytes]) -> LastTurn | None:
    """None if there has been no turn. The lines are read back to that turn's start."""
    ending, has_context, left_a_script = None, False, False
    awaited: set[bytes] = set()
    for record in _records(backwards):
        if (kind := record.kind) == "task_started":
            # An interruption ends the turn's scripts too.
            left_a_script &= ending == "task_complete"
            return LastTurn(record.timestamp.timestamp(), ending is None, left_a_script)
        if kind in _TURN_ENDS:
            if has_context and not ending:
                break
            ending = ending or kind
        elif kind == "turn_context":
            has_context = True
        elif kind == "function_call":
            awaited.update(_AWAITED_SCRIPT.findall(record.payload))
        elif kind.endswith("_call_output"):
            left_a_script |= not awaited.issuperset(_RUNNING_SCRIPT.findall(record.payload))
    if has_context:
        raise Damaged("it holds a turn whose start is not marked in a way that paneproof knows")
    return None


def last_settings(backwards: Iterable[bytes]) -> Settings | None:
    """The settings that were recorded last, be it by a turn or by a change between turns."""
    for record in _records(backwards):
        if record.type == "turn_context":
            return _decode(record.payload, Settings)
        if record.kind == "thread_settings_applied":
            return _decode(record.payload, _Event).thread_settings
    return None


def _records(lines: Iterable[bytes]) -> Iterator[_Record]:
    return (_decode(line, _Record) for line in lines)


def _decode(text: bytes | Raw, shape: type[T]) -> T:
    """The decoder's own message is left out, since it can quote the conversation."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError:
        raise Damaged("a record has a shape that paneproof does not know") from None
    except (ValueError, RecursionError):
        raise Damaged("a line is not JSON") from None
