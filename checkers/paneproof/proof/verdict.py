"""What a checker returns: a proof, a refusal, or word that it could not run."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, ParamSpec

from paneproof.proof.evidence import Json, Subject
from paneproof.proof.rules import Rule

P = ParamSpec("P")


class Place(NamedTuple):
    """Where a refusal points: a line and column, or a JSON pointer, in a file."""

    path: str
    line: int | None = None
    column: int | None = None
    pointer: str | None = None


class Proof(NamedTuple):
    obligation: str
    claim: str
    subject: Subject
    facts: Json

    def as_json(self) -> Json:
        return {"obligation": self.obligation, "claim": self.claim, "facts": self.facts}


class Refusal(NamedTuple):
    rule: Rule
    message: str
    place: Place | None = None

    def as_json(self) -> Json:
        rule, place = self.rule, self.place._asdict() if self.place else {}
        head = {"code": rule.code, "name": rule.name, "message": self.message, "help": rule.help}
        return head | {key: value for key, value in place.items() if value is not None}


class Unchecked(NamedTuple):
    """An obligation whose evidence is missing. It proves nothing; another one says why."""

    obligation: str
    claim: str


Verdict = Proof | Refusal | Unchecked
Finding = Json | Refusal | None  # the facts proved, a refusal, or None: could not check


class Checker(Generic[P]):
    """One obligation. The first argument of its function is evidence with a `subject`."""

    def __init__(self, claim: str, function: Callable[P, Finding]) -> None:
        self.name, self.claim, self._function = function.__name__, claim, function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Verdict:
        finding = self._function(*args, **kwargs)
        if isinstance(finding, dict):
            evidence: Any = args[0]
            return Proof(self.name, self.claim, evidence.subject, finding)
        return finding or self.unchecked

    @property
    def unchecked(self) -> Unchecked:
        return Unchecked(self.name, self.claim)


def proves(claim: str) -> Callable[[Callable[P, Finding]], Checker[P]]:
    """Make a function the checker of `claim`."""
    return lambda function: Checker(claim, function)


def refusals_in(verdicts: Iterable[Verdict]) -> list[Refusal]:
    return [verdict for verdict in verdicts if isinstance(verdict, Refusal)]


def proofs_in(verdicts: Iterable[Verdict]) -> list[Proof]:
    return [verdict for verdict in verdicts if isinstance(verdict, Proof)]
