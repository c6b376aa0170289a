"""What Claude Code's records prove, on small made-up files in the shapes that it writes."""

import json
import os
import subprocess
import sys
import time
import tracemalloc
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from corpus import Fixture
from paneproof.agents import releases
from paneproof.agents.base import Topic
from paneproof.agents.claude import files as claude_files
from paneproof.agents.claude.reader import READER
from paneproof.agents.claude.rest import PROVER, wordings_to_find
from paneproof.agents.claude.resume import BYPASS, RESUMER
from paneproof.core.model import Conversation, Release, Screen, Stream, Unknown
from paneproof.core.verdict import refusals_in
from paneproof.host import processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the files are Linux's")
ID = "0a1b2c3d-0000-4000-8000-123456789abc"
HOUR = 3_600_000
NOW = 1_799_000_000_000
START, EARLIER, ENDED = NOW - 5 * HOUR, NOW - 9 * HOUR, NOW - HOUR
MODE = "  ⏸ manual mode on"
_CALLS = count()


def row(kind, at=ENDED, **fields):
    return {"type": kind, "timestamp": datetime.fromtimestamp(at / 1000, UTC).isoformat()} | fields


def said(content, at=ENDED, **fields):
    return row("user", at, message={"content": content}, **fields)


def prompt(text="Fix it", at=ENDED, mode="default"):
    return said(text, at, permissionMode=mode)


def reply(content="All done.", at=ENDED, **fields):
    return row("assistant", at, message={"content": content}, **fields)


def answered(model="claude-x", at=ENDED):
    return reply(at=at, requestedModel=model, effort="high")


def called(tool, result="", at=ENDED, **block):
    """The rows of one call and its result."""
    key = f"toolu_{next(_CALLS)}"
    return [
        reply([{"type": "tool_use", "id": key, "name": tool, "input": {"secret": "hunter2"}}], at),
        said([{"type": "tool_result", "tool_use_id": key, **block}], at, toolUseResult=result),
    ]


def cron(at=ENDED, **changes):
    task = {"id": "a1", "humanSchedule": "Daily", "recurring": True, "maxAgeMs": 720 * HOUR}
    return called("CronCreate", task | {"nextFireAt": NOW + HOUR} | changes, at)


def deleted(**result):
    return called("CronDelete", {"id": "a1"} | result)


def wake_up(at=ENDED, due=NOW + HOUR):
    return called("ScheduleWakeup", {"scheduledFor": due}, at)


def fired(at=ENDED, **fields):
    return row("system", at, subtype="scheduled_task_fire", **{"taskId": "a1"} | fields)


def attached(kind, at=ENDED, **fields):
    return row("attachment", at, attachment={"type": kind, **fields})


def carry(at=ENDED, **fields):
    return attached("session_cron_carry", at, **{"tasks": []} | fields)


def commanded(name, arguments="", answer="", at=ENDED):
    typed = f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"
    return [said(typed, at), said(f"<local-command-stdout>{answer}</local-command-stdout>", at)]


def cleared(claude, name, *rows, at=ENDED):
    """Record that /clear ended a conversation with these rows."""
    if rows:
        write(claude.log.with_stem(name), *rows)
    typed = {"display": "/clear", "timestamp": at - 20, "sessionId": name}
    with (claude.config / "history.jsonl").open("a") as history:
        print(json.dumps(typed, separators=(",", ":")), file=history)


def screen(above="", footer=MODE, composer="", width=60):
    return "\n".join([above, "─" * width, f"❯\u00a0{composer}", "─" * width, footer])


def write(path, *values, end=""):
    """A value that is a list stands for several rows."""
    rows = [each for value in values for each in (value if isinstance(value, list) else [value])]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in rows) + end)


class Claude:
    """A live process with the records of a Claude that finished its turn an hour ago."""

    def __init__(self, folder, look, arguments, env):
        self.config, self.project = folder / ".claude", folder / "my_app"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.arguments, self.env = arguments, {"HOME": str(folder), "PWD": str(folder)} | env
        self.child = subprocess.Popen(
            ["claude", "-s", "--", *arguments], executable="/bin/sh", env=self.env, **pipes
        )
        self.child.stdin.write(b"echo\n")
        self.child.stdin.flush()
        self.child.stdout.readline()  # It has started, so its environment can be read.
        self.pid = self.child.pid
        start = Path(f"/proc/{self.pid}/stat").read_text().split()[21]
        self.owner = {"pid": self.pid, "procStart": start}
        self.process = replace(look.agent_process, pid=self.pid)
        self.look = replace(look, at=NOW / 1000, processes=(look.root_process, self.process))
        self.log = self.config / "projects" / "some-folder" / f"{ID}.jsonl"
        self.show()
        self.describe()
        self.converse(prompt(), reply())

    def describe(self, without="", **changes):
        session = self.owner | {"sessionId": ID, "cwd": str(self.project), "kind": "interactive"}
        session |= {"startedAt": START, "status": "idle", "statusUpdatedAt": ENDED}
        session |= {"promptedAt": ENDED - 60_000, "version": "2.1.358"} | changes
        session.pop(without, None)
        write(self.config / "sessions" / f"{self.pid}.json", session)

    def converse(self, *rows, end=""):
        write(self.log, *rows, end=end)

    def show(self, **parts):
        self.change(screen=Screen("%1", screen(**parts), False))

    def change(self, **fields):
        self.look = replace(self.look, **fields)

    def facts(self):
        """As they come back from an archive, which must get no word of the conversation."""
        saved = msgspec.json.encode(READER.facts(self.process, self.look))
        assert [word for word in (b"Fix it", b"All done", b"hunter2") if word in saved] == []
        return msgspec.json.decode(saved, type=PROVER.facts)

    def refusals(self):
        facts = self.facts()
        return refusals_in(checker(self.look, facts) for checker in PROVER.obligations)

    def codes(self):
        return [each.rule.code for each in self.refusals()]

    def summary(self):
        return PROVER.summary(self.look, self.facts())

    def resumed_with(self):
        options = RESUMER.options_now(RESUMER.repeated(self.arguments), self.look, self.facts())
        return " ".join(RESUMER.arguments(options, []))


@pytest.fixture
def launch(tmp_path):
    look, launched = Fixture("any/claude", tmp_path / "fixture").look(), []

    def launch(*arguments, **env):
        launched.append(Claude(tmp_path, look, arguments, env))
        return launched[-1]

    yield launch
    for each in launched:
        each.child.communicate()


@pytest.fixture
def claude(launch):
    return launch()


# The conversation


def test_a_finished_claude_has_a_conversation_and_is_idle_since_its_status_changed(claude):
    assert claude.codes() == []
    assert claude.summary()[:3] == (True, (Conversation(ID, str(claude.log)),), ENDED / 1000)


def test_a_new_claude_has_none_and_its_usage_view_is_no_use(claude):
    claude.describe(without="promptedAt")
    assert claude.summary().was_used
    claude.converse(row("system", subtype="local_command", content="<command-name>/usage<"))
    assert not claude.summary().was_used
    claude.log.unlink()
    assert (claude.codes(), *claude.summary()[:2]) == ([], False, ())


def test_a_claude_that_was_cleared_counts_as_used(claude):
    claude.describe(without="promptedAt")
    claude.converse(commanded("/clear"))
    assert claude.summary().was_used
    claude.describe(without="promptedAt", sessionSince=NOW - 60_000)
    claude.converse()
    assert (claude.summary().was_used, claude.summary().active_at) == (True, NOW / 1000 - 60)


@pytest.mark.parametrize("lose", [Path.unlink, write, lambda log: write(log, {"type": "mode"})])
def test_a_log_that_lacks_the_conversation_is_missing(claude, lose):
    lose(claude.log)
    assert claude.summary().conversations == (Conversation(ID, None),)


@pytest.mark.parametrize("at", [EARLIER, ENDED - HOUR])
def test_a_fresh_log_that_lacks_the_latest_turn_keeps_the_pane(claude, at):
    claude.converse(prompt(at=at), reply(at=at), {"type": "last-prompt"})
    claude.show(above="❯ Fix it\n● All done.")
    assert claude.codes() == ["PP817"]


@pytest.mark.parametrize(
    ("text", "at", "was_used"),
    [("Fix it", ENDED, True), ("/usage", ENDED, False), ("Erased", NOW, False), ("Old", 1, False)],
)
def test_an_older_release_tells_of_a_prompt_in_its_history(claude, text, at, was_used):
    claude.describe(without="promptedAt")
    claude.log.unlink()
    write(claude.config / "history.jsonl", {"display": text, "timestamp": at, "sessionId": ID})
    assert claude.summary().was_used == was_used


def test_with_saving_off_only_a_release_that_records_each_prompt_can_be_proved(claude):
    claude.show(footer=f"  ⚠ Transcript saving is off\n{MODE}")
    assert claude.codes() == []
    for release in (Release("2.1.326", ()), Unknown("It was not read.")):
        claude.change(release=release)
        assert claude.codes() == ["PP817"]


@pytest.mark.parametrize("option", ["--continue", "--resume=name", "--fork-session"])
def test_a_resumed_claude_with_no_log_is_not_new(launch, option):
    claude = launch(option)
    claude.describe(without="promptedAt")
    claude.log.unlink()
    assert claude.summary().conversations == (Conversation(ID, None),)


def test_the_log_of_its_own_folder_wins_over_a_copy(claude):
    claude.describe(cwd="/my_app $(é)")
    write(own := claude.config / "projects/-my-app-----" / claude.log.name, reply())
    claude.converse(reply())
    assert claude.summary().conversations[0].path == str(own)


def test_a_relative_config_folder_starts_where_claude_was_launched(launch, tmp_path):
    claude = launch(CLAUDE_CONFIG_DIR="other")
    claude.config.rename(tmp_path / "other")
    assert claude.summary().conversations[0].path.startswith(str(tmp_path / "other"))


LONG = "See [the notes](https://example.invalid/a). It is **all** done, and `tests` pass."


@pytest.mark.parametrize(
    ("above", "codes"),
    [
        ("❯ Go on\n● See the notes. It is all done,\n  and tests pass.\n❯ /status", []),
        ("  done, and tests pass. It is all done, and tests pass.", []),
        ("❯ Fix it\n● See the notes. It is all done, and tests pass.", ["PP817"]),
        ("❯ Go on\n● An earlier answer to the same words.", ["PP817"]),
        ("  the end of an earlier reply.", ["PP817"]),
        ("", ["PP817"]),
    ],
)
def test_after_a_menu_the_screen_must_end_as_the_log_does(claude, above, codes):
    claude.converse(prompt(), reply(LONG), prompt("Go on"), prompt("<task>"), reply(LONG))
    claude.show(above=above)
    assert claude.codes() == []
    claude.describe(statusUpdatedAt=ENDED + 3000)
    assert claude.codes() == codes


@pytest.mark.parametrize(
    ("written", "drawn"),
    [
        ("Run:\n```bash\ngit push\n```", "● Run:\n  git push"),
        ("1. one\n1. two\n   1. three", "● 1. one\n  2. two\n     a. three"),
    ],
)
def test_markdown_that_is_drawn_differently_is_no_rewind(claude, written, drawn):
    claude.describe(statusUpdatedAt=ENDED + 3000)
    claude.converse(prompt(), reply(written))
    for above, codes in ((drawn, []), ("● An earlier answer.", ["PP817"])):
        claude.show(above=f"❯ Fix it\n{above}")
        assert claude.codes() == codes


def test_a_menu_is_no_rewind_where_there_is_no_turn_to_take_back(claude):
    claude.describe(statusUpdatedAt=ENDED + 3000)
    claude.converse(commanded("/clear"))
    cleared(claude, "old")
    assert claude.codes() == []


def test_a_rewind_can_undo_a_compaction(claude):
    claude.describe(statusUpdatedAt=ENDED + 3000)
    claude.converse(prompt(), reply(), row("system", subtype="compact_boundary"))
    for above, codes in (("❯ Fix it\n✻ Conversation compacted", []), ("❯ Fix it", ["PP817"])):
        claude.show(above=above)
        assert claude.codes() == codes


def test_a_prompt_that_was_taken_back_would_return_with_a_resume(claude):
    claude.converse(prompt(), reply(), prompt("Drop the table"))
    for above in ("❯ Fix it\n● All done.", "  the end of a long reply."):
        claude.show(above=above)
        assert claude.codes() == ["PP817"]


# Work


WAITING = row("system", subtype="turn_duration", pendingBackgroundAgentCount=1)


@pytest.mark.parametrize(
    ("changes", "rows", "codes"),
    [
        ({"status": "busy"}, [], ["PP811"]),
        ({"status": "busy"}, [WAITING], ["PP812"]),
        ({"status": "busy"}, [WAITING, prompt()], ["PP811"]),
        ({"status": "waiting"}, [], ["PP611"]),
        ({"status": "shell"}, [], ["PP812"]),
        ({"parkedJobId": "1a2b"}, [], ["PP812"]),
        ({"bridgeSessionId": "session_1"}, [], ["PP816"]),
        ({"bridgeSessionId": None}, [WAITING, row("system", subtype="notice")], []),
        ({"statusUpdatedAt": NOW - 900}, [prompt(at=NOW - 1000)], ["PP811"]),
        ({}, [attached("goal_status", met=False, condition="Fix it")], ["PP814"]),
        ({}, [attached("goal_status", met=False), attached("goal_status", met=True)], []),
        ({}, [attached("goal_status", met=False, failed=True), attached("date")], []),
    ],
)
def test_its_records(claude, changes, rows, codes):
    claude.describe(**changes)
    claude.converse(reply(), *rows)
    assert claude.codes() == codes


@pytest.mark.parametrize(
    ("parts", "codes"),
    [
        ({"footer": f"{MODE} · /tasks to see subagents · ← for agents"}, []),
        ({"above": "● Press esc to interrupt it. ⏸ manual mode on · 1 shell"}, []),
        ({"footer": f"{MODE} · esc to interrupt"}, ["PP811"]),
        ({"composer": "\x1b[2mPress up to edit queued messages\x1b[m"}, ["PP613"]),
        ({"footer": "  ⏵⏵ accept edits on · 1", "width": 30}, ["PP812"]),
        ({"footer": f"{MODE} · ? for shortcuts · ↓ to manage"}, ["PP812"]),
        ({"width": 24}, []),
        ({"width": 23}, ["PP812"]),
        ({"footer": "    Continuing automatically at 7:57pm · esc to cancel"}, ["PP813"]),
    ],
)
def test_the_footer_shows_work_that_no_record_does(claude, parts, codes):
    claude.show(**parts)
    assert claude.codes() == codes
    assert PROVER.composer.shows_work(PROVER.composer.read(screen(**parts))) == bool(codes)


@pytest.mark.parametrize("shown", [Unknown("It was not read."), Screen("%1", "\x1b%G", False)])
def test_what_needs_the_screen_is_not_proved_without_it(claude, shown):
    claude.change(screen=shown)
    verdicts = [checker(claude.look, claude.facts()) for checker in PROVER.obligations]
    assert [type(each).__name__ for each in verdicts].count("Unchecked") == 5


@pytest.mark.parametrize("option", ["--channels", "--dangerously-load-development-channels=a"])
def test_a_channel_keeps_the_pane(launch, option):
    assert launch(option, "plugin:chat@official").codes() == ["PP816"]


def test_the_last_rows_of_a_turn_that_has_just_ended_are_waited_for(claude, monkeypatch):
    def flush(seconds):
        if seconds > 0:
            claude.converse(wake_up(NOW), reply(at=NOW))

    monkeypatch.setattr(time, "sleep", flush)
    assert claude.codes() == []
    claude.describe(statusUpdatedAt=NOW)
    assert claude.codes() == ["PP813"]


TASK = {"id": "a1", "createdAt": START, "recurring": True}
PLANNED = {
    "recurring": [cron()],
    "recurring-after-a-run": [cron(), fired()],
    "never-expiring": [cron(EARLIER, maxAgeMs=0)],
    "revived-by-a-resume": [cron(EARLIER)],
    "one-of-two-deleted": [cron(), cron(id="b2"), deleted()],
    "listed": [cron(), called("CronList", {"jobs": [{"id": "a1"}]})],
    "result-of-another-tool": [cron(), called("mcp__tickets__open", {"id": "a1"})],
    "failed-deletion": [cron(), called("CronDelete", "Error", is_error=True)],
    "once": [cron(recurring=False)],
    "once-at-an-unknown-time": [cron(recurring=False, nextFireAt=0)],
    "once-overdue-after-a-sleep": [cron(recurring=False, nextFireAt=NOW - 60_000)],
    "carried-over-clear": [carry(otherArmed=[TASK])],
    "of-unknown-age": [carry(otherArmed=[{"id": "a1", "recurring": True, "maxAgeMs": HOUR}])],
    "carried-over-compact-and-resume": [carry(EARLIER, tasks=[TASK])],
    "wake-up": [wake_up()],
    "wake-up-carried": [carry(wakeup={"scheduledFor": NOW + HOUR})],
    "wake-up-beside-a-deleted-task": [cron(), wake_up(), deleted()],
    "wake-up-after-an-earlier-one": [wake_up(), fired(taskKind="loop")],
}
OVER = {
    "deleted": [cron(), deleted()],
    "expired": [cron(maxAgeMs=HOUR // 2)],
    "spent": [cron(recurring=False), fired()],
    "spent-elsewhere": [cron(recurring=False, nextFireAt=NOW - 3 * HOUR)],
    "not-listed": [cron(), called("CronList", {"jobs": []})],
    "ended": [cron(), carry(ended=["a1"])],
    "carried-and-deleted": [carry(otherArmed=[TASK]), deleted()],
    "carried-by-an-earlier-process": [carry(EARLIER, otherArmed=[TASK])],
    "woken": [wake_up(due=ENDED), fired(taskKind="loop")],
    "loop-stopped": [wake_up(), wake_up(due=0)],
    "wake-up-cancelled": [wake_up(), carry()],
    "wake-up-deleted": [wake_up(), deleted(id="c3", endedLoopWakeup=True)],
    "wake-up-lost-by-a-resume": [wake_up(EARLIER)],
    "only-spoken-of": [said(json.dumps(cron()))],
    "result-of-a-server": [called("mcp__cron__add", {"id": "a1", "humanSchedule": "Daily"})],
}


@pytest.mark.parametrize("name", [*PLANNED, *OVER])
def test_a_schedule_counts_until_it_is_deleted_expired_or_spent(claude, name):
    claude.converse(*(PLANNED | OVER)[name], reply())
    assert claude.codes() == ["PP813"] * (name in PLANNED)


@pytest.mark.parametrize("at", [ENDED / 1000 + 1, Unknown("There is no clock.")])
def test_nothing_is_spent_or_expired_until_time_is_known_to_have_passed(claude, at):
    claude.change(at=at)
    for rows in (wake_up(due=ENDED - HOUR), cron(maxAgeMs=HOUR // 2)):
        claude.converse(rows, reply())
        assert claude.codes() == ["PP813"]


@pytest.mark.parametrize(("at", "codes"), [(EARLIER, []), (ENDED, ["PP813"])], ids=["old", "own"])
def test_a_fork_has_only_its_own_schedules(launch, at, codes):
    claude = launch("--continue", "--fork-session")
    claude.converse(cron(at), reply())
    assert claude.codes() == codes


def test_the_projects_saved_schedules_count_for_the_process_that_runs_them(claude):
    task = TASK | {"createdAt": EARLIER}
    write(saved := claude.project / ".claude/scheduled_tasks.json", {"tasks": [task]})
    write(saved.with_suffix(".lock"), {"pid": 1, "procStart": "1"})
    assert claude.codes() == []
    write(saved.with_suffix(".lock"), claude.owner)
    assert claude.codes() == ["PP813"]


def form_team(claude, lead, *joined):
    members = [{"agentId": "lead@t", "joinedAt": START}]
    members += [{"agentId": f"mate-{claude.pid}@t", "joinedAt": at} for at in joined]
    team = {"leadAgentId": "lead@t", "leadProcess": lead, "members": members}
    write(path := claude.config / "teams/t/config.json", team)
    os.utime(path, (0, NOW / 1000))


def test_a_lead_has_a_team_only_while_it_has_members(launch):
    claude = launch()
    write(old := claude.config / "teams/old/config.json", "of another release")
    os.utime(old, (0, 0))
    for lead, joined in ((claude.owner, []), (claude.owner | {"procStart": "1"}, [NOW])):
        form_team(claude, lead, *joined)
        assert claude.codes() == []
    form_team(claude, claude.owner, EARLIER)
    assert claude.codes() == []
    launch("--agent-id", f"mate-{claude.pid}@t")
    assert claude.codes() == ["PP815"]
    form_team(claude, claude.owner, NOW)
    claude.describe(status="busy")
    assert claude.codes() == ["PP815"]


def test_a_teammate_has_its_leads_release_and_no_record_once_the_lead_is_gone(launch):
    lead, mate = launch(), launch("--team-name", "t")
    (mate.config / f"sessions/{mate.pid}.json").unlink()
    form_team(mate, lead.owner, NOW)
    assert (mate.codes(), mate.summary().was_used) == (["PP815"], True)
    assert READER.release(mate.process).version == "2.1.358"
    form_team(mate, {"pid": 2**31 - 1, "procStart": "1"}, NOW)
    for read in (mate.facts, lambda: READER.release(mate.process)):
        with pytest.raises(OSError, match="has no record of process"):
            read()


def test_only_a_server_on_its_pipes_and_caffeinate_are_helpers(claude):
    child = replace(claude.process, parent=claude.pid)
    server = replace(child, pid=-1, stdin=Stream.PIPE, stdout=Stream.PIPE)
    awake = replace(child, pid=-2, session=-2, name="caffeinate")
    others = replace(server, pid=-3, session=-3), replace(child, pid=-4)
    claude.change(processes=(*claude.look.processes, server, awake, *others))
    assert claude.summary().helpers == {-1, -2}


# Tools


def renamed(rows, old, new):
    return json.loads(json.dumps(rows).replace(old, new))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (called("WatchInbox"), '"WatchInbox", which paneproof does not know'),
        (called("WatchInbox", is_error=True, content="It broke."), "WatchInbox"),
        (called("WatchInbox")[:1], "WatchInbox"),
        ([{"type": "tools-used", "tools": ["Read", "WatchInbox"]}], "WatchInbox"),
        (renamed(cron(), "humanSchedule", "scheduleText"), "CronCreate, one has a shape"),
        (renamed(cron(), "recurring", "repeats") + cron(id="b") + deleted(id="b"), "at recurring"),
        (renamed(wake_up(), "scheduledFor", "wakesAt"), "at scheduledFor"),
        (renamed(wake_up(), "toolUseResult", "outcome"), "ScheduleWakeup"),
        (cron()[:1], "CronCreate, one is missing"),
    ],
)
def test_a_tool_or_a_result_that_is_not_known_is_named(claude, rows, words):
    claude.converse(rows, reply())
    [refusal] = claude.refusals()
    assert (refusal.rule.code, words in refusal.message) == ("PP809", True), refusal


@pytest.mark.parametrize(
    "rows",
    [
        called("Bash") + called("Agent") + called("mcp__mail__watch"),
        called("Imagined", is_error=True, content="Error: No such tool available: Imagined"),
        [*called("WatchInbox", at=EARLIER), {"type": "tools-used", "tools": ["WatchInbox"]}],
        [{"type": "tools-used", "tools": ["mcp__mail__watch", "unreadable-tools"]}],
        cron(EARLIER)[:1],
    ],
    ids=["known", "imagined", "of-an-earlier-process", "not-built-in", "cut-off-earlier"],
)
def test_other_calls_keep_nothing(claude, rows):
    claude.converse(rows, reply())
    assert claude.codes() == []


def test_the_first_call_to_a_server_is_timed(claude):
    assert claude.summary().called_at is None
    claude.converse(*(called("mcp__a__b", at=at) for at in (EARLIER, START + 1000, ENDED)))
    assert claude.summary().called_at == START / 1000 + 1


# The way back


def picked(label, more="", arguments=""):
    return commanded("/model", arguments, f"Set model to `{label}` for this session only{more}")


@pytest.mark.parametrize(
    ("launched", "rows", "now"),
    [
        ("", [answered()], ""),
        ("--model opus --effort low", [answered()], "--model claude-x --effort high"),
        ("--model opus", [answered(at=EARLIER), commanded("/usage")], "--model opus"),
        ("--model opus[1m]", [answered("claude-opus-5-6")], "--model opus[1m]"),
        ("--model opusplan", [answered()], "--model opusplan"),
        ("--model opus", [answered("a; rm b")], "--model opus"),
        ("--model opus", [answered(), reply(isApiErrorMessage=True)], "--model claude-x"),
        ("", [answered(), picked("Haiku 5.5", arguments="haiku")], "--model haiku"),
        ("", [answered(), commanded("/model", "nope", "Unable to validate model")], ""),
        ("--model opus", [answered(), picked("Sonnet 5.6")], "--model claude-sonnet-5-6"),
        ("", [picked("Opus 5 (1M context)")], "--model claude-opus-5[1m]"),
        ("--model haiku", [picked("Opus 5.6 (default)"), answered()], "--model default"),
        ("", [picked("Opus in plan mode, else Sonnet")], "--model opusplan"),
        ("", [picked("relay/m2", " with `low` effort")], "--model relay/m2 --effort low"),
        ("", [picked("Our Own"), answered()], "--model claude-x"),
        ("", [answered(), commanded("/effort", "", "Set effort level to max")], "--effort max"),
        ("--name old", [reply()], ""),
        (
            "--add-dir /a",
            [commanded("/add-dir", "", "Added \x1b[1m/b as a working directory for this session")],
            "--add-dir /a --add-dir /b",
        ),
    ],
)
def test_a_resume_gets_what_was_chosen_since_the_launch(launch, launched, rows, now):
    claude = launch(*launched.split())
    claude.converse(*rows)
    claude.show(footer="  Press Ctrl-C again to exit")
    assert (claude.codes(), claude.resumed_with()) == ([], now)


def test_choices_outlast_each_clear(launch):
    claude, first = launch("--model", "sonnet"), ENDED - HOUR
    added = commanded("/add-dir", "", "Added /b as a working directory for this session")
    cleared(claude, "a", picked("Opus 5", " with `low` effort"), added, at=first)
    cleared(claude, "b", commanded("/clear", at=first), picked("Haiku 5", arguments="haiku"))
    claude.converse(commanded("/clear"))
    now = "--model haiku --effort low --permission-mode default --add-dir /b"
    assert (claude.codes(), claude.resumed_with()) == ([], now)


def test_panes_that_were_cleared_at_once_must_agree_on_their_choices(claude):
    claude.converse(commanded("/clear"))
    assert claude.codes() == ["PP810"]
    cleared(claude, "a", answered("claude-x"))
    cleared(claude, "b", answered("claude-y"))
    assert (claude.codes(), claude.resumed_with()) == ([], "--permission-mode default")
    cleared(claude, "c", picked("Haiku 5"))
    assert claude.codes() == ["PP810"]
    claude.converse(commanded("/clear"), answered("claude-z"))
    assert (claude.codes(), "--model claude-z" in claude.resumed_with()) == ([], True)


def test_a_model_that_cannot_be_named_keeps_the_pane(claude):
    claude.converse(answered(), picked("Our Own"))
    assert claude.codes() == ["PP810"]


@pytest.mark.parametrize(
    ("launched", "footer", "now"),
    [
        ("--permission-mode plan", MODE, "--permission-mode default"),
        ("--permission-mode plan", "Press Ctrl-C again to exit", "--permission-mode auto"),
        ("--ide", "-- INSERT -- ⏵⏵ don't ask on", "--ide --permission-mode dontAsk"),
        (BYPASS, "⏵⏵ bypass permissions on", f"{BYPASS} --permission-mode bypassPermissions"),
        (BYPASS, "⏸ plan mode on", f"--permission-mode plan --allow-{BYPASS[2:]}"),
    ],
)
def test_a_resume_gets_the_mode_of_the_footer_or_else_of_the_log(launch, launched, footer, now):
    claude = launch(*launched.split())
    claude.converse(prompt(mode="auto"), reply())
    claude.show(above="⏵⏵ accept edits on", footer=footer)
    assert claude.resumed_with() == now


def test_with_no_conversation_it_keeps_its_name(launch):
    claude = launch("--name", "billing")
    claude.log.unlink()
    assert claude.resumed_with() == "--name billing --permission-mode default"


def test_only_a_live_process_holds_a_conversation(claude):
    [conversation] = claude.summary().conversations
    write(claude.config / "sessions/999999999.json", "left by a crash")
    assert READER.holders(conversation, {}) == [claude.pid]
    assert READER.holders(Conversation(ID, None), claude.env) == [claude.pid]
    assert READER.holders(replace(conversation, id="another"), {}) == []
    claude.describe(procStart="1")
    assert READER.holders(conversation, {}) == []


def test_the_topic_is_its_title_or_else_its_first_prompt(claude):
    conversation = Conversation(ID, str(claude.log))
    rows = [{"type": "permission-mode", "permissionMode": "auto"}, commanded("/clear")]
    rows += [prompt([{"type": "text", "text": "Fix\n it"}]), reply(), prompt("Go on")]
    for more, topic in (
        (reply(isApiErrorMessage=True), Topic("Fix it", True)),
        (reply(), Topic("Fix it", False)),
        ({"type": "custom-title", "customTitle": "Billing"}, Topic("Billing", False)),
        ({"type": "ai-title", "aiTitle": "A fix"}, Topic("Billing", False)),
    ):
        claude.converse(*(rows := [*rows, more]))
        assert READER.topic(conversation) == topic
    assert READER.topic(Conversation(ID, None)) == Topic("", False)


# Releases, and records that are damaged


def test_only_an_untested_release_is_searched_and_only_once(claude, monkeypatch):
    for version in ("2.1.358", "2.1.287"):
        claude.describe(version=version, status="of another shape")
        assert READER.release(claude.process) == Release(version, ())
    claude.describe(version="2.2.0")
    found = READER.release(claude.process)  # Its program is a shell, which holds none of them.
    assert {"draft stashed", "promptedAt"} < set(found.missing_wordings)
    monkeypatch.delattr(releases, "mmap")
    assert READER.release(claude.process) == found
    assert {"draft stashed", "promptedAt"}.isdisjoint(wordings_to_find("2.1.320"))


@pytest.mark.parametrize("changes", [{"procStart": "1"}, {"procStart": ""}, {"pid": 1}])
def test_the_record_of_another_process_proves_nothing(claude, changes):
    claude.describe(**changes)
    with pytest.raises(OSError, match="has no record of process"):
        claude.facts()


def test_on_macos_the_start_is_spelled_as_ps_does(claude, monkeypatch):
    table = (replace(claude.process, started=1798915636.7),)
    monkeypatch.setattr(claude_files, "sys", type("System", (), {"platform": "darwin"}))
    monkeypatch.setattr(processes, "table", lambda *_: table)
    claude.describe(procStart="Sat Jan  2 18:47:16 2027")
    assert claude.codes() == []
    claude.describe(procStart="Sat Jan  2 18:47:15 2027")
    with pytest.raises(OSError, match="has no record of process"):
        claude.facts()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"status": "napping"}, "status"),
        ({"kind": "bg"}, "kind"),
        ({"sessionId": "../../etc/passwd"}, "sessionId"),
        ({"statusUpdatedAt": -1}, "statusUpdatedAt"),
        ({"without": "status"}, "status"),
    ],
)
def test_a_session_in_an_unknown_shape_names_the_field(claude, changes, cause):
    claude.describe(**changes)
    with pytest.raises(OSError, match=rf"{claude.pid}\.json has a shape .*, at {cause}"):
        claude.facts()


def test_a_record_that_is_no_file_is_not_waited_on(claude):
    for path in (claude.log, claude.config / f"sessions/{claude.pid}.json"):
        path.unlink()
        os.mkfifo(path)
        with pytest.raises(OSError, match=f"{path.name} is not a regular file"):
            claude.facts()


@pytest.mark.parametrize(
    ("rows", "end", "cause"),
    [
        ([reply()], '{"type":"us\n', "not JSON"),
        ([reply()], "\0\0\0\n", "not JSON"),
        ([reply()], '{"a":' * 100_000 + "\n", "not JSON"),
        (["a text"], "", "has a shape"),
        ([attached("goal_status")], "", "at met"),
        ([attached("session_cron_carry")], "", "at tasks"),
        ([carry(stillArmed=[TASK])], "", "at stillArmed"),
        (renamed([reply()], "timestamp", "time"), "", "no timestamp"),
        (renamed([reply()], "message", "body"), "", "no message"),
        (renamed(cron(), '"name"', '"tool"'), "", "no name"),
        ([{"type": "tools-used", "tools": [f"T{n}" for n in range(1001)]}], "", "over 1000"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_damaged_log_proves_nothing(claude, rows, end, cause):
    claude.converse(rows, end=end)
    with pytest.raises(OSError, match=rf"{ID}\.jsonl .*{cause}"):
        claude.facts()


def test_a_crash_of_an_earlier_process_a_line_being_written_and_half_a_character(claude):
    claude.converse(cron(), reply("cut at \ud83d"), end='{"type":"us')
    claude.log.write_text('{"type":"assis\n' + claude.log.read_text())
    assert claude.codes() == ["PP813"]
    assert not READER.topic(Conversation(ID, str(claude.log))).last_turn_failed


def test_memory_does_not_grow_with_the_log(claude):
    turns = ([*called("Read", "x" * 4000), *wake_up(), *cron(), *deleted()] for _ in range(2000))
    claude.converse(*turns, reply())
    tracemalloc.start()
    try:
        assert claude.codes() == ["PP813"]
        assert tracemalloc.get_traced_memory()[1] < claude.log.stat().st_size / 20
    finally:
        tracemalloc.stop()
