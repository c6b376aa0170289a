"""Reads Copilot's log, which names the conversations of one process, and their events."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from paneproof.agents import releases
from paneproof.agents.base import Damaged, Topic
from paneproof.agents.copilot import role_of
from paneproof.agents.copilot.rest import TURN_EVENTS, WORDINGS, CopilotFacts, Session
from paneproof.core.model import Conversation, Look, Process, Release, Role
from paneproof.host import lines, processes

_SHOWN, _LOADED = b"Registering foreground session: ", b"Workspace initialized: "
_STARTING = b"[INFO] Starting Copilot CLI: "
_OPENINGS = ("session.start", "session.resume")
_WANTED = [f'"{each}"'.encode() for each in (*TURN_EVENTS, "tool.execution_start")] + [b'"session.']


class _Data(Struct, rename="camel"):
    """The fields that we need, of events of any type."""

    id: int | str | None = None
    operation: str | None = None
    status: str | None = None
    tool_name: str = ""
    mcp_server_name: str | None = None
    remote_steerable: bool | None = None
    allow_all_permissions: bool | None = None
    mode: str | None = None


class _Event(Struct, rename="camel"):
    type: str
    timestamp: datetime
    data: _Data
    agent_id: str | None = None  # that of a subagent


class _Listed(Struct):
    working: bool | None = None


class _Reader:
    def release(self, process: Process) -> Release:
        """Its program unpacks each release into a folder, and holds a file open there."""
        files = processes.open_files(worker := _worker_of(process))
        held = (re.fullmatch(r"(.*/pkg/[^/]+/([^/]+))/inuse\.\d+\.hold", each) for each in files)
        if not (found := next(filter(None, held), None)):
            # Older releases hold none. Their log names them, but their program cannot be searched.
            for line in _said(worker, files, _STARTING):
                return Release(line.partition(_STARTING)[2].decode().strip(), WORDINGS)
            raise Damaged("it holds no folder of a release open")
        scripts = (os.path.join(found[1], name) for name in ("cli-main.js", "app.js"))
        script = next(filter(os.path.exists, scripts), found[1])
        return Release(found[2], releases.missing_wordings(script, WORDINGS))

    def facts(self, process: Process, look: Look) -> CopilotFacts:
        worker = _worker_of(process)
        variables, files = processes.environment(worker), processes.open_files(worker)
        home = variables.get("COPILOT_HOME") or os.path.join(variables["HOME"], ".copilot")
        home = os.path.join(processes.folder(worker), home)
        shown, others = _conversations_in_log(worker, files)
        path = os.path.join(home, "open-sessions-state.json")
        listed = lines.decoded(_content(path) or b"{}", dict[str, _Listed], path)
        held = {each.split("/")[-2] for each in files if "/session-state/" in each}

        def session(key: str) -> tuple[Session, bool]:
            working = listed[key].working if key in listed else None
            return _session(os.path.join(home, "session-state", key), working)

        # One that was resumed holds no file open until its next prompt.
        hidden = [session(key) for key in sorted((others | held) - {shown})]
        settings = _content(os.path.join(home, "settings.json"))
        history = _content(os.path.join(home, "command-history-state.json"))
        return CopilotFacts(
            process.pid,
            worker,
            process.started,
            session(shown)[0],
            tuple(each for each, is_open in hidden if is_open or each.id in held),
            footer_hides_schedules=bool(re.search(rb'"showSchedules"\s*:\s*false', settings)),
            variable_allows_all=variables.get("COPILOT_ALLOW_ALL", "") not in ("", "0", "false"),
            history_has_a_reset=b'"/reset-allowed-tools' in history,
        )

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        found = []
        for pid in processes.pids():
            with suppress(OSError):
                if (argv := processes.argv(pid)) and role_of(argv) is Role.AGENT:
                    files = processes.open_files(pid)
                    holds_a_file = any(f"/{conversation.id}/" in each for each in files)
                    if holds_a_file or _conversations_in_log(pid, files)[0] == conversation.id:
                        found.append(pid)
        return found

    def topic(self, conversation: Conversation) -> Topic:
        path = conversation.path or ""
        name = _workspace(os.path.dirname(path)).get("name", "")
        events = lines.records(lines.backwards(path), _Event, path)
        last = next((each.type for each in events if each.type in TURN_EVENTS), None)
        return Topic(name.strip("'\""), last == "session.error")


READER = _Reader()


def _worker_of(process: Process) -> int:
    """The process that holds the conversations. After /restart it is a child of the first."""
    for child in processes.children(process.pid):
        with suppress(OSError):
            loader = processes.environment(child).get("COPILOT_LOADER_PID")
            if loader == str(process.pid) and role_of(processes.argv(child) or [""]) is Role.AGENT:
                return child
    return process.pid


def _said(pid: int, files: list[str], *words: bytes) -> Iterator[bytes]:
    """The lines of this process's log that hold any of the words."""
    for log in sorted({each for each in files if re.search(rf"/process-\d+-{pid}\.log$", each)}):
        yield from lines.containing(log, *words)


def _conversations_in_log(pid: int, files: list[str]) -> tuple[str, set[str]]:
    """The conversation on the screen, and all that the process has loaded."""
    pattern = re.compile(rb"\S+ \[INFO\] (%b|%b)([\w-]+)" % (_SHOWN, _LOADED))
    said = _said(pid, files, _SHOWN, _LOADED)
    named = [(found[1], found[2].decode()) for found in map(pattern.match, said) if found]
    if not (shown := [key for words, key in named if words == _SHOWN]):
        raise Damaged("its log names no conversation, as when it starts or has a level above info")
    return shown[-1], {key for _, key in named}


def _session(folder: str, is_working: bool | None) -> tuple[Session, bool]:
    """The conversation in this folder, and whether its events leave it open."""
    path = os.path.join(folder, "events.jsonl")
    is_saved = os.path.exists(path)
    events = [*lines.records(lines.containing(path, *_WANTED), _Event, path)] if is_saved else []
    openings = [i for i, each in enumerate(events) if each.type in _OPENINGS and not each.agent_id]
    if is_saved and not openings:
        raise Damaged(f"{path} does not have the start of a conversation")
    recent = events[max(openings, default=0) :]
    turns = {each.agent_id: each.type for each in recent if each.type in TURN_EVENTS}
    calls = [each for each in recent if each.type == "tool.execution_start"]
    served = [each.timestamp.timestamp() for each in calls if each.data.mcp_server_name]
    times = [each.timestamp.timestamp() for each in recent if each.type in TURN_EVENTS]

    def of_type(name: str) -> list[_Data]:
        return [each.data for each in events if each.type == f"session.{name}"]

    objectives = [
        None if each.operation == "delete" else each.status or "active"
        for each in of_type("autopilot_objective_changed")
    ]
    steerable = [e.data.remote_steerable for e in recent if e.data.remote_steerable is not None]
    allowed = [
        e.allow_all_permissions or e.mode == "allow-all" for e in of_type("permissions_changed")
    ]
    # The folder is there from the start, and the first prompt gives the conversation its name.
    workspace = _workspace(folder)
    is_named_by_a_prompt = "name" in workspace and workspace.get("user_named") != "true"
    session = Session(
        os.path.basename(folder),
        path if is_saved else None,
        was_prompted=is_named_by_a_prompt or not workspace,
        is_working=is_working,
        last_turn_event=turns.pop(None, None),
        last_subagent_events=tuple(turns.values()),
        built_in_tools=tuple(
            sorted({e.data.tool_name for e in calls if not e.data.mcp_server_name})
        ),
        other_tool_called_at=min(served, default=None),
        last_turn_at=max(times, default=None),
        schedules_created=tuple(int(each.id or 0) for each in of_type("schedule_created")),
        schedules_cancelled=tuple(int(each.id or -1) for each in of_type("schedule_cancelled")),
        objective=[None, *objectives][-1],
        is_steerable=[False, *steerable][-1],
        allows_all=[None, *allowed][-1],
    )
    return session, is_saved and all(each.type != "session.shutdown" for each in recent)


def _workspace(folder: str) -> dict[str, str]:
    text = _content(os.path.join(folder, "workspace.yaml")).decode(errors="replace")
    return dict(re.findall(r"(?m)^(\w+): (?:[|>]\S*\s+)?(.*)", text))


def _content(path: str) -> bytes:
    """Empty if there is no such file."""
    return Path(path).read_bytes() if os.path.isfile(path) else b""
