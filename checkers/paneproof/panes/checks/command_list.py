"""Checks for the rest of a command list, such as `claude; make deploy`, in an outer shell.

No process shows what an interactive shell will run next. Only the line that was typed does, for
as long as it is in the scrollback.
"""

import re
from itertools import pairwise

from paneproof import agents
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.model import Look, Process, Role, Screen
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.occupant import agent_in, chain

_MORE_TO_RUN = r"(;|&&|\|\|)[ \t]*(?!exit\b)[^\s;]"
_QUOTED_OR_RIGHT_PROMPT = r"""'[^']*'|"[^"]*"|\s{3,}(?![\s;&|]).*"""


@proves("No command is seen to wait for the exit of an agent or a nested shell")
def nothing_follows_the_occupant(look: Look) -> Answer:
    shells = [each for each in chain(look) if each.command.role is Role.SHELL]
    for _, nested in pairwise(shells):
        launch = rf"(?<![\w.-])({re.escape(nested.name)}|nix-shell)( +-[^\n;&|]*)? *"
        if re.search(launch + _MORE_TO_RUN, text_of(look)):
            return Refusal(rules.COMMAND_WAITS, "An outer shell has more to run after this one.")
    agent = agent_in(look)
    if shells and agent and re.search(_MORE_TO_RUN, _rest_of_launch_line(look, agent)):
        return Refusal(rules.COMMAND_WAITS, "Its shell has more to run after the agent.")
    return Proved()


def _rest_of_launch_line(look: Look, process: Process) -> str:
    agent, text = agents.of_process(process), text_of(look)
    if isinstance(look.screen, Screen) and look.screen.covered:
        above = look.screen.covered
    else:  # Below its banner, every row is the agent's own.
        banners = re.finditer(agent.banner, text) if agent.banner else ()
        above = text[: max((each.start() for each in banners), default=0)]
    name = rf"{agent.kind}(?:-code)?(?:@[^\s;&|]+)?"  # also as npx takes it
    launches = re.findall(rf"(?m)(?<![\w.-]){name}((?:[ \t;&|].*)?)$", above)
    return re.sub(_QUOTED_OR_RIGHT_PROMPT, "", launches[-1]) if launches else ""
