"""An agent's launch: its program, options, variables and folder. It comes back with those."""

import hmac
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import ClassVar, Generic, NamedTuple

from msgspec import Struct

from paneproof import agents
from paneproof.agents.base import F
from paneproof.core.model import Look, Unknown

# Patterns for the names of variables. Each agent adds its own to the first two.
_STEERING = (
    r"HOME|XDG_(CONFIG|DATA)_HOME|(?i:(https?|all|no)_proxy)|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+"
    r"|NODE_TLS_REJECT_UNAUTHORIZED"
)
_CLEAR = (
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_(ALL|CTYPE|COLLATE|MESSAGES|NUMERIC|TIME)|TZ"
    r"|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|VIRTUAL_ENV(_PROMPT)?|CONDA_(PREFIX|DEFAULT_ENV)"
    r"|(PYTHON|NODE_|GO|MAN|LD_LIBRARY_)PATH|(JAVA|CARGO|RUSTUP)_HOME|NVM_(DIR|BIN|INC)|KUBECONFIG"
    r"|AWS_((DEFAULT_)?(PROFILE|REGION)|CONFIG_FILE|SHARED_CREDENTIALS_FILE)"
    r"|CLOUDSDK_(CONFIG|ACTIVE_CONFIG_NAME)|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)"
)
# These differ from pane to pane by nature, so a restored agent gets those of its new pane.
_OF_THE_PANE = (
    r"_|PWD|OLDPWD|SHLVL|LINES|COLUMNS|COLORTERM|DISPLAY|WAYLAND_DISPLAY|WINDOWID|XAUTHORITY"
    r"|GPG_TTY|TMUX(_PANE)?|DBUS_SESSION_BUS_ADDRESS|INVOCATION_ID|JOURNAL_STREAM|SECURITYSESSIONID"
    r"|(TERM|HERDR_|SSH_|XDG_SESSION_|_?P9K_|STARSHIP_|ATUIN_|DIRENV_|ITERM_|KITTY_|WEZTERM_)\w*"
)


class Option(Struct, frozen=True, tag=True):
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

    @property
    def unknown_options(self) -> list[str]:
        """The words after one of these may be its values, or a prompt that must not be repeated."""
        resumer = agents.resumer(self.kind)
        return [each.name for each in self.options if each.name not in resumer.known]

    def command(self, conversations: Sequence[str]) -> list[str]:
        return [*self.program, *agents.resumer(self.kind).arguments(self.options, conversations)]


class Hidden(Struct, frozen=True, tag=True):
    """An option whose values could be a secret, so that an archive has only their digest."""

    name: str
    label: str  # its name for people
    digest: str | None  # None if its values are not known, so that any will do


class ArchivedLaunch(Struct, frozen=True):
    """A launch as an archive keeps it: clear values, and salted digests of all the others."""

    kind: str
    program: tuple[str, ...]
    options: tuple[Option | Hidden, ...]
    variables: dict[str, str]
    hidden_variables: dict[str, str]  # the digest of each value
    pane_variables: tuple[str, ...]  # the names of those whose values were its pane's
    folder: str
    salt: str

    @classmethod
    def of(cls, launch: Launch, salt: str) -> "ArchivedLaunch":
        resumer = agents.resumer(launch.kind)

        def archived(option: Option) -> Option | Hidden:
            if not (known := resumer.known.get(option.name)):
                return Hidden(option.name, option.name, None)
            if known.is_clear(option.values):
                return option
            return Hidden(option.name, resumer.label(option), _digest(salt, *option.values))

        clear, hidden, of_the_pane = {}, {}, []
        for name, value in launch.variables.items():
            if resumer.is_clear(name):
                clear[name] = value
            elif re.fullmatch(_OF_THE_PANE, name):
                of_the_pane.append(name)
            else:
                hidden[name] = _digest(salt, name, value)
        options, variables = tuple(map(archived, launch.options)), (clear, hidden, (*of_the_pane,))
        return cls(launch.kind, launch.program, options, *variables, launch.folder, salt)

    def options_with(self, given: Sequence[Option]) -> tuple[list[Option | Hidden], list[Option]]:
        """Its options, with each hidden one that is given put in its place; and the rest given."""
        options: list[Option | Hidden] = []
        spare = [each for each in given if each not in self.options]
        for option in self.options:
            if found := next((each for each in spare if self._stands_for(option, each)), None):
                spare.remove(found)
            options.append(found or option)
        return options, spare

    def _stands_for(self, option: Option | Hidden, given: Option) -> bool:
        digests = (None, _digest(self.salt, *given.values))
        return isinstance(option, Hidden) and option.name == given.name and option.digest in digests

    def variables_from(
        self, pane: Mapping[str, str], caller: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The variables to start it with, and by name how any is not as it was.

        That is "missing", "different" or, for one that steers the agent, "added". It gets no
        variable that it did not have, since its user may have kept a credential from it.
        """
        resumer = agents.resumer(self.kind)
        if not (had := self.variables.keys() | self.hidden_variables.keys()):
            return dict(pane), {}  # They could not be read.
        changes = {name: "added" for name in pane if name not in had and resumer.steers(name)}
        wanted = {*self.pane_variables, *self.hidden_variables}
        variables = {name: value for name, value in pane.items() if name in wanted}
        for name, digest in self.hidden_variables.items():
            offered = [source[name] for source in (pane, caller) if name in source]
            if same := [each for each in offered if _digest(self.salt, name, each) == digest]:
                variables[name] = same[0]
            else:
                changes[name] = "different" if offered else "missing"
        return variables | self.variables, dict(sorted(changes.items()))


def _digest(salt: str, *words: str) -> str:
    return hmac.digest(salt.encode(), ascii(words).encode(), "sha256")[:16].hex()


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


_UNKNOWN = Known(Takes.OPTIONAL)


def each_fits(pattern: str) -> Callable[[Sequence[str]], bool]:
    """For `Known.is_clear`."""
    return lambda values: all(re.fullmatch(pattern, value) for value in values)


def table(names: str, known: Known) -> dict[str, Known]:
    """Options that are alike, from their long names without the dashes."""
    return {f"--{name}": known for name in names.split()}


class Resumer(Generic[F]):
    """How one kind of agent is brought back."""

    known: ClassVar[Mapping[str, Known]]  # by long name
    aliases: ClassVar[Mapping[str, str]] = {}  # the long name of each other spelling
    steering: ClassVar[str]  # a pattern for the variables that choose its provider, home and rights
    clear_variables: ClassVar[str]  # a pattern for those of its own that can hold no secret
    prunes_conversations: ClassVar[bool]  # If so, each is one file, and an archive keeps a copy.
    names_conversation_at_exit: ClassVar[bool]
    folder_option: ClassVar[str | None] = None  # the one that moves a conversation to a new folder

    def repeated(self, arguments: Sequence[str]) -> list[Option]:
        """The options that a resume repeats, and those that are not known."""
        options = (each for each in self.parse(arguments) if isinstance(each, Option))
        return [each for each in options if self.known.get(each.name, _UNKNOWN).is_repeated]

    def parse(self, arguments: Sequence[str]) -> Iterator[Option | str]:
        """Each option with its values, and each other word: a prompt or a subcommand."""
        words = list(arguments)
        while words and (word := words.pop(0)) != "--":
            if word == "-" or not word.startswith("-"):
                yield word
                continue
            joined = re.fullmatch(r"(--[^=]+)=(.*)|(-[^-])=?(.+)", word, re.DOTALL)
            name, *values = [p for p in joined.groups() if p is not None] if joined else [word]
            name = self.aliases.get(name, name)
            takes = self.known.get(name, _UNKNOWN).takes
            if takes is Takes.NONE and values and not word.startswith("--"):
                words.insert(0, f"-{values.pop()}")  # Several switches share one dash.
            while words and not joined and _takes_next(takes, len(values), words[0]):
                values.append(words.pop(0))
            yield Option(name, tuple(values))
        yield from words

    def label(self, option: Option) -> str:
        """What to call an option whose values are hidden. It goes into the archive."""
        return option.name

    def steers(self, variable: str) -> bool:
        return re.fullmatch(f"{_STEERING}|(?:{self.steering})", variable) is not None

    def is_clear(self, variable: str) -> bool:
        return re.fullmatch(f"{_CLEAR}|(?:{self.clear_variables})", variable) is not None

    def options_now(
        self, launched: Sequence[Option], look: Look, facts: F
    ) -> list[Option] | Unknown:
        """The options of its launch, with the model and the mode that it has since been given.

        `Unknown` means that no options would start it as it is now.
        """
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
