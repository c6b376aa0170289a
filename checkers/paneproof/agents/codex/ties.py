"""Decides which of the conversations that Codex's daemon holds may be a pane's.

No record names the pane of a conversation. So each rule here sets aside those that cannot be the
pane's, and all that remain count. Codex calls a conversation a thread.
"""

import re
from collections.abc import Callable, Sequence
from posixpath import basename
from typing import NamedTuple

_TITLE = re.compile(r"(?:[⠀-⣿] |\[ . \] Action Required \| )?(?:(?P<name>.*) \| )?(?P<folder>.*)")
_STATUS_ROW = re.compile(r"(?m)(?:^ +| · )(?P<folder>[~/].*?)(?: · (?P<name>.*?))?(?: · |  |$)")
_CUTS = ("...", "…")
_OPENING_SECONDS = 5  # A key that opens a thread, as after /new, has done so within this time.


class Thread(NamedTuple):
    """A conversation that a process has loaded. It has only an id until its first use."""

    id: str
    opened: float | None = None  # when a Codex last began to show it
    log: str | None = None  # where its log should be
    folder: str | None = None
    name: str | None = None
    parent: str | None = None  # for a subagent or a side conversation; "" if it is not recorded
    is_side: bool = False

    @property
    def created(self) -> float:
        """Its id is a UUID of version 7, which begins with the time in milliseconds."""
        return int(self.id[:8] + self.id[9:13], 16) / 1000 if self.id[14] == "7" else 0


class Clues(NamedTuple):
    """What the pane and its Codex tell."""

    started: float
    folder: str  # the one in which that Codex was told to work
    user_home: str = ""
    title: str = ""
    has_default_title: bool = False  # No config file says what the title is to show.
    footer: str = ""
    last_key: float | None = None  # No key has been read since.
    arguments: Sequence[str] = ()
    reported: str | None = None  # the id that the multiplexer reports, if that can be believed


def may_be_shown(
    threads: Sequence[Thread], clues: Clues, other_starts: Callable[[], Sequence[float]]
) -> list[Thread]:
    """The threads that the pane may show. There is none if its own has been deleted.

    `other_starts` gives the start time of each other Codex that works through the same daemon.
    """
    mains = [each for each in threads if each.parent is None]
    title = _TITLE.match(clues.title)
    status = _STATUS_ROW.search(re.sub(r"(?<=[/-]) *\n +", "", clues.footer))  # A path can wrap.
    assert title, "the pattern fits any text"
    shown_folder = status["folder"] if status else None
    named = _called(title["name"], threads) or _called(status["name"] if status else None, threads)
    found = named or mains
    # Anyone can set a title, but Codex's own ends in the name of its project.
    projects = f"{clues.folder}/{shown_folder or ''}".split("/")
    if not named and clues.has_default_title and title["folder"] in filter(None, projects):
        if title["name"]:
            return []
        found = [each for each in mains if not each.name] or mains
    found = [each for each in found if _is_in_reach(each, clues, shown_folder)] or named
    found = [each for each in found if each.id == clues.reported] or found
    if clues.last_key is not None:
        latest = clues.last_key + _OPENING_SECONDS
        found = [each for each in found if each.created <= latest] or found
    if len(found) > 1:
        taken = _taken(mains, [start for start in other_starts() if start > clues.started])
        found = [each for each in found if each not in taken] or found
    return found


def _called(label: str | None, threads: Sequence[Thread]) -> list[Thread]:
    """The threads whose name is shown so. Codex cuts a long name, and drops some signs."""
    if not label:
        return []
    shown = _letters(label)
    length = len(shown) if label.endswith(_CUTS) else None
    return [each for each in threads if each.name and _letters(each.name)[:length] == shown]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_in_reach(thread: Thread, clues: Clues, shown_folder: str | None) -> bool:
    """Whether it was opened since the pane's Codex started, in the folder that this works in."""
    if thread.id in (*clues.arguments, clues.reported):
        return True
    if thread.opened is not None and thread.opened < clues.started:
        return False
    if thread.folder is None or thread.folder == clues.folder:
        return True
    if not shown_folder:
        return basename(thread.folder) in clues.title.split(" | ")
    # The status row has the folder even after /cd, but a long one has a part cut out.
    whole = clues.user_home + shown_folder[1:] if shown_folder[0] == "~" else shown_folder
    start, cut, end = whole.partition("…")
    if not cut:
        return thread.folder == whole
    return thread.folder.startswith(start) and thread.folder.endswith(end)


def _taken(mains: Sequence[Thread], starts: Sequence[float]) -> list[Thread]:
    """The threads that the Codexes with these start times must be showing.

    Each shows one that was opened since it started. So if as many threads as Codexes have come
    since some moment, all of those threads are theirs.
    """
    for index, start in enumerate(sorted(starts)):
        since = [each for each in mains if (each.opened or each.created) >= start]
        if len(since) == len(starts) - index:
            return since
    return []
