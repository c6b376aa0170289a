"""Concludes which of the loaded threads may be a pane's.

No record names the pane of a thread. So each rule here sets aside those that cannot be the pane's,
and all that remain count.
"""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof.agents.codex.facts import CodexFacts, Holder, Match, Thread
from paneproof.core.model import TIME_STEP, Look, Terminal

_TITLE = re.compile(r"(?:[⠀-⣿] |\[ . \] Action Required \| )?(?:(?P<name>.*) \| )?(?P<folder>.*)")
_STATUS_ROW = re.compile(r"(?m)(?:^ +| · )(?P<folder>[~/].*?)(?: · (?P<name>.*?))?(?: · |  |$)")
_OPENING_SECONDS = 5  # A key that opens a thread, as after /new, has done so within this time.
_FIRST_THREAD_SECONDS = 5  # Its first thread is not older than its first frame by more than this.


class Labels:
    """The names and the folders that a pane shows in its title and in its status row."""

    def __init__(self, title: str, footer: str) -> None:
        parts = _TITLE.match(title)
        assert parts, "the pattern fits any text"
        status = _STATUS_ROW.search(re.sub(r"(?<=[/-]) *\n +", "", footer))  # A path can wrap.
        self.title, self.title_name, self.title_folder = title, parts["name"], parts["folder"]
        self.row_name = status["name"] if status else None
        self.row_folder = status["folder"] if status else None

    def matches(self, name: str | None, folder: str, user_home: str) -> list[Match]:
        """How a thread with this name and this folder agrees with what is shown."""
        holds = {
            Match.NAME_IN_TITLE: _is_shown_as(name, self.title_name),
            Match.NAME_IN_STATUS_ROW: _is_shown_as(name, self.row_name),
            Match.FOLDER_ON_THE_SCREEN: self._shows(folder, user_home),
        }
        return [match for match, held in holds.items() if held]

    def _shows(self, folder: str, user_home: str) -> bool:
        if not (shown := self.row_folder):
            return basename(folder) in self.title.split(" | ")
        # The status row has the folder even after /cd, but a long one has a part cut out.
        start, cut, end = (user_home + shown[1:] if shown[0] == "~" else shown).partition("…")
        return folder.startswith(start) and folder.endswith(end) if cut else folder == start


def _is_shown_as(name: str | None, label: str | None) -> bool:
    """Codex cuts a long name, and drops some of its signs."""
    if not (name and label):
        return False
    whole, shown = ("".join(filter(str.isalnum, text)) for text in (name, label))
    return whole.startswith(shown) if label.endswith(("...", "…")) else whole == shown


def shown(look: Look, facts: CodexFacts, labels: Labels) -> list[Thread]:
    """The threads that the pane may show. There is none if its own has been deleted."""
    mains = _mains(facts)
    found = _narrowed(mains, look, facts, labels)
    return found or mains if facts.holder is Holder.ITSELF else found


def at_stake(facts: CodexFacts, shown: Sequence[Thread]) -> list[Thread]:
    """The used threads whose work is the pane's: those that it may show, and all below them.

    In Codex's own process, every thread ends with the pane.
    """
    ids = {each.id for each in shown}
    return [
        each
        for each in facts.threads
        if each.is_used and (facts.holder is Holder.ITSELF or ids & {each.id, *each.ancestors})
    ]


def has_left_a_thread(facts: CodexFacts, shown: Sequence[Thread]) -> bool:
    """Whether a thread of its folder came before the one that it shows, and may be its own."""
    if not (others := facts.neighbours):
        return True
    since = max(facts.started, (others.first_frame or 0) - _FIRST_THREAD_SECONDS)
    until = max(created(each.id) for each in shown)
    earlier = {thread for thread, opened in others.recent.items() if since <= opened < until}
    # The daemon keeps a thread for a minute after its Codex has left it. It then holds more of
    # them than there are Codexes to show them.
    if facts.holder is Holder.DAEMON and len(_mains(facts)) <= 1 + len(others.starts):
        earlier -= {each.id for each in facts.threads}
    return bool(earlier)


def created(thread: str) -> float:
    """An id is a UUID of version 7, which begins with the time in milliseconds. Else this is 0."""
    timed = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", thread)
    return int(timed[1] + timed[2], 16) / 1000 if timed else 0


def _mains(facts: CodexFacts) -> list[Thread]:
    return [each for each in facts.threads if not each.ancestors]


def _narrowed(mains: list[Thread], look: Look, facts: CodexFacts, labels: Labels) -> list[Thread]:
    in_title = [each for each in facts.threads if Match.NAME_IN_TITLE in each.matches]
    named = in_title or [each for each in facts.threads if Match.NAME_IN_STATUS_ROW in each.matches]
    found = named or mains
    # Anyone can set a title, but Codex's own ends in the name of its project.
    projects = filter(None, f"{facts.folder}/{labels.row_folder or ''}".split("/"))
    if not named and facts.has_default_title and labels.title_folder in projects:
        if labels.title_name:
            return []
        found = [each for each in mains if not each.is_named] or mains
    reported = _reported(look, facts)
    found = [each for each in found if each.id == reported or _is_in_reach(each, facts)] or named
    found = [each for each in found if each.id == reported] or found
    if isinstance(look.terminal, Terminal) and look.terminal.read_at is not None:
        latest = look.terminal.read_at / 1e6 + TIME_STEP + _OPENING_SECONDS
        found = [each for each in found if created(each.id) <= latest] or found
    starts = facts.neighbours.starts if facts.neighbours else ()
    taken = _taken(mains, sorted(start for start in starts if start > facts.started))
    return [each for each in found if each not in taken] or found


def _reported(look: Look, facts: CodexFacts) -> str | None:
    """The id that Herdr's integration reports, if that can be believed.

    Its hook runs in the daemon, which reports every thread for the pane that started the daemon.
    """
    session = look.pane.agent and look.pane.agent.session
    is_mixed_up = facts.holder is Holder.DAEMON and facts.holder_has_our_pane
    return session.value if session and session.is_of("codex") and not is_mixed_up else None


def _is_in_reach(thread: Thread, facts: CodexFacts) -> bool:
    """Whether it was opened since the pane's Codex started, in the folder that this works in."""
    if Match.ID_IN_ARGUMENTS in thread.matches:
        return True
    if thread.opened is not None and thread.opened < facts.started:
        return False
    folders = {Match.FOLDER_OF_THE_PROCESS, Match.FOLDER_ON_THE_SCREEN}
    return not (thread.is_used and folders.isdisjoint(thread.matches))


def _taken(mains: Sequence[Thread], starts: Sequence[float]) -> list[Thread]:
    """The threads that the Codexes with these ascending start times must be showing.

    Each shows one that was opened since it started. So if as many threads as Codexes have come
    since some moment, all of those threads are theirs.
    """
    for index, start in enumerate(starts):
        since = [each for each in mains if (each.opened or created(each.id)) >= start]
        if len(since) == len(starts) - index:
            return since
    return []
