"""The idle processes that prompt themes keep beside a shell. They are not work."""

from paneproof.core.model import Process, Role


def is_prompt_helper(process: Process, shell: Process) -> bool:
    if process.state not in ("sleeping", "idle"):
        return False
    is_fork = (process.name, process.command) == (shell.name, shell.command)
    in_session, is_child = process.session == shell.session, process.parent == shell.pid
    if is_fork and is_child and not in_session:
        return True
    is_known = is_fork or process.command.role is Role.GIT_STATUS
    return is_known and process.cwd == "/" and in_session and not is_child
