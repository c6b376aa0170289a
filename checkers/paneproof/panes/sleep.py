"""What must be proved before an agent is put to sleep."""

from paneproof.checks import agent
from paneproof.checks.occupant import agent_in
from paneproof.core import rules
from paneproof.core.model import Look
from paneproof.core.policy import Policy
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.policy import NO_WORK, PaneEvidence, pane_exists, pane_is_not_claimed


@proves("The pane holds an agent", since=3)
def pane_holds_an_agent(look: Look) -> Answer:
    return Proved() if agent_in(look) else Refusal(rules.NO_AGENT, "It holds no agent.")


SLEEP = Policy(
    name="sleep",
    evidence=PaneEvidence,
    files=(),
    of_agent=agent.own_obligations,
    pane=(*NO_WORK, pane_holds_an_agent),
    present=(pane_is_not_claimed,),
    gone=(pane_exists,),
)
