"""A policy is a named, versioned list of obligations. Running it gives a clearance, or refuses."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Look, Observation, Subject, Vacancy
from paneproof.core.verdict import Checker, Proof, Unchecked, Verdict, proofs_in, refusals_in


class Evidence(Protocol):
    """What a caller knows of a pane from its own files: a frozen struct, saved in the archive."""

    @property
    def subject(self) -> Subject: ...


E = TypeVar("E", bound=Evidence)
VERSION = 3  # of all the policies, since they share checkers. See `verdict.proves`.


class Policy(Struct, Generic[E], frozen=True):
    """Checkers, grouped by what they take. All of them run, so a refusal lists all faults."""

    name: str
    evidence: type[E]
    files: tuple[Checker[[E]], ...]
    pane: tuple[Checker[[Look]], ...]
    present: tuple[Checker[[Look, E]], ...]
    gone: tuple[Checker[[Vacancy, E]], ...]  # There is nothing to close, only a closure to record.
    lapsed: tuple[Checker[[E]], ...] = ()  # The file checks that are skipped once the pane is gone.
    # The obligations that the pane's agent adds. Each takes the look and that agent's facts.
    of_agent: Callable[[Look], Sequence[Checker[[Look, Any]]]] = lambda look: ()
    steady_seconds: float = 0  # If set, the first proof takes two looks this far apart.

    def check_files(self, evidence: E) -> list[Verdict]:
        """Run the checkers that need no look."""
        return [checker(evidence) for checker in self.files]

    def check(self, evidence: E, look: Observation, version: int = VERSION) -> list[Verdict]:
        """Run every obligation that applies to this look, and that this version had."""
        calls = self._calls(evidence, look)
        return [checker(*given) for checker, given in calls if checker.since <= version]

    def later_than(self, version: int, evidence: E, look: Observation) -> list[Unchecked]:
        """The obligations that apply to this look, and that came after this version."""
        return [each.unchecked for each, _ in self._calls(evidence, look) if each.since > version]

    def _calls(self, evidence: E, look: Observation) -> list[tuple[Checker[...], tuple[Any, ...]]]:
        """Each checker that applies, with its arguments."""
        groups: list[tuple[Sequence[Checker[...]], tuple[Any, ...]]]
        if isinstance(look, Vacancy):
            files = [checker for checker in self.files if checker not in self.lapsed]
            groups = [(files, (evidence,)), (self.gone, (look, evidence))]
        else:
            groups = [
                (self.files, (evidence,)),
                (self.of_agent(look), (look, look.facts)),
                (self.pane, (look,)),
                (self.present, (look, evidence)),
            ]
        return [(checker, given) for checkers, given in groups for checker in checkers]


class Clearance(Generic[E]):
    """One look, and the proofs that a policy gave of that very look.

    Making one runs the policy, so it cannot be put together from proofs, and it cannot be changed.
    """

    __slots__ = ("evidence", "look", "policy", "proofs")
    policy: Policy[E]
    evidence: E
    look: Observation
    proofs: tuple[Proof, ...]

    def __init__(self, policy: Policy[E], evidence: E, look: Observation) -> None:
        """Raises `Refused` unless every obligation is proved."""
        if evidence.subject != look.subject:
            raise ValueError("the evidence and the look are of different panes")
        verdicts = policy.check(evidence, look)
        if refusals_in(verdicts):
            raise Refused(verdicts)
        proofs = tuple(proofs_in(verdicts))
        if not proofs or len(proofs) < len(verdicts):
            message = f"Not every obligation of pane {look.subject.pane_id} could be checked."
            raise PaneproofError("state_error", message)
        for name, value in zip(self.__slots__, (evidence, look, policy, proofs), strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a clearance cannot be changed")
