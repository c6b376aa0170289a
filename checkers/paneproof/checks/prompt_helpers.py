"""The idle processes that prompt themes keep beside a shell. They are not work.

Anyone can give a process a name or a folder, so each helper is known by how it is wired as well.
"""

from collections.abc import Sequence

from paneproof.core.model import Process, Role, Stream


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
