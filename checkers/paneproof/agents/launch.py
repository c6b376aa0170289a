"""An agent's launch: its program, options, variables and folder. It comes back with those."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar, Generic, NamedTuple

from msgspec import Struct

from paneproof.agents.base import F
from paneproof.core.model import Look, Unknown


class Option(Struct, frozen=True):
    """One option of a command line, under its long name."""

    name: str
    values: tuple[str, ...] = ()


class Launch(Struct, frozen=True):
    """All that it takes to start an agent as it is now. It holds secrets, so no file may."""

    kind: str
    program: tuple[str, ...]  # the words before the agent's own arguments, a launcher's included
    options: tuple[Option, ...]  # with the model and the mode that it has now
    variables: Mapping[str, str]
    folder: str


class Takes(Enum):
    """How many words after an option are its values."""

    NONE = auto()
    ONE = auto()
    OPTIONAL = auto()  # the next word, unless that is an option
    MANY = auto()  # every word up to the next option


class Known(NamedTuple):
    """An option that an agent is known to have."""

    takes: Takes
    # Whether these values can hold no secret and no prompt, so that an archive may keep them.
    is_clear: Callable[[Sequence[str]], bool] = lambda values: not values
    is_repeated: bool = True  # False for a prompt, or an option that chooses the conversation


class Resumer(Generic[F]):
    """How one kind of agent is brought back."""

    known: ClassVar[Mapping[str, Known]]  # by long name
    aliases: ClassVar[Mapping[str, str]] = {}  # the long name of each other spelling
    steering: ClassVar[str]  # a pattern for the variables that choose its provider, home and rights
    clear_variables: ClassVar[str]  # a pattern for those of its own that can hold no secret
    prunes_conversations: ClassVar[bool]  # If so, each is one file, and an archive keeps a copy.
    names_conversation_at_exit: ClassVar[bool]

    def options(self, arguments: Sequence[str]) -> list[Option] | Unknown:
        """The options that a resume repeats. Any other word is a prompt or a subcommand."""
        found, words = [], list(arguments)
        while words and (word := words.pop(0)) != "--":
            if not word.startswith("-"):
                continue
            joined = re.fullmatch(r"(--[^=]+)=(.*)|(-[^-])=?(.+)", word, re.DOTALL)
            name, *values = filter(
                lambda part: part is not None, joined.groups() if joined else [word]
            )
            name = self.aliases.get(name, name)
            if name not in self.known:
                return Unknown(
                    "One of its options is not known, so it cannot be told from a prompt."
                )
            takes = self.known[name].takes
            if takes is Takes.NONE and values:  # Several letters after one dash.
                return Unknown(f"Its option {name} has a value that it is not known to take.")
            while words and not joined and _takes_next(takes, len(values), words[0]):
                values.append(words.pop(0))
            if self.known[name].is_repeated:
                found.append(Option(name, tuple(values)))
        return found

    def options_now(self, launched: Sequence[Option], look: Look, facts: F) -> list[Option]:
        """The options of its launch, with the model and the mode that it has since been given."""
        raise NotImplementedError

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        """With no conversation it starts anew, with one it resumes, and with more it asks."""
        raise NotImplementedError

    def named_at_exit(self, screen: str) -> str | None:
        """The id of the conversation that it names as it exits."""
        return None


def _takes_next(takes: Takes, count: int, word: str) -> bool:
    if takes is Takes.NONE or (count and takes is not Takes.MANY):
        return False
    is_required = not count and takes is not Takes.OPTIONAL
    return is_required or not word.startswith("-")
