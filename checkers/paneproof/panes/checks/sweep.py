"""What a sweep must prove as well, since nobody has named the pane. Outside one, it all holds."""

from paneproof.core import rules
from paneproof.core.model import Look
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.panes.durations import spelled
from paneproof.panes.idleness import idle_since, last_activity
from paneproof.panes.occupant import agent_in
from paneproof.panes.terms import Terms


@proves("In a sweep, nobody has the pane in view")
def pane_is_out_of_view(look: Look, terms: Terms) -> Answer:
    return Refusal(rules.IN_VIEW, "It is in view.") if terms.due and look.pane.in_view else Proved()


@proves("In a sweep, the pane has been idle for long enough")
def pane_is_due(look: Look, terms: Terms) -> Answer:
    if not (due := terms.due):
        return Proved()
    is_redrawn = due.activity is not None and not agent_in(look)
    since = idle_since(look, due.activity if is_redrawn else last_activity(look))
    if since is None:
        return Refusal(rules.NOT_DUE, "How long it has been idle cannot be told.")
    if (idle := max(0.0, due.now - since)) < due.idle:
        return Refusal(
            rules.NOT_DUE, f"It has been idle for {spelled(idle)} of {spelled(due.idle)}."
        )
    return Proved(idle_seconds=int(idle))


@proves("In a sweep, the archive holds all of a shell's scrollback")
def scrollback_is_whole(look: Look, terms: Terms) -> Answer:
    if terms.due and look.is_cut and not agent_in(look):
        return Refusal(rules.SCROLLBACK_CUT, "Its scrollback is longer than can be archived.")
    return Proved()
