"""Who is in a pane. A nested shell or a launcher is looked through, to the innermost program."""

from paneproof import agents
from paneproof.checks.prompt_helpers import prompt_helpers
from paneproof.core.model import TIME_STEP, Look, Process, Records, Role, Terminal, family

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


def last_key(look: Look) -> float | None:
    """No key has been read since this time. None if that cannot be told."""
    if not isinstance(look.terminal, Terminal) or look.terminal.read_at is None:
        return None
    return _at_the_latest(look.terminal.read_at / 1e6, look)


def last_activity(look: Look) -> float | None:
    """Nothing has happened by itself since this time. None if that cannot be told.

    An idle agent goes on drawing, so its output says nothing, and its records must.
    """
    if look.pane.dead:
        return look.pane.active_at
    if agent_in(look):
        return look.records.active_at if isinstance(look.records, Records) else None
    known = isinstance(look.terminal, Terminal) and look.terminal
    return _at_the_latest(known.written_at, look) if known else None


def idle_since(look: Look, activity: float | None) -> float | None:
    """The later of the last key and this last activity."""
    key = activity if look.pane.dead else last_key(look)
    return None if key is None or activity is None else max(key, activity)


def _at_the_latest(seconds: float, look: Look) -> float:
    """A terminal's time stands for the whole of its step, unless the multiplexer knows better."""
    end_of_step = (seconds // TIME_STEP + 1) * TIME_STEP
    return max(seconds, min(end_of_step, look.pane.active_at or end_of_step))
