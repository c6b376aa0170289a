"""Gathers the facts of a Codex from its processes, its home and its logs."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from paneproof.agents import releases
from paneproof.agents.base import Damaged, Topic
from paneproof.agents.codex import composer, log, ties
from paneproof.agents.codex.facts import CodexFacts, Details, Holder, Match, Neighbours, Thread
from paneproof.agents.codex.home import (
    LOCKS,
    THREAD_VARIABLE,
    Home,
    Running,
    all_running,
    home_of,
    jobs_among,
    modified,
    opened,
)
from paneproof.agents.codex.rest import View
from paneproof.core.model import Conversation, Look, Process, Release, Role, Unknown
from paneproof.host import lines, processes

TESTED = ("0.160.0", "0.161.0", "0.162.0", "0.167.2", "0.177.4")
# The words in the holder's records on whose absence a proof rests.
_RECORDED = (*log.WORDINGS, THREAD_VARIABLE, "parent_thread_id", "remoteControlEnabled")
_VERSION = rb"codex-doctor/(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[\d.]*)?)"
_QUEUED = "SELECT 1 FROM queued_items WHERE thread_id = ? LIMIT 1"
_GOAL = "SELECT status FROM thread_goals WHERE thread_id = ?"
_RECENT = "SELECT id FROM threads WHERE updated_at >= ? AND cwd = ?"
_FIRST_FRAME = """
    SELECT min(ts) AS ts FROM logs
    WHERE thread_id IS NULL AND process_uuid BETWEEN ? AND ? AND ts >= ?
    AND feedback_log_body LIKE 'tui startup initial frame%'
"""


class _Machine:
    """What several panes share. One reading serves the looks that were all taken before it."""

    def __init__(self, first_look: float) -> None:
        self.first_look, self.began = first_look, time.time()
        self.running, self.row = cache(Running), cache(Home.row)

    @cached_property
    def codexes(self) -> list[Running]:
        return list(all_running())

    def daemon(self, home: Home) -> Running | None:
        with suppress(ProcessLookupError):
            found = self.running(pid) if (pid := home.daemon_pid()) else None
            if found and (found.role, found.home) == (Role.DAEMON, home.path):
                return found
        return None


class _Reading:
    """One reading for one pane."""

    def __init__(self, pid: int, look: Look, machine: _Machine) -> None:
        self.look, self.machine, self.codex = look, machine, Running(pid)
        self.home = Home.of(self.codex)
        self.row = partial(machine.row, self.home)
        daemon = machine.daemon(self.home) if self.codex.uses_the_daemon else None
        self.holder = daemon or self.codex
        named = self.codex.options.get("--cd", ())
        self.folder = os.path.realpath(os.path.join(self.codex.cwd, *named))

    def facts(self) -> CodexFacts:
        codex, holder, look = self.codex, self.holder, self.look
        labels = ties.Labels(look.pane.title, composer.COMPOSER.shown_in(look).footer)
        has_title_option = any("terminal_title" in word for word in codex.argv)
        panes = {each.environment.get("HERDR_PANE_ID") for each in (codex, holder)}
        facts = CodexFacts(
            codex.pid,
            codex.started,
            self.folder,
            has_default_title=not (has_title_option or self.home.sets_the_title(self.folder)),
            holder=self._kind_of_holder(),
            holder_started=holder.started,
            holder_has_our_pane=len(panes) == 1,
            has_remote_control=holder is not codex and self.home.has_remote_control(holder),
            threads=tuple(self._thread(each, labels) for each in sorted(holder.loaded)),
            details={},
            jobs=(),
            neighbours=None,
        )
        # The proof's own ties say what more must be read, and it refuses if anything was not.
        shown = View(look, facts).shown
        if len(shown) > 1 or not all(each.is_used for each in shown):
            facts = replace(facts, neighbours=self._neighbours())
        details = {each.id: self._details(each.id) for each in View(look, facts).threads}
        # The jobs come after the logs, so that none of a turn that has ended is missed.
        own = {each.pid for each in look.at_stake if each.parent == codex.pid}
        jobs = jobs_among(own) if holder is codex else holder.jobs
        return replace(facts, details=details, jobs=jobs)

    def _kind_of_holder(self) -> Holder:
        if self.codex.is_remote:
            return Holder.REMOTE
        if self.holder is not self.codex:
            return Holder.DAEMON
        if self.codex.loaded:
            return Holder.ITSELF
        # A daemon goes on with a thread even if all of its files are deleted.
        is_new = self.home.is_blank and all(each.role is Role.AGENT for each in self._others())
        return Holder.NOT_YET if is_new else Holder.MISSING

    def _others(self) -> list[Running]:
        """The other processes of Codex's that have the same home."""
        home, pid = self.home.path, self.codex.pid
        return [each for each in self.machine.codexes if each.home == home and each.pid != pid]

    def _thread(self, thread: str, labels: ties.Labels) -> Thread:
        matches = [Match.ID_IN_ARGUMENTS] if thread in self.codex.argv else []
        if row := self.row(thread):
            matches += labels.matches(row.name, row.folder, self.codex.environment.get("HOME", ""))
        is_used = bool(row) or thread in self.holder.logs
        if is_used and (not row or row.folder == self.folder):  # With no row it may be anywhere.
            matches.append(Match.FOLDER_OF_THE_PROCESS)
        is_named, is_side = bool(row and row.name), bool(row and row.is_side)
        ancestors: list[str] = []
        while row and row.parent is not None and row.parent not in ancestors:
            ancestors.append(row.parent)
            row = self.row(row.parent)
        when = opened(self.home.path, thread)
        return Thread(thread, when, is_used, is_named, is_side, tuple(ancestors), tuple(matches))

    def _details(self, thread: str) -> Details:
        # The lock is made when the thread is loaded, unless an earlier one was left behind.
        loaded = max(self.holder.started, modified(self.home.path / LOCKS / f"{thread}.lock") or 0)
        path = self._whole_log(thread)
        return Details(
            loaded,
            log.read(path, loaded) if path else None,
            bool(self.home.rows("queue", _QUEUED, thread)),
            next((str(row["status"]) for row in self.home.rows("goals", _GOAL, thread)), None),
        )

    def _whole_log(self, thread: str) -> str | None:
        """Its log, if that is on disk together with each log from which it was forked."""
        paths: list[str] = []
        part: str | None = thread
        while part:
            row = self.row(part)
            path = self.holder.logs.get(part) or (row.log if row else None)
            if not path or path in paths:
                return None
            if not os.path.exists(path):  # Codex compresses old logs that nobody has loaded.
                return paths[0] if paths and os.path.exists(f"{path}.zst") else None
            paths.append(path)
            part = log.forked_from(path, part)
        return paths[0]

    def _neighbours(self) -> Neighbours:
        others = [each for each in self._others() if each.pid != self.holder.pid]
        rows = self.home.rows("state", _RECENT, int(self.codex.started), self.folder)
        recent = {row["id"] for row in rows}.difference(*(each.loaded for each in others))
        sharers = others if self.holder is not self.codex else []
        return Neighbours(
            tuple(sorted(each.started for each in sharers if each.uses_the_daemon)),
            {each: opened(self.home.path, each) or ties.created(each) for each in sorted(recent)},
            self._first_frame() if recent else None,
        )

    def _first_frame(self) -> float | None:
        prefix, since = f"pid:{self.codex.pid}:", int(self.codex.started)
        with suppress(Damaged):  # It is only in a log for debugging.
            [row] = self.home.rows("logs", _FIRST_FRAME, prefix, f"{prefix}~", since)
            return row["ts"] if isinstance(row["ts"], int) else None
        return None


class _Name(Struct):
    id: str
    thread_name: str


class _Manifest(Struct):
    version: str


class _Reader:
    _machine = _Machine(float("inf"))  # the latest one; this first one serves no look

    def release(self, process: Process) -> Release:
        """The older of its own and its daemon's, which is upgraded at other times."""
        codex = Running(process.pid)
        daemon = _Machine(0).daemon(Home.of(codex)) if codex.uses_the_daemon else None
        versions, missing = [], list[str]()
        for pid, wordings in ((codex.pid, composer.WORDINGS), ((daemon or codex).pid, _RECORDED)):
            versions.append(version := _version(pid))
            if version not in TESTED:
                missing += releases.missing_wordings(releases.program_of(pid), wordings)
        oldest = min(versions, key=lambda each: [int(n) for n in re.findall(r"\d+", each)[:3]])
        return Release(oldest, tuple(missing))

    def facts(self, process: Process, look: Look) -> CodexFacts:
        at = float("inf") if isinstance(look.at, Unknown) else look.at
        machine = self._machine
        if not machine.first_look <= at <= machine.began:
            self._machine = machine = _Machine(at)
        return _Reading(process.pid, look, machine).facts()

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        """A Codex that works through the daemon is found only if it began by resuming it."""
        thread, home = conversation.id, home_of(variables, "/")
        codexes = [each for each in all_running() if each.home == home]
        served = {t for each in codexes if each.role is Role.DAEMON for t in each.loaded}
        openings = sorted((at, each) for each in served if (at := opened(home, each)))

        def shows_it(codex: Running) -> bool:
            """By the id that it was given, or else by the first thread opened since its start."""
            named = served.intersection(codex.argv)
            picked = [each for at, each in openings if at >= codex.started][:1]
            return "resume" in codex.argv and thread in (named or picked)

        return [
            each.pid
            for each in codexes
            if each.role is Role.AGENT
            and (shows_it(each) if each.uses_the_daemon else thread in each.loaded)
        ]

    def topic(self, conversation: Conversation) -> Topic:
        if not (path := conversation.path):
            return Topic("", False)
        index, name = f"{path.rpartition('/sessions/')[0]}/session_index.jsonl", ""
        with suppress(OSError):  # Some releases name a thread only when they are asked to.
            found = lines.containing(index, conversation.id.encode())
            for each in lines.records(found, _Name, index):
                name = each.thread_name if each.id == conversation.id else name
        return Topic(name or log.first_prompt(path), log.last_turn_failed(path))


def _version(pid: int) -> str:
    """From its package's manifest. A program that has none, or has been replaced, is searched."""
    with suppress(OSError):
        path = Path(processes.executable(pid))
        manifest = path.parent.parent / "codex-package.json"
        if path.samefile(releases.program_of(pid)):
            return lines.decoded(manifest.read_bytes(), _Manifest, str(manifest)).version
    program = releases.program_of(pid)

    def search() -> str | None:
        with releases.mapped(program) as data:
            return found[1].decode() if (found := re.search(_VERSION, data)) else None

    if not (version := releases.remembered(program, "version", search)):
        raise Damaged("its program does not say which it is")
    return version


READER = _Reader()
