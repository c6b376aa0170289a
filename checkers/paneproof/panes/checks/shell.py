"""Checkers of a pane that holds a shell, or held one: nothing is typed, and nothing is unsent."""

import re

from paneproof.checks.pane import text_of, visible_text
from paneproof.checks.shell import busy_shell
from paneproof.core import rules
from paneproof.core.model import Look, Screen
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.occupant import READABLE_SHELLS, shell_in
from paneproof.panes.terms import Terms
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.escapes import without_escapes
from paneproof.screen.flat import flat

_DRAFT_ROWS = 200  # A draft further up than this is old output, and the archive keeps that too.


@proves("The screen can be read")
def screen_can_be_archived(look: Look) -> Answer:
    if isinstance(text := visible_text(look), Refusal) and not (look.pane.dead and _is_blank(look)):
        return text
    return Proved(truncated=look.is_cut)


def _is_blank(look: Look) -> bool:
    return isinstance(look.screen, Screen) and not without_escapes(look.screen.text).strip()


@proves("A shell waits for a command")
def innermost_shell_is_waiting(look: Look) -> Answer:
    shell = shell_in(look)
    return (busy_shell(look, shell) if shell else None) or Proved()


@proves("A shell's command line is empty")
def command_line_is_empty(look: Look) -> Answer:
    if not (shell := shell_in(look)):
        return Proved()
    is_readable = shell.name in READABLE_SHELLS and not isinstance(visible_text(look), Refusal)
    if not is_readable or busy_shell(look, shell):
        return None
    assert isinstance(look.screen, Screen)
    match read_command_line(look.screen.text, look.screen.cursor):
        case CommandLine.EMPTY:
            return Proved()
        case CommandLine.TYPED:
            return Refusal(rules.TEXT_TYPED, "Text seems to be typed at its prompt.")
    return Refusal(rules.LINE_UNCLEAR, "Its last line is not surely an empty prompt.")


@proves("No agent has left an unsent draft on the screen")
def no_unsent_draft_is_shown(look: Look, terms: Terms) -> Answer:
    if not (look.pane.dead or shell_in(look)):
        return Proved()
    tail = "\n".join(text_of(look).rstrip().rsplit("\n", _DRAFT_ROWS)[-_DRAFT_ROWS:])
    for draft in re.split(r"(?m)^Unsent draft:", tail)[1:]:
        if not (terms.dismissed_prompt and terms.dismissed_prompt in flat(draft)):
            return Refusal(rules.DRAFT_SHOWN, "It shows a draft that an agent never sent.")
    return Proved()
