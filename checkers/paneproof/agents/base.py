"""What each agent's module must say, with the defaults that suit most agents."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from paneproof.agents.composer import AgentScreen, Composer, Markers
from paneproof.agents.limits import Usage, UsageError
from paneproof.core.model import Command, Json, Pane, Pending, Process, Role, Stream, Work

_MAX_ROW = 1000  # wider than any terminal; it bounds the work that a pattern can do
_PLAIN_VALUE = r"[\w./:\[\]=@,-]{1,128}"
OPEN_TURN = Pending(Work.TURN, "is in the middle of a turn")


class Damaged(OSError):
    """An agent's record cannot be read, or has a shape that we do not know."""


class Agent:
    """One kind of agent: its command line, its screens and its usage view."""

    kind: ClassVar[str]
    title: ClassVar[str]  # its name for people
    composer: ClassVar[Composer] = Composer()
    markers: ClassVar[Markers]  # how its screen reads, where no config says otherwise
    banner: ClassVar[str | None] = None  # a pattern for the first rows of its transcript
    starter: ClassVar[Json]  # its worker kind in a starter config, less what `markers` gives
    probe_env: ClassVar[Mapping[str, str]] = {}
    # If it keeps records, a module `<kind>_records` reads them. See `agents.RecordsReader`.
    has_records: ClassVar[bool] = False
    config_variable: ClassVar[str] = ""  # the one that names its config folder
    prunes_conversations: ClassVar[bool] = False  # If so, an archive keeps each as well.
    # How a word of its command line starts if it sets the model or the effort.
    sets_tier: ClassVar[str] = r"--model|--effort|--reasoning-effort"
    marks_notices_as_replies: ClassVar[bool] = False
    bypass_flag: ClassVar[str]  # the one that skips its permission dialogs
    # The options that can hold neither a secret nor a prompt, without a value and with one.
    safe_switches: ClassVar[frozenset[str]] = frozenset()
    safe_options: ClassVar[frozenset[str]] = frozenset()

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        raise NotImplementedError

    def keeps_tier(self, arguments: Sequence[str], ours: Sequence[str]) -> bool:
        """Whether `arguments` are ours, with nothing around them that bears on the tier.

        An alias or a shell function can put words before them and after them.
        """
        given, wanted = list(arguments), list(ours)
        for start in range(len(given) - len(wanted) + 1):
            if given[start : start + len(wanted)] == wanted:
                added = given[:start] + given[start + len(wanted) :]
                return not any(re.match(self.sets_tier, word) for word in added)
        return False

    def title_names_a_conversation(self, pane: Pane) -> bool:
        return False

    def opens_limits(self, text: str) -> bool:
        """Whether its usage view has answered, with or without limits, whatever the plan."""
        return False

    def read_limits(self, rows: list[str]) -> Usage:
        """The limits in the stripped rows of its usage view. Raises `UsageError`."""
        raise NotImplementedError

    def read_usage(self, text: str) -> Usage:
        """Parse its usage view. Raises `UsageError`."""
        usage = self.read_limits([row.strip()[:_MAX_ROW] for row in text.split("\n")])
        if not usage.windows:
            raise UsageError(f"The {self.kind} usage view shows no limit.")
        return usage

    def read_command(self, sha256: str, arguments: Sequence[str]) -> Command:
        """Keep the safe options, and the names of the others. Any other word is left out."""
        kept: list[str] = []
        dropped: list[str] = []
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
            name, has_value, value = word.partition("=")
            value = value if has_value else following
            if word == "--":
                break
            if word in self.safe_switches:
                kept.append(word)
            elif self.is_safe(name, value):
                kept += [name, value]
            elif re.fullmatch(r"--[a-zA-Z][a-zA-Z-]{1,48}|-[a-zA-Z]", name):
                dropped.append(name)
        return Command(sha256, Role.AGENT, self.kind, tuple(kept), tuple(dict.fromkeys(dropped)))

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        """The arguments that bring this conversation back, or with None offer the choice."""
        raise NotImplementedError

    def work_shown(self, screen: AgentScreen) -> list[Pending]:
        """The signs of work around its empty composer."""
        near = "\n".join([*[row for row in screen.above if row.strip()][-4:], screen.footer])
        return [OPEN_TURN] if "esc to interrupt" in near else []

    def is_standing_helper(self, child: Process) -> bool:
        """Whether a child only serves the agent, as an MCP or language server on its pipes does."""
        return child.stdin is child.stdout is Stream.PIPE or child.name == "caffeinate"

    def is_safe(self, option: str, value: str) -> bool:
        """Whether an archive may keep this option with this value."""
        is_plain = re.fullmatch(_PLAIN_VALUE, value) and not value.startswith("-")
        return option in self.safe_options and bool(is_plain)
