"""Checkers of the process table. A close kills the shell's whole POSIX session."""

import re
from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename

from paneproof.proof import rules
from paneproof.proof.evidence import Json, Look, Process, Unknown, Vacancy
from paneproof.proof.helpers import HELPERS, Helper
from paneproof.proof.verdict import Finding, Refusal, proves
from paneproof.text.safe import inert

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh"}
_SHELLS |= {"elvish", "xonsh", "nu", "pwsh"}
_TAKES_A_VALUE = {"--rcfile", "--init-file", "-o", "+o", "-O", "+O", "-C", "--init-command"}
_RUNS_A_COMMAND = re.compile(r"-[A-Za-z]*c[A-Za-z]*|--command.*")


@proves("The process table shows the pane's shell")
def processes_are_known(look: Look) -> Finding:
    for observed in (look.foreground, look.processes):
        if isinstance(observed, Unknown):
            return Refusal(rules.PROCESSES_UNKNOWN, observed.unknown)
    if not foreground_of(look):
        return Refusal(rules.PROCESSES_UNKNOWN, "Herdr could not list the pane's foreground.")
    if not look.shell:
        return Refusal(rules.PROCESSES_UNKNOWN, "The pane's shell is not in the process table.")
    return {"shell_pid": look.shell.pid}


@proves("The pane's root process is an interactive shell")
def root_is_a_shell(look: Look) -> Finding:
    if not look.shell:
        return None
    if not _is_interactive_shell(look.shell.argv):
        message = f"The pane's root process, {describe([look.shell])}, is not an idle shell."
        return Refusal(rules.NOT_A_SHELL, message)
    return {"name": look.shell.name}


def _is_interactive_shell(argv: tuple[str, ...]) -> bool:
    names = [basename(word).lstrip("-") for word in argv[:2]]
    start = 2 if names[1:] == ["xonsh"] else 1  # xonsh runs under Python
    if len(argv) < start or names[start - 1] not in _SHELLS:
        return False
    arguments = iter(argv[start:])
    for argument in arguments:
        if argument in _TAKES_A_VALUE:
            next(arguments, None)
        elif not argument.startswith(("-", "+")) or _RUNS_A_COMMAND.fullmatch(argument):
            return False
    return True


@proves("The shell is alone in the foreground")
def shell_is_alone_in_foreground(look: Look) -> Finding:
    if not (look.shell and foreground_of(look)):
        return None
    if others := [each for each in foreground_of(look) if each["pid"] != look.shell.pid]:
        names = ", ".join(f"{inert(each.get('name', '?'))} (pid {each['pid']})" for each in others)
        return Refusal(rules.FOREGROUND_BUSY, f"The pane is running {names}.")
    return {"shell_pid": look.shell.pid}


@proves("Nothing else lives in the shell's session or below it")
def session_is_empty(look: Look) -> Finding:
    return session_holds_only(look, foreground_pids(look))


def session_holds_only(look: Look, allowed: set[int]) -> Finding:
    """Refuse any process at stake but the shell, its prompt's helpers and those `allowed`."""
    if not look.shell or isinstance(look.processes, Unknown):
        return None
    allowed = {look.shell.pid, *allowed}
    others = [each for each in _at_stake(look.shell, look.processes) if each.pid not in allowed]
    if work := [each for each in others if not _is_helper(each, look.shell)]:
        return Refusal(rules.BACKGROUND_PROCESS, f"The pane also holds {describe(work)}.")
    return {"helpers": [each.pid for each in others]}


def _at_stake(shell: Process, table: tuple[Process, ...]) -> list[Process]:
    """The shell's session, and all that descends from it."""
    members = {each.pid for each in table if each.session == shell.pid}
    pids = with_descendants(members, {each.pid: each.parent for each in table})
    return [each for each in table if each.pid in pids]


def with_descendants(pids: Iterable[int], parents: dict[int, int]) -> set[int]:
    children = defaultdict(list)
    for pid, parent in parents.items():
        children[parent].append(pid)
    found = list(pids)
    for pid in found:
        found += children.pop(pid, [])
    return set(found)


def _is_helper(process: Process, shell: Process) -> bool:
    idle = process.state in ("sleeping", "idle")
    return idle and any(_matches(process, shell, helper) for helper in HELPERS)


def _matches(process: Process, shell: Process, helper: Helper) -> bool:
    if helper.command is None:
        same_command = (process.name, process.argv) == (shell.name, shell.argv)
    else:
        same_command = re.fullmatch(helper.command, " ".join(process.argv)[:4096]) is not None
    return (
        same_command
        and helper.cwd in (None, process.cwd)
        and helper.child_of_shell == (process.parent == shell.pid)
        and helper.own_session == (process.session != shell.pid)
    )


def foreground_of(look: Look) -> list[Json]:
    info = look.foreground
    return [] if isinstance(info, Unknown) else info.get("foreground_processes", [])


def foreground_pids(look: Look) -> set[int]:
    return {each["pid"] for each in foreground_of(look)}


def holder_of(look: Look | Vacancy, pid: int | None) -> Process | None:
    """The live process with this id. The caller must deal with an unknown table first."""
    assert not isinstance(look.processes, Unknown)
    return next((each for each in look.processes if each.pid == pid), None)


def identity_of_shell(look: Look) -> Json:
    """What tells this pane's shell from any other, now and later."""
    assert look.shell, "processes_are_known comes first"
    return {
        "pid": look.shell.pid,
        "birth": look.shell.birth,
        "terminal_id": look.pane["terminal_id"],
    }


def replaced_shell(look: Look, recorded: Json) -> Refusal | None:
    """Compare the live shell with whichever of its pid, birth and terminal were recorded."""
    live = identity_of_shell(look)
    for key, name in (("pid", "pid"), ("birth", "start time"), ("terminal_id", "terminal")):
        if recorded.get(key, live[key]) != live[key]:
            message = f"The pane's shell has the {name} {live[key]}, not {recorded[key]}."
            return Refusal(rules.SHELL_REPLACED, message)
    return None


def still_alive(look: Vacancy, process: Process) -> Refusal:
    message = f"Herdr has no pane {look.subject.pane_id}, yet its {describe([process])} is alive."
    return Refusal(rules.WRONG_SESSION, message)


def surviving_shell(look: Look | Vacancy, recorded: Json | None) -> Process | None:
    shell = holder_of(look, recorded["pid"]) if recorded else None
    return shell if shell and recorded and shell.birth == recorded["birth"] else None


def describe(processes: list[Process]) -> str:
    """Name processes without their arguments, which can hold secrets."""
    names = [
        f"{inert(each.name)} (pid {each.pid}{', stopped' if each.state == 'stopped' else ''})"
        for each in processes[:8]
    ]
    return ", ".join(names) + (f" and {len(processes) - 8} more" if processes[8:] else "")
