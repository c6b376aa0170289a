"""What `check`, `close` and `sweep` say of one pane."""

from enum import StrEnum
from typing import NamedTuple

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, Observation
from paneproof.core.verdict import Refusal
from paneproof.panes.idleness import idle_since, last_activity
from paneproof.panes.occupant import occupant_name

RECEIPT_LENGTH = 10  # A receipt's id is the start of its archive's name.


class PaneVerdict(StrEnum):
    """What became of a pane, or would."""

    CLOSABLE = "closable"
    CLOSED = "closed"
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
    receipt: str | None = None  # after a close
    name: str | None = None
    folder: str | None = None
    occupant: str | None = None
    idle_seconds: int | None = None
    memory_bytes: int | None = None  # resident, of all that the close would end
    scrollback_cut: bool = False
    terminal_id: str | None = None

    def as_json(self) -> Json:
        refusals = [each.as_json() for each in self.refusals]
        document = self._asdict() | {
            "refusals": refusals,
            "error": self.error and self.error.as_json(),
        }
        return {k: v for k, v in document.items() if v or k not in ("error", "receipt")}

    def seen(self, look: Observation | None, now: float) -> "PaneResult":
        """With all that this look shows of the pane."""
        if not isinstance(look, Look):
            return self
        since, root = idle_since(look, last_activity(look)), look.root_process
        return self._replace(
            name=look.pane.name,
            folder=look.pane.folder or (root.cwd if root else None),
            occupant=occupant_name(look),
            idle_seconds=None if since is None else int(max(0, now - since)),
            memory_bytes=sum(each.memory for each in look.at_stake),
            scrollback_cut=look.is_cut,
            terminal_id=look.pane.terminal_id,
        )

    def ended(self, error: PaneproofError | None, archive: str | None) -> "PaneResult":
        """With the verdict: that of the error, else closed under this archive, else closable."""
        blank = self._replace(refusals=(), error=None)
        if isinstance(error, Refused):
            is_gone = any(each.rule.code == rules.NO_SUCH_PANE.code for each in error.refusals)
            verdict = PaneVerdict.GONE if is_gone else PaneVerdict.PRESERVED
            return blank._replace(
                verdict=verdict, refusals=tuple(map(_for_any_pane, error.refusals))
            )
        if error:
            return blank._replace(verdict=PaneVerdict.UNKNOWN, error=error)
        if archive is None:
            return blank._replace(verdict=PaneVerdict.CLOSABLE)
        return blank._replace(verdict=PaneVerdict.CLOSED, receipt=archive[:RECEIPT_LENGTH])


def _for_any_pane(refusal: Refusal) -> Refusal:
    """Leave out the advice that is only for a dispatch, unless one has been filled in."""
    help = refusal.rule.help.replace(rules.GIVE_UP, "").replace(rules.VOUCH, "")
    return refusal.with_help(help.strip())
