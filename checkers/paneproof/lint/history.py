"""Checks a state's history one segment at a time, and remembers only where each name is."""

from functools import lru_cache

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.verdict import Place, Refusal, Unchecked
from paneproof.dispatch.foreman import history
from paneproof.dispatch.foreman.paths import HISTORY
from paneproof.lint.receipts import ReceiptChecks
from paneproof.lint.section import Section, fits
from paneproof.lint.state import LintedSegment, LintedState

_INTACT = Unchecked("segment_is_intact", "The segment is as it was written")
_ONCE = Unchecked("dispatches_are_distinct", "No dispatch of the segment is anywhere else")
_NOT_LOST = Unchecked("rows_are_the_states", "The state still has each row of this unlisted file")


class History:
    """A state with its history. Check each of its `digests` before asking where a name is."""

    def __init__(self, state: LintedState) -> None:
        self.state, self.digests = state, history.digests_in(state.content.document)
        self.archives: set[str] = set()  # those that the receipts in history name
        self._moved: dict[str, str] = {}  # the segment of each dispatch and probe
        self._segment = lru_cache(maxsize=1)(self._load)

    def check(self, digest: str) -> list[Section]:
        """One section for the segment, and one for each of its receipts."""
        section = Section("history", Place(history.segment_path(self.state.path, digest)))
        try:
            segment = self._segment(digest)
        except Refused as error:
            section.add(error.refusals)
            self.state.damaged.add("history")
            return [section]
        section.prove_unless(_INTACT, [])
        section.prove_unless(fits("history"), [])
        flaw = "This dispatch is also in the state, or in another segment."
        twice = (name for name in segment.content.dispatches if self.has(name))
        section.prove_unless(
            _ONCE, (Refusal(rules.FILE_INCONSISTENT, flaw, segment.row_place(n)) for n in twice)
        )
        self._moved |= dict.fromkeys(segment.names, digest)
        receipts = ReceiptChecks(segment)
        self.archives |= receipts.archives
        return [section, *(check() for check in receipts.checks())]

    def check_unlisted(self) -> list[Section]:
        """A killed command can leave a segment that is not listed, but then no row is lost."""
        listed = {f"{digest[:16]}.json" for digest in self.digests}
        return [self._unlisted(name) for name in self.state.archive_names(HISTORY, but=listed)]

    @property
    def names(self) -> set[str]:
        """Those of all dispatches and probes, wherever they are."""
        return self.state.names | self._moved.keys()

    def has(self, name: str) -> bool:
        """Whether the state or its history has this dispatch or probe."""
        return name in self.state.names or name in self._moved

    def digest_of(self, name: str) -> str:
        """The segment that holds this dispatch or probe, or "" if none does."""
        return "" if name in self.state.names else self._moved.get(name, "")

    def holder(self, name: str) -> LintedState:
        """The segment that holds this dispatch or probe, or else the state."""
        try:
            return self._segment(digest) if (digest := self.digest_of(name)) else self.state
        except Refused:  # It has changed since it was checked.
            return self.state

    def _load(self, digest: str) -> LintedSegment:
        return LintedSegment(self.state, digest)

    def _unlisted(self, name: str) -> Section:
        section = Section("history", Place(history.segment_path(self.state.path, name)))
        try:
            lost = sorted(n for n in self._load(name[:16]).names if not self.has(n))
        except Refused as error:
            section.add(error.refusals)
            return section
        if self.state.damaged:
            section.skip("the state is damaged", _NOT_LOST)
        else:
            message = f"The state does not list this segment, and lacks {len(lost)} of its rows."
            refusal = Refusal(rules.RECEIPT_ALTERED, message, section.place)
            section.prove_unless(_NOT_LOST, [refusal] if lost else [])
        return section
