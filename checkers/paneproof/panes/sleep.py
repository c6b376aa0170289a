"""What must be proved before an agent is put to sleep: no work, and a way to wake it as it was."""

from msgspec import Struct

from paneproof import agents
from paneproof.checks import agent
from paneproof.checks.occupant import READABLE_SHELLS, agent_in
from paneproof.core import rules
from paneproof.core.model import Look, Unknown
from paneproof.core.policy import Policy
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.policy import NO_WORK, PaneEvidence, pane_exists, pane_is_not_claimed


class LaunchFacts(Struct, frozen=True, tag=True):
    """What may be archived of a live agent's launch, to show that it can be repeated."""

    unknown_options: int  # how many; even a name could be part of a prompt
    confinement: tuple[str, ...]  # each way in which it is confined
    gone: tuple[str, ...]  # words for each file or folder that it names, and that is not there


class SleepEvidence(PaneEvidence, frozen=True):
    launch: LaunchFacts | Unknown = Unknown("The agent's launch was not read.")


@proves("The pane holds an agent", since=3)
def pane_holds_an_agent(look: Look) -> Answer:
    return Proved() if agent_in(look) else Refusal(rules.NO_AGENT, "It holds no agent.")


@proves("The agent can be woken as it was", since=3)
def agent_can_be_woken(look: Look, evidence: SleepEvidence) -> Answer:
    if not ((kind := agent.kind_in(look)) and (summary := agent.summary_of(look))):
        return None
    title, shell, launch = agents.get(kind).title, agent.shell_above(look), evidence.launch
    names_it = shell and agents.resumer(kind).names_conversation_at_exit
    if not shell and evidence.multiplexer != "tmux":
        reason = f"{title} has no shell to go back to, and Herdr cannot respawn a pane."
    elif shell and shell.name not in READABLE_SHELLS:
        reason = "Its shell is not bash, zsh or fish."
    elif isinstance(launch, Unknown):
        reason = launch.reason
    elif launch.unknown_options:
        reason = f"{title} has an option that is not known, and cannot be told from a prompt."
    elif launch.confinement:
        reason = f"{title} is confined ({', '.join(launch.confinement)}), and would not be again."
    elif launch.gone:
        reason = f"{title} could not start again without {' and '.join(launch.gone)}."
    elif len(summary.conversations) > 1 and not names_it:
        reason = f"Any of {len(summary.conversations)} conversations may be its own."
    else:
        return Proved()
    return Refusal(rules.CANNOT_WAKE, reason)


SLEEP = Policy(
    name="sleep",
    evidence=SleepEvidence,
    files=(),
    of_agent=agent.own_obligations,
    pane=(*NO_WORK, pane_holds_an_agent),
    present=(pane_is_not_claimed, agent_can_be_woken),
    gone=(pane_exists,),
)
