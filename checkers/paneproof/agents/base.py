"""What an agent's folder must offer: to recognise it, to read its facts and to prove it at rest."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from paneproof.core.model import AgentFacts, Conversation, Look, Process, Release, Role
from paneproof.core.verdict import Checker

if TYPE_CHECKING:
    from paneproof.agents.composer import Composer

F = TypeVar("F", bound=AgentFacts)
F_co = TypeVar("F_co", bound=AgentFacts, covariant=True)


class Agent(NamedTuple):
    """How one kind of agent is recognised."""

    kind: str
    title: str  # its name for people
    # What a whole command line makes of its process: this agent, its daemon, its launcher, or
    # another of its commands. None if the program is not this agent's at all.
    role_of: Callable[[Sequence[str]], Role | None]
    is_provable: bool


def release_numbers(version: str) -> list[int]:
    """For comparing releases. A pre-release, such as 1.2.0-alpha.3, counts as 1.2.0."""
    return [int(number) for number in re.findall(r"\d{1,9}", version.partition("-")[0])]


class Damaged(OSError):
    """An agent's record cannot be read, or has a shape that we do not know."""


class Topic(NamedTuple):
    """What a conversation is about. It is shown to its user, and never archived."""

    words: str  # its title, or else the start of its first prompt
    last_turn_failed: bool


class Reader(Protocol[F_co]):
    """Reads an agent's own files, and decides nothing. Raises `OSError`."""

    def release(self, process: Process) -> Release: ...

    def facts(self, process: Process, look: Look) -> F_co:
        """`look` is complete, except for the agent's release and facts."""

    def holders(self, conversation: Conversation, variables: Mapping[str, str]) -> list[int]:
        """The live processes that would be in the way of an agent that resumed this conversation
        with these variables. A daemon that it would join is not in the way."""

    def topic(self, conversation: Conversation) -> Topic: ...


class Summary(NamedTuple):
    """What the checkers that all agents share need to know of one."""

    was_used: bool  # whether the process may ever have held a conversation, even a cleared one
    conversations: tuple[Conversation, ...]  # each that may be the pane's; none if it is new
    active_at: float | None  # the end of its last turn or background command, or its start
    helpers: frozenset[int]  # its children that only serve it, such as MCP servers
    called_at: float | None = None  # when it first called a tool of an MCP server, if that is known


class Prover(NamedTuple, Generic[F]):
    """What must be proved of one kind of agent, beyond an empty composer."""

    facts: type[F]
    floor: str  # the oldest release on which every staged kind of work is seen
    composer: "Composer"
    obligations: tuple[Checker[[Look, F]], ...]
    summary: Callable[[Look, F], Summary]
