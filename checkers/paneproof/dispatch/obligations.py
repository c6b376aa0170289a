"""The obligations that the policies for a dispatch's or a probe's pane have in common."""

from paneproof.checks import pane, processes, shell, terms
from paneproof.core import rules
from paneproof.core.model import Look, Observation, Registration
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves


@proves("Herdr has no agent of this name, and none in the pane")
def no_agent_is_registered(look: Observation, _case: object) -> Answer:
    return registered_agent(look, look.agents) or Proved()


def registered_agent(look: Observation, agents: tuple[Registration, ...]) -> Refusal | None:
    """Refuse for the first of `agents`, or else for one that the pane's own record shows."""
    for agent in agents:
        name = quoted(agent.name or agent.kind or "unnamed")
        return Refusal(rules.AGENT_PRESENT, f"Herdr has the agent {name} in {agent.pane_id}.")
    if isinstance(look, Look) and look.pane.agent:
        return Refusal(rules.AGENT_PRESENT, f"Herdr has an agent in {look.subject.pane_id}.")
    return None


# For every pane that we or the foreman made: its shell is alive, its id is its own, and its close
# ends nothing else.
OUR_PANE = (
    pane.pane_id_is_canonical,
    pane.pane_is_not_the_callers,
    pane.pane_is_not_a_groups_last,
    processes.processes_are_known,
    processes.root_is_a_shell,
    pane.screen_is_readable,
    processes.nothing_else_is_alive,
    *terms.TERMS,
    terms.scrollback_is_whole,
)
IDLE_SHELL = (
    processes.shell_is_alone_in_foreground,
    shell.shell_is_waiting,
)
