"""Checkers of the pane as its multiplexer shows it. Several policies share these."""

from functools import lru_cache

from paneproof.core import rules
from paneproof.core.model import Look, Observation, Registration, Screen, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.escapes import UnknownEscape, strip
from paneproof.screen.safe import quoted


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
        whose = "a worktree group's parent, or of a tmux session with a popup"
        message = f"Pane {look.subject.pane_id} is the last of {whose}."
        return Refusal(rules.GROUP_PARENT, message)
    return Proved(workspace_id=look.pane.workspace)


@proves("Herdr has no agent of this name, and none in the pane")
def no_agent_is_registered(look: Observation, _case: object) -> Answer:
    return registered_agent(look, look.agents) or Proved()


def registered_agent(look: Observation, agents: tuple[Registration, ...]) -> Refusal | None:
    """Refuse for the first of `agents`, or else for one that the pane's own record shows."""
    for agent in agents:
        name = quoted(agent.name or agent.kind or "unnamed")
        return Refusal(rules.AGENT_PRESENT, f"Herdr has the agent {name} in {agent.pane_id}.")
    if isinstance(look, Look) and look.pane.agent:
        return Refusal(rules.AGENT_PRESENT, f"Herdr has an agent in {look.subject.pane_id}.")
    return None


@proves("The screen can be read")
def screen_is_readable(look: Look) -> Answer:
    text = visible_text(look)
    if isinstance(text, Refusal):
        return text
    return Proved(truncated=look.is_cut)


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
