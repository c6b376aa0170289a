"""What Claude Code's records prove, on small made-up files in the shapes that 2.1.358 writes."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from paneproof.agents.claude import files as claude_files
from paneproof.agents.claude import reader as claude_records
from paneproof.agents.claude.reader import holder_of, read_records
from paneproof.agents.commands import read_command
from paneproof.core.model import Caller, Conversation, Look, Pane, Screen, Subject, Unknown, Work
from paneproof.host import processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the files are Linux's")
ID = "0a1b2c3d-0000-4000-8000-123456789abc"
HOUR = 3_600_000
NOW = int(time.time() * 1000)
START, EARLIER = NOW - 5 * HOUR, NOW - 9 * HOUR


def line(at=START + HOUR, **fields):
    stamp = datetime.fromtimestamp(at / 1000, UTC).isoformat()
    return {"type": "user", "timestamp": stamp} | fields


def result(at=START + HOUR, **fields):
    return line(at, toolUseResult=fields)


def cron(at=START + HOUR, **changes):
    task = {"id": "a1", "humanSchedule": "Daily", "recurring": True, "maxAgeMs": 720 * HOUR}
    return result(at, **task | {"nextFireAt": NOW + HOUR} | changes)


def wake_up(at=START + HOUR, due=NOW + HOUR):
    return result(at, scheduledFor=due)


def fired(at=NOW, **fields):
    return line(at, type="system", subtype="scheduled_task_fire", **{"taskId": "a1"} | fields)


def attached(kind, at=START + HOUR, **fields):
    return line(at, type="attachment", attachment={"type": kind, **fields})


def carry(at=START + HOUR, **fields):
    return attached("session_cron_carry", at, **{"tasks": []} | fields)


def reply(at=START + HOUR, **fields):
    return line(at, type="assistant", **{"requestedModel": "claude-x", "effort": "high"} | fields)


def said(text, at=START + HOUR):
    return line(at, message={"role": "user", "content": text})


class Claude:
    """A live process with the records of a Claude that finished its turn an hour ago."""

    def __init__(self, folder, arguments, env):
        self.config, self.project = folder / ".claude", folder / "my_app"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        env = {"HOME": str(folder), "PWD": str(folder)} | env
        self.child = subprocess.Popen(
            ["claude", "-s", "--", *arguments], executable="/bin/sh", env=env, **pipes
        )
        self.child.stdin.write(b"echo\n")
        self.child.stdin.flush()
        self.child.stdout.readline()  # It has started, so its environment can be read.
        self.pid = self.child.pid
        start = Path(f"/proc/{self.pid}/stat").read_text().split()[21]
        self.owner = {"pid": self.pid, "procStart": start}
        [process] = processes.table(None, [self.pid])
        self.process = replace(process, command=read_command(["claude", *arguments]))
        self.log = self.config / "projects" / "some-folder" / f"{ID}.jsonl"
        self.describe()
        self.converse(reply())

    def describe(self, without="", **changes):
        session = self.owner | {"sessionId": ID, "cwd": str(self.project), "kind": "interactive"}
        session |= {"startedAt": START, "status": "idle", "statusUpdatedAt": NOW - HOUR}
        session |= {"promptedAt": NOW - 2 * HOUR} | changes
        session.pop(without, None)
        write(self.config / "sessions" / f"{self.pid}.json", session)

    def converse(self, *lines, end=""):
        write(self.log, *lines, end=end)

    def read(self, screen="", children=()):
        pane = Pane("%1", "t", "main", "", "", "", 24, self.process.session, None, False)
        shown = Unknown("It was not read.") if screen is None else Screen("%1", screen, False)
        table = (self.process, *children)
        look = Look(Subject("", "%1"), (), table, Caller((), None, ""), pane, shown)
        return read_records(self.process, look)

    def work(self):
        return [each.work for each in self.read().pending]


def write(path, *values, end=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(v, separators=(",", ":")) + "\n" for v in values) + end)


@pytest.fixture
def launch(tmp_path):
    launched = []

    def launch(*arguments, **env):
        launched.append(Claude(tmp_path, arguments, env))
        return launched[-1]

    yield launch
    for each in launched:
        each.child.communicate()


@pytest.fixture
def claude(launch):
    return launch()


def test_a_finished_claude_has_a_conversation_and_is_idle_since_its_status_changed(claude):
    records = claude.read(screen=None)
    assert records.conversations == (Conversation(ID, str(claude.log)),)
    assert (records.was_used, records.pending, records.config_folder) == (True, (), None)
    assert records.active_at == (NOW - HOUR) / 1000


def test_a_new_claude_has_none_and_its_usage_view_is_no_use(claude):
    claude.describe(without="promptedAt")
    assert claude.read().was_used
    claude.converse(line(type="system", subtype="local_command"))
    assert not claude.read().was_used
    claude.log.unlink()
    assert (claude.read().was_used, claude.read().conversations) == (False, ())


def test_a_claude_that_was_cleared_counts_as_used(claude):
    claude.describe(without="promptedAt", sessionSince=NOW - 60_000)
    claude.converse(said("/clear"))
    assert (claude.read().was_used, claude.read().active_at) == (True, (NOW - 60_000) / 1000)


@pytest.mark.parametrize(
    "lose",
    [Path.unlink, lambda log: log.write_text(""), lambda log: os.utime(log, (0, START / 1000))],
    ids=["deleted", "emptied", "older-than-the-prompt"],
)
def test_a_log_that_lacks_the_conversation_is_missing(claude, lose):
    lose(claude.log)
    assert claude.read().conversations == (Conversation(ID, None),)


@pytest.mark.parametrize("option", ["--continue", "--resume=name", "--fork-session"])
def test_a_resumed_claude_with_no_log_is_not_new(launch, option):
    claude = launch(option)
    claude.describe(without="promptedAt")
    claude.log.unlink()
    assert claude.read().conversations == (Conversation(ID, None),)


def test_the_log_of_its_own_folder_wins_over_a_copy(claude):
    claude.describe(cwd="/my_app $(é)")
    write(own := claude.config / "projects/-my-app-----" / claude.log.name, reply())
    claude.converse(reply())
    assert claude.read().conversations[0].path == str(own)


def test_a_relative_config_folder_starts_where_claude_was_launched(launch, tmp_path):
    claude = launch(CLAUDE_CONFIG_DIR="other")
    claude.config.rename(tmp_path / "other")
    assert claude.read().config_folder == str(tmp_path / "other")


def test_the_last_lines_of_a_turn_that_has_just_ended_are_waited_for(claude, monkeypatch):
    def flush(seconds):
        if seconds > 0:
            claude.converse(reply(), wake_up())

    monkeypatch.setattr(claude_records, "_now", lambda: NOW)
    monkeypatch.setattr(time, "sleep", flush)
    assert claude.work() == []
    claude.describe(statusUpdatedAt=NOW)
    assert claude.work() == [Work.SCHEDULE]


ENDED = line(type="system", subtype="turn_duration", pendingBackgroundAgentCount=1)


@pytest.mark.parametrize(
    ("changes", "lines", "work"),
    [
        ({"status": "busy"}, [], [Work.TURN]),
        ({"status": "busy"}, [ENDED], [Work.BACKGROUND]),
        ({"status": "busy"}, [ENDED, said("Go on")], [Work.TURN]),
        ({"status": "waiting"}, [], [Work.DIALOG]),
        ({"status": "shell"}, [], [Work.BACKGROUND]),
        ({"parkedJobId": "1a2b"}, [], [Work.BACKGROUND]),
        ({"bridgeSessionId": "session_1"}, [], [Work.REMOTE]),
        ({"bridgeSessionId": None}, [ENDED], []),
    ],
)
def test_its_status(claude, changes, lines, work):
    claude.describe(**changes)
    claude.converse(reply(), *lines)
    assert claude.work() == work


TASK = {"id": "a1", "createdAt": START, "recurring": True}
PLANNED = {
    "recurring": [cron()],
    "recurring-after-a-run": [cron(), fired()],
    "never-expiring": [cron(EARLIER, maxAgeMs=0)],
    "revived-by-a-resume": [cron(EARLIER)],
    "one-of-two-deleted": [cron(), cron(id="b2"), result(id="a1")],
    "listed": [cron(), result(jobs=[{"id": "a1"}])],
    "result-of-another-tool": [cron(), result(id="a1", title="A ticket")],
    "failed-deletion": [cron(), line(toolUseResult="Error", input={"scheduledFor": 0})],
    "once": [cron(recurring=False)],
    "once-overdue-after-a-sleep": [cron(recurring=False, nextFireAt=NOW - 60_000)],
    "carried-over-clear": [carry(otherArmed=[TASK])],
    "of-unknown-age": [carry(otherArmed=[{"id": "a1", "recurring": True, "maxAgeMs": HOUR}])],
    "carried-over-compact-and-resume": [carry(EARLIER, tasks=[TASK])],
    "wake-up": [wake_up()],
    "wake-up-carried": [carry(wakeup={"scheduledFor": NOW + HOUR})],
    "wake-up-beside-a-deleted-task": [cron(), wake_up(), result(id="a1")],
    "wake-up-after-an-earlier-one": [wake_up(), fired(taskKind="loop")],
}
OVER = {
    "deleted": [cron(), result(id="a1")],
    "expired": [cron(maxAgeMs=HOUR)],
    "spent": [cron(recurring=False), fired()],
    "spent-elsewhere": [cron(recurring=False, nextFireAt=NOW - 3 * HOUR)],
    "not-listed": [cron(), result(jobs=[])],
    "carried-and-deleted": [carry(otherArmed=[TASK]), result(id="a1")],
    "carried-by-an-earlier-process": [carry(EARLIER, otherArmed=[TASK])],
    "woken": [wake_up(due=NOW), fired(taskKind="loop")],
    "loop-stopped": [wake_up(), wake_up(due=0)],
    "wake-up-cancelled": [wake_up(), carry()],
    "wake-up-deleted": [wake_up(), result(id="c3", endedLoopWakeup=True)],
    "wake-up-lost-by-a-resume": [wake_up(EARLIER)],
    "only-spoken-of": [said(json.dumps(cron()))],
    "goal-met": [attached("goal_status", met=False), attached("goal_status", met=True)],
    "goal-given-up": [attached("goal_status", met=False, failed=True)],
}


@pytest.mark.parametrize("name", [*PLANNED, *OVER])
def test_a_schedule_counts_until_it_is_deleted_expired_or_spent(claude, name):
    claude.converse(*(PLANNED | OVER)[name], reply())
    assert claude.work() == [Work.SCHEDULE] * (name in PLANNED)


def test_what_fell_due_during_a_turn_is_not_spent_when_the_turn_ends(claude):
    claude.describe(statusUpdatedAt=time.time() * 1000 + HOUR, without="promptedAt")
    claude.converse(wake_up(due=NOW - HOUR))
    assert claude.work() == [Work.SCHEDULE]


def test_a_goal_counts_and_is_not_quoted(claude):
    claude.converse(attached("goal_status", met=False, condition="ship it"), reply())
    [pending] = claude.read().pending
    assert (pending.work, "ship" in pending.words) == (Work.GOAL, False)


@pytest.mark.parametrize(
    ("at", "work"), [(EARLIER, []), (NOW, [Work.SCHEDULE])], ids=["old", "own"]
)
def test_a_fork_has_only_its_own_schedules(launch, at, work):
    claude = launch("--continue", "--fork-session")
    claude.converse(cron(at))
    assert claude.work() == work


def test_the_projects_saved_schedules_count_for_the_process_that_runs_them(claude):
    write(saved := claude.project / ".claude/scheduled_tasks.json", {"tasks": [TASK]})
    write(saved.with_suffix(".lock"), {"pid": 1, "procStart": "1"})
    assert claude.work() == []
    write(saved.with_suffix(".lock"), claude.owner)
    assert claude.work() == [Work.SCHEDULE]


def form_team(claude, lead, *joined):
    members = [{"agentId": "lead@t", "joinedAt": START}]
    members += [{"agentId": "mate@t", "joinedAt": at} for at in joined]
    team = {"leadAgentId": "lead@t", "leadProcess": lead, "members": members}
    write(claude.config / "teams/t/config.json", team)


def test_a_lead_has_a_team_only_while_it_has_members(launch):
    claude = launch()
    write(old := claude.config / "teams/old/config.json", "of another release")
    os.utime(old, (0, 0))
    for lead, joined in ((claude.owner, []), (claude.owner | {"procStart": "1"}, [NOW])):
        form_team(claude, lead, *joined)
        assert claude.work() == []
    form_team(claude, claude.owner, NOW)
    assert claude.work() == [Work.TEAM]
    form_team(claude, claude.owner, EARLIER)
    assert claude.work() == []
    launch("--agent-id", "mate@t")
    assert claude.work() == [Work.TEAM]


def test_a_teammate_has_a_team_while_its_lead_lives(launch):
    lead, mate = launch(), launch("--team-name", "t")
    form_team(mate, lead.owner, NOW)
    assert mate.work() == [Work.TEAM]
    form_team(mate, {"pid": 2**31 - 1, "procStart": "1"}, NOW)
    assert mate.work() == []


def test_a_child_with_a_session_of_its_own_is_a_job(claude):
    server = replace(claude.process, pid=-1, parent=claude.pid)
    hook = replace(server, pid=-2, session=-2)
    awake = replace(server, pid=-3, session=-3, name="caffeinate")
    assert claude.read(children=(server, hook, awake)).jobs == (-2,)


CHOICE = "<command-name>/model</command-name>\n<command-args>haiku</command-args>"
CHOSEN = "<local-command-stdout>Set model to `Haiku`"


@pytest.mark.parametrize(
    ("launched", "lines", "now"),
    [
        ("", [reply()], ""),
        ("--model opus --effort low", [reply()], "--model claude-x --effort high"),
        ("--model opus", [reply(EARLIER)], "--model opus"),
        ("--model opusplan", [reply()], "--model opusplan"),
        ("--model opus", [reply(requestedModel="a; rm b")], "--model opus"),
        (
            "--model opus",
            [reply(), line(type="assistant", isApiErrorMessage=True)],
            "--model claude-x",
        ),
        ("", [reply(), said(CHOICE), said(CHOSEN)], "--model haiku"),
        ("", [reply(), said(CHOICE), said("Unable to validate model")], ""),
    ],
)
def test_a_resume_gets_the_tier_that_it_has_now(launch, launched, lines, now):
    claude = launch(*launched.split())
    claude.converse(*lines)
    assert claude.read().options == tuple(now.split())


def test_the_mode_is_read_from_the_footer_and_not_from_a_reply(claude):
    screen = "⏵⏵ bypass permissions on\n────\n❯ \n────\n"
    assert claude.read(screen).options == ()
    footer = "  \x1b[33m⏸\x1b[m \x1b[33mplan mode\x1b[m on"
    assert claude.read(screen + footer).options == ("--permission-mode", "plan")


@pytest.mark.parametrize("changes", [{"procStart": "1"}, {"procStart": ""}, {"pid": 1}])
def test_the_record_of_another_process_proves_nothing(claude, changes):
    claude.describe(**changes)
    assert "has no record of process" in claude.read().reason


def test_on_macos_the_start_is_spelled_as_ps_does(claude, monkeypatch):
    monkeypatch.setattr(claude_files.sys, "platform", "darwin")
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: 1798915636.7)
    claude.describe(procStart="Sat Jan  2 18:47:16 2027")
    assert claude.work() == []
    claude.describe(procStart="Sat Jan  2 18:47:15 2027")
    assert isinstance(claude.read(), Unknown)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"status": "napping"}, "status"),
        ({"kind": "bg"}, "kind"),
        ({"sessionId": "../../etc/passwd"}, "sessionId"),
        ({"statusUpdatedAt": float("nan")}, "statusUpdatedAt"),
        ({"without": "status"}, "status"),
    ],
)
def test_a_session_in_an_unknown_shape_names_the_field(claude, changes, cause):
    claude.describe(**changes)
    with pytest.raises(OSError, match=rf"{claude.pid}\.json has a shape .*{cause}"):
        claude.read()


def test_a_session_that_is_no_file_is_not_waited_on(claude):
    (path := claude.config / f"sessions/{claude.pid}.json").unlink()
    assert isinstance(claude.read(), Unknown)
    os.mkfifo(path)
    with pytest.raises(OSError, match="not a regular file"):
        claude.read()


@pytest.mark.parametrize(
    ("lines", "end"),
    [
        ([reply()], '{"type":"us\n'),
        ([reply()], "\0\0\0"),
        ([reply()], "[" * 100_000 + "\n"),
        ([], '{"humanSchedule":\n' + json.dumps(reply()) + "\n"),
        ([["a list"]], ""),
        ([cron(id=None), reply()], ""),
        ([wake_up(due="soon"), reply()], ""),
        ([attached("goal_status"), reply()], ""),
        ([attached("session_cron_carry"), reply()], ""),
    ],
    ids=["cut", "zeros", "deep", "cut-schedule", "list", "task", "wake-up", "goal", "carry"],
)
def test_a_damaged_log_proves_nothing(claude, lines, end):
    claude.converse(*lines, end=end)
    with pytest.raises(OSError, match=rf"{ID}\.jsonl (holds|has a shape)"):
        claude.read()


def test_a_line_that_is_being_written_and_half_a_character_are_no_damage(claude):
    claude.converse(cron(), reply(), said("cut at \ud83d"), end='{"humanSchedule":"Dai')
    assert claude.work() == [Work.SCHEDULE]


def test_only_a_live_process_holds_a_conversation(claude):
    records = claude.read()
    [conversation] = records.conversations
    write(claude.config / "sessions/999999999.json", "left by a crash")
    assert holder_of(conversation, records) == claude.pid
    assert holder_of(replace(conversation, id="another"), records) is None
    claude.describe(procStart="1")
    assert holder_of(conversation, records) is None
