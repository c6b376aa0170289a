"""Checkers that a shell waits for a command. A loop of builtins shows in no list of processes."""

from paneproof.checks.occupant import READABLE_SHELLS, shell_in
from paneproof.checks.pane import visible_text
from paneproof.checks.processes import describe
from paneproof.core import rules
from paneproof.core.model import Look, Process, Screen, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.command_line import CommandLine, read_command_line

# At its prompt, each of these takes the terminal out of line mode. Its `read` does not.
LINE_EDITORS = {"bash", "zsh", "fish", "mksh", "tcsh", "elvish", "xonsh", "nu", "pwsh"}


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


@proves("A shell waits for a command", since=2)
def shell_is_waiting(look: Look) -> Answer:
    shell = shell_in(look)
    return (busy_shell(look, shell) if shell else None) or Proved()


@proves("A shell's command line is empty", since=3)
def command_line_is_empty(look: Look) -> Answer:
    if not (shell := shell_in(look)):
        return Proved()
    is_readable = shell.name in READABLE_SHELLS and not isinstance(visible_text(look), Refusal)
    if not is_readable or busy_shell(look, shell):
        return None
    assert isinstance(look.screen, Screen)
    return unless_empty(read_command_line(look.screen.text, look.screen.cursor)) or Proved()


def unless_empty(reading: CommandLine, *, is_vouched: bool = False) -> Refusal | None:
    """Refuse a command line that is not seen to be empty. A person's word settles only a doubt."""
    if reading is CommandLine.TYPED:
        return Refusal(rules.TEXT_TYPED, "Text seems to be typed at its prompt.")
    if reading is CommandLine.EMPTY or is_vouched:
        return None
    return Refusal(rules.LINE_UNCLEAR, "Its last line is not surely an empty prompt.")
