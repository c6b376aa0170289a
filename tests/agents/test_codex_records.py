"""The records of made-up homes, held open by shells that bear Codex's name."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
import tracemalloc
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from types import SimpleNamespace

import psutil
import pytest
from msgspec.structs import replace

from paneproof.agents.base import Damaged
from paneproof.agents.codex.reader import holder_of, read_records
from paneproof.core.model import Caller, Look, Pane, Registration, Session, Subject, Unknown, Work
from paneproof.host import processes

TABLES = {
    "state_5": "threads (id PRIMARY KEY, rollout_path, cwd, source, name, updated_at)",
    "goals_1": "thread_goals (thread_id, status)",
    "queue_1": "queued_items (thread_id)",
    "logs_2": "logs (ts, thread_id, process_uuid, feedback_log_body)",
}


def line(kind, /, at=None, **payload):
    stamp = datetime.fromtimestamp(at or time.time() + 60, UTC).isoformat()
    return json.dumps({"timestamp": stamp, "type": kind, "payload": payload}) + "\n"


def event(kind, at=None):
    return line("event_msg", at, type=kind)


class Home:
    def __init__(self, root, cleanup):
        self.path, self.folder, self._cleanup = root / "codex home?", root / "app", cleanup
        for name in ("sessions", "thread-writer-locks", "app-server-daemon"):
            (self.path / name).mkdir(parents=True)
        self.folder.mkdir()
        for script in ("app-server", "resume"):  # A shell takes a subcommand for its script.
            (self.folder / script).write_text("read line\n")
        for database, table in TABLES.items():
            self.sql(database, f"CREATE TABLE {table}")
        self.sql("state_5", "CREATE TABLE remote_control_enrollments (remote_control_enabled)")

    def sql(self, database, statement, *values):
        with closing(sqlite3.connect(self.path / f"{database}.sqlite")) as connection, connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(statement, values)

    def log(self, thread):
        return self.path / "sessions" / f"rollout-2027-01-02T00-00-00-{thread}.jsonl"

    def append(self, thread, text):
        with self.log(thread).open("a") as log:
            log.write(text)

    def new_id(self, seconds=30):
        digits = f"{int((time.time() + seconds) * 1000):012x}"
        return f"{digits[:8]}-{digits[8:]}-7000-8000-{os.urandom(6).hex()}"

    def finished(self, name=None, source="cli", seconds=30, **described):
        """A conversation that has had one turn, and was created this long from now."""
        thread, cwd = self.new_id(seconds), str(self.folder)
        row = thread, str(self.log(thread)), cwd, source, name, time.time() + seconds
        self.sql("state_5", "INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?)", *row)
        self.append(thread, line("session_meta", id=thread, **described) + event("task_started"))
        self.append(thread, line("turn_context", model="m", cwd=cwd) + event("task_complete"))
        return thread

    def start(self, *threads, arguments=(), **variables):
        """A process that has these conversations loaded."""
        with ExitStack() as files:
            locks = (self.path / "thread-writer-locks" / f"{each}.lock" for each in threads)
            process = subprocess.Popen(
                ["codex", *arguments],
                executable=shutil.which("bash"),
                cwd=self.folder,
                env={"CODEX_HOME": str(self.path), **variables},
                stdin=subprocess.PIPE,
                pass_fds=[files.enter_context(each.open("w")).fileno() for each in locks],
            )
        self._cleanup.enter_context(process)
        while not psutil.Process(process.pid).cmdline():
            time.sleep(0.001)
        return process.pid

    def daemon(self, *threads, options=(), **variables):
        arguments = ["app-server", *options, "--managed-daemon"]
        pid = self.start(*threads, arguments=arguments, **variables)
        (self.path / "app-server-daemon/daemon.pid").write_text(json.dumps({"pid": pid}))
        return pid


@pytest.fixture
def codex(tmp_path):
    with ExitStack() as cleanup:
        yield Home(tmp_path.resolve(), cleanup)


def read(pid, title="", reported=None, dropped=()):
    [process] = processes.table(None, [pid])
    process = replace(process, command=replace(process.command, dropped=dropped))
    agent = reported and Registration("p", session=Session("herdr:codex", "codex", "id", reported))
    pane = Pane("p", "t", "w", "", "", title, 24, pid, pid, False, agent=agent)
    look = Look(Subject("", "p"), (), (process,), Caller((), None, ""), pane, Unknown("unread"))
    try:
        return read_records(process, look)
    except Damaged as error:  # as the observer does
        return Unknown(str(error))


def ids(records):
    return [each.id for each in records.conversations]


def work(records):
    return [each.work for each in records.pending]


def test_a_codex_with_no_home_is_new(codex):
    pid = codex.start()
    shutil.rmtree(codex.path)
    records = read(pid)
    assert (records.was_used, records.conversations, records.pending) == (False, (), ())
    assert records.config_folder == str(codex.path)


def test_open_files_need_no_mode_as_on_macos(codex, monkeypatch):
    real = psutil.Process.open_files
    paths = lambda self: [SimpleNamespace(path=each.path) for each in real(self)]  # noqa: E731
    monkeypatch.setattr(psutil.Process, "open_files", paths)
    thread = codex.finished()
    assert ids(read(codex.start(thread))) == [thread]


def test_reading_changes_no_file_and_does_not_wait_for_a_writer(codex):
    pid = codex.start(thread := codex.finished())

    def files():
        return {each: each.read_bytes() for each in codex.path.rglob("*") if each.is_file()}

    before = files()
    assert (work(read(pid)), files()) == ([], before)
    with closing(sqlite3.connect(codex.path / "queue_1.sqlite")) as writer:
        writer.execute("INSERT INTO queued_items VALUES (?)", [thread])
        assert work(read(pid)) == []
        writer.commit()
        assert work(read(pid)) == [Work.QUEUED]


@pytest.mark.parametrize(("status", "pending"), [("paused", [Work.GOAL]), ("complete", [])])
def test_a_goal_counts_until_it_is_complete(codex, status, pending):
    codex.sql(
        "goals_1", "INSERT INTO thread_goals VALUES (?, ?)", thread := codex.finished(), status
    )
    assert work(read(codex.start(thread))) == pending


def test_a_turn_is_open_only_if_this_process_began_it(codex):
    pid = codex.start(thread := codex.finished())
    codex.append(thread, event("task_started", time.time() - 600))
    assert work(read(pid)) == []
    codex.append(thread, event("task_started"))
    assert work(read(pid)) == [Work.TURN]
    script = line("response_item", type="x_call_output", output="Script running with cell ID 2")
    codex.append(thread, script + event("task_complete"))
    assert work(read(pid)) == [Work.BACKGROUND]


def test_it_is_idle_since_its_log_last_changed_or_since_it_started(codex):
    pid = codex.start(thread := codex.finished())
    os.utime(codex.log(thread), (1, later := int(time.time()) + 100))
    assert read(pid).active_at == later
    os.utime(codex.log(thread), (1, 1))
    assert read(pid).active_at == psutil.Process(pid).create_time()


def test_a_torn_last_line_is_no_damage_but_a_whole_bad_one_is(codex):
    pid = codex.start(thread := codex.finished())
    codex.append(thread, '{"timestamp": "20')
    assert ids(read(pid)) == [thread]
    codex.append(thread, "\n")
    assert f"{codex.log(thread)}, a line is not JSON" in read(pid).reason


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("state_5.sqlite", "no database " * 100, "state_5.sqlite: file is not a database"),
        ("goals_10.sqlite", "", "no such table"),
        ("queue_1.sqlite", None, "has no queue database"),
        ("app-server-daemon/settings.json", "[]", "settings.json has a shape"),
        ("app-server-daemon/daemon.pid", '{"pid": "7"}', "daemon.pid has a shape"),
        ("app-server-daemon/daemon.pid", json.dumps({"pid": os.getpid()}), "is not running"),
        ("app-server-daemon/daemon.pid", None, "is not running"),
    ],
    ids=["state", "newer", "queue", "settings", "pid", "reused", "no-daemon"],
)
def test_a_damaged_or_missing_record_proves_nothing(codex, file, content, reason):
    codex.daemon(codex.finished())
    path = codex.path / file
    path.unlink() if content is None else path.write_text(content)
    assert reason in read(codex.start()).reason


def test_a_log_that_is_no_file_is_not_waited_for(codex):
    pid = codex.start(thread := codex.finished())
    codex.log(thread).unlink()
    os.mkfifo(codex.log(thread))
    assert "no regular file" in read(pid).reason


def test_a_fork_is_on_disk_only_with_its_origin(codex):
    origin = codex.finished()
    pid = codex.start(fork := codex.finished(history_base={"thread_id": origin}))
    packed = codex.log(origin).rename(f"{codex.log(origin)}.zst")
    assert read(pid).conversations[0].path == str(codex.log(fork))
    packed.unlink()
    assert read(pid).conversations[0].path is None


def test_a_long_turn_is_read_in_little_memory(codex):
    pid = codex.start(thread := codex.finished())
    output = line("response_item", type="function_call_output", output="x" * 10_000)
    codex.append(thread, event("task_started") + output * 2000)
    tracemalloc.start()
    records, (_, peak) = read(pid), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert work(records) == [Work.TURN]
    assert peak < codex.log(thread).stat().st_size / 5


def spawned_by(parent):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}
    return json.dumps(source, separators=(",", ":"))


def test_in_the_daemon_only_the_panes_conversation_and_its_subagents_count(codex):
    ours, theirs = codex.finished("Ours"), codex.finished("Theirs")
    unloaded = codex.finished(source=spawned_by(ours))
    grandchild = codex.finished(source=spawned_by(unloaded))
    codex.daemon(ours, theirs, grandchild, codex.finished(source='{"subagent":"review"}'))
    pid = codex.start()
    assert sorted(ids(read(pid))) == sorted([ours, theirs])
    codex.append(theirs, "damaged\n")
    assert (ids(records := read(pid, "Ours | app")), work(records)) == ([ours], [])
    codex.append(grandchild, event("task_started"))
    assert [each.words for each in read(pid, "Ours | app").pending] == ["has a subagent at work"]
    assert "may be deleted" in read(pid, "Gone | app").reason


def test_a_title_with_no_name_tells_nothing_once_a_config_sets_the_title(codex):
    codex.daemon(codex.new_id(), named := codex.finished("Theirs"))
    pid = codex.start()
    assert ids(read(pid, "app")) == []
    (codex.folder / ".codex").mkdir()
    (codex.folder / ".codex/config.toml").write_text('tui.terminal_title = ["project"]\n')
    assert ids(read(pid, "app")) == [named]


def test_herdrs_report_is_not_believed_for_the_pane_that_started_the_daemon(codex):
    first, second = codex.finished(), codex.finished()
    codex.daemon(first, second, HERDR_PANE_ID="w1:p1")
    assert len(ids(read(codex.start(HERDR_PANE_ID="w1:p1"), reported=second))) == 2
    assert ids(read(codex.start(HERDR_PANE_ID="w1:p2"), reported=second)) == [second]


def test_remote_control_counts_for_a_codex_in_the_daemon_and_so_does_a_remote_server(codex):
    codex.daemon(codex.new_id())
    (codex.path / "app-server-daemon/settings.json").write_text('{"remoteControlEnabled": true}')
    assert work(read(codex.start())) == [Work.REMOTE]
    assert work(read(alone := codex.start(codex.new_id()))) == []
    assert work(read(alone, dropped=("--remote",))) == [Work.REMOTE]


def test_remote_control_counts_however_it_was_turned_on(codex):
    codex.daemon(codex.new_id())
    pid = codex.start()
    codex.sql("state_5", "INSERT INTO remote_control_enrollments VALUES (0)")
    assert work(read(pid)) == []
    codex.sql("state_5", "UPDATE remote_control_enrollments SET remote_control_enabled = 1")
    assert work(read(pid)) == [Work.REMOTE]
    codex.sql("state_5", "DELETE FROM remote_control_enrollments")
    codex.daemon(codex.new_id(), options=["--remote-control"])
    assert work(read(pid)) == [Work.REMOTE]


def test_a_conversation_that_it_has_left_is_use_unless_it_was_plainly_anothers(codex):
    pid = codex.start(codex.new_id(60))
    codex.finished(seconds=-60), codex.finished(seconds=90)
    codex.start(codex.finished(seconds=10))
    assert not read(pid).was_used
    codex.finished(seconds=10)
    assert (read(pid).was_used, ids(read(pid))) == (True, [])
    # It stood at a dialog while that conversation took place.
    row = int(time.time()) + 60, f"pid:{pid}:a", "tui startup initial frame scheduled"
    codex.sql("logs_2", "INSERT INTO logs VALUES (?, NULL, ?, ?)", *row)
    assert not read(pid).was_used


def test_an_earlier_conversation_in_the_daemon_is_use_unless_another_codex_can_show_it(codex):
    codex.daemon(codex.finished("Earlier", seconds=10), codex.new_id(60))
    pid = codex.start()
    assert read(pid, "app").was_used
    codex.start()
    assert not read(pid, "app").was_used


def test_the_daemon_holds_a_conversation_only_against_a_codex_that_would_not_join_it(codex):
    daemon = codex.daemon(thread := codex.finished())
    shared = read(codex.start())
    [conversation] = shared.conversations
    assert holder_of(conversation, shared) is None
    assert holder_of(conversation, replace(shared, options=("--no-daemon",))) == daemon
    pid = codex.start(thread)
    assert holder_of(conversation, shared) == pid
