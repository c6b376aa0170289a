"""What must be proved of a probe: its config is the original, and its agent is unused."""

from paneproof.core import rules
from paneproof.core.policy import Policy
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.dispatch.launch.binding import Binding
from paneproof.dispatch.launch.unused import UNUSED_AGENT


class Probe(Binding, frozen=True):
    """A probe as it was bound at its launch, and its config then and now."""

    worker_kind: str
    config_path_then: str
    config_path_now: str
    config_sha256_then: str
    config_sha256_now: str | None  # None if the config has no such worker kind of this agent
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


PROBE = Policy(
    name="probe",
    evidence=Probe,
    files=(config_is_original,),
    pane=UNUSED_AGENT.pane,
    present=UNUSED_AGENT.present,
    gone=UNUSED_AGENT.gone,
    steady_seconds=UNUSED_AGENT.steady_seconds,
)
