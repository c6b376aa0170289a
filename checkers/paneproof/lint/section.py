"""What lint found out about one file or receipt: proved, refused, and not checked here."""

from collections.abc import Iterable
from functools import cache

from paneproof.core.model import File
from paneproof.core.rules import Rule
from paneproof.core.verdict import Checker, Place, Proof, Refusal, Unchecked, Verdict

NEEDS_A_PANE = "it needs the live pane"
NEEDS_A_STATE = "it needs the state (--state)"
BLOCKED = "its evidence is missing or was refused"

_shared = cache(Unchecked)  # Thousands of receipts have the same obligations.


class Section:
    """What was proved, refused and left unchecked of one file, record or receipt."""

    def __init__(self, kind: str, place: Place, subject: str | None = None) -> None:
        self.kind, self.place, self.subject = kind, place, subject
        self.proved: list[tuple[str, str]] = []  # an obligation and its claim
        self.refused: list[Refusal] = []
        self.unchecked: dict[str, list[Unchecked]] = {}  # by the reason
        self.snapshot: File | None = None  # an archive's copy, which refusals may point into

    def add(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            if isinstance(verdict, Proof):
                self.proved.append(_shared(verdict.obligation, verdict.claim))
            elif isinstance(verdict, Refusal):
                self.refused.append(verdict)
            else:
                self.skip(BLOCKED, verdict)

    def prove_unless(self, obligation: Unchecked, refusals: Iterable[Refusal]) -> None:
        """One of lint's own obligations, which is proved unless there are refusals."""
        if found := list(refusals):
            self.refused += found
        else:
            self.proved.append(obligation)

    def refuse(self, rule: Rule, message: str) -> None:
        self.refused.append(Refusal(rule, message, self.place))

    def skip(self, why: str, *obligations: Checker[...] | Unchecked) -> None:
        for each in obligations:
            unchecked = each.unchecked if isinstance(each, Checker) else each
            self.unchecked.setdefault(why, []).append(_shared(*unchecked))


def fits(kind: str) -> Unchecked:
    return Unchecked(f"{kind.replace('-', '_')}_is_valid", f"The {kind} file fits its schema")
