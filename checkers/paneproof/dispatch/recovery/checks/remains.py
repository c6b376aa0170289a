"""Whether a dispatch may be given up: nothing of its pane or its worker can still be running."""

from paneproof.checks.processes import describe
from paneproof.core import rules
from paneproof.core.model import Look, Observation, Root, Unknown
from paneproof.core.verdict import Refusal
from paneproof.dispatch.gone import Trace, not_gone, survivor, traces_of


def remains_of(look: Observation, shell: Root | None, worker: Trace | None) -> Refusal | None:
    """After a restart the pane's id may name a new pane. Ours is gone if its shell is."""
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.reason)
    still_open = Refusal(rules.PANE_STILL_THERE, f"Pane {look.subject.pane_id} is still open.")
    if isinstance(look, Look) and shell is None:
        return still_open
    if elsewhere := not_gone(look, traces_of(shell)):
        is_here = isinstance(look, Look) and shell and look.pane.terminal_id == shell.terminal_id
        return still_open if is_here else elsewhere
    if any(each.name == look.subject.agent for each in look.agents):
        return still_open
    if worker and worker.birth and (codex := survivor(look.processes, [worker])):
        return Refusal(rules.AGENT_PRESENT, f"The worker, {describe([codex])}, outlives its pane.")
    return None
