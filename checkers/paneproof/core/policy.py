"""A policy is a named, versioned list of obligations. Running it gives a clearance, or refuses."""

from typing import Generic, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Look, Observation, Subject, Vacancy
from paneproof.core.verdict import Checker, Proof, Unchecked, Verdict, proofs_in, refusals_in


class Evidence(Protocol):
    """What a caller knows of a pane from its own files: a frozen struct, saved in the archive."""

    @property
    def subject(self) -> Subject: ...


C = TypeVar("C", bound=Evidence)


class Policy(Struct, Generic[C], frozen=True):
    """Checkers, grouped by what they take. All of them run, so a refusal names all that is wrong.

    Whoever adds an obligation, or changes what one accepts or reports, raises `version` and lists
    the obligation in `since`. An older archive is then not held to it.
    """

    name: str
    version: int
    evidence: type[C]
    files: tuple[Checker[[C]], ...]
    pane: tuple[Checker[[Look]], ...]
    present: tuple[Checker[[Look, C]], ...]
    gone: tuple[Checker[[Vacancy, C]], ...]  # There is nothing to close, only a closure to record.
    lapsed: tuple[Checker[[C]], ...] = ()  # those of `files` that a pane that is gone is spared
    since: tuple[tuple[int, Checker[...]], ...] = ()  # the version in which each came or changed
    steady_seconds: float = 0  # If set, the first proof takes two looks this far apart.

    def check_files(self, case: C) -> list[Verdict]:
        """Run the checkers that need no look."""
        return [checker(case) for checker in self.files]

    def check(self, case: C, look: Observation) -> list[Verdict]:
        """Run every obligation that applies to this look."""
        if isinstance(look, Vacancy):
            verdicts = [checker(case) for checker in self.files if checker not in self.lapsed]
            return verdicts + [checker(look, case) for checker in self.gone]
        verdicts = self.check_files(case) + [checker(look) for checker in self.pane]
        return verdicts + [checker(look, case) for checker in self.present]

    def obligations(self, look: Observation) -> tuple[Checker[...], ...]:
        """The checkers that `check` runs on such a look."""
        if isinstance(look, Look):
            return *self.files, *self.pane, *self.present
        return *(each for each in self.files if each not in self.lapsed), *self.gone

    def as_of(self, version: int, look: Observation) -> tuple["Policy[C]", list[Unchecked]]:
        """What is left of an older version, and the obligations for this look that came later."""
        later = [checker for since, checker in self.since if since > version]
        groups = {
            name: tuple(each for each in getattr(self, name) if each not in later)
            for name in ("files", "pane", "present", "gone")
        }
        unchecked = [each.unchecked for each in self.obligations(look) if each in later]
        return replace(self, version=version, **groups), unchecked


class Clearance(Generic[C]):
    """One look, and the proofs that a policy gave of that very look.

    Making one runs the policy, so it cannot be put together from proofs, and it cannot be changed.
    """

    __slots__ = ("case", "look", "policy", "proofs")
    policy: Policy[C]
    case: C
    look: Observation
    proofs: tuple[Proof, ...]

    def __init__(self, policy: Policy[C], case: C, look: Observation) -> None:
        """Raises `Refused` unless every obligation is proved."""
        if case.subject != look.subject:
            raise ValueError("the evidence and the look are of different panes")
        verdicts = policy.check(case, look)
        if refusals_in(verdicts):
            raise Refused(verdicts)
        proofs = tuple(proofs_in(verdicts))
        if not proofs or len(proofs) < len(verdicts):
            message = f"Not every obligation of pane {look.subject.pane_id} could be checked."
            raise PaneproofError("state_error", message)
        for name, value in {"policy": policy, "case": case, "look": look, "proofs": proofs}.items():
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a clearance cannot be changed")
