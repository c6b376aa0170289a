"""Small steps that the pure modules of several agents take."""

from paneproof.agents.composer import AgentScreen, Composer
from paneproof.core.model import Look, Screen, Stream
from paneproof.screen.escapes import UnknownEscape


def screen_of(look: Look, composer: Composer) -> AgentScreen | None:
    """None if the screen cannot be read. A shared checker refuses for that."""
    try:
        return composer.read(look.screen.text) if isinstance(look.screen, Screen) else None
    except UnknownEscape:
        return None


def children_on_pipes(look: Look, pid: int) -> frozenset[int]:
    """This process's servers. A command gets a session of its own, and an editor the terminal."""
    children = (p for p in look.at_stake if (p.parent, p.session) == (pid, look.pane.root_pid))
    return frozenset(each.pid for each in children if each.stdin is each.stdout is Stream.PIPE)
