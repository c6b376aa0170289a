"""The end of a log tells whether a turn is open, and what is not understood is an error."""

import json
from datetime import UTC, datetime

import pytest

from paneproof.agents.base import Damaged
from paneproof.agents.codex.log import history_base, last_settings, last_turn

AT = datetime(2027, 1, 2, tzinfo=UTC)


def record(kind, /, **payload):
    return json.dumps({"timestamp": AT.isoformat(), "type": kind, "payload": payload}).encode()


def event(kind, **more):
    return record("event_msg", type=kind, **more)


def running(cell):
    output = f"Script running with cell ID {cell}\nWall time 0.2 seconds"
    return record("response_item", type="custom_tool_call_output", output=output)


def wait(cell):
    arguments = json.dumps({"cell_id": str(cell)})
    return record("response_item", type="function_call", name="wait", arguments=arguments)


START, END, ABORT = map(event, ("task_started", "task_complete", "turn_aborted"))
CONTEXT = record("turn_context", model="first", cwd="/work", effort="low")
CHANGE = event("thread_settings_applied", thread_settings={"model": "second", "cwd": "/work"})
QUOTE = record("response_item", type="message", content=[{"text": END.decode()}])


@pytest.mark.parametrize(
    ("lines", "is_open", "left_a_script"),
    [
        ([START], True, False),
        ([START, END, START, CONTEXT, QUOTE], True, False),
        ([b"never read", START, CONTEXT, END, event("item_completed"), CHANGE], False, False),
        ([START, CONTEXT, ABORT], False, False),
        ([START, ABORT, CONTEXT, END], False, False),
        ([START, running(2), END], False, True),
        ([START, running(2), wait(2), running(2), END], False, True),
        ([START, running(2), running(3), wait(3), END], False, True),
        ([START, running(2), wait(2), END], False, False),
        ([START, running(2), ABORT], False, False),
    ],
)
def test_the_last_turn_is_read_back_to_its_start(lines, is_open, left_a_script):
    assert last_turn(reversed(lines)) == (AT.timestamp(), is_open, left_a_script)


def test_a_fork_with_no_prompt_has_settings_and_no_turn():
    described = record("session_meta", id="fork", history_base={"thread_id": "origin"})
    assert history_base(described, "fork") == "origin"
    assert last_turn([CHANGE, described]) is None
    assert last_settings([CHANGE, described]).model == "second"
    assert last_settings([described]) is None


def test_the_latest_settings_count_whichever_record_holds_them():
    assert last_settings([END, CONTEXT, CHANGE]).model == "first"
    assert last_settings([CHANGE, END, CONTEXT]).model == "second"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([START, b"a secret prompt", END], "not JSON"),
        ([START, b'{"type": "a secret prompt", "payload": {}}', END], "shape"),
        ([START, record("event_msg", type=7)], "shape"),
        ([event("turn_began"), CONTEXT, event("turn_ended")], "start is not marked"),
        ([START, END, event("turn_began"), CONTEXT], "start is not marked"),
    ],
)
def test_a_damaged_or_unknown_turn_is_an_error_that_quotes_nothing(lines, reason):
    with pytest.raises(Damaged, match=reason) as raised:
        last_turn(reversed(lines))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("line", [b"", START, record("session_meta", id="another")])
def test_a_log_must_begin_by_describing_its_conversation(line):
    with pytest.raises(Damaged):
        history_base(line, "ours")
