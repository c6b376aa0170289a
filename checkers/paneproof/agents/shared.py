"""What the proofs of several agents have in common."""

from paneproof.core.model import Look


def children_on_pipes(look: Look, pid: int) -> frozenset[int]:
    """This process's servers. A command gets a session of its own, and an editor the terminal."""
    children = (p for p in look.at_stake if (p.parent, p.session) == (pid, look.pane.root_pid))
    return frozenset(each.pid for each in children if each.is_on_pipes)
