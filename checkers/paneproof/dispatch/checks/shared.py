"""What all the policies of `dispatch/` share: their common obligations, and what counts as gone."""

from collections.abc import Iterable

from msgspec import Struct

from paneproof.checks import pane, processes, shell, terms
from paneproof.checks.processes import describe, is_bare_shell
from paneproof.core import rules
from paneproof.core.model import Look, Observation, Process, Registration, Role, Root, Unknown
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves


class Trace(Struct, frozen=True):
    """What is on record of a process. The less there is, the more processes may be that one."""

    pid: int
    birth: float | None = None
    argv_sha256: str | None = None
    leads_a_session: bool = False

    def may_be(self, process: Process) -> bool:
        return (
            process.pid == self.pid
            and self.birth in (None, process.birth)
            and self.argv_sha256 in (None, process.command.sha256)
            and (process.session == self.pid or not self.leads_a_session)
        )


def traces_of(*roots: Root | None) -> list[Trace]:
    return [Trace(root.pid, root.birth) for root in roots if root]


def survivor(table: Iterable[Process], traces: Iterable[Trace]) -> Process | None:
    """The first live process that may be one of those on record."""
    return next((each for trace in traces for each in table if trace.may_be(each)), None)


def not_gone(look: Observation, traces: Iterable[Trace]) -> Refusal | None:
    """Refuse if the pane may be open on another server. One server's "not found" is no proof."""
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.reason)
    if process := survivor(look.processes, traces):
        pane_id, alive = look.subject.pane_id, describe([process])
        message = f"Herdr has no pane {pane_id}, yet its {alive} is alive."
        return Refusal(rules.WRONG_SESSION, message)
    return None


@proves("The pane's root process is an interactive shell")
def root_is_a_shell(look: Look) -> Answer:
    if not (root := look.root_process):
        return None
    if root.command.role is not Role.SHELL:
        message = f"The pane's root process, {describe([root])}, is not an idle shell."
        return Refusal(rules.NOT_A_SHELL, message)
    return Proved(name=root.name)


@proves("The shell is alone in the foreground")
def shell_is_alone_in_foreground(look: Look) -> Answer:
    if not (look.root and look.pane.foreground_group):
        return None
    if is_bare_shell(look):
        return Proved(shell_pid=look.root.pid)
    others = [each for each in look.foreground if each.pid != look.root.pid]
    return Refusal(rules.FOREGROUND_BUSY, f"The pane is running {describe(others) or 'a job'}.")


def replaced_root(live: Root, recorded: Root) -> Refusal | None:
    """Refuse unless the live root process is the recorded one."""
    for name, now, then in (
        ("pid", live.pid, recorded.pid),
        ("start time", live.birth, recorded.birth),
        ("terminal", live.terminal_id, recorded.terminal_id),
    ):
        if now != then:
            message = f"The pane's shell has the {name} {now}, not {then}."
            return Refusal(rules.SHELL_REPLACED, message)
    return None


@proves("Herdr has no agent of this name, and none in the pane")
def no_agent_is_registered(look: Observation, _evidence: object) -> Answer:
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
    root_is_a_shell,
    pane.screen_is_readable,
    processes.nothing_else_is_alive,
    *terms.TERMS,
)
IDLE_SHELL = (shell_is_alone_in_foreground, shell.shell_is_waiting, terms.scrollback_is_whole)
