"""Checks for commands that a shell will run later, as in `claude; make deploy`.

No process shows what an interactive shell will run next. Only the lines that were typed do, for
as long as they are in the scrollback.
"""

import re
from itertools import pairwise

from paneproof import agents
from paneproof.agents.base import Agent
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.model import Look, Role, Screen
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.occupant import agent_in, chain

_START_OF_A_WORD = r"(?<![\w.-])"
_MORE_TO_RUN = r"(;|&&|\|\|)\s*(?!exit\b)[^\s;]"
_OPTIONS_AND_REDIRECTIONS = r"( +[-\d<>](>&|[^\n;&|])*+)? *"
_QUOTED = r"""'[^']*'|"[^"]*\""""
# A further line of a paste. A program's own words start with a capital, a sign or `name:`.
_NEXT_COMMAND = r"(?<!\\)\n *(?!npm )[a-z./~][\w./-]*+( |$)"
_ZSH_SCHEDULE = rf"{_START_OF_A_WORD}sched +(-o +)?\+?\d"


@proves("No command is seen to wait for the exit of an agent or a nested shell")
def nothing_follows_the_occupant(look: Look) -> Answer:
    shells = [each for each in chain(look) if each.command.role is Role.SHELL]
    for _, nested in pairwise(shells):
        launch = rf"{_START_OF_A_WORD}({re.escape(nested.name)}|nix-shell)"
        rows = (re.sub(_QUOTED, "", row) for row in text_of(look).split("\n"))
        if re.search(launch + _OPTIONS_AND_REDIRECTIONS + _MORE_TO_RUN, "\n".join(rows)):
            return Refusal(rules.COMMAND_WAITS, "An outer shell has more to run after this one.")
    if shells and (process := agent_in(look)):
        agent = agents.of_process(process)
        if _goes_on(_text_above(look, agent), agent):
            return Refusal(rules.COMMAND_WAITS, "Its shell has more to run after the agent.")
    return Proved()


@proves("No command is seen to be scheduled in zsh")
def nothing_is_scheduled(look: Look) -> Answer:
    if any(each.name == "zsh" for each in chain(look)):
        covered = look.screen.covered if isinstance(look.screen, Screen) else ""
        if re.search(_ZSH_SCHEDULE, f"{covered}\n{text_of(look)}"):
            refusal = Refusal(rules.COMMAND_WAITS, "zsh was given a command with `sched`.")
            return refusal.with_help(f"Once `sched` lists nothing, {rules.CLEAR_THE_PANE}")
    return Proved()


def _text_above(look: Look, agent: Agent) -> str:
    """What the shell showed when it started the agent."""
    if isinstance(look.screen, Screen) and look.screen.covered:
        return look.screen.covered
    text = text_of(look)  # Below its banner, every row is the agent's own.
    banners = re.finditer(agent.banner, text) if agent.banner else ()
    return text[: max((each.start() for each in banners), default=0)]


def _goes_on(above: str, agent: Agent) -> bool:
    """Whether anything was typed after the agent's command, which may span several rows."""
    name = rf"{_START_OF_A_WORD}{agent.kind}(?:-code)?(?:@[^\s;&|]+)?"  # also as npx takes it
    if launches := list(re.finditer(rf"(?m){name}((?:[ \t;&|].*)?)$", above)):
        rest = re.sub(_QUOTED, "", above[launches[-1].start(1) :])
        return re.search(f"(?m){_MORE_TO_RUN}|{_NEXT_COMMAND}", rest) is not None
    # An alias started it, and any command of the last line may be that one.
    last_line = above.rstrip().rpartition("\n")[2]
    return re.search(_MORE_TO_RUN, re.sub(_QUOTED, "", last_line)) is not None
