"""Who is in a pane. A nested shell or a launcher is looked through, to the innermost program."""

from collections.abc import Sequence

from paneproof import agents
from paneproof.core.model import Look, Process, Role, Stream, argv_digest, family

READABLE_SHELLS = ("bash", "zsh", "fish")  # those whose command line we can read
_SORTS = {
    "an editor": ("vi", "vim", "nvim", "nano", "emacs", "hx", "micro", "kak"),
    "a remote session": ("ssh", "mosh-client", "telnet", "et"),
    "an interpreter": ("python", "ipython", "node", "irb", "ghci", "psql", "sqlite", "mysql"),
    "a pager": ("less", "more", "man"),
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
    """A shell and our sleeper give their job the terminal, and a launcher shares it."""
    if _takes_commands(process, look) or process.command.role is Role.SLEEPER:
        return process.group != look.pane.foreground_group
    return process.command.role is Role.LAUNCHER


def _takes_commands(process: Process, look: Look) -> bool:
    """`bash < job.sh` has the command line of an interactive shell, but not its input.

    The root's input is examined with the pane's terminal.
    """
    has_keys = process.stdin is Stream.TERMINAL or process.pid == look.pane.root_pid
    return process.command.role is Role.SHELL and has_keys


def shell_in(look: Look) -> Process | None:
    """The occupant, if it is an interactive shell that has the terminal."""
    inner = chain(look)[-1:]
    is_shell = inner and _takes_commands(inner[0], look) and inner[0] in look.foreground
    return inner[0] if is_shell else None


def agent_in(look: Look) -> Process | None:
    """The occupant, if it is an agent whose records we can read."""
    process = look.agent_process
    is_provable = process and agents.is_provable(process.command.agent)
    return process if is_provable and [process] == chain(look)[-1:] else None


def sleeper_in(look: Look) -> Process | None:
    """The occupant, if it is our sleeper."""
    return next((each for each in chain(look)[-1:] if each.command.role is Role.SLEEPER), None)


def occupant_name(look: Look) -> str:
    """For a report: an agent's kind, a program's name, "dead" or "unknown"."""
    if look.pane.dead:
        return "dead"
    inner = chain(look)[-1:]
    return (inner[0].command.agent or inner[0].name) if inner else "unknown"


def sort_of(process: Process) -> str | None:
    """Plain words for a well-known sort of program. They only help a message."""
    if (kind := process.command.agent) and not agents.is_provable(kind):
        return "an agent that paneproof does not know"
    stem = process.name.partition(".")[0].rstrip("0123456789")
    return next((words for words, names in _SORTS.items() if stem in names), None)


def prompt_helpers(table: Sequence[Process], shell: Process) -> set[int]:
    """The ids of this shell's helpers among the processes of its pane."""
    idle = [each for each in table if each.state in ("sleeping", "idle") and each is not shell]
    forks = [each for each in idle if (each.name, each.command) == (shell.name, shell.command)]
    # gitstatusd, and the subshell that started it and waits for its end.
    servers = [p for p in idle if p.command.role is Role.GIT_STATUS and _is_disowned(p, shell)]
    starters = {each.parent for each in servers}
    found = servers + [each for each in forks if each.pid in starters and _is_disowned(each, shell)]
    if shell.name == "zsh":
        # Powerlevel10k's workers answer the shell through a pipe, and never touch the terminal.
        found += [
            each
            for each in forks
            if _is_disowned(each, shell)
            and each.stdout is Stream.PIPE
            and each.stdin in (Stream.PIPE, Stream.NULL)
        ]
        # zsh-async's worker has a terminal, and so a session, of its own.
        found += [each for each in forks if each.parent == shell.pid and each.session == each.pid]
    return {each.pid for each in found}


def _is_disowned(process: Process, shell: Process) -> bool:
    """It has left its folder and the shell's jobs, though not the shell's session."""
    return process.cwd == "/" and process.parent != shell.pid and process.session == shell.session


def agent_process(look: Look, kind: str) -> Process | None:
    """The agent in the foreground if it is of this kind, and nothing beside it may be one too."""
    process = look.agent_process
    # The agent's own forks have no command line either, as they start a program or exit.
    own = family(look.at_stake, [process.pid] if process else [])
    nameless = (p for p in look.foreground if p.command.sha256 == argv_digest([]))
    # On macOS, Codex can be named codex-aarch64-a.
    unreadable = any(p.name.partition("-")[0] == kind and p.pid not in own for p in nameless)
    return process if process and process.command.agent == kind and not unreadable else None
