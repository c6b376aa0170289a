"""Proves that Codex is at rest."""

from paneproof.agents.base import Prover
from paneproof.agents.codex.old import OLD
from paneproof.agents.composer import Shows
from paneproof.agents.interim import Records, pending_work, summary
from paneproof.core.model import Look, Screen
from paneproof.core.verdict import Answer, Proved, proves
from paneproof.screen.escapes import UnknownEscape


@proves("Codex's records show no work", since=3)
def records_show_no_work(look: Look, facts: Records) -> Answer:
    return pending_work(list(facts.pending), "Codex")


@proves("Codex's screen shows no work", since=3)
def screen_shows_no_work(look: Look, facts: Records) -> Answer:
    if not isinstance(look.screen, Screen):
        return None
    try:
        screen = OLD.composer.read(look.screen.text)
    except UnknownEscape:
        return None
    is_empty = screen.shows is Shows.EMPTY
    return pending_work(OLD.work_shown(screen), "Codex") if is_empty else Proved()


PROVER = Prover(
    Records, "0.162.0", OLD.composer, (records_show_no_work, screen_shows_no_work), summary
)
