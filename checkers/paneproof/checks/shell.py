"""Checkers that a shell waits for a command. A loop of builtins shows in no list of processes."""

from paneproof.checks.processes import describe, is_bare_shell
from paneproof.core import rules
from paneproof.core.model import Look, Process, Role, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves

# At its prompt, each of these takes the terminal out of line mode. Its `read` does not.
LINE_EDITORS = {"bash", "zsh", "fish", "mksh", "tcsh", "elvish", "xonsh", "nu", "pwsh"}


@proves("The shell waits for a command")
def shell_is_waiting(look: Look) -> Answer:
    root = look.root_process
    if not (root and root.command.role is Role.SHELL and is_bare_shell(look)):
        return None
    return busy_shell(look, root) or Proved()


def busy_shell(look: Look, shell: Process) -> Refusal | None:
    """Refuse unless the shell, which has the terminal, sleeps in its line editor if it has one."""
    if isinstance(look.terminal, Unknown):
        return Refusal(rules.TERMINAL_UNKNOWN, look.terminal.reason)
    if shell.state not in ("sleeping", "idle"):
        return Refusal(rules.SHELL_BUSY, f"The shell, {describe([shell])}, is not at rest.")
    if shell.name in LINE_EDITORS and look.terminal.line_mode:
        return Refusal(rules.SHELL_BUSY, "The shell is running a builtin, such as `read`.")
    if look.terminal.has_unread:
        return Refusal(rules.SHELL_BUSY, "Keys are waiting that the shell has not read yet.")
    return None
