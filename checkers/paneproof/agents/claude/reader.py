"""Reads what Claude Code's own files say of one of its processes. It decides nothing."""

import glob
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import TypeVar

from msgspec.structs import replace

from paneproof.agents import releases
from paneproof.agents.base import Damaged, Topic
from paneproof.agents.claude import log, role_of
from paneproof.agents.claude.composer import ends_in
from paneproof.agents.claude.facts import Choices, ClaudeFacts, Schedule, Session, Source
from paneproof.agents.claude.files import (
    Holder,
    Owner,
    SavedTasks,
    SessionFile,
    Team,
    Typed,
    Versioned,
    read,
    seconds,
)
from paneproof.agents.claude.rest import wordings_to_find
from paneproof.core.model import Conversation, Look, Process, Release, Role, Unknown
from paneproof.host import lines, processes

R = TypeVar("R", bound=Owner)

_RESUMING = {"-r", "--resume", "-c", "--continue", "--fork-session", "--from-pr", "--teleport"}
_CHANNELS = {"--channels", "--dangerously-load-development-channels"}
_CLEARS = (b'"display":"/clear', b'"display":"/new', b'"display":"/reset')
_FLUSH = 0.25  # seconds; Claude writes its log in batches, so it is idle before the log says so
_CLOCK_SLACK = 2000  # milliseconds, between a time that Claude took and that of a file


class _Reader:
    def release(self, process: Process) -> Release:
        config = _config_of(process)
        record = _record_of(process.pid, config, Versioned)
        # A teammate writes no record. It runs the release of the lead that started it.
        if not record and (lead := _live_lead(config, processes.argv(process.pid))):
            record = _record_of(lead, config, Versioned)
        if not record:
            raise _no_record(process, config)
        if not (wordings := wordings_to_find(record.version)):
            return Release(record.version, ())
        program = releases.program_of(process.pid)
        return Release(record.version, releases.missing_wordings(program, wordings))

    def facts(self, process: Process, look: Look) -> ClaudeFacts:
        config, arguments = _config_of(process), processes.argv(process.pid)
        options = {word.partition("=")[0] for word in arguments}
        file = _record_of(process.pid, config, SessionFile)
        lead = _live_lead(config, arguments)
        if not (file or lead):
            raise _no_record(process, config)
        reading = _read_log(config, file, look) if file else None
        return ClaudeFacts(
            process.pid,
            _session(config, file) if file else None,
            reading.log if reading else None,
            screen_ends_as_log=bool(
                reading and ends_in(look, reading.last_prompt, reading.last_reply)
            ),
            saved_schedules=_saved_schedules(file) if file else (),
            teammates=len(list(_teammates(config, file))) if file else 0,
            has_live_lead=lead is not None,
            was_resumed=bool(options & _RESUMING),
            is_fork="--fork-session" in options,
            has_channels=bool(options & _CHANNELS),
        )

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        config = _config(variables, "")
        if conversation.path:  # It lies in <config>/projects/<folder>/.
            config = os.path.normpath(os.path.join(conversation.path, "../../.."))
        names = set(glob.glob("*.json", root_dir=os.path.join(config, "sessions")))
        # A crash can leave a record in any shape, so only those of live processes are read.
        pids = sorted(pid for pid in processes.pids() if f"{pid}.json" in names)
        records = filter(None, (_record_of(pid, config, Holder) for pid in pids))
        return [each.pid for each in records if each.session_id == conversation.id]

    def topic(self, conversation: Conversation) -> Topic:
        return log.topic(conversation.path) if conversation.path else Topic("", False)


def _config_of(process: Process) -> str:
    variables = processes.environment(process.pid)
    # Claude can change its folder, but its PWD stays the one that it was started in.
    return _config(variables, variables.get("PWD") or process.cwd or "")


def _config(variables: Mapping[str, str], folder: str) -> str:
    home = variables.get("HOME") or os.path.expanduser("~")
    return os.path.join(folder, variables.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"))


def _record_of(pid: int, config: str, shape: type[R]) -> R | None:
    record = read(os.path.join(config, "sessions", f"{pid}.json"), shape)
    return record if record and record.pid == pid and record.is_alive else None


def _no_record(process: Process, config: str) -> Damaged:
    return Damaged(f"it has no record of process {process.pid} in {config}")


def _session(config: str, file: SessionFile) -> Session:
    return Session(
        file.session_id,
        file.started_at / 1000,
        file.status,
        file.status_updated_at / 1000,
        prompted_at=seconds(file.prompted_at or _last_typed(config, file)),
        switched_at=seconds(file.session_since),
        is_parked=bool(file.parked_job_id),
        has_remote_control=bool(file.bridge_session_id),
    )


def _last_typed(config: str, file: SessionFile) -> float:
    """Older releases tell of a prompt only in the history. That also gets commands, and drafts
    that were erased, after which the status does not change."""
    typed = _history(config, file.session_id.encode())
    prompts = (each for each in typed if each.session_id == file.session_id)
    times = (each.timestamp for each in prompts if not each.display.startswith("/"))
    return max((at for at in times if file.started_at <= at <= file.status_updated_at), default=0)


def _read_log(config: str, file: SessionFile, look: Look) -> log.Reading | None:
    if isinstance(look.at, float) and file.status == "idle":
        changed_at = max(file.status_updated_at, file.session_since) / 1000
        time.sleep(max(0, min(_FLUSH, changed_at + _FLUSH - look.at)))
    if not (path := _find_log(config, file.cwd, file.session_id)):
        return None
    reading = log.read(path, file.started_at / 1000)
    choices = reading.log.choices
    for earlier in _choices_before(reading, config, file):
        choices = choices.after(earlier)
    return reading._replace(log=replace(reading.log, choices=choices))


def _choices_before(reading: log.Reading, config: str, file: SessionFile) -> Iterator[Choices]:
    """Those of each conversation that /clear has ended, from the last one back. They still hold.

    Only the history says which conversation that was, and only by the time. Several panes can be
    cleared at once, and then their choices must agree.
    """
    readings, seen = [reading], {file.session_id}
    clears = list(_history(config, *_CLEARS)) if reading.cleared_at else []
    while times := [each.cleared_at * 1000 for each in readings if each.cleared_at]:
        near = (c for c in clears if any(abs(at - c.timestamp) <= _CLOCK_SLACK for at in times))
        ids = {each.session_id for each in near} - seen
        seen |= ids
        paths = filter(None, (_find_log(config, file.cwd, each) for each in ids))
        readings = [log.read(path, file.started_at / 1000) for path in paths]
        found = {each.log.choices for each in readings}
        if len(found) > 1:  # A reply's model may then be that of another pane.
            found = {Choices(each.model, each.effort, folders=each.folders) for each in found}
        if len(found) > 1 or not ids:
            yield Choices(Unknown("It cannot be told which model it had before /clear."))
            return
        yield from found


def _history(config: str, *words: bytes) -> Iterator[Typed]:
    path = os.path.join(config, "history.jsonl")
    return lines.records(
        lines.containing(path, *words) if os.path.exists(path) else (), Typed, path
    )


def _find_log(config: str, folder: str, conversation: str) -> str | None:
    projects, name = os.path.join(config, "projects"), f"{conversation}.jsonl"
    path = os.path.join(projects, re.sub("[^A-Za-z0-9]", "-", folder), name)
    if os.path.exists(path):
        return path
    # The name of a long folder is shortened, and a conversation can change its folder.
    found = (os.path.join(projects, each) for each in glob.glob(f"*/{name}", root_dir=projects))
    return max(found, key=os.path.getmtime, default=None)


def _saved_schedules(file: SessionFile) -> tuple[Schedule, ...]:
    """The project's, whoever made them, if this process is the one to run them."""
    stem = os.path.join(file.cwd, ".claude", "scheduled_tasks")
    saved = read(f"{stem}.json", SavedTasks)
    lock = read(f"{stem}.lock", Owner) if saved and saved.tasks else None
    tasks = saved.tasks if saved and lock and lock.pid == file.pid else []
    return tuple(task.as_schedule(Source.SAVED, task.created_at / 1000) for task in tasks)


def _live_lead(config: str, arguments: list[str]) -> int | None:
    """The process that leads the team which these arguments name."""
    if not (name := dict(pairwise(arguments)).get("--team-name")):
        return None
    team = read(os.path.join(config, "teams", os.path.basename(name), "config.json"), Team)
    return team.lead_process.pid if team and team.lead_process.is_alive else None


def _teammates(config: str, file: SessionFile) -> Iterator[str]:
    """A lead writes its team's file, so an older file is not its own, and may be in any shape."""
    for path in glob.glob(os.path.join(glob.escape(config), "teams", "*", "config.json")):
        is_recent = os.path.getmtime(path) * 1000 >= file.started_at - _CLOCK_SLACK
        team = read(path, Team) if is_recent else None
        if team and team.lead_process == Owner(file.pid, file.proc_start):
            for member in (each for each in team.members if each.agent_id != team.lead_agent_id):
                # A member from before a resume is alive only if it has a process of its own.
                if member.joined_at >= file.started_at or _has_a_process(member.agent_id):
                    yield member.agent_id


def _has_a_process(agent_id: str) -> bool:
    for pid in processes.pids():
        with suppress(ProcessLookupError, PermissionError):  # Another user's is no teammate.
            if agent_id in (argv := processes.argv(pid)) and role_of(argv) is Role.AGENT:
                return True
    return False


READER = _Reader()
