"""Reads Codex's own records of the conversations that a pane may hold.

A Codex works in its own process, or through a daemon that all panes with the same home share.
In its own process, everything that it has loaded ends with the pane. Of the daemon's, only the
conversations that may be the pane's count.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import TypeVar

from paneproof.agents.base import Damaged, Topic
from paneproof.agents.codex import log as codex_log
from paneproof.agents.codex.home import Home, Running, all_running
from paneproof.agents.codex.old import (
    BACKGROUND_COMMAND,
    OLD,
    QUEUED_PROMPT,
    SIDE_CONVERSATION,
)
from paneproof.agents.codex.resume import folder_in, options_to_resume
from paneproof.agents.codex.ties import Clues, Thread, may_be_shown
from paneproof.agents.interim import OPEN_TURN, Pending, Records, Work
from paneproof.core.model import (
    TIME_STEP,
    Conversation,
    Look,
    Process,
    Release,
    Role,
    Screen,
    Terminal,
    Unknown,
)
from paneproof.host import lines
from paneproof.screen.escapes import UnknownEscape

T = TypeVar("T")

_SUBAGENT = Pending(Work.BACKGROUND, "has a subagent at work")
_QUEUED = "SELECT 1 FROM queued_items WHERE thread_id = ? LIMIT 1"
_UNFINISHED_GOAL = "SELECT 1 FROM thread_goals WHERE thread_id = ? AND status != 'complete'"
_RECENT = "SELECT id FROM threads WHERE updated_at >= ? AND cwd = ?"
_REMOTE_OPTIONS = {"--remote", "--cloud"}
_FIRST_THREAD_SECONDS = 5  # Its first thread is not older than its first frame by more than this.


def read_records(process: Process, look: Look) -> Records | Unknown:
    """Raises `OSError` or `psutil.Error` if a file or a process cannot be read."""
    if _REMOTE_OPTIONS.intersection(process.command.dropped):
        remote = Pending(Work.REMOTE, "works on a remote server, whose records cannot be read")
        return Records(process.pid, was_used=True, pending=(remote,))
    codex = Running(process.pid)
    home = Home(codex)
    config_folder = str(home.path) if codex.environment.get(OLD.config_variable) else None
    # A daemon goes on with a conversation whose files were deleted.
    sharers = (each for each in all_running() if each.home == home.path)
    if home.is_blank and not (codex.loaded or any(e.command.role is Role.DAEMON for e in sharers)):
        return Records(process.pid, False, active_at=codex.started, config_folder=config_folder)
    if not (holder := codex if codex.loaded else home.daemon()):
        return Unknown("Codex holds no conversation itself, and its daemon is not running.")
    return _Reading(look, codex, holder, home).records(config_folder)


def holder_of(conversation: Conversation, records: Records) -> int | None:
    """The id of a live process that has this conversation open, as far as the records show.

    The daemon keeps a conversation for a minute after its pane has closed. A Codex that works
    through the daemon joins it there, so to such a Codex the daemon is no obstacle.
    """
    joins = "--no-daemon" not in (records.options or ())
    for each in all_running():
        if conversation.id in each.loaded and not (joins and each.command.role is Role.DAEMON):
            return each.process.pid
    return None


class _Reading:
    """One reading for the pane of `codex`. `holder` is that process itself, or the daemon."""

    def __init__(self, look: Look, codex: Running, holder: Running, home: Home) -> None:
        self.look, self.codex, self.holder, self.home = look, codex, holder, home
        self.is_shared = holder is not codex
        self.loaded = [home.thread(each, holder.logs.get(each)) for each in sorted(holder.loaded)]
        self.folder = os.path.realpath(
            os.path.join(self.codex.cwd, folder_in(self.codex.arguments))
        )

    def records(self, config_folder: str | None) -> Records | Unknown:
        shown = may_be_shown(self.loaded, self._clues(), self._other_starts)
        if not self.is_shared:
            shown = shown or [each for each in self.loaded if each.parent is None]
        if not shown:
            return Unknown("Codex no longer holds this pane's conversation. It may be deleted.")
        ours = [each for each in self.loaded if not self.is_shared or self._is_under(each, shown)]
        used = [each for each in ours if each.log]
        logs = {each.id: log for each in used if (log := self._whole_log(each))}
        # One that is lost is listed wherever it is loaded, since nothing shows that it is at rest.
        listed = [each for each in used if each in shown or each.id not in logs]
        return Records(
            self.codex.process.pid,
            was_used=bool(used) or self._has_left_a_conversation(shown),
            conversations=tuple(Conversation(each.id, logs.get(each.id)) for each in listed),
            pending=tuple(dict.fromkeys(self._pending(used, logs))),
            # The end of a background command is logged too.
            active_at=max([self.codex.started, *map(os.path.getmtime, logs.values())]),
            config_folder=config_folder,
            options=self._options([logs[each.id] for each in listed if each.id in logs]),
        )

    def _clues(self) -> Clues:
        look, footer, last_key = self.look, "", None
        if isinstance(look.screen, Screen):
            with suppress(UnknownEscape):  # Another checker refuses such a screen.
                footer = OLD.composer.read(look.screen.text).footer
        if isinstance(look.terminal, Terminal) and look.terminal.read_at is not None:
            last_key = look.terminal.read_at / 1e6 + TIME_STEP
        # Herdr's hook runs in the daemon, and so reports every conversation for the pane from
        # which the daemon was started.
        panes = {each.environment.get("HERDR_PANE_ID") for each in (self.codex, self.holder)}
        session = look.pane.agent and look.pane.agent.session
        is_believed = len(panes) > 1 or not self.is_shared
        return Clues(
            self.codex.started,
            self.folder,
            self.codex.user_home,
            look.pane.title,
            not any("terminal_title" in word for word in self.codex.arguments)
            and self.home.has_default_title(self.folder),
            footer,
            last_key,
            self.codex.arguments,
            session.value if session and session.is_of(OLD.kind) and is_believed else None,
        )

    @cached_property
    def _others(self) -> list[Running]:
        """The other Codex processes with the same home."""
        pid = self.codex.process.pid
        return [e for e in all_running() if e.home == self.home.path and e.process.pid != pid]

    def _other_starts(self) -> list[float]:
        """The start time of each other Codex that works through the same daemon."""
        return [
            each.started
            for each in (self._others if self.is_shared else ())
            if each.command.role is Role.AGENT
            and not (each.loaded or _REMOTE_OPTIONS.intersection(each.command.dropped))
        ]

    def _is_under(self, thread: Thread, shown: Sequence[Thread]) -> bool:
        """Whether it is one of these, or a subagent or a side conversation of one."""
        ids = {thread.id}
        while thread.parent and thread.parent not in ids:
            ids.add(thread.parent)
            thread = self.home.thread(thread.parent)
        return any(each.id in ids for each in shown)

    def _whole_log(self, thread: Thread) -> str | None:
        """Its log, if that is on disk together with each log from which it was forked."""
        part, seen = thread, set()
        while part.log and part.id not in seen:
            seen.add(part.id)
            if not os.path.exists(part.log):  # Codex compresses old logs that nobody has loaded.
                is_compressed = part is not thread and os.path.exists(f"{part.log}.zst")
                return thread.log if is_compressed else None
            with _naming(part.log):
                base = codex_log.history_base(_first_line(part.log), part.id)
            if not base:
                return thread.log
            part = self.home.thread(base)
        return None

    def _pending(self, threads: Sequence[Thread], logs: dict[str, str]) -> Iterator[Pending]:
        commands = set(self.holder.commands())
        for thread in threads:
            turn = _read_back(logs[thread.id], codex_log.last_turn) if thread.id in logs else None
            # A turn that an earlier process left open has ended with that process.
            if turn and turn.started >= self.holder.started:
                if turn.is_open:
                    yield OPEN_TURN if thread.parent is None or thread.is_side else _SUBAGENT
                if turn.left_a_script:
                    yield Pending(Work.BACKGROUND, "has left a script running")
            if thread.id in commands:
                yield BACKGROUND_COMMAND
            if thread.is_side:
                yield SIDE_CONVERSATION
            if self.home.rows("queue", _QUEUED, thread.id):
                yield QUEUED_PROMPT
            if self.home.rows("goals", _UNFINISHED_GOAL, thread.id):
                yield Pending(Work.GOAL, "has a goal that is not complete")
        if self.is_shared and self.home.has_remote_control(self.holder):
            yield Pending(Work.REMOTE, "has remote control turned on")

    def _has_left_a_conversation(self, shown: Sequence[Thread]) -> bool:
        """Whether a conversation of its folder came before the unused one, and may be its own."""
        started = self.codex.started
        first_frame = self.home.first_frame(self.codex) or started
        since = max(started, first_frame - _FIRST_THREAD_SECONDS)
        until = max(each.created for each in shown)
        rows = self.home.rows("state", _RECENT, int(started), self.folder)
        threads = (self.home.thread(row["id"]) for row in rows)
        earlier = {each.id for each in threads if since <= (each.opened or each.created) < until}
        for other in self._others if earlier else ():
            # The daemon keeps a conversation for a minute after its Codex has left it. It then
            # holds more of them than there are Codexes to show them.
            mains = sum(each.parent is None for each in self.loaded)
            is_holder = other.process.pid == self.holder.process.pid
            if not is_holder or mains <= 1 + len(self._other_starts()):
                earlier -= other.loaded
        return bool(earlier)

    def _options(self, logs: Sequence[str]) -> tuple[str, ...] | None:
        settings = [each for log in logs if (each := _read_back(log, codex_log.last_settings))]
        options = self.codex.command.options
        return (
            options_to_resume(options, settings, self.codex.cwd, self.is_shared)
            if settings
            else None
        )


def _first_line(log: str) -> bytes:
    if not os.path.isfile(log):  # Opening a FIFO would wait for a writer.
        raise Damaged("there is no regular file")
    with open(log, "rb") as file:
        return file.readline(lines.MAX_LINE)


def _read_back(log: str, reader: Callable[[Iterable[bytes]], T]) -> T:
    """A last line with no end is still being written, or was cut by a crash. It is left out."""
    with open(log, "rb") as file:
        file.seek(-1, os.SEEK_END)
        is_torn = file.read(1) != b"\n"
    with _naming(log):
        return reader(islice(lines.backwards(log), is_torn, None))


@contextmanager
def _naming(log: str) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise Damaged(f"in {log}, {error}") from None


class _Reader:
    def release(self, process: Process) -> Release:
        return Release("0.162.0", ())

    def facts(self, process: Process, look: Look) -> Records:
        if isinstance(found := read_records(process, look), Unknown):
            raise Damaged(found.reason.rstrip("."))
        return found

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        return [pid] if (pid := holder_of(conversation, Records(0, True))) else []

    def topic(self, conversation: Conversation) -> Topic:
        return Topic("", False)


READER = _Reader()
