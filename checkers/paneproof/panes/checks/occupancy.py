"""Checkers of the processes in any pane: the occupant is one that we know, and it is alone."""

from paneproof.checks.agent import with_standing_helpers
from paneproof.checks.processes import describe, processes_are_known
from paneproof.checks.prompt_helpers import prompt_helpers
from paneproof.core import rules
from paneproof.core.model import Look, Role, Unknown, family
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.occupant import (
    READABLE_SHELLS,
    agent_in,
    chain,
    occupant_name,
    shell_in,
    sort_of,
)


@proves("The pane is dead, or holds a shell or an agent that paneproof knows")
def occupant_is_known(look: Look) -> Answer:
    if look.pane.dead and not isinstance(look.processes, Unknown):
        return Proved(occupant="dead")
    if isinstance(unknown := processes_are_known(look), Refusal):
        return unknown
    shell = shell_in(look)
    if agent_in(look) or (shell and shell.name in READABLE_SHELLS):
        return Proved(occupant=occupant_name(look))
    *outer, inner = chain(look)
    if shell:
        message = f"Its shell, {describe([shell])}, is not bash, zsh or fish."
        return Refusal(rules.NOT_A_SHELL, message)
    if inner.command.role is Role.SHELL:  # Its job has left it, or has only just ended.
        return Refusal(rules.FOREGROUND_BUSY, "It is running a job.")
    sort = f"{words}, " if (words := sort_of(inner)) else ""
    rule = rules.FOREGROUND_BUSY if outer else rules.NOT_A_SHELL
    return Refusal(rule, f"It is running {sort}{describe([inner])}.")


@proves("Nothing else lives in the pane but helpers")
def nothing_else_is_alive(look: Look) -> Answer:
    links, table = chain(look), look.at_stake
    if isinstance(look.processes, Unknown) or not (links or look.pane.dead):
        return None
    harmless = {each.pid for each in links}
    for shell in (each for each in links if each.command.role is Role.SHELL):
        harmless |= prompt_helpers(table, shell)
    if agent := agent_in(look):
        harmless |= with_standing_helpers(look, agent)
    elif links and links[-1].command.role is not Role.SHELL:
        harmless |= family(table, [links[-1].pid])  # `occupant_is_known` has refused all of these.
    if work := [each for each in table if each.pid not in harmless]:
        return Refusal(rules.BACKGROUND_PROCESS, f"It also holds {describe(work)}.")
    if stopped := [each for each in links if each.state == "stopped"]:
        return Refusal(rules.BACKGROUND_PROCESS, f"It holds {describe(stopped)}.")
    return Proved(helpers=sorted(harmless - {each.pid for each in links}))
