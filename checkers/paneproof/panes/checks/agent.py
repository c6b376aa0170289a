"""Checkers of a pane that holds Claude Code or Codex: it has finished, and it can be resumed."""

from paneproof import agents
from paneproof.checks.agent import composer_refusal, pending_work, records_of
from paneproof.checks.pane import visible_text
from paneproof.core import rules
from paneproof.core.model import Look, Screen, Unknown
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.occupant import agent_in


@proves("An agent's records show no turn, job, schedule, goal, team or remote control")
def agent_has_nothing_pending(look: Look) -> Answer:
    if not (process := agent_in(look)):
        return Proved()
    if isinstance(records := records_of(look, process), Refusal):
        return records
    return pending_work(records.pending, agents.of_process(process).title) or Proved()


@proves("An agent shows an empty composer, and no sign of work")
def agent_shows_an_empty_composer(look: Look) -> Answer:
    if not (process := agent_in(look)):
        return Proved()
    if isinstance(visible_text(look), Refusal):
        return None
    if isinstance(look.terminal, Unknown):
        return Refusal(rules.TERMINAL_UNKNOWN, look.terminal.reason)
    assert isinstance(look.screen, Screen)
    agent = agents.of_process(process)
    screen = agent.composer.read(look.screen.text, agent.markers)
    if refusal := composer_refusal(screen, look.pane.id):
        return refusal
    if look.terminal.line_mode or look.terminal.has_unread:
        return Refusal(rules.COMPOSER_HIDDEN, f"{agent.title} is not reading its keys.")
    return pending_work(agent.work_shown(screen), agent.title) or Proved()


@proves("The multiplexer does not call an agent busy")
def agent_is_not_reported_busy(look: Look) -> Answer:
    status = look.pane.agent.status if look.pane.agent else None
    if agent_in(look) and status in ("working", "blocked"):
        return Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {status}.")
    return Proved()


@proves("An agent's conversation is on disk, or it never had one")
def conversation_is_on_disk(look: Look) -> Answer:
    if not (process := agent_in(look)):
        return Proved(conversations=[])
    if isinstance(records := records_of(look, process), Refusal):
        return None
    for conversation in records.conversations:
        if conversation.path is None:
            message = f"The conversation of {agents.of_process(process).title} is not on disk."
            return Refusal(rules.CONVERSATION_MISSING, message)
    return Proved(conversations=[each.id for each in records.conversations])
