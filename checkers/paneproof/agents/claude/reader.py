"""Says what Claude Code's own records show of one of its processes."""

import glob
import math
import os
import re
import time
from collections.abc import Iterator, Mapping

import psutil

from paneproof.agents.base import Damaged, Topic
from paneproof.agents.claude.files import Holder, Owner, SavedTasks, SessionFile, Task, Team, read
from paneproof.agents.claude.log import Ending, Plans, read_ending
from paneproof.agents.claude.old import OLD, RESUMING
from paneproof.agents.interim import OPEN_TURN, Pending, Records, Work
from paneproof.core.model import (
    Conversation,
    Look,
    Process,
    Release,
    Screen,
    Unknown,
)
from paneproof.host import processes
from paneproof.screen.escapes import without_escapes

# All in milliseconds.
_FLUSH = 250  # Claude writes its log in batches, so it can be idle before its last lines are there.
_CLOCK_SLACK = 2000  # between a time that Claude took, and that of a file or a process
_FIRING = 5000  # Once it has been idle for this long, it has run whatever was due.
_FOOTER_LENGTH = 4000  # characters, styles included


def read_records(process: Process, look: Look) -> Records | Unknown:
    """Raises `OSError` or `psutil.Error` if a record cannot be read."""
    live = psutil.Process(process.pid)
    environment, arguments = live.environ(), live.cmdline()
    # Claude can change its folder, but its PWD stays the one that it was started in.
    if named := environment.get(OLD.config_variable):
        named = os.path.join(environment.get("PWD") or process.cwd or "", named)
    config = named or os.path.join(environment.get("HOME") or os.path.expanduser("~"), ".claude")
    if _has_a_live_lead(config, arguments):  # A teammate writes no record of its session.
        lead = Pending(Work.TEAM, "is a teammate whose lead is alive")
        return Records(process.pid, was_used=True, pending=(lead,))
    session = read(os.path.join(config, "sessions", f"{process.pid}.json"), SessionFile)
    if not (session and session.pid == process.pid and session.is_alive):
        return Unknown(f"Claude Code has no record of process {process.pid} in {config}.")

    options = {word.partition("=")[0] for word in arguments}
    was_used = bool(session.prompted_at or session.session_since or options & RESUMING)
    changed = max(session.status_updated_at, session.session_since)
    if was_used and session.status == "idle":
        time.sleep(max(0, min(_FLUSH, changed + _FLUSH - _now())) / 1000)
    path = _find_log(config, session)
    ending = read_ending(path, session.started_at) if path else Ending()
    plans = Plans(path, session.started_at, "--fork-session" in options) if path else None
    screen = look.screen.text.rstrip() if isinstance(look.screen, Screen) else ""
    footer = without_escapes(screen[-_FOOTER_LENGTH:]).rpartition("──")[2]
    return Records(
        process.pid,
        was_used=was_used or ending.has_reply,
        conversations=(Conversation(session.session_id, path),) if was_used or path else (),
        pending=(*_teammates(config, session), *_doing(session, ending), *_planned(session, plans)),
        active_at=changed / 1000,
        config_folder=named or None,
        options=OLD.options_now(process.command.options, _tier(process, ending), footer),
        jobs=_jobs(process, look),
    )


def holder_of(conversation: Conversation, records: Records) -> int | None:
    """The id of a live process that has this conversation open, as far as the records show."""
    assert conversation.path, "it was proved"
    folder = os.path.normpath(os.path.join(conversation.path, "../../../sessions"))
    for name in glob.glob("*.json", root_dir=folder):
        pid = name.removesuffix(".json")
        is_in_use = re.fullmatch("[0-9]{1,9}", pid) and psutil.pid_exists(int(pid))
        holder = read(os.path.join(folder, name), Holder) if is_in_use else None
        if holder and holder.session_id == conversation.id and holder.is_alive:
            return holder.pid
    return None


def _now() -> float:
    return time.time() * 1000


def _find_log(config: str, session: SessionFile) -> str | None:
    """None also if it lacks the latest prompt, as it does when the disk is full."""
    projects, name = os.path.join(config, "projects"), f"{session.session_id}.jsonl"
    path = os.path.join(projects, re.sub("[^A-Za-z0-9]", "-", session.cwd), name)
    if not os.path.exists(path):  # A long name is shortened, and a conversation can change folder.
        found = (os.path.join(projects, each) for each in glob.glob(f"*/{name}", root_dir=projects))
        if not (path := max(found, key=os.path.getmtime, default="")):
            return None
    status = os.stat(path)
    is_current = status.st_mtime * 1000 >= session.prompted_at - _CLOCK_SLACK
    return path if status.st_size and is_current else None


def _doing(session: SessionFile, ending: Ending) -> Iterator[Pending]:
    if session.status == "waiting":
        yield Pending(Work.DIALOG, "waits for an answer")
    elif session.status == "shell":
        yield Pending(Work.BACKGROUND, "runs a command in the background")
    elif session.status == "busy" and ending.awaits_subagents:
        yield Pending(Work.BACKGROUND, "runs a subagent in the background")
    elif session.status == "busy":
        yield OPEN_TURN
    if session.parked_job_id:
        yield Pending(Work.BACKGROUND, "has moved its conversation to a background session")
    if session.bridge_session_id:
        yield Pending(Work.REMOTE, "has remote control on")


def _planned(session: SessionFile, plans: Plans | None) -> Iterator[Pending]:
    # The clock alone cannot say what is spent, since a machine that has slept runs it late.
    has_rested = _now() - session.status_updated_at > _FIRING
    spent_until = session.status_updated_at - _FIRING if has_rested else session.started_at

    def is_pending(task: Task) -> bool:
        if task.recurring:
            return _now() < (task.created_at or math.inf) + (task.max_age_ms or math.inf)
        return (task.next_fire_at or math.inf) > spent_until

    if any(map(is_pending, [*(plans.tasks.values() if plans else ()), *_saved_tasks(session)])):
        yield Pending(Work.SCHEDULE, "has a scheduled prompt")
    if plans and plans.wake_up > spent_until:
        yield Pending(Work.SCHEDULE, "has a wake-up pending")
    if plans and plans.has_goal:
        yield Pending(Work.GOAL, "has a goal that is not met")


def _saved_tasks(session: SessionFile) -> list[Task]:
    """The project's saved schedules, whoever made them, if this process is the one to run them."""
    stem = os.path.join(session.cwd, ".claude", "scheduled_tasks")
    saved = read(f"{stem}.json", SavedTasks)
    lock = read(f"{stem}.lock", Owner) if saved and saved.tasks else None
    return saved.tasks if saved and lock and lock.pid == session.pid else []


def _has_a_live_lead(config: str, arguments: list[str]) -> bool:
    if "--team-name" not in arguments[:-1]:
        return False
    name = arguments[arguments.index("--team-name") + 1]
    team = read(os.path.join(config, "teams", os.path.basename(name), "config.json"), Team)
    return team is not None and team.lead_process.is_alive


def _teammates(config: str, session: SessionFile) -> Iterator[Pending]:
    """A lead writes its team's file, so an older file is not its own, and may be in any shape."""
    for path in glob.glob(os.path.join(glob.escape(config), "teams", "*", "config.json")):
        is_recent = os.path.getmtime(path) * 1000 >= session.started_at - _CLOCK_SLACK
        team = read(path, Team) if is_recent else None
        if team and team.lead_process == Owner(session.pid, session.proc_start):
            others = (each for each in team.members if each.agent_id != team.lead_agent_id)
            # A member from before a resume is alive only if it has a process of its own.
            if any(
                each.joined_at >= session.started_at
                or processes.agent_with_argument(each.agent_id, OLD.kind)
                for each in others
            ):
                yield Pending(Work.TEAM, "leads a team that has not shut down")


def _jobs(process: Process, look: Look) -> tuple[int, ...]:
    """Hooks and commands can have pipes as MCP servers do, but each leads a session of its own."""
    children = (each for each in look.at_stake if each.parent == process.pid)
    return tuple(c.pid for c in children if c.session == c.pid and c.name != "caffeinate")


def _tier(process: Process, ending: Ending) -> dict[str, str]:
    """A resume takes the tier of the last reply by itself, unless an option overrules that."""
    launched = process.command.options
    last = {"--model": ending.model, "--effort": ending.effort}
    if "opusplan" in launched:  # This alias stands for two models.
        del last["--model"]
    tier = {name: value for name, value in last.items() if name in launched}
    return tier | ({"--model": ending.chosen_model} if ending.chosen_model else {})


class _Reader:
    def release(self, process: Process) -> Release:
        return Release("2.1.326", ())

    def facts(self, process: Process, look: Look) -> Records:
        if isinstance(found := read_records(process, look), Unknown):
            raise Damaged(found.reason.rstrip("."))
        return found

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        return [pid] if (pid := holder_of(conversation, Records(0, True))) else []

    def topic(self, conversation: Conversation) -> Topic:
        return Topic("", False)


READER = _Reader()
