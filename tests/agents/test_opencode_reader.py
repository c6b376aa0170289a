"""OpenCode's reader, on made-up files that this process holds open as OpenCode does."""

import json
import os
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from paneproof.agents.opencode import reader
from paneproof.core.model import Conversation, Terminal
from paneproof.host import processes
from scene.other_agents import look_at

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
_SCHEMA = """
    pragma journal_mode = wal;
    create table credential (value);
    create table session (id primary key, parent_id, directory, title, agent, model, time_updated);
    create table message (id primary key, session_id, time_created, data);
    create table part (session_id, time_created, data);
    create index by_session on message (session_id, time_created, id);
"""


class Files:
    """Times are in seconds after the process's start, which was an hour ago."""

    def __init__(self, folder, stack):
        (folder / "log").mkdir(parents=True)
        self.path, self.log_path = str(folder / "opencode.db"), folder / "log/opencode.log"
        self.database = stack.enter_context(closing(sqlite3.connect(self.path)))
        self.database.executescript(_SCHEMA)
        self._log = stack.enter_context(self.log_path.open("ab", buffering=0))
        [process] = processes.table(None, [os.getpid()])
        self.process = replace(process, started=time.time() - 3600, cwd="/app")

    def log(self, at, run, message):
        stamp = datetime.fromtimestamp(self.process.started + at, UTC).isoformat()
        with self.log_path.open("ab") as anothers:
            line = f"timestamp={stamp} level=INFO run={run} message={message}\n"
            (self._log if run == "ours" else anothers).write(line.encode())

    def conversation(self, key, run, title="Same", at=10, is_open=False, parent=None):
        """One with a prompt and its answer. With no `run`, the log does not name it."""
        made = (self.process.started + at) * 1000
        answer = {"role": "assistant", "time": {} if is_open else {"completed": made + 2}}
        with self.database as database:
            row = key, parent, "/app", title, "build", '{"id": "m", "providerID": "p"}', made
            database.execute("insert or ignore into session values (?, ?, ?, ?, ?, ?, ?)", row)
            for step, data in enumerate([{"role": "user"}, answer]):
                row = f"{key}{at}{step}", key, made + step, json.dumps(data)
                database.execute("insert into message values (?, ?, ?, ?)", row)
        if run:
            self.log(at + 0.1, run, f"loop session.id={key} step=0")

    def facts(self, title="OC | Same", **more):
        return reader.READER.facts(self.process, look_at("", title, **more))

    def open_turns(self, **more):
        return [each.id for each in self.facts(**more).turns if each.has_unfinished_answer]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "environment", lambda pid: os.environ)
    with ExitStack() as stack:
        files = Files(tmp_path / "a #1?/opencode", stack)
        files.log(-5000, "earlier", '"creating instance"')
        files.log(1, "ours", '"creating instance"')
        yield files


def test_only_its_own_turns_count_and_its_own_conversation_comes_first(files):
    files.conversation("ses_ours", None, at=-100, is_open=True)  # An earlier process was killed.
    files.conversation("ses_ours", "ours")
    files.conversation("ses_busy", "theirs", at=20, is_open=True)
    files.conversation("ses_else", "theirs", "Another", at=30)
    assert (files.open_turns(), files.facts().candidates) == ([], ("ses_ours", "ses_busy"))
    files.conversation("ses_below", "ours", at=40, is_open=True, parent="ses_ours")
    assert (files.open_turns(), files.facts().turns[-1].is_subagent) == (["ses_below"], True)


def test_a_turn_that_is_not_yet_in_the_log_counts_if_a_key_was_read_here(files):
    files.conversation("ses_new", None, at=3603, is_open=True)
    typed, untouched = (Terminal("", False, False, int(at * 1e6), 0) for at in (time.time(), 1))
    assert files.open_turns(terminal=typed) == files.open_turns() == ["ses_new"]
    assert files.open_turns(terminal=untouched) == []
    files.log(3604, "theirs", "loop session.id=ses_new step=0")
    assert files.open_turns(terminal=typed) == []


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("OC | Short", ("ses_short",)),
        ("OC | " + "x" * 37 + "…", ("ses_long",)),
        ("OC | Not what it is called", ("ses_long", "ses_short")),
        ("OpenCode", ("ses_long", "ses_short")),
    ],
)
def test_the_title_narrows_down_the_conversations_of_its_folder(files, title, expected):
    files.conversation("ses_short", None, "Short")
    files.conversation("ses_long", None, "x" * 50, at=20)
    assert files.facts(title).candidates == expected


def test_a_tool_is_built_in_if_the_program_holds_its_name(files, tmp_path, monkeypatch):
    (program := tmp_path / "program").write_text('tool("remind") --user-agent=opencode/1.20.0 ')
    monkeypatch.setattr(reader.releases, "program_of", lambda pid: str(program))
    files.conversation("ses_ours", "ours")
    at = files.process.started + 11
    for tool in ("bash", "remind", "notes_add"):
        row = "ses_ours", at * 1000, json.dumps({"type": "tool", "tool": tool})
        files.database.execute("insert into part values (?, ?, ?)", row)
    files.database.commit()
    facts, release = files.facts(), reader.READER.release(files.process)
    assert facts.built_in_tools == ("bash", "remind")
    assert facts.other_tool_called_at == pytest.approx(at, abs=0.01)
    assert (release.version, "OC | " in release.missing_wordings) == ("1.20.0", True)


def test_it_reads_past_a_writer_and_asks_for_no_credential(files, monkeypatch):
    files.conversation("ses_ours", "ours")
    files.database.execute("begin exclusive")
    files.database.execute("update session set title = 'Not yet'")
    tables, connect = set(), sqlite3.connect

    def watched(*given, **options):
        database = connect(*given, **options)
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            database.execute("delete from credential")
        database.rollback()
        database.set_authorizer(lambda _, table, *__: tables.add(table) or sqlite3.SQLITE_OK)
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert files.facts().candidates == ("ses_ours",)
    assert reader.READER.topic(Conversation("ses_ours", files.path)) == ("Same", False)
    assert tables == {None, "session", "message", "part"}


def test_the_models_of_its_conversations_and_the_last_pick(files, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "environment", lambda pid: {"XDG_STATE_HOME": str(tmp_path)})
    files.conversation("ses_ours", "ours")
    assert (files.facts().models, files.facts().picked_model) == (("p/m",), None)
    (tmp_path / "opencode").mkdir()
    picks = {"recent": [{"providerID": "q", "modelID": "n"}]}
    (tmp_path / "opencode/model.json").write_text(json.dumps(picks))
    assert (files.facts().picked_model, files.facts().picked_at > 0) == ("q/n", True)


def test_a_clock_that_was_set_forward_hides_nothing(files):
    files.conversation("ses_ours", "ours", is_open=True)
    files.process = replace(files.process, started=time.time())
    assert files.open_turns() == ["ses_ours"]


def _cut_the_log_and_go_on(files):
    os.truncate(files.log_path, 0)
    files.log(500, "ours", '"creating instance"')


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda files: os.truncate(files.log_path, 10), "has been cut"),
        (_cut_the_log_and_go_on, "does not go back to its start"),
        (lambda files: os.unlink(files.path), "exactly one database"),
        (lambda files: files.database.executescript("drop table part"), "no such table"),
        (lambda files: files.database.executescript("update message set data = '{}'"), "a shape"),
    ],
)
def test_damaged_records_prove_nothing(files, damage, words):
    files.conversation("ses_ours", "ours")
    damage(files)
    with pytest.raises(OSError, match=words):
        files.facts()


def test_without_proc_it_says_why(files, monkeypatch):
    monkeypatch.setattr(os.path, "isdir", lambda path: False)
    with pytest.raises(OSError, match="only Linux"):
        files.facts()
