"""Checkers of the pane as its multiplexer shows it. Several policies share these."""

from functools import lru_cache

from paneproof.core import rules
from paneproof.core.model import Look, Mode, Screen, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.escapes import UnknownEscape, strip, without_escapes

MAX_SCROLLBACK_ROWS = 250_000


@proves("The pane id is the pane's own, not an alias")
def pane_id_is_canonical(look: Look) -> Answer:
    answered = [look.pane.id, *([look.screen.pane_id] if isinstance(look.screen, Screen) else [])]
    for pane_id in answered:
        if pane_id != look.subject.pane_id:
            return Refusal(rules.PANE_MOVED, f"Pane {look.subject.pane_id} is now {pane_id}.")
    return Proved(terminal_id=look.pane.terminal_id)


@proves("The pane is not the caller's own")
def pane_is_not_the_callers(look: Look) -> Answer:
    root = look.root_process
    if look.caller.pane_id == look.pane.id or (root and root.pid in look.caller.pids):
        return Refusal(rules.OWN_PANE, f"This command runs in pane {look.subject.pane_id}.")
    return Proved()


@proves("Closing the pane closes no worktree group")
def pane_is_not_a_groups_last(look: Look) -> Answer:
    if isinstance(look.pane.takes_others, Unknown):
        return Refusal(rules.PANE_MOVED, look.pane.takes_others.reason)
    if look.pane.takes_others:
        whose = "a worktree group's parent, or of a session or tab with a popup"
        message = f"Pane {look.subject.pane_id} is the last of {whose}."
        return Refusal(rules.GROUP_PARENT, message)
    return Proved(workspace_id=look.pane.workspace)


@proves("The screen can be read")
def screen_is_readable(look: Look) -> Answer:
    is_blank = isinstance(look.screen, Screen) and not without_escapes(look.screen.text).strip()
    if isinstance(text := visible_text(look), Refusal) and not (look.pane.dead and is_blank):
        return text
    return Proved(truncated=look.is_cut)


@proves("The scrollback is short enough to be archived", since=3)
def scrollback_fits(look: Look) -> Answer:
    if isinstance(look.screen, Screen) and look.screen.skipped_rows > MAX_SCROLLBACK_ROWS:
        message = f"Its scrollback is over the limit of {MAX_SCROLLBACK_ROWS:,} rows."
        return Refusal(rules.SCROLLBACK_TOO_LONG, message)
    return Proved()


@proves("Nobody is selecting text in the pane", since=3)
def nothing_is_selected(look: Look) -> Answer:
    if look.pane.mode in (Mode.SELECTING, Mode.UNKNOWN):
        return Refusal(rules.SELECTING, "Text is selected in its copy mode.")
    return Proved()


def visible_text(look: Look) -> str | Refusal:
    """The screen without its styles, or why it proves nothing."""
    if isinstance(look.screen, Unknown):
        return Refusal(rules.SCREEN_UNREADABLE, look.screen.reason)
    return _stripped(look.screen.text)


def text_of(look: Look) -> str:
    """As `visible_text`, but empty if the screen proves nothing."""
    text = visible_text(look)
    return text if isinstance(text, str) else ""


@lru_cache(maxsize=2)  # Several checkers read the same screen.
def _stripped(screen: str) -> str | Refusal:
    try:
        text = strip(screen)
    except UnknownEscape as error:
        return Refusal(rules.SCREEN_UNREADABLE, f"The live screen holds {error}.")
    return text if text.strip() else Refusal(rules.SCREEN_UNREADABLE, "The screen read is empty.")
