"""Checkers that this is the pane that was meant, and that nobody has asked to keep it."""

from paneproof.core import rules
from paneproof.core.model import Look, Unknown, Vacancy
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.terms import Claimant, Terms
from paneproof.screen.safe import inert

_HOLDERS = {
    Claimant.FOREMAN: "The foreman has {name} here",
    Claimant.RUNNING: "paneproof is still starting {name} here",
    Claimant.DISPATCH: "The dispatch {name} failed here, and is not settled",
    Claimant.PROBE: "The probe {name} is retained here",
}


@proves("There is such a pane")
def pane_exists(look: Vacancy, terms: Terms) -> Answer:
    message = f"The {terms.multiplexer} server has no pane {inert(look.subject.pane_id)}."
    return Refusal(rules.NO_SUCH_PANE, message)


@proves("The id still names the terminal that was meant")
def pane_is_the_one_meant(look: Look, terms: Terms) -> Answer:
    if terms.terminal_id not in (None, look.pane.terminal_id):
        return Refusal(rules.NO_SUCH_PANE, f"The id {look.pane.id} has gone to another pane.")
    return Proved()


@proves("The pane is not pinned")
def pane_is_not_pinned(look: Look, terms: Terms) -> Answer:
    return Refusal(rules.PINNED, "It is pinned.") if terms.pinned else Proved()


@proves("No state claims the pane")
def pane_is_not_claimed(look: Look, terms: Terms) -> Answer:
    if isinstance(terms.claims, Unknown):
        return Refusal(rules.CLAIMS_UNREADABLE, terms.claims.reason)
    for claim in terms.claims:
        words = _HOLDERS[claim.claimant].format(name=inert(claim.name) or "its own pane")
        return Refusal(rules.CLAIMED, f"{words} ({claim.state}).")
    return Proved()
