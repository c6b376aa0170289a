"""The records of made-up homes, held open by shells that bear Codex's name on macOS."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import pytest

from paneproof.agents.codex import composer, home, reader
from paneproof.agents.codex.reader import READER
from paneproof.agents.codex.rest import PROVER
from paneproof.core.model import Conversation, Registration, Release, Session
from paneproof.core.verdict import refusals_in
from paneproof.host import processes
from scene.codex import call, event, id_at, line, look

BASH = shutil.which("bash")
TABLES = {
    "state_5": "threads (id PRIMARY KEY, rollout_path, cwd, source, name, updated_at)",
    "goals_1": "thread_goals (thread_id, status)",
    "queue_1": "queued_items (thread_id)",
    "logs_2": "logs (ts, thread_id, process_uuid, feedback_log_body)",
}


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
        return id_at(time.time() + seconds, os.urandom(6).hex())

    def finished(self, name=None, source="cli", seconds=30, **described):
        """A conversation that has had one turn, and was created this long from now."""
        thread, cwd = self.new_id(seconds), str(self.folder)
        row = thread, str(self.log(thread)), cwd, source, name, time.time() + seconds
        self.sql("state_5", "INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?)", *row)
        self.append(thread, line("session_meta", id=thread, **described) + event("task_started"))
        self.append(thread, line("turn_context", model="m", cwd=cwd) + event("task_complete"))
        return thread

    def release(self, version, *wordings, has_manifest=True):
        """A program that holds this version and these wordings."""
        folder = self.folder.parent / version
        (folder / "bin").mkdir(parents=True)
        if has_manifest:
            (folder / "codex-package.json").write_text(json.dumps({"version": version}))
        with Path(shutil.copy(BASH, folder / "bin/codex")).open("a") as program:
            program.write("".join([f"codex-doctor/{version}version", *wordings]))
        return folder / "bin/codex"

    def start(self, *threads, arguments=(), program=BASH, **variables):
        """A process that has these conversations loaded."""
        with ExitStack() as files:
            locks = (self.path / "thread-writer-locks" / f"{each}.lock" for each in threads)
            process = subprocess.Popen(
                ["/opt/codex-aarch64-apple-darwin", *arguments],
                executable=program,
                cwd=self.folder,
                env={"CODEX_HOME": str(self.path), **variables},
                stdin=subprocess.PIPE,
                pass_fds=[files.enter_context(each.open("w")).fileno() for each in locks],
            )
        self._cleanup.enter_context(process)
        while not processes.arguments(process.pid):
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


def facts_of(pid, seen):
    [process] = processes.table(None, [pid])
    return READER.facts(process, seen)


def summary(pid, **shown):
    return PROVER.summary(seen := look(**shown), facts_of(pid, seen))


def ids(pid, **shown):
    return [each.id for each in summary(pid, **shown).conversations]


def work(pid, **shown):
    """The reasons for which Codex's own obligations keep the pane."""
    facts = facts_of(pid, seen := look(**shown))
    return " ".join(
        each.message for each in refusals_in(c(seen, facts) for c in PROVER.obligations)
    )


def release_of(pid):
    return READER.release(processes.table(None, [pid])[0])


def spawned_by(parent):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}
    return json.dumps(source, separators=(",", ":"))


def test_a_codex_with_no_home_is_new_unless_a_daemon_still_works_there(codex):
    pid = codex.start()
    daemon = codex.daemon(codex.finished())
    shutil.rmtree(codex.path)
    assert "daemon is not running" in work(pid)
    os.kill(daemon, 9)
    os.waitpid(daemon, 0)
    assert (summary(pid).was_used, ids(pid), work(pid)) == (False, [], "")


def test_reading_changes_no_file_and_does_not_wait_for_a_writer(codex):
    pid = codex.start(thread := codex.finished())

    def files():
        return {each: each.read_bytes() for each in codex.path.rglob("*") if each.is_file()}

    before = files()
    assert (work(pid), files()) == ("", before)
    with closing(sqlite3.connect(codex.path / "queue_1.sqlite")) as writer:
        writer.execute("INSERT INTO queued_items VALUES (?)", [thread])
        assert work(pid) == ""
        writer.commit()
        assert "waits to be sent" in work(pid)


def test_the_facts_hold_no_name_and_no_command_and_nothing_more_of_another_pane(codex):
    ours, theirs = codex.finished("Secret plan"), codex.finished("Secret scheme")
    codex.sql("state_5", "UPDATE threads SET cwd = '/secret' WHERE id = ?", theirs)
    script = "await tools.exec_command({cmd: 'secret'})"
    codex.append(ours, call("exec", "Script completed secret", input=script))
    codex.daemon(ours, theirs)
    facts = facts_of(codex.start(arguments=["resume", "secret"]), look(title="Secret plan | app"))
    assert (list(facts.details), len(facts.threads)) == ([ours], 2)
    assert b"secret" not in msgspec.json.encode(facts).lower()


def test_a_goal_and_a_turn_and_a_call_count_only_as_they_should(codex):
    pid = codex.start(thread := codex.finished())
    before = time.time() - 600
    codex.append(thread, event("task_started", before) + call("remind", "", at=before))
    codex.sql("goals_1", "INSERT INTO thread_goals VALUES (?, 'complete')", thread)
    assert work(pid) == ""
    codex.append(thread, event("task_started") + call("remind", ""))
    codex.sql("goals_1", "UPDATE thread_goals SET status = 'paused'")
    assert all(words in work(pid) for words in ("a turn", "a goal", "remind"))


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("state_5.sqlite", "no database " * 100, "state_5.sqlite: file is not a database"),
        ("goals_10.sqlite", "", "no such table"),
        ("queue_1.sqlite", None, "has no queue database"),
        ("app-server-daemon/settings.json", "[]", "settings.json has a shape"),
        ("app-server-daemon/daemon.pid", '{"pid": "7"}', "daemon.pid has a shape"),
    ],
    ids=["state", "newer", "queue", "settings", "pid"],
)
def test_a_damaged_or_missing_record_proves_nothing(codex, file, content, reason):
    codex.daemon(codex.finished())
    path = codex.path / file
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(OSError, match=reason):
        work(codex.start())


@pytest.mark.parametrize("content", [{}, {"pid": os.getpid()}, {"pid": 1 << 30}])
def test_a_daemon_whose_id_is_stale_is_not_running(codex, content):
    (codex.path / "app-server-daemon/daemon.pid").write_text(json.dumps(content))
    assert "daemon is not running" in work(codex.start())


@pytest.mark.parametrize(
    ("database", "table", "column"),
    [
        ("state_5", "threads", "name"),
        ("state_5", "remote_control_enrollments", "remote_control_enabled"),
        ("goals_1", "thread_goals", "status"),
    ],
)
def test_a_renamed_column_is_named(codex, database, table, column):
    codex.daemon(codex.finished())
    codex.sql(database, f"ALTER TABLE {table} RENAME {column} TO other")
    with pytest.raises(OSError, match=f"no such column: {column}"):
        work(codex.start())


def test_a_log_that_is_no_file_is_not_waited_for(codex):
    pid = codex.start(thread := codex.finished())
    codex.log(thread).unlink()
    os.mkfifo(codex.log(thread))
    with pytest.raises(OSError, match="not a regular file"):
        work(pid)


def test_a_fork_is_on_disk_only_with_its_origin(codex):
    origin = codex.finished()
    pid = codex.start(fork := codex.finished(history_base={"thread_id": origin}))
    packed = codex.log(origin).rename(f"{codex.log(origin)}.zst")
    assert summary(pid).conversations[0].path == str(codex.log(fork))
    packed.unlink()
    assert summary(pid).conversations[0].path is None


def test_a_codex_whose_lock_was_deleted_still_holds_its_own_thread(codex):
    codex.daemon(codex.finished())
    pid = codex.start(thread := codex.finished())
    shutil.rmtree(codex.path / "thread-writer-locks")
    assert ids(pid) == [thread]


def test_in_the_daemon_only_the_panes_thread_and_its_subagents_count(codex):
    ours, theirs = codex.finished("Ours"), codex.finished("Theirs")
    unloaded = codex.finished(source=spawned_by(ours))
    grandchild = codex.finished(source=spawned_by(unloaded))
    codex.daemon(ours, theirs, grandchild, codex.finished(source='{"subagent":"review"}'))
    pid = codex.start()
    assert sorted(ids(pid)) == sorted([ours, theirs])
    codex.append(theirs, "damaged\n")
    assert (ids(pid, title="Ours | app"), work(pid, title="Ours | app")) == ([ours], "")
    codex.append(grandchild, event("task_started"))
    assert work(pid, title="Ours | app") == "Codex has a subagent at work."
    assert "may be deleted" in work(pid, title="Gone | app")


def test_a_title_with_no_name_tells_nothing_once_a_config_sets_the_title(codex):
    codex.daemon(codex.new_id(), named := codex.finished("Theirs"))
    pid = codex.start()
    assert ids(pid, title="app") == []
    (codex.folder / ".codex").mkdir()
    (codex.folder / ".codex/config.toml").write_text('tui.terminal_title = ["project"]\n')
    assert ids(pid, title="app") == [named]


def test_herdrs_report_is_not_believed_for_the_pane_that_started_the_daemon(codex):
    first, second = codex.finished(), codex.finished()
    codex.daemon(first, second, HERDR_PANE_ID="w1:p1")
    agent = Registration("p", session=Session("herdr:codex", "codex", "id", second))
    assert len(ids(codex.start(HERDR_PANE_ID="w1:p1"), agent=agent)) == 2
    assert ids(codex.start(HERDR_PANE_ID="w1:p2"), agent=agent) == [second]


def test_remote_control_counts_however_it_was_turned_on(codex):
    codex.daemon(codex.new_id())
    pid, settings = codex.start(), codex.path / "app-server-daemon/settings.json"
    codex.sql("state_5", "INSERT INTO remote_control_enrollments VALUES (0)")
    assert work(pid) == ""
    settings.write_text('{"remoteControlEnabled": true}')
    assert ("remote control" in work(pid), work(codex.start(codex.new_id()))) == (True, "")
    settings.unlink()
    codex.sql("state_5", "UPDATE remote_control_enrollments SET remote_control_enabled = 1")
    assert "remote control" in work(pid)
    codex.sql("state_5", "DELETE FROM remote_control_enrollments")
    codex.daemon(codex.new_id(), options=["--remote-control"])
    assert "remote control" in work(pid)
    assert "remote server" in work(codex.start(arguments=["resume", "--remote=ws://host"]))


def test_a_thread_that_it_has_left_is_use_unless_it_was_plainly_anothers(codex):
    pid = codex.start(codex.new_id(60))
    codex.finished(seconds=-60), codex.finished(seconds=90)
    codex.start(codex.finished(seconds=10))
    assert not summary(pid).was_used
    codex.finished(seconds=10)
    assert (summary(pid).was_used, ids(pid)) == (True, [])
    # It stood at a dialog while that conversation took place.
    row = int(time.time()) + 60, f"pid:{pid}:a", "tui startup initial frame scheduled"
    codex.sql("logs_2", "INSERT INTO logs VALUES (?, NULL, ?, ?)", *row)
    assert not summary(pid).was_used


def test_an_earlier_thread_in_the_daemon_is_use_unless_another_codex_can_show_it(codex):
    codex.daemon(codex.finished("Earlier", seconds=10), codex.new_id(60))
    pid = codex.start()
    assert summary(pid, title="app").was_used
    codex.start()
    assert not summary(pid, title="app").was_used


def test_looks_that_were_taken_together_share_one_pass_over_the_machine(codex, monkeypatch):
    codex.daemon(codex.finished(), codex.finished())
    pids, passes, at = [codex.start() for _ in range(3)], [], time.time()
    monkeypatch.setattr(reader, "all_running", lambda: passes.append(1) or home.all_running())
    for pid in pids:
        work(pid, at=at)
    assert len(passes) == 1
    work(pids[0], at=time.time())
    assert len(passes) == 2


def test_only_a_codex_that_shows_a_thread_is_in_the_way_of_its_resume(codex):
    daemon_has, other = codex.finished(), codex.finished()
    codex.daemon(daemon_has, other)
    variables = {"CODEX_HOME": str(codex.path)}

    def holders(thread):
        return sorted(READER.holders(Conversation(thread, None), variables))

    codex.start(arguments=["resume", other])
    assert holders(daemon_has) == []
    by_id, by_picker = (codex.start(arguments=["resume", each]) for each in (daemon_has, "--last"))
    (opened := codex.path / "tui-thread-reference-capabilities").mkdir()
    (opened / daemon_has).touch()
    os.utime(opened / daemon_has, (0, time.time() + 5))
    assert holders(daemon_has) == sorted([by_id, by_picker])
    alone = codex.start(own := codex.finished())
    assert holders(own) == [alone]
    assert READER.holders(Conversation(own, None), {"HOME": str(codex.folder)}) == []


def test_the_topic_is_the_last_name_or_else_the_first_prompt(codex):
    conversation = Conversation(thread := codex.finished(), str(codex.log(thread)))
    codex.append(thread, event("user_message", message="Mend the ledger."))
    assert READER.topic(conversation) == ("Mend the ledger.", False)
    names = [(thread, "First"), (thread, "Second"), ("another", thread)]
    entries = (json.dumps({"id": each, "thread_name": name}) + "\n" for each, name in names)
    (codex.path / "session_index.jsonl").write_text("".join(entries))
    codex.append(thread, event("task_complete", error={"message": "Sign in again."}))
    assert READER.topic(conversation) == ("Second", True)


def test_its_release_is_the_older_of_its_own_and_its_daemons(codex):
    codex.daemon(codex.new_id(), program=codex.release("0.99.0", "task_started"))
    program = codex.release("0.200.0-alpha.1", *composer.WORDINGS[1:], has_manifest=False)
    shared = release_of(codex.start(program=program))
    assert (shared.version, shared.missing_wordings[0]) == ("0.99.0", composer.WORDINGS[0])
    assert {"task_started", "custom_tool_call"} & {*shared.missing_wordings} == {"custom_tool_call"}
    assert release_of(codex.start(codex.new_id(), program=program)).version == "0.200.0-alpha.1"


@pytest.mark.skipif(not os.path.exists("/proc"), reason="only Linux can read a replaced program")
def test_an_upgrade_does_not_change_the_release_of_a_running_codex(codex):
    pid = codex.start(program=(program := codex.release("0.177.4")))
    shutil.rmtree(program.parent.parent)
    codex.release("0.200.0").parent.parent.rename(program.parent.parent)
    assert release_of(pid) == Release("0.177.4", ())
    with pytest.raises(OSError, match="does not say"):
        release_of(codex.start())
