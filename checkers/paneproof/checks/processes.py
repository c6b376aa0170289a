"""Checkers of the process table: the occupant is known, and all else in the pane only helps it."""

from collections.abc import Sequence

from paneproof.checks.agent import summary_of
from paneproof.checks.occupant import (
    READABLE_SHELLS,
    agent_in,
    chain,
    occupant_name,
    prompt_helpers,
    shell_in,
    sleeper_in,
    sort_of,
)
from paneproof.core import rules
from paneproof.core.model import Look, Process, Role, Unknown, family
from paneproof.core.text import inert
from paneproof.core.verdict import Answer, Proved, Refusal, proves

_MAX_NAMED = 8
_START_UP_SECONDS = 5  # A server has started its workers by then.
_TICK = 0.02  # A process's start time can be this many seconds early.
# A browser holds pages and sign-ins that no resume brings back.
_BROWSERS = (
    *("chrom", "google", "headless_shell", "msedge", "microsoft", "brave", "electron"),
    *("firefox", "webkit", "minibrowser", "safari", "playwright"),
)


@proves("The process table shows the pane's shell")
def processes_are_known(look: Look) -> Answer:
    if look.pane.root_pid is None:
        message = f"Pane {look.subject.pane_id} has no running terminal."
        return Refusal(rules.PROCESSES_UNKNOWN, message)
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.reason)
    if look.pane.foreground_group is None:
        return Refusal(rules.PROCESSES_UNKNOWN, "The pane's foreground could not be listed.")
    if not look.root:
        return Refusal(rules.PROCESSES_UNKNOWN, "The pane's shell is not in the process table.")
    return Proved(shell_pid=look.root.pid)


def is_bare_shell(look: Look) -> bool:
    """Whether the root process has the terminal to itself."""
    root, foreground = look.root_process, look.foreground
    if root is None or root not in foreground:
        return False
    # Under bash, gitstatusd stays in the shell's own process group.
    return {each.pid for each in foreground} - prompt_helpers(look.at_stake, root) == {root.pid}


def describe(processes: Sequence[Process]) -> str:
    """Name processes, for a message."""
    names = [_named(each) for each in processes[:_MAX_NAMED]]
    more = len(processes) - _MAX_NAMED
    return ", ".join(names) + (f" and {more} more" if more > 0 else "")


def _named(process: Process) -> str:
    if process.state == "unreadable":
        return f"a process that cannot be read (pid {process.pid})"
    stopped = ", stopped" if process.state == "stopped" else ""
    return f"{inert(process.command.agent or process.name)} (pid {process.pid}{stopped})"


@proves("The pane is dead, or holds a shell or an agent that paneproof knows", since=3)
def occupant_is_known(look: Look) -> Answer:
    if look.pane.dead and not isinstance(look.processes, Unknown):
        return Proved(occupant="dead")
    if isinstance(unknown := processes_are_known(look), Refusal):
        return unknown
    shell = shell_in(look)
    if agent_in(look) or sleeper_in(look) or (shell and shell.name in READABLE_SHELLS):
        return Proved(occupant=occupant_name(look))
    *outer, inner = chain(look)
    if shell:
        message = f"Its shell, {describe([shell])}, is not bash, zsh or fish."
        return Refusal(rules.NOT_A_SHELL, message)
    if inner.command.role is Role.SHELL:  # It reads a script, or its job has only just ended.
        return Refusal(rules.FOREGROUND_BUSY, "It is running a job.")
    sort = f"{words}, " if (words := sort_of(inner)) else ""
    rule = rules.FOREGROUND_BUSY if outer else rules.NOT_A_SHELL
    return Refusal(rule, f"It is running {sort}{describe([inner])}.")


@proves("Nothing else lives in the pane but helpers", since=3)
def nothing_else_is_alive(look: Look) -> Answer:
    links, table = chain(look), look.at_stake
    if not look.pane.dead and isinstance(processes_are_known(look), Refusal):
        return None
    if isinstance(look.processes, Unknown):
        return None
    harmless = {each.pid for each in links}
    for shell in (each for each in links if each.command.role is Role.SHELL):
        harmless |= prompt_helpers(table, shell)
    if (agent := look.agent_process) and agent in links:
        harmless |= with_standing_helpers(look, agent)
    elif links and links[-1].command.role not in (Role.SHELL, Role.SLEEPER):
        harmless |= family(table, [links[-1].pid])  # Another checker judges what the pane runs.
    if work := [each for each in table if each.pid not in harmless]:
        return Refusal(rules.BACKGROUND_PROCESS, f"It also holds {describe(work)}.")
    if stopped := [each for each in links if each.state == "stopped"]:
        return Refusal(rules.BACKGROUND_PROCESS, f"It holds {describe(stopped)}.")
    return Proved(helpers=sorted(harmless - {each.pid for each in links}))


def with_standing_helpers(look: Look, agent: Process) -> set[int]:
    """The ids of the agent, and of the processes below it that only serve it."""
    table, summary = look.at_stake, summary_of(look)
    listed = summary.helpers if summary else frozenset()
    if not agent_in(look):  # An agent that is only probed has no records to name its helpers.
        listed = frozenset(p.pid for p in table if p.parent == agent.pid and p.is_on_pipes)
    # Each helper, with the server that it is or that it works for.
    helpers = [
        (child, child)
        for child in table
        if child.parent == agent.pid and (child.pid in listed or _is_a_fresh_fork(child, agent))
    ]
    for parent, server in helpers:
        # A helper that has detached a process was asked to run it.
        for child in (p for p in table if (p.parent, p.session) == (parent.pid, parent.session)):
            # A launcher's child is the real server, however long that took to install.
            is_launched = parent is server and parent.command.role is Role.LAUNCHER
            if child.pid in listed or (is_launched and child.is_on_pipes):
                helpers.append((child, child))
            elif _is_a_worker(child, server, summary.called_at if summary else None):
                helpers.append((child, server))
    return {agent.pid, *(each.pid for each, _ in helpers if not _is_browser(each))}


def _is_a_worker(process: Process, server: Process, called_at: float | None) -> bool:
    """Whether a server started this for itself. What it starts for a tool call is a job."""
    follows_a_call = called_at and server.started < called_at < process.started + _TICK
    return process.birth - server.birth <= _START_UP_SECONDS and not follows_a_call


def _is_a_fresh_fork(child: Process, agent: Process) -> bool:
    """A fork that has not yet started its program still has the agent's group and command line."""
    return (child.command, child.group) == (agent.command, agent.group)


def _is_browser(process: Process) -> bool:
    name = process.name.lower()
    return name.startswith(_BROWSERS) and "mcp" not in name
