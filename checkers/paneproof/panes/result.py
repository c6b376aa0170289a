"""What `check`, `sleep`, `wake`, `close` and `sweep` say of one pane."""

import os
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from paneproof import agents
from paneproof.checks.agent import job_of, kind_in, summary_of
from paneproof.checks.occupant import occupant_name, sleeper_in
from paneproof.checks.terms import idle_seconds
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, Observation, Sleeper
from paneproof.core.verdict import Refusal
from paneproof.executor import notes
from paneproof.executor.acts import RECEIPT_LENGTH

_ONLY_IF_SET = ("error", "receipt", "notices")


class PaneVerdict(StrEnum):
    """What became of a pane, or would."""

    CLOSABLE = "closable"  # Every proof holds. `action` says whether for a close or for a sleep.
    CLOSED = "closed"
    ASLEEP = "asleep"
    AWAKE = "awake"  # only from `wake`
    PRESERVED = "preserved"
    GONE = "gone"  # The server has no such pane.
    UNKNOWN = "unknown"  # A fault came before any verdict.


class PaneResult(NamedTuple):
    """One pane's verdict. What could not be learned of the pane is None."""

    pane_id: str
    multiplexer: str
    verdict: PaneVerdict = PaneVerdict.UNKNOWN
    refusals: tuple[Refusal, ...] = ()
    error: PaneproofError | None = None  # the fault, if the verdict is unknown
    receipt: str | None = None  # after a close, and while it sleeps
    name: str | None = None
    folder: str | None = None
    occupant: str | None = None
    idle_seconds: int | None = None
    memory_bytes: int | None = None  # resident, of all that the act would end, or has ended
    scrollback_cut: bool = False
    terminal_id: str | None = None
    place: str | None = None
    subject: str | None = None  # its conversation's title, or the start of its first prompt
    last_turn_failed: bool = False
    action: str = "close"  # or "sleep" or "wake": what the verdict is about
    was_asleep: bool = False  # before this command
    notices: tuple[str, ...] = ()  # sentences that its user should read

    def as_json(self) -> Json:
        refusals = [each.as_json() for each in self.refusals]
        document = self._asdict() | {
            "refusals": refusals,
            "error": self.error and self.error.as_json(),
        }
        return {key: value for key, value in document.items() if value or key not in _ONLY_IF_SET}

    def seen(self, look: Observation | None) -> "PaneResult":
        """With all that this look shows of the pane."""
        if not isinstance(look, Look):
            return self
        idle, root = idle_seconds(look), look.root_process
        seen = self._replace(
            name=look.pane.name,
            place=look.pane.place,
            folder=look.pane.folder or (root.cwd if root else None),
            occupant=occupant_name(look),
            idle_seconds=None if idle is None else int(idle),
            memory_bytes=_memory(look, self.action),
            scrollback_cut=look.is_cut,
            terminal_id=look.pane.terminal_id,
        )
        if os.path.exists(path := notes.unsent_path(look.pane)):
            notice = f"Text that its agent never got is kept in {path}. Delete that when done."
            seen = seen._replace(notices=(notice,))
        if isinstance(sleeper := look.sleeper, Sleeper) and (process := sleeper_in(look)):
            from paneproof.executor.sleepers import subject_of  # Most panes hold none.

            seen = seen._replace(occupant=sleeper.agent, receipt=sleeper.receipt, was_asleep=True)
            seen = seen._replace(memory_bytes=sleeper.memory, subject=subject_of(process))
        if (kind := kind_in(look)) and (summary := summary_of(look)):
            with suppress(OSError, ValueError):  # Also if it may hold several.
                [conversation] = summary.conversations
                words, failed = agents.reader(kind).topic(conversation)
                seen = seen._replace(subject=words or None, last_turn_failed=failed)
        return seen

    def ended(self, end: PaneproofError | str | None, done: PaneVerdict) -> "PaneResult":
        """With the verdict of this error, or `done` under this archive's name, or else closable."""
        blank = self._replace(refusals=(), error=None)
        if isinstance(end, Refused):
            if self.was_asleep and done is PaneVerdict.ASLEEP:
                return blank._replace(verdict=done)
            is_gone = any(each.rule.code == rules.NO_SUCH_PANE.code for each in end.refusals)
            verdict = PaneVerdict.GONE if is_gone else PaneVerdict.PRESERVED
            return blank._replace(verdict=verdict, refusals=_worth_saying(end.refusals))
        if isinstance(end, PaneproofError):
            return blank._replace(verdict=PaneVerdict.UNKNOWN, error=end)
        if end is None:
            return blank._replace(verdict=PaneVerdict.CLOSABLE)
        return blank._replace(verdict=done, receipt=end[:RECEIPT_LENGTH])

    def as_checked(self) -> "PaneResult":
        """`check` calls a sleeping pane asleep, whatever would keep it from closing."""
        return self._replace(verdict=PaneVerdict.ASLEEP) if self.was_asleep else self


def _worth_saying(refusals: Sequence[Refusal]) -> tuple[Refusal, ...]:
    """In the caller's own pane, the other reasons are only the command itself.

    And a pane that stays for another reason is not about to be its server's last.
    """
    own = [each for each in refusals if each.rule.code == rules.OWN_PANE.code]
    others = [each for each in refusals if each.rule.code != rules.LAST_PANE.code]
    return tuple(own or others or refusals)


def _memory(look: Look, action: str) -> int:
    """A sleep leaves the pane's shells and their helpers."""
    ending = job_of(look) if action == "sleep" and kind_in(look) else look.at_stake
    return sum(each.memory for each in ending)
