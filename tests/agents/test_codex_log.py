"""What a thread's log tells. Anything in it that is not understood is an error."""

import json
import tracemalloc

import pytest

from paneproof.agents.codex import log
from scene.codex import call, event, line

START, END, ABORT = (event(kind, 100) for kind in ("task_started", "task_complete", "turn_aborted"))
CONTEXT = line("turn_context", model="first", cwd="/work", effort="low")
CHANGE = event("thread_settings_applied", thread_settings={"model": "second", "cwd": "/work"})
QUOTE = line("response_item", type="message", content=[{"text": END}])
COMPLETED = "Script completed\nWall time 0.1 seconds\nOutput:\n"


@pytest.fixture
def written(tmp_path):
    def written(*lines):
        (tmp_path / "log").write_text("".join(lines))
        return str(tmp_path / "log")

    return written


def running(cell):
    return f"Script running with cell ID {cell}\nWall time 0.2 seconds"


def script(*results):
    return call("exec", *results, input="")


def wait(cell, result=COMPLETED):
    return call("wait", result, arguments=json.dumps({"cell_id": str(cell)}))


@pytest.mark.parametrize(
    ("lines", "is_open"),
    [
        ([START], True),
        ([START, END, START, CONTEXT, QUOTE], True),
        ([START, CONTEXT, END, event("item_completed"), CHANGE], False),
        ([START, CONTEXT, ABORT], False),
        ([START, ABORT, CONTEXT, END], False),
        ([START, CONTEXT, END, '{"timestamp": "20'], False),
        ([CHANGE], False),
    ],
)
def test_a_turn_is_open_until_its_end_is_logged(written, lines, is_open):
    assert log.read(written(*lines), 0).open_turn == (100 if is_open else None)


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ([script(running(2))], 1),
        ([script([{"text": running(2)}, {"text": COMPLETED}], "a notice")], 1),
        ([script("a notice", running(2))], 1),
        ([script(running(2)), wait(2, running(2))], 1),
        ([script(running(2)), wait(2, "failed to parse function arguments: bad")], 1),
        ([script(running(2)), script(running(3)), wait(3)], 1),
        ([script(running(2)), END, START, script(COMPLETED)], 1),
        ([script(running(2)), END, START, ABORT, START], 1),
        ([script(running(2)), END, START, wait(2, "Script terminated\n")], 0),
        ([script(running(2)), script("aborted by user after 0.9s"), ABORT, START], 0),
        ([script(COMPLETED + running(2)), script("exec pragma must be valid JSON")], 0),
        ([script(), ABORT, START, line("response_item", type="a_call_output", output="")], 0),
    ],
)
def test_a_script_runs_until_the_model_hears_of_its_end(written, lines, count):
    calls = log.read(written(START, *lines, END), 0).calls
    assert (calls.running_scripts, calls.unknown_results) == (count, ())


def test_a_result_in_a_new_shape_is_noted_by_its_tool(written):
    path = written(script('{"status": "running"}'), wait(2, "Cell 2 goes on"), call("a", "any"))
    assert log.read(path, 0).calls.unknown_results == ("exec", "wait")
    assert log.read(written(START, script()), 0).calls.unknown_results == ()
    assert log.read(written(START, script(), END), 0).calls.unknown_results == ("exec",)


@pytest.mark.parametrize(
    ("record", "tools"),
    [
        (call("sleep", "", namespace="clock"), "clock__sleep"),
        (call("find", "", namespace="mcp__notes__"), "mcp__notes__find"),
        (call("view_image", "", namespace="functions"), "view_image"),
        (call("imagined", "unsupported call: imagined"), ""),
        (line("response_item", type="web_search_call"), "web_search_call"),
        (line("response_item", type="timer", call_id="1"), "timer"),
        (line("response_item", type="tool_search_output", call_id="1"), ""),
        (event("patch_apply_end", call_id="1"), ""),
    ],
)
def test_each_kind_of_call_is_named(written, record, tools):
    assert " ".join(log.read(written(record), 0).calls.tools) == tools


@pytest.mark.parametrize(
    ("source", "tools"),
    [
        ("await tools.a({}); text(await tools.b ({cmd: 'cat tools.py'}))", "a b"),
        ("""tools.a("x \\" tools.b()"); tools?.c('tools.d()') // tools.e()""", "a c"),
        ("tools.apply_patch(`\n+tools.register(it's)\n`); tools.b()", "apply_patch b"),
        ("""tools["a"]({}); my.tools.b(); devtools.c(); Object.keys(tools)""", "a"),
        ("tools[secret]({})", "tools[…]"),
        ("tools.imagined({})", ""),
    ],
)
def test_a_scripts_tools_are_found_outside_its_strings(written, source, tools):
    result = "Script failed\nScript error:\nTypeError: tools.imagined is not a function"
    found = log.read(written(call("exec", result, input=source)), 0).calls.tools
    assert sorted(found) == sorted(["exec", *tools.split()])


def test_only_calls_since_the_thread_was_loaded_count_each_from_its_first(written):
    path = written(
        "never read\n",
        START,
        CHANGE,
        *(call(n, at=t) for n, t in zip("abb", (5, 20, 30), strict=True)),
    )
    assert log.read(path, 10).calls.tools == {"b": 20}


def test_the_latest_settings_count_whichever_record_holds_them(written):
    assert log.read(written(CHANGE, START, CONTEXT, END), 0).settings.effort == "low"
    assert log.read(written(START, CONTEXT, END, CHANGE), 0).settings.model == "second"
    assert log.read(written(line("session_meta", id="fork")), 0).settings is None


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([START, "a secret prompt\n", END], "not JSON"),
        ([START, '{"type": "a secret prompt", "payload": {}}\n', END], "at timestamp"),
        ([START, line("event_msg", type=7)], "at type"),
        ([event("turn_began"), CONTEXT, event("turn_ended")], "no task_started"),
        ([START, END, event("turn_began"), CONTEXT], "no task_started"),
        ([call("a", "secret").replace('"name"', '"tool"')], "at name"),
        ([script("secret").replace('"output"', '"result"')], "at output"),
        ([script(COMPLETED).replace('"input"', '"source"')], "at input"),
        ([script(running(2)).replace('"call_id"', '"call"')], "at call_id"),
    ],
)
def test_a_renamed_key_is_an_error_that_names_it_and_quotes_nothing(written, lines, reason):
    with pytest.raises(OSError, match=reason) as raised:
        log.read(written(*lines), 0)
    assert "secret" not in str(raised.value)


def test_a_log_describes_its_thread_and_the_origin_of_a_fork(written):
    fork = written(line("session_meta", id="fork", history_base={"thread_id": "origin"}))
    assert log.forked_from(fork, "fork") == "origin"
    for lines in ([], [START], [line("session_meta", id="another")]):
        with pytest.raises(OSError, match="no session_meta"):
            log.forked_from(written(*lines), "ours")


def test_the_first_prompt_is_found_in_either_of_its_shapes(written):
    item = event("item_completed", item={"type": "UserMessage", "content": [{"text": "New"}]})
    other, older = line("response_item", type="UserMessage"), event("user_message", message="Old")
    prompts = [log.first_prompt(written(*lines)) for lines in ([other, item, older], [older], [])]
    assert prompts == ["New", "Old", ""]


def test_memory_does_not_grow_with_the_log(written):
    turn = (START + script(running(n)) + wait(n, COMPLETED + "x" * 5000) + END for n in range(4000))
    path = written(*turn)
    tracemalloc.start()
    calls, (_, peak) = log.read(path, 0).calls, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (sorted(calls.tools), calls.running_scripts) == (["exec", "wait"], 0)
    assert peak < 1 << 20  # The log has over 20 MB.
