"""`closed` and `forget`: list the receipts, find one, read what its pane showed, and delete it."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import inf
from typing import NamedTuple

import msgspec

from paneproof import agents
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Conversation, Json, Root
from paneproof.core.text import quoted
from paneproof.executor.archive import ARCHIVE_NAME, Revealed, revealed_path
from paneproof.host import documents, files, processes
from paneproof.host.folders import closed_folder
from paneproof.panes import receipts
from paneproof.panes.jobs import seconds_of
from paneproof.panes.receipts import RESTORED, WOKEN, Entry, beside, id_of, read_small
from paneproof.screen.escapes import without_escapes

_SHORTEST_ID = 4
_MAX_CANDIDATES = 10


class Receipt(NamedTuple):
    """One pane that was closed or put to sleep. If `error` is set, the rest is empty."""

    receipt: str
    at: str = ""  # All the receipts of one command have the same.
    pane_id: str = ""
    name: str = ""
    folder: str = ""
    occupant: str = ""
    conversations: tuple[str, ...] = ()  # each that may have been the pane's
    scrollback_cut: bool = False
    error: str | None = None
    place: str = ""
    branch: str | None = None
    subject: str | None = None  # its conversation's title, or the start of its first prompt
    action: str = ""  # "close" or "sleep"
    state: str = ""  # "closed", "asleep", or "open" if it is back

    def as_json(self) -> Json:
        return self._asdict()

    @property
    def time(self) -> datetime:
        return receipts.time_of(self.at)


class Successor(msgspec.Struct, frozen=True):
    """The pane that a receipt last came back as."""

    pane_id: str
    shell: Root
    agent: Root | None = None  # once it had its conversation open


class Ledger:
    """The receipts, as they are now."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # by id
        self._unreadable: list[Receipt] = []
        left = {each.path for each in receipts.leftovers()}
        for path in sorted(set(receipts.archives()) - left):
            try:
                self.entries[id_of(path)] = receipts.read_entry(path)
            except PaneproofError as error:
                self._unreadable.append(Receipt(id_of(path), error=error.message))
        self._never_restored = set(receipts.archives(without=RESTORED))
        self._subjects: dict[Conversation, str | None] = {}
        self._held: dict[Conversation, bool] = {}

    def listed(self) -> list[Receipt]:
        """The latest last, and those of one command in the order of their places."""
        return sorted([*map(self.receipt, self.entries.values()), *self._unreadable], key=_order)

    def receipt(self, entry: Entry) -> Receipt:
        way, conversations = entry.way, entry.conversations
        return Receipt(
            receipt=entry.id,
            at=entry.at,
            pane_id=way.place.pane_id,
            name=way.name,
            folder=readable(way.folder),
            occupant=way.occupant,
            conversations=tuple(each.id for each in conversations),
            scrollback_cut=way.scrollback_cut,
            place=way.place_name,
            branch=way.branch and readable(way.branch),
            subject=self._subject(entry, conversations[0]) if len(conversations) == 1 else None,
            action="sleep" if entry.is_sleep else "close",
            state=self.state(entry),
        )

    def state(self, entry: Entry) -> str:
        if self.sleeper_of(entry):
            return "asleep"
        successor, resume = self.successor(entry), entry.way.resume
        process = (successor.agent if resume else successor.shell) if successor else None
        return "open" if is_alive(process) or self._is_held(entry) else "closed"

    def successor(self, entry: Entry) -> Successor | None:
        is_new = entry.path in self._never_restored
        return None if is_new else read_small(beside(entry.path, RESTORED), Successor)

    def sleeper_of(self, entry: Entry) -> Entry | None:
        """The receipt of the live sleeper that holds this pane's agent, or its conversation."""
        own = entry.conversations if self.asleep else ()
        for each in self.asleep:
            if each.id == entry.id or (len(own) == 1 and each.conversations == own):
                return each
        return None

    @cached_property
    def asleep(self) -> list[Entry]:
        """The receipts of the live sleepers."""
        if not any(each.is_sleep for each in self.entries.values()):
            return []
        from paneproof.executor import sleepers

        return [self.entries[each] for each in sleepers.live_receipts() & self.entries.keys()]

    def _is_held(self, entry: Entry) -> bool:
        if not (resume := entry.way.resume) or len(conversations := entry.conversations) != 1:
            return False
        [only], launch = conversations, resume.launch
        if only not in self._held:
            self._held[only] = False
            with suppress(OSError):  # It is only a mark: a restore asks again, and then must know.
                self._held[only] = bool(agents.reader(launch.kind).holders(only, launch.variables))
        return self._held[only]

    def _subject(self, entry: Entry, conversation: Conversation) -> str | None:
        """It is read from the agent's log, or else from our copy of that."""
        if conversation not in self._subjects and entry.way.resume:
            reader, copies = agents.reader(entry.way.resume.launch.kind), entry.copies
            self._subjects[conversation] = None
            for path in filter(None, (conversation.path, copies.get(conversation.id))):
                with suppress(OSError, ValueError):
                    if words := reader.topic(Conversation(conversation.id, path)).words:
                        self._subjects[conversation] = words
                        break
        return self._subjects.get(conversation)

    def last(self) -> list[Receipt]:
        """Those of the last command that closed a pane. A sleep counts once its pane is gone.

        If that command's server has ended since, so has every sleeper in it, and those count too.
        """
        never_woken = set(receipts.archives(without=WOKEN))
        in_order = sorted(self.entries.values(), key=lambda each: each.time)
        latest_of = {each.conversations or each.way.place.terminal_id: each for each in in_order}
        sleeps = [each for each in latest_of.values() if each.is_sleep and each.path in never_woken]
        lost = [each for each in sleeps if not (self.sleeper_of(each) or is_alive(each.way.root))]
        ended = [*lost, *(each for each in in_order if not each.is_sleep)]
        latest = max((each.time for each in ended), default=None)
        found = {each.id: each for each in ended if each.time == latest}
        servers = {each.way.server_process for each in found.values()}
        gone = {server for server in servers if server and not is_alive(server)}
        found |= {each.id: each for each in lost if each.way.server_process in gone}
        return sorted(map(self.receipt, found.values()), key=_order)

    def search(self, word: str) -> list[Receipt]:
        """Those that have this word in their name, place, folder, branch or subject.

        One that is open again, or whose conversation has a later receipt, gives way to the rest.
        """
        wanted, latest = word.strip().casefold(), {}
        for each in self.listed() if wanted else ():
            said = each.name, each.place, os.path.basename(each.folder), each.branch, each.subject
            if any(wanted in text.casefold() for text in said if text):
                latest[each.conversations or each.receipt] = each
        found = sorted(latest.values(), key=_order)
        return [each for each in found if each.state == "closed"] or found


def _order(receipt: Receipt) -> tuple[datetime, str, str]:
    padded = re.sub(r"\d+", lambda number: number[0].zfill(9), f"{receipt.place} {receipt.pane_id}")
    return receipt.time, padded, receipt.receipt


def is_alive(process: Root | None) -> bool:
    return process is not None and processes.may_be_alive(process)


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def closed() -> list[Receipt]:
    """Every ordinary pane that was closed or put to sleep, the latest last."""
    return Ledger().listed()


def find(wanted: str | Receipt, more_folders: Sequence[str] = (), *, by_word: bool = True) -> str:
    """The path of the one archive with this id, or else with this word."""
    word = wanted.receipt if isinstance(wanted, Receipt) else wanted
    start = word.strip().lower()
    paths = {
        name: os.path.join(folder, name)
        for folder in ([closed_folder(), *more_folders] if len(start) >= _SHORTEST_ID else ())
        for name in receipts.names_in(folder)
        if name.startswith(start) and ARCHIVE_NAME.fullmatch(name)
    }
    if len(paths) == 1:
        return paths.popitem()[1]
    found = [Receipt(id_of(name)) for name in sorted(paths)]
    if by_word and not found and len(found := (ledger := Ledger()).search(word)) == 1:
        return ledger.entries[found[0].receipt].path
    if not found:
        message = f"There is no receipt {quoted(word)}. `paneproof closed` lists them."
        message += "" if more_folders else " A recovery's is not among them."
        raise PaneproofError("usage_error", message)
    shown = "; ".join(map(_described, reversed(found[-_MAX_CANDIDATES:])))
    message = f"{quoted(word)} fits {len(found)} receipts. Give one of these ids: {shown}."
    raise PaneproofError("usage_error", message, candidates=[each.as_json() for each in found])


def _described(receipt: Receipt) -> str:
    said = receipt.place, receipt.branch, receipt.subject or receipt.name
    words = ", ".join(filter(None, said))
    return f"{receipt.receipt} {quoted(words)}" if words else receipt.receipt


def load_archive(path: str) -> Json:
    """Raises `Refused` unless it is intact."""
    file = files.require(path, files.LARGE_LIMIT)
    if refusal := documents.altered(file, os.path.basename(path)[:16]):
        raise Refused([refusal])
    return documents.load("archive", file)


def scrollback(receipt: str | Receipt, more_folders: Sequence[str]) -> str:
    """All that the pane showed, without its styles, and then what its agent's exit revealed."""
    screen = load_archive(path := find(receipt, more_folders))["look"].get("screen", {})
    if "text" not in screen:
        message = "That receipt's pane was gone before its screen was read."
        raise PaneproofError("usage_error", message)
    older = screen.get("older", "").removesuffix("\n")
    text = _plain([older, screen.get("covered", ""), screen["text"]])
    if revealed := read_small(revealed_path(path), Revealed):
        text += f"\n--- after the agent had exited ---\n{_plain([revealed.screen])}"
    return text


def _plain(parts: Iterable[str]) -> str:
    rows = without_escapes("\n".join(filter(None, parts))).split("\n")
    return "\n".join(row.rstrip() for row in rows).rstrip() + "\n"


def forget(
    wanted: str | Receipt | Iterable[str | Receipt] = (),
    *,
    older_than: str | float | timedelta | None = None,
    dry_run: bool = False,
) -> list[Receipt]:
    """Delete all of these receipts, and of those that are older than this. Returns them.

    A live sleeper's receipt stays, and so does a conversation's copy that another one needs.
    """
    named = [wanted] if isinstance(wanted, str | Receipt) else wanted
    seconds = inf if older_than is None else seconds_of(older_than, "age")
    with receipts.one_closer():
        ledger = Ledger()
        paths = {find(each, by_word=False) for each in named}
        for each in ledger.asleep:
            if each.path in paths:
                pane_id = each.way.place.pane_id
                message = f"{each.id} is needed by the agent that sleeps in pane {pane_id}."
                raise PaneproofError("usage_error", f"{message} Wake it or close it first.")
        for each in ledger.entries.values():
            age = datetime.now(UTC) - each.time
            if age.total_seconds() >= seconds and each not in ledger.asleep:
                paths.add(each.path)
        ids = set(map(id_of, paths))
        forgotten = [each for each in ledger.listed() if each.receipt in ids]
        if not dry_run:
            try:
                receipts.tidy(paths, None, seconds)
            except OSError as error:
                message = f"{error.filename} cannot be removed: {error.strerror}."
                raise PaneproofError("state_error", message) from None
    return forgotten
