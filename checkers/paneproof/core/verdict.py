"""What a checker returns: a proof, a refusal, or word that it could not run."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, ParamSpec

from paneproof.core.model import Json
from paneproof.core.rules import Rule

P = ParamSpec("P")


class Place(NamedTuple):
    """Where a refusal points: a line and column, or a JSON pointer, in a file."""

    path: str
    line: int | None = None
    column: int | None = None
    pointer: str | None = None


class Proof(NamedTuple):
    """A report that one obligation held. No proof can be handed to the executor."""

    obligation: str
    claim: str
    facts: Json

    def as_json(self) -> Json:
        return self._asdict()


class Refusal(NamedTuple):
    """Why one obligation does not hold."""

    rule: Rule
    message: str
    place: Place | None = None

    def as_json(self) -> Json:
        rule, place = self.rule, self.place._asdict() if self.place else {}
        head = {"code": rule.code, "name": rule.name, "message": self.message, "help": rule.help}
        return head | {key: value for key, value in place.items() if value is not None}

    def with_help(self, help: str) -> "Refusal":
        """The same refusal, for a caller that knows a better way out than the rule's."""
        return self._replace(rule=self.rule._replace(help=help))


class Unchecked(NamedTuple):
    """An obligation whose evidence is missing. It proves nothing; another one says why."""

    obligation: str
    claim: str


class Proved:
    """A checker's word that its claim holds, with the facts that it established."""

    def __init__(self, **facts: object) -> None:
        self.facts = facts


Verdict = Proof | Refusal | Unchecked
Answer = Proved | Refusal | None  # None: the evidence is missing, and another checker says why


class Checker(Generic[P]):
    """One obligation: a claim, and the pure function that proves or refuses it."""

    def __init__(self, claim: str, function: Callable[P, Answer], since: int = 1) -> None:
        self.name, self.claim, self.since = function.__name__, claim, since
        self._function = function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Verdict:
        answer = self._function(*args, **kwargs)
        if isinstance(answer, Proved):
            return Proof(self.name, self.claim, answer.facts)
        return answer if isinstance(answer, Refusal) else self.unchecked

    @property
    def unchecked(self) -> Unchecked:
        return Unchecked(self.name, self.claim)


def proves(claim: str, since: int = 1) -> Callable[[Callable[P, Answer]], Checker[P]]:
    """Make a function the checker of `claim`.

    `since` is the version of the policies in which it came, or last changed what it accepts or
    reports. An older archive is not held to it.
    """
    return lambda function: Checker(claim, function, since)


def refusals_in(verdicts: Iterable[Verdict]) -> list[Refusal]:
    """Each once, though an agent's screen and its records can give the very same."""
    return list(dict.fromkeys(verdict for verdict in verdicts if isinstance(verdict, Refusal)))


def proofs_in(verdicts: Iterable[Verdict]) -> list[Proof]:
    return [verdict for verdict in verdicts if isinstance(verdict, Proof)]
