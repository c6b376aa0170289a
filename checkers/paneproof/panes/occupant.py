"""Who is in a pane. A nested shell or a launcher is looked through, to the innermost program."""

from paneproof import agents
from paneproof.checks.prompt_helpers import prompt_helpers
from paneproof.core.model import Look, Process, Role, family

READABLE_SHELLS = ("bash", "zsh", "fish")  # those whose command line we can read
_EDITORS = ("vi", "vim", "nvim", "nano", "emacs", "hx", "micro", "kak")
_KINDS = {
    "an editor": _EDITORS,
    "a remote session": ("ssh", "mosh-client", "telnet", "et"),
    "an interpreter": ("python", "ipython", "node", "irb", "ghci", "psql", "sqlite", "mysql"),
    "a pager": ("less", "more", "man"),
    "an agent that paneproof does not know": ("grok", "gemini", "aider", "opencode", "amp"),
}


def chain(look: Look) -> list[Process]:
    """From the root process to the occupant. It is empty if the root is not known."""
    if not (process := look.root_process):
        return []
    table, foreground = look.at_stake, {each.pid for each in look.foreground}
    found = [process]
    while _hands_over(process, look):
        helpers = prompt_helpers(table, process)
        children = (
            each for each in table if each.parent == process.pid and each.pid not in helpers
        )
        # `npx` and a shell's script keep their own group, so any child of theirs may be the one.
        inner = next((each for each in children if family(table, [each.pid]) & foreground), None)
        if inner is None:
            break
        found.append(process := inner)
    return found


def _hands_over(process: Process, look: Look) -> bool:
    if process.command.role is Role.SHELL:
        return process.group != look.pane.foreground_group
    return process.command.role is Role.LAUNCHER


def shell_in(look: Look) -> Process | None:
    """The occupant, if it is an interactive shell that has the terminal."""
    inner = chain(look)[-1:]
    is_shell = inner and inner[0].command.role is Role.SHELL and inner[0] in look.foreground
    return inner[0] if is_shell else None


def agent_in(look: Look) -> Process | None:
    """The occupant, if it is an agent whose records we can read."""
    process = look.agent_process
    is_known = process and process.command.agent and agents.get(process.command.agent).has_records
    return process if is_known and [process] == chain(look)[-1:] else None


def occupant_name(look: Look) -> str:
    """For a report: an agent's kind, a program's name, "dead" or "unknown"."""
    if look.pane.dead:
        return "dead"
    inner = chain(look)[-1:]
    return (inner[0].command.agent or inner[0].name) if inner else "unknown"


def sort_of(process: Process) -> str | None:
    """Plain words for a well-known sort of program. They only help a message."""
    stem = (process.command.agent or process.name).partition(".")[0].rstrip("0123456789")
    return next((words for words, names in _KINDS.items() if stem in names), None)
