"""Checkers of the process table. A close can kill the root's whole POSIX session."""

from collections.abc import Collection, Sequence

from paneproof.checks.prompt_helpers import prompt_helpers
from paneproof.core import rules
from paneproof.core.model import Look, Process, Role, Root, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.safe import inert

_MAX_NAMED = 8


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


def is_bare_shell(look: Look) -> bool:
    """Whether the root process has the terminal to itself."""
    root, foreground = look.root_process, look.foreground
    if root is None or root not in foreground:
        return False
    # Under bash, gitstatusd stays in the shell's own process group.
    return {each.pid for each in foreground} - prompt_helpers(look.at_stake, root) == {root.pid}


@proves("Nothing else lives in the shell's session or below it")
def session_is_empty(look: Look) -> Answer:
    return session_holds_only(look, {each.pid for each in look.foreground})


def session_holds_only(look: Look, allowed: Collection[int]) -> Answer:
    """Refuse any process at stake but the root, its prompt's helpers and those `allowed`."""
    if not (root := look.root_process):
        return None
    others = [each for each in look.at_stake if each is not root and each.pid not in allowed]
    helpers = prompt_helpers(look.at_stake, root)
    if work := [each for each in others if each.pid not in helpers]:
        return Refusal(rules.BACKGROUND_PROCESS, f"The pane also holds {describe(work)}.")
    return Proved(helpers=[each.pid for each in others])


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


def describe(processes: Sequence[Process]) -> str:
    """Name processes, for a message."""
    names = [
        f"{inert(each.name)} (pid {each.pid}{', stopped' if each.state == 'stopped' else ''})"
        for each in processes[:_MAX_NAMED]
    ]
    more = len(processes) - _MAX_NAMED
    return ", ".join(names) + (f" and {more} more" if more > 0 else "")
