"""The receipts of ordinary panes, in one folder for all servers. A receipt is these files:

NAME.json       the archive, saved before the close or the sleep
NAME.closed     made once that is confirmed; it repeats the small part that a listing needs
NAME.exit       what the agent's exit revealed
NAME.woken      made once its agent has woken from this sleep
NAME.restored   the pane that it last came back as
OTHER.jsonl     each copy of a conversation that the archive names; receipts can share one
"""

import os
import re
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from math import inf
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.launch import ArchivedLaunch, Hidden, Launch
from paneproof.checks.agent import kind_in, summary_of
from paneproof.checks.occupant import chain
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Conversation, Json, Look, Root, Sleeper, Unknown
from paneproof.core.policy import Clearance
from paneproof.core.text import quoted
from paneproof.executor.acts import RECEIPT_LENGTH
from paneproof.executor.archive import (
    ARCHIVE_NAME,
    SCHEMA_VERSION,
    Revealed,
    Shelf,
    revealed_path,
)
from paneproof.executor.protocol import Report, Request
from paneproof.host import files, locks, processes, writer
from paneproof.host.folders import closed_folder
from paneproof.mux.base import Multiplexer
from paneproof.mux.layout import Place
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.panes.way_back import Resume, WayBack, branch_of, from_version_2

T = TypeVar("T")

CONFIRMED, RESTORED, WOKEN = ".closed", ".restored", ".woken"
_COPY_NAME = r"[0-9a-f]{16}\.jsonl"
_SILENCE_SECONDS = 3600  # A server that was silent may still carry out a close for this long.


class _Version(msgspec.Struct):
    """The one key that an archive of any later version is sure to have."""

    schema_version: int


class _Index(_Version):
    """The part of an archive that a listing needs."""

    job: str
    at: str
    kept: dict[str, str] = {}
    way_back: Json | None = None


class Entry(NamedTuple):
    """One receipt, without its scrollback and its proofs."""

    path: str  # of its archive
    at: str
    is_sleep: bool
    kept: dict[str, str]  # the name of each conversation's copy, by its id
    way: WayBack

    @property
    def id(self) -> str:
        return id_of(self.path)

    @property
    def time(self) -> datetime:
        return time_of(self.at)

    @property
    def copies(self) -> dict[str, str]:
        """The path of each conversation's copy, by its id."""
        folder = os.path.dirname(self.path)
        return {
            key: os.path.join(folder, os.path.basename(name)) for key, name in self.kept.items()
        }

    @property
    def conversations(self) -> tuple[Conversation, ...]:
        """Each that may have been the pane's, or the one that its agent named as it exited."""
        known = self.way.resume.conversations if self.way.resume else ()
        revealed = read_small(revealed_path(self.path), Revealed) if known else None
        if not (revealed and (named := revealed.conversation)):
            return known
        return (next((each for each in known if each.id == named), Conversation(named, None)),)


def id_of(archive: str) -> str:
    return os.path.basename(archive)[:RECEIPT_LENGTH]


def time_of(at: str) -> datetime:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(at).astimezone(UTC)
    return datetime.fromtimestamp(0, UTC)


def beside(archive: str, suffix: str) -> str:
    return archive.removesuffix(".json") + suffix


def read_small(path: str, shape: type[T]) -> T | None:
    """One of the files beside an archive, or None if it is missing or torn."""
    with suppress(Refused, ValueError, RecursionError):
        return msgspec.json.decode(files.require(path, files.LARGE_LIMIT).content, type=shape)
    return None


def read_entry(path: str, document: Json | None = None) -> Entry:
    """From the archive's `document` if that is at hand. Raises if it is damaged or newer."""
    try:
        index = msgspec.convert(document, _Index) if document else _index_of(path)
        if index.way_back:
            way = WayBack.from_json(index.way_back)
        else:
            way = from_version_2(document or read_small(path, Json) or {})
    except (ValueError, LookupError, TypeError, StopIteration, RecursionError):
        is_newer = (found := read_small(path, _Version)) and found.schema_version > SCHEMA_VERSION
        cause = "was written by a newer paneproof" if is_newer else "is damaged"
        message = f"Its archive {os.path.basename(path)} {cause}."
        raise PaneproofError("state_error", message) from None
    if way.resume and not agents.is_provable(kind := way.resume.launch.kind):
        message = f"It holds an agent, {quoted(kind)}, that only a newer paneproof knows."
        raise PaneproofError("state_error", message)
    return Entry(path, index.at, index.job == "sleep", index.kept, way)


def _index_of(path: str) -> _Index:
    index = read_small(beside(path, CONFIRMED), _Index) or read_small(path, _Index)
    if not index or index.schema_version > SCHEMA_VERSION:
        raise ValueError(path)
    return index


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PaneproofError("state_error", f"{folder} cannot be read: {error.strerror}.") from None


def archives(without: str | None = None) -> list[str]:
    """The path of every archive, or of each that has no file with this suffix beside it."""
    names = set(names_in(folder := closed_folder()))
    found = filter(ARCHIVE_NAME.fullmatch, names)
    return [
        f"{folder}/{name}" for name in found if not without or beside(name, without) not in names
    ]


def leftovers() -> list[Entry]:
    """The archives that an interrupted run saved, and that are no receipts.

    One with no confirmation is a receipt once its pane's process has ended. A run can save several
    for one pane, and then only the last counts.
    """
    if not (unconfirmed := set(archives(without=CONFIRMED))):
        return []
    left, seen = [], set[object]()
    for path in sorted(
        archives(), key=lambda p: (p not in unconfirmed, _saved_at(p)), reverse=True
    ):
        with suppress(PaneproofError):
            way = (entry := read_entry(path)).way
            is_repeat = (pane := (way.place.terminal_id, way.innermost)) in seen
            seen.add(pane)
            if path in unconfirmed and (
                is_repeat or (way.innermost and processes.may_be_alive(way.innermost))
            ):
                left.append(entry)
    return left


def _saved_at(path: str) -> float:
    with suppress(OSError):
        return os.path.getmtime(path)
    return 0


def tidy(unwanted: Iterable[str], answered: str | None, age: float = inf) -> None:
    """Remove these archives, and each file that is part of no receipt. The caller holds the lock.

    `answered` is a server that has just answered, and so is not about to carry out an old close.
    Another's leftovers stay for an hour, or up to `age` seconds. Raises `OSError`.
    """
    left, cutoff = leftovers(), time.time() - min(_SILENCE_SECONDS, age)
    settled = (e.path for e in left if e.way.server == answered or _saved_at(e.path) <= cutoff)
    for path in {*unwanted, *settled}:
        os.unlink(path)
    for path in set(archives(without=CONFIRMED)) - {each.path for each in left}:
        with suppress(PaneproofError):  # One that is damaged or newer is left as it is.
            if read_entry(path).way.innermost:  # Of a dead pane, nothing shows that it closed.
                _confirm(path, _index_of(path))
    names = names_in(folder := closed_folder())
    stems = {name[:16] for name in names if name.endswith(".json")}
    spare = {name for name in names if name.endswith(".jsonl") and re.fullmatch(_COPY_NAME, name)}
    for path in archives() if spare else ():
        spare -= _copies_named_in(path)
    for name in names:
        is_orphan = name[:16] not in stems and re.match(r"[0-9a-f]{16}\.(?!jsonl$)", name)
        if is_orphan or name in spare or name.endswith(writer.DRAFT):
            os.unlink(os.path.join(folder, name))


def _copies_named_in(path: str) -> set[str]:
    with suppress(ValueError):
        return set(_index_of(path).kept.values())
    with open(path, encoding="latin-1") as file:  # It may need any copy whose name it has.
        return set(re.findall(_COPY_NAME, file.read()))


def _confirm(archive: str, index: _Index) -> None:
    """It is not synced: if it is lost or torn, the archive itself is read."""
    with open(beside(archive, CONFIRMED), "wb", opener=writer.private) as file:
        file.write(msgspec.json.encode(index))


class ReceiptWriter:
    """The receipts of one run on one server."""

    def __init__(self, mux: Multiplexer, at: str) -> None:
        self.shelf, self._mux, self._at = Shelf(closed_folder(), at), mux, at
        self._branch_of, self._process_with = cache(branch_of), cache(_process_with)
        self._latest: dict[str, tuple[WayBack, _Index]] = {}  # by pane id
        self._archives: dict[str, str] = {}  # the path of each receipt's, by pane id

    @cached_property
    def _places(self) -> dict[str, Place]:
        """They are read once, before the first close has changed any."""
        return self._mux.places()

    def extra_archive_fields(self, clearance: Clearance[Any]) -> Json:
        """The way back, and the names of the copies that this makes of its conversations."""
        if not isinstance(look := clearance.look, Look):
            return {}
        way, kept = WayBack.of(look, self._mux.name, self._mux.address), dict[str, str]()
        with suppress(OSError, IndexError):  # The look has it only as far as it is UTF-8.
            way = replace(way, folder=processes.folder(chain(look)[-1].pid))
        if isinstance(look.sleeper, Sleeper):
            way, kept = _as_it_fell_asleep(way, look.sleeper)
        elif kind := kind_in(look):
            resume, kept = _resume_of(look, kind, way.folder)
            way = replace(way, resume=resume)
        if root := look.root_process:
            way = replace(way, server_process=self._process_with(root.parent))
        place = self._places.get(look.pane.id, way.place)
        way = replace(way, place=place, branch=self._branch_of(way.folder))
        index = _Index(SCHEMA_VERSION, clearance.policy.name, self._at, kept, way.as_json())
        self._latest[look.subject.pane_id] = way, index
        return {"way_back": index.way_back} | ({"kept": kept} if kept else {})

    def confirm_and_tidy(self, report: Report[Any]) -> dict[Request[Any], str]:
        """Confirm each act, and remove what is no receipt. Returns the acts' archives."""
        done, unwanted, had_a_fault = {}, [], False
        for request, progress in report.items():
            paths = [os.path.join(self.shelf.folder, each.name) for each in progress.archives]
            is_refused = isinstance(progress.error, Refused) and not progress.acted
            had_a_fault |= bool(progress.error) and not is_refused
            # After a fault the pane may have closed all the same, so its last archive stays.
            if paths and not is_refused:
                pane_id = request.subject.pane_id
                self._archives[pane_id] = last = paths.pop()
                if not progress.error:
                    done[request] = os.path.basename(last)
                    with suppress(OSError):
                        _confirm(last, self._latest[pane_id][1])
            unwanted += [path for path in paths if path not in self._archives.values()]
        with suppress(OSError, PaneproofError):  # The next run will try again.
            tidy(unwanted, None if had_a_fault or not report else self._mux.address)
        return done

    def with_notices(self, result: PaneResult) -> PaneResult:
        """With any command that will now not run, and after a close what a restore will need."""
        archive = self._archives.get(result.pane_id)
        if not (archive and (resume := self._latest[result.pane_id][0].resume)):
            return result
        notices, revealed = [], read_small(revealed_path(archive), Revealed)
        if revealed and revealed.dropped_command:
            command = quoted(revealed.dropped_command, 400)
            waited = "A command waited behind the agent, and its shell was told to drop it"
            notices.append(f"{waited}: {command}.")
        if result.verdict is PaneVerdict.CLOSED:
            notices += _what_a_restore_needs(resume)
        return result._replace(notices=(*result.notices, *notices))


def _process_with(pid: int) -> Root | None:
    with suppress(PaneproofError):
        return None if (birth := processes.birth_of(pid)) is None else Root(pid, birth, "")
    return None


def _resume_of(look: Look, kind: str, folder: str) -> tuple[Resume, dict[str, str]]:
    from paneproof.executor import conversations, launch  # Most panes hold no agent.

    found, confined = launch.read_launch(look), launch.confinement(look, in_new_pane=True)
    obstacle = None
    if isinstance(found, Unknown):
        obstacle, found = found.reason, Launch(kind, (kind,), (), {}, folder)
    elif isinstance(confined, Unknown):
        obstacle = confined.reason
    elif confined:
        obstacle = f"It was confined ({', '.join(confined)}), which paneproof cannot rebuild."
    held = summary.conversations if (summary := summary_of(look)) else ()
    kept = {
        each.id: conversations.keep(each.path, closed_folder())
        for each in held
        if each.path and agents.resumer(kind).prunes_conversations
    }
    return Resume(ArchivedLaunch.of(found, os.urandom(16).hex()), held, obstacle), kept


def _as_it_fell_asleep(way: WayBack, sleeper: Sleeper) -> tuple[WayBack, dict[str, str]]:
    """A sleeping pane's close gets its own way back, so that either receipt can be forgotten."""
    for path in archives():
        if id_of(path) == sleeper.receipt:
            slept = read_entry(path)
            if resume := slept.way.resume:
                resume = replace(resume, conversations=slept.conversations)
                way = replace(way, folder=slept.way.folder, occupant=sleeper.agent, resume=resume)
                return way, slept.kept
    message = f"Its agent's receipt {sleeper.receipt} is not in {closed_folder()}. Wake it first."
    raise PaneproofError("state_error", message)


def _what_a_restore_needs(resume: Resume) -> list[str]:
    if resume.obstacle:
        return [f"A restore will not start its agent. {resume.obstacle}"]
    launch, needs = resume.launch, []
    if options := [each.label for each in launch.options if isinstance(each, Hidden)]:
        needs.append(f"{', '.join(dict.fromkeys(options))} after --")
    if names := sorted(filter(agents.resumer(launch.kind).steers, launch.hidden_variables)):
        needs.append(f"{', '.join(names)} in its environment or the new pane's")
    return [f"A restore will need {', and '.join(needs)}."] if needs else []


def one_closer() -> AbstractContextManager[None]:
    """The lock that keeps two runs from closing the same pane."""
    try:
        writer.make_folder(closed_folder())
    except OSError as error:
        message = f"{closed_folder()} cannot be made: {error.strerror}."
        raise PaneproofError("state_error", message) from None
    return locks.exclusive(closed_folder(), 120.0)
