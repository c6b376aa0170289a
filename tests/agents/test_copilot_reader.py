"""Copilot's reader, on made-up files that a sleeping process holds open as Copilot does."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from paneproof.agents.copilot.reader import READER
from paneproof.agents.copilot.rest import WORDINGS
from paneproof.core.model import Conversation, Release
from paneproof.host import processes


class Files:
    def __init__(self, home, stack):
        self.home = home
        (release := home / "pkg/linux-x64/1.0.200").mkdir(parents=True)
        (release / "cli-main.js").write_text("Registering foreground session")
        held = [
            stack.enter_context(path.open("w")) for path in (release / "inuse.1.hold", home / "l")
        ]
        program = ["/bin/sleep", "600"]
        env, fds = {"COPILOT_HOME": str(home)}, [each.fileno() for each in held]
        child = stack.enter_context(subprocess.Popen(program, env=env, pass_fds=fds))
        stack.callback(child.kill)
        self.log = (home / "l").rename(home / f"process-1-{child.pid}.log")
        [self.process] = processes.table(None, [child.pid])

    def show(self, key, *events):
        """Bring a conversation to the screen. An event is a type, or a type and its data."""
        with self.log.open("a") as log:
            log.write(f"2027-01-04T19:20:14Z [INFO] Registering foreground session: {key}\n")
        (folder := self.home / "session-state" / key).mkdir(parents=True)
        (folder / "workspace.yaml").write_text(f"id: {key}\n" + "name: Fix it\n" * bool(events))
        for kind, data in (each if isinstance(each, tuple) else (each, {}) for each in events):
            event = {"type": kind, "data": data, "timestamp": "2027-01-04T19:20:15Z"}
            with (folder / "events.jsonl").open("a") as file:
                file.write(json.dumps(event) + "\n")
        return folder

    def facts(self):
        return READER.facts(self.process, None)


@pytest.fixture
def files(tmp_path):
    with ExitStack() as stack:
        yield Files(tmp_path.resolve(), stack)


def test_a_resume_ends_the_turns_before_it_but_keeps_the_schedules(files):
    before = ["session.start", ("session.schedule_created", {"id": 4}), "assistant.turn_start"]
    called = [("tool.execution_start", {"toolName": name}) for name in ("earlier", "bash")]
    served = "tool.execution_start", {"toolName": "idle-ping", "mcpServerName": "idle"}
    steered = "session.remote_steerable_changed", {"remoteSteerable": True}
    files.show("a", *before, called[0], "session.resume", called[1], served, steered)
    shown = files.facts().shown
    assert (shown.last_turn_event, shown.schedules_created) == (None, (4,))
    assert (shown.built_in_tools, shown.is_steerable) == (("bash",), True)
    assert shown.other_tool_called_at


def test_a_conversation_is_hidden_until_it_is_shut_down(files):
    files.show("never-used")
    files.show("cleared", "session.start", "session.shutdown")
    files.show("left", "session.start", "session.shutdown", "session.resume")
    files.show("new")
    facts = files.facts()
    assert ([each.id for each in facts.hidden], facts.shown.was_prompted) == (["left"], False)


@pytest.mark.parametrize("delete", [shutil.rmtree, lambda f: os.unlink(f / "events.jsonl")])
def test_a_deleted_conversation_is_not_a_new_one(files, delete):
    delete(files.show("a", "session.start", "user.message"))
    assert (files.facts().shown.path, files.facts().shown.was_prompted) == (None, True)


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (None, "names no conversation"),
        (["user.message"], "does not have the start"),
        (["session.start", ("tool.execution_start", {"toolName": ["secret"]})], "toolName"),
    ],
)
def test_damaged_records_prove_nothing(files, events, words):
    if events:
        files.show("a", *events)
    with pytest.raises(OSError, match=words) as raised:
        files.facts()
    assert "secret" not in str(raised.value).replace(str(files.home), "")


def test_a_release_that_holds_no_folder_open_is_named_by_its_log(files):
    (files.home / "pkg").rename(files.home / "elsewhere")
    with pytest.raises(OSError, match="no folder of a release"):
        READER.release(files.process)
    files.log.write_text("2026-09-04T10:00:00Z [INFO] Starting Copilot CLI: 1.0.83\n")
    assert READER.release(files.process) == Release("1.0.83", WORDINGS)


def test_a_reset_of_approvals_shows_only_in_the_history(files):
    files.show("a")
    assert not files.facts().history_has_a_reset
    history = {"commandHistory": ["Hello", "/reset-allowed-tools"]}
    (files.home / "command-history-state.json").write_text(json.dumps(history))
    assert files.facts().history_has_a_reset


def test_its_release_and_its_topic(files):
    release = READER.release(files.process)
    assert (release.version, '"stashed"' in release.missing_wordings) == ("1.0.200", True)
    path = files.show("a", "session.start", "session.error", "session.info") / "events.jsonl"
    assert READER.topic(Conversation("a", str(path))) == ("Fix it", True)
