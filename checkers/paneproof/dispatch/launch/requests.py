"""What is asked of the executor for a pane that we made, and how long to wait for its proof."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from paneproof.core import rules
from paneproof.core.model import Look, Observation, Terms
from paneproof.core.policy import Policy
from paneproof.core.verdict import Refusal
from paneproof.dispatch.context import OWN_CLOSE
from paneproof.dispatch.launch.binding import Binding, registration_of
from paneproof.dispatch.launch.policy import LAUNCH, Launch
from paneproof.executor.protocol import Request

B = TypeVar("B", bound=Binding)

_BRIEF_SECONDS = 0.5
# What a start-up outgrows; and what a stale frame or a helper that is ending can cause.
_OUTGROWN = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
_BRIEF = _OUTGROWN | {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}
_BRIEF |= {rules.RECORDS_UNREADABLE, rules.TURN_OPEN}


def launch_request(launch: Launch, terms: Terms = OWN_CLOSE) -> Request[Launch]:
    """For a pane whose agent is dead, and never got any input."""
    recorded = (launch.shell.pid,) if launch.shell else ()
    return Request(LAUNCH, launch.subject, terms, lambda _: launch, recorded)


def agent_request(
    policy: Policy[B],
    bound: B,
    seconds: float | None,
    evidence: Callable[[Observation], B] | None = None,
    terms: Terms = OWN_CLOSE,
) -> Request[B]:
    """For a live agent. Wait up to `seconds` while it starts; with None, take the first look."""

    def retry_seconds(look: Observation, refusals: Sequence[Refusal]) -> float:
        broken = {refusal.rule for refusal in refusals}
        agent = registration_of(look) if isinstance(look, Look) else None
        if bound.watched and agent and not agent.kind:  # Herdr has yet to recognise it.
            broken.discard(rules.AGENT_REPLACED)
        if seconds is None or not broken <= _BRIEF:
            return 0
        return seconds if broken <= _OUTGROWN else _BRIEF_SECONDS

    recorded = (bound.pid, *([bound.shell.pid] if bound.shell else []))
    return Request(
        policy, bound.subject, terms, evidence or (lambda _: bound), recorded, retry_seconds
    )
