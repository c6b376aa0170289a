"""Checkers that a pane still holds the very agent that we started, and that it is at rest."""

from msgspec import Struct, to_builtins

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Markers, Shows
from paneproof.checks.occupant import agent_process
from paneproof.checks.pane import visible_text
from paneproof.checks.processes import replaced_root
from paneproof.core import rules
from paneproof.core.model import (
    Look,
    Registration,
    Root,
    Screen,
    Session,
    Subject,
    argv_digest,
)
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proof, Proved, Refusal, proves

_FOOTER_ROWS = 15  # The config's markers count only this near the bottom.


class Binding(Struct, frozen=True):
    """What tells an agent that we started from any other."""

    subject: Subject
    kind: str
    model: str
    pid: int
    argv: tuple[str, ...] | None  # The foreman may not have recorded it.
    tier_arguments: tuple[tuple[str, ...], ...]  # each way in which its tier may be spelled
    shell: Root | None
    session: Session | None
    markers: Markers | None  # None if the config has lost its worker kind
    watched: bool  # This very run has looked at the pane since it made it.
    transcript: str | None  # the digest of the rows above the composer, as `measure` left them
    dispatched: bool  # It is a dispatch's, so that dispatch's row is its receipt.


def registration_of(look: Look) -> Registration | None:
    """The agent with the subject's name, if it is in the subject's pane."""
    wanted = look.subject.agent, look.subject.pane_id
    return next((each for each in look.agents if (each.name, each.pane_id) == wanted), None)


@proves("The pane holds the agent of this name and kind")
def agent_is_the_probe(look: Look, bound: Binding) -> Answer:
    if not look.agents:
        message = f"The agent has left pane {look.subject.pane_id}, which is still open."
        return Refusal(rules.PROBE_EXITED, message)
    agent = registration_of(look)
    if not agent or len(look.agents) > 1 or agent.kind != bound.kind:
        message = f"Pane {look.subject.pane_id} does not hold {bound.kind} by that name."
        return Refusal(rules.AGENT_REPLACED, message)
    return Proved(kind=agent.kind)


@proves("The process is the one that was launched, on its tier")
def process_is_the_probes(look: Look, bound: Binding) -> Answer:
    if not (look.agents and look.root and look.pane.foreground_group and bound.markers):
        return None
    if bound.shell and (refusal := replaced_root(look.root, bound.shell)):
        return refusal._replace(rule=rules.PROCESS_REPLACED)
    live, argv = agent_process(look, bound.kind), bound.argv or ()
    if not live or (live.pid, live.command.sha256) != (bound.pid, argv_digest(argv)):
        message = f"The foreground is not the {bound.kind} launched as pid {bound.pid}."
        return Refusal(rules.PROCESS_REPLACED, message)
    agent = agents.usage(bound.kind)
    if not any(agent.keeps_tier(argv[1:], each) for each in bound.tier_arguments):
        return Refusal(rules.PROCESS_REPLACED, "The agent's arguments are not those of its tier.")
    return Proved(pid=live.pid, model=bound.model)


@proves("The native session is the bound one")
def session_is_the_probes(look: Look, bound: Binding) -> Answer:
    if not (agent := registration_of(look)):
        return None
    if agent.session != bound.session:
        return Refusal(rules.SESSION_CHANGED, "The agent's native session is not the bound one.")
    return Proved(session=to_builtins(bound.session))


# What must hold before any input goes to an agent.
BINDING = (agent_is_the_probe, process_is_the_probes, session_is_the_probes)


def own_session(look: Look, bound: Binding) -> Session | None:
    """A session that may be bound: a valid one, reported for the very agent that was launched."""
    session = agent.session if (agent := registration_of(look)) else None
    verdicts = agent_is_the_probe(look, bound), process_is_the_probes(look, bound)
    same_agent = all(isinstance(verdict, Proof) for verdict in verdicts)
    return session if same_agent and session and session.is_of(bound.kind) else None


@proves("The agent is idle")
def agent_is_at_rest(look: Look, bound: Binding) -> Answer:
    if not (agent := registration_of(look)):
        return None
    if agent.status in ("idle", "done"):
        return Proved(herdr_state=agent.status, state=agent.status, state_source="herdr")
    is_stale = agent.status == "working" and bound.watched and _has_idle_marker(look, bound)
    if is_stale or (agent.status == "unknown" and _shows_no_work(look, bound)):
        return Proved(herdr_state=agent.status, state="idle", state_source="probe")
    return Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {quoted(agent.status)}.")


def _shows_no_work(look: Look, bound: Binding) -> bool:
    """Herdr says `unknown` for an agent's first seconds, and some releases do for an idle Codex."""
    agent, screen = agents.usage(bound.kind), agent_screen(look, bound)
    if not (screen and screen.shows in (Shows.EMPTY, Shows.DRAFT)) or agent.composer.shows_work(
        screen
    ):
        return False
    return agents.is_provable(bound.kind) or _has_idle_marker(look, bound)


def _has_idle_marker(look: Look, bound: Binding) -> bool:
    """Herdr's `working` can outlast a usage view. The config's markers may overrule it."""
    if not ((screen := agent_screen(look, bound)) and bound.markers):
        return False
    tail = "\n".join([row for row in screen.text.split("\n") if row.strip()][-_FOOTER_ROWS:])
    busy = any(marker in tail for marker in (*bound.markers.working, "…"))
    return not busy and any(marker in tail for marker in bound.markers.idle if marker)


def agent_screen(look: Look, bound: Binding) -> AgentScreen | None:
    """What the agent shows, unless another checker refuses the screen or the config."""
    if bound.markers is None or isinstance(visible_text(look), Refusal):
        return None
    assert isinstance(look.screen, Screen)
    return agents.usage(bound.kind).composer.read(look.screen.text, bound.markers)
