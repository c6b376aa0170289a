"""What must be proved of a live agent that we started: it is at rest, and nobody has used it."""

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.checks.agent import composer_refusal, own_obligations, summary_of
from paneproof.checks.occupant import agent_process
from paneproof.core import rules
from paneproof.core.model import Look, Unknown, Vacancy, argv_digest, digest
from paneproof.core.policy import Policy
from paneproof.core.verdict import Answer, Proved, Refusal, proves, refusals_in
from paneproof.dispatch.gone import Trace, not_gone, traces_of
from paneproof.dispatch.launch.binding import (
    BINDING,
    Binding,
    agent_is_at_rest,
    agent_screen,
    registration_of,
)
from paneproof.dispatch.launch.transcript import read_transcript
from paneproof.dispatch.obligations import OUR_PANE, no_agent_is_registered
from paneproof.screen.flat import flat


@proves("The agent has started, and its composer is empty")
def composer_is_empty(look: Look, bound: Binding) -> Answer:
    if not (registration_of(look) and (screen := agent_screen(look, bound))):
        return None
    return composer_refusal(screen, look.subject.pane_id) or Proved()


@proves("The transcript holds no prompt but the usage command")
def nobody_worked_here(look: Look, bound: Binding) -> Answer:
    screen = agent_screen(look, bound)
    if not (registration_of(look) and screen and screen.shows is Shows.EMPTY):
        return None
    return shown_use(look, bound, screen)


def shown_use(look: Look, bound: Binding, screen: AgentScreen) -> Proved | Refusal:
    """Refuse if the rows above the composer, or the title, show that the agent was used."""
    assert bound.markers, "a screen was read by them"
    agent = agents.usage(bound.kind)
    transcript = read_transcript(screen, agent, bound.markers, look.pane.rows)
    if any(prompt != bound.markers.usage_command for prompt in transcript.prompts):
        return Refusal(rules.PROBE_USED, "Someone has sent this agent a prompt.")
    if not bound.watched and agent.title_names_a_conversation(look.pane):
        return Refusal(rules.PROBE_USED, "The terminal's title names a conversation.")
    # While `measure` watched, a notice may have come, and in a small pane the answer to our own
    # usage command may have pushed the start out of view.
    ours = bound.watched or bound.transcript == transcript_digest(screen)
    # A notice is marked like a reply. The agent's own records can tell that it is none.
    is_unused = (summary := summary_of(look)) is not None and not summary.was_used
    is_notice = agent.marks_notices_as_replies and is_unused
    if transcript.has_reply and not (ours or is_notice):
        return Refusal(rules.PROBE_USED, "The transcript holds a reply of the agent's.")
    if not (transcript.whole or ours):
        return Refusal(rules.PROBE_USED, "The transcript is too long to be a fresh agent's.")
    return Proved(usage_commands=len(transcript.prompts))


def transcript_digest(screen: AgentScreen) -> str:
    return digest(flat("".join(screen.above)))


@proves("The agent's own records show that it never had a conversation", since=3)
def records_show_no_use(look: Look, bound: Binding) -> Answer:
    """The records still show a conversation after the screen has been cleared."""
    agent, process = agents.get(bound.kind), agent_process(look, bound.kind)
    screen = agent_screen(look, bound)
    if not agent.is_provable:
        return Proved(has_records=False)
    # An agent that is still starting, or is at its first dialog, has written no records yet.
    if (
        not (process and screen)
        or screen.starting
        or screen.shows not in (Shows.EMPTY, Shows.DRAFT)
    ):
        return None
    if not (summary := summary_of(look)):
        reason = look.facts.reason if isinstance(look.facts, Unknown) else "No records were read."
        return Refusal(rules.RECORDS_UNREADABLE, reason)
    if summary.was_used:
        if isinstance(nobody_worked_here(look, bound), Refusal):
            return None  # The screen has said so already.
        return Refusal(rules.PROBE_USED, f"{agent.title} has held a conversation here.")
    # Its record of a usage view can outlast the view, and the screen shows that there is none.
    refusals = refusals_in(checker(look, look.facts) for checker in own_obligations(look))
    work = (each for each in refusals if each.rule is not rules.DIALOG_OPEN)
    return next(work, Proved(has_in_full=True))


@proves("The pane is gone, and the agent's process with it")
def probe_is_gone(look: Vacancy, bound: Binding) -> Answer:
    agent = Trace(bound.pid, argv_sha256=None if bound.argv is None else argv_digest(bound.argv))
    return not_gone(look, [agent, *traces_of(bound.shell)]) or Proved(pid=bound.pid)


UNUSED_AGENT = Policy(
    name="unused",
    evidence=Binding,
    files=(),
    pane=OUR_PANE,
    present=(
        *BINDING,
        agent_is_at_rest,
        nobody_worked_here,
        records_show_no_use,
        composer_is_empty,
    ),
    gone=(no_agent_is_registered, probe_is_gone),
    steady_seconds=0.1,  # An agent that is starting can show an empty composer for a moment.
)
