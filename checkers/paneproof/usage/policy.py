"""What must be proved of a probe: it is the agent that we launched, at rest, and unused."""

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.checks.gone import Trace, not_gone, traces_of
from paneproof.checks.pane import no_agent_is_registered
from paneproof.checks.processes import session_holds_only
from paneproof.checks.shared import OUR_PANE
from paneproof.core import rules
from paneproof.core.model import Look, Vacancy, argv_digest, digest, family
from paneproof.core.policy import Policy
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.launch.binding import (
    BINDING,
    Binding,
    agent_is_at_rest,
    agent_screen,
    composer_refusal,
    registration_of,
)
from paneproof.screen.flat import flat
from paneproof.screen.safe import quoted
from paneproof.usage.transcript import read_transcript


class Probe(Binding, frozen=True):
    """A probe as it was bound at its launch, and its config then and now."""

    worker_kind: str
    config_path_then: str
    config_path_now: str
    config_sha256_then: str
    config_sha256_now: str | None  # None if the config has no such worker kind of this agent
    transcript: str | None  # its digest, as `measure` left it
    row_sha256: str  # of the part of its row in the gate that its close does not change


@proves("The config is the one that the probe was launched from")
def config_is_original(probe: Probe) -> Answer:
    then, now = probe.config_path_then, probe.config_path_now
    if now != then:
        return Refusal(rules.CONFIG_MOVED, f"The probe was launched from {then}, not {now}.")
    if probe.config_sha256_now != probe.config_sha256_then:
        message = f"The worker kind {quoted(probe.worker_kind)} has changed since the launch."
        return Refusal(rules.CONFIG_CHANGED, message)
    return Proved(config_sha256=probe.config_sha256_then)


@proves("The session holds only the shell, the agent and their helpers")
def session_holds_only_the_agent(look: Look, probe: Probe) -> Answer:
    foreground = {each.pid: each.parent for each in look.foreground}
    if probe.pid not in foreground:
        return None
    own, pid = family(look.at_stake, [probe.pid]), probe.pid
    while (pid := foreground.pop(pid)) in foreground:  # its launchers
        own.add(pid)
    return session_holds_only(look, own)


@proves("The agent has started, and its composer is empty")
def composer_is_empty(look: Look, probe: Probe) -> Answer:
    if not (registration_of(look) and (screen := agent_screen(look, probe))):
        return None
    return composer_refusal(screen, look.subject.pane_id) or Proved()


@proves("The transcript holds no prompt but the usage command")
def nobody_worked_here(look: Look, probe: Probe) -> Answer:
    screen, markers = agent_screen(look, probe), probe.markers
    if not (registration_of(look) and markers and screen and screen.shows is Shows.EMPTY):
        return None
    transcript = read_transcript(screen, agents.get(probe.kind), markers, look.pane.rows)
    if any(prompt != markers.usage_command for prompt in transcript.prompts):
        return Refusal(rules.PROBE_USED, "Someone has sent this agent a prompt.")
    if not probe.watched and probe.kind == "codex" and _names_a_thread(look):
        return Refusal(rules.PROBE_USED, "The terminal's title names a conversation.")
    # While `measure` watched, a notice may have come, and in a small pane the answer to our own
    # usage command may have pushed the start out of view.
    ours = probe.watched or probe.transcript == transcript_digest(screen)
    if transcript.has_reply and not ours:
        return Refusal(rules.PROBE_USED, "The transcript holds a reply of the agent's.")
    if not (transcript.whole or ours):
        return Refusal(rules.PROBE_USED, "The transcript is too long to be a fresh agent's.")
    return Proved(usage_commands=len(transcript.prompts))


def _names_a_thread(look: Look) -> bool:
    """Codex puts a conversation's name before the folder's, and Ctrl+L leaves it there."""
    return " | " in look.pane.title and look.pane.title not in look.pane.folder


def transcript_digest(screen: AgentScreen) -> str:
    return digest(flat("".join(screen.above)))


@proves("The pane is gone, and the agent's process with it")
def probe_is_gone(look: Vacancy, probe: Probe) -> Answer:
    agent = Trace(probe.pid, argv_sha256=None if probe.argv is None else argv_digest(probe.argv))
    return not_gone(look, [agent, *traces_of(probe.shell)]) or Proved(pid=probe.pid)


PROBE = Policy(
    name="probe",
    version=1,
    evidence=Probe,
    files=(config_is_original,),
    pane=OUR_PANE,
    present=(
        *BINDING,
        agent_is_at_rest,
        session_holds_only_the_agent,
        nobody_worked_here,
        composer_is_empty,
    ),
    gone=(no_agent_is_registered, probe_is_gone),
    steady_seconds=0.1,  # An agent that is starting can show an empty composer for a moment.
)
