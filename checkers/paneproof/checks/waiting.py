"""Checks for commands that a shell will run later, as in `claude; make deploy`.

No process shows what an interactive shell will run next. Only the lines that were typed do, for
as long as they are in the scrollback.
"""

import re

from paneproof import agents
from paneproof.checks.occupant import agent_in, chain
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.model import Look, Role, Screen
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.typed_launch import command_after_agent, follows_a_shell

_ZSH_SCHEDULE = r"(?<![\w.-])sched +(-o +)?\+?\d"


def waiting_command(above: str, kind: str, columns: int | None = None) -> str | None:
    """The command that waits behind an agent, such as `make deploy` in `claude && make deploy`.

    `above` is what the shell showed up to the agent's start, without styles. `columns` is the
    width of the pane, if that is known.
    """
    return command_after_agent(above, kind, columns)


@proves("No command is seen to wait for the exit of an agent or a nested shell", since=3)
def nothing_follows_the_occupant(look: Look) -> Answer:
    shells = [each for each in chain(look) if each.command.role is Role.SHELL]
    if any(follows_a_shell(text_of(look), nested.name) for nested in shells[1:]):
        return Refusal(rules.COMMAND_WAITS, "An outer shell has more to run after this one.")
    if shells and (process := agent_in(look)):
        kind = process.command.agent or ""
        cursor = look.screen.cursor if isinstance(look.screen, Screen) else None
        if waiting_command(_text_above(look, kind), kind, cursor.width if cursor else None):
            return Refusal(rules.COMMAND_WAITS, "Its shell has more to run after the agent.")
    return Proved()


@proves("No command is seen to be scheduled in zsh", since=3)
def nothing_is_scheduled(look: Look) -> Answer:
    if any(each.name == "zsh" for each in chain(look)):
        covered = look.screen.covered if isinstance(look.screen, Screen) else ""
        if re.search(_ZSH_SCHEDULE, f"{covered}\n{text_of(look)}"):
            refusal = Refusal(rules.COMMAND_WAITS, "zsh was given a command with `sched`.")
            return refusal.with_help(f"Once `sched` lists nothing, {rules.CLEAR_THE_PANE}")
    return Proved()


def _text_above(look: Look, kind: str) -> str:
    """What the shell showed when it started the agent."""
    if isinstance(look.screen, Screen) and look.screen.covered:
        return look.screen.covered
    text = text_of(look)  # Below its banner, every row is the agent's own.
    banner = agents.prover(kind).composer.banner
    banners = re.finditer(banner, text) if banner else ()
    return text[: max((each.start() for each in banners), default=0)]
