"""The conclusions that Claude's and Codex's readers still draw themselves."""

import re
from collections.abc import Sequence
from enum import StrEnum
from importlib import import_module
from typing import ClassVar

from msgspec import Struct

from paneproof.agents.base import Summary
from paneproof.core import rules
from paneproof.core.model import AgentFacts, Command, Conversation, Look, Role, Stream
from paneproof.core.verdict import Answer, Proved, Refusal


class Work(StrEnum):
    """The kinds of thing that an agent can be doing, or be waiting to do."""

    TURN = "turn"
    DIALOG = "dialog"
    QUEUED = "queued"  # a prompt that waits to be sent
    BACKGROUND = "background"  # a command or a subagent
    SCHEDULE = "schedule"
    GOAL = "goal"
    TEAM = "team"  # a live teammate or lead
    REMOTE = "remote"  # remote control


class Pending(Struct, frozen=True):
    """One thing that an agent is doing, or waits to do."""

    work: Work
    words: str  # They finish the sentence "Codex ...", and quote no prompt and no command.


class Records(AgentFacts, frozen=True, omit_defaults=True):
    """What an agent's own files say of one of its processes."""

    was_used: bool  # whether the process may ever have held a conversation, even a cleared one
    conversations: tuple[Conversation, ...] = ()  # each that may be the pane's; none if it is new
    pending: tuple[Pending, ...] = ()
    active_at: float | None = None  # the end of its last turn or background command, or its start
    config_folder: str | None = None  # if its environment names one
    options: tuple[str, ...] | None = None  # safe options for a resume, if it knows better ones
    jobs: tuple[int, ...] = ()  # children that are work, however much they look like helpers


OPEN_TURN = Pending(Work.TURN, "is in the middle of a turn")
_RULES = {
    Work.TURN: rules.TURN_OPEN,
    Work.DIALOG: rules.DIALOG_OPEN,
    Work.QUEUED: rules.COMPOSER_OCCUPIED,
    Work.BACKGROUND: rules.BACKGROUND_WORK,
    Work.SCHEDULE: rules.PROMPT_SCHEDULED,
    Work.GOAL: rules.GOAL_SET,
    Work.TEAM: rules.TEAM_ALIVE,
    Work.REMOTE: rules.REMOTE_CONTROL,
}


def pending_work(pending: list[Pending], title: str) -> Answer:
    if not pending:
        return Proved()
    words = ", and ".join(dict.fromkeys(each.words for each in pending))
    return Refusal(_RULES[pending[0].work], f"{title} {words}.")


def summary(look: Look, facts: Records) -> Summary:
    helpers = frozenset(
        each.pid
        for each in look.at_stake
        if each.parent == facts.pid
        and each.pid not in facts.jobs
        and not each.name.startswith("codex-voice")
        and (each.stdin is each.stdout is Stream.PIPE or each.name == "caffeinate")
    )
    return Summary(facts.was_used, facts.conversations, facts.active_at, helpers)


_PLAIN_VALUE = r"[\w./:\[\]=@,-]{1,128}"


class Old:
    kind: ClassVar[str]
    safe_switches: frozenset[str]
    safe_options: frozenset[str]
    config_variable: str
    prunes_conversations = False

    def resume_arguments(self, conversation: str | None, options: Sequence[str]) -> list[str]:
        raise NotImplementedError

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

    def is_safe(self, option: str, value: str) -> bool:
        """Whether an archive may keep this option with this value."""
        is_plain = re.fullmatch(_PLAIN_VALUE, value) and not value.startswith("-")
        return option in self.safe_options and bool(is_plain)


def old(kind: str) -> Old:
    found: Old = import_module(f"paneproof.agents.{kind}.old").OLD
    return found
