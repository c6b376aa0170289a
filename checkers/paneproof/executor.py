"""The only place that closes a pane."""

import time
from collections.abc import Callable

from paneproof.errors import HerdrError
from paneproof.herdr import Herdr
from paneproof.observe import processes
from paneproof.proof.evidence import Look, Unknown
from paneproof.proof.policy import Clearance
from paneproof.proof.processes import identity_of_shell

ATTEMPTS = 8  # A prompt's clock or an agent's animation can move between two reads.
CONFIRM_SECONDS = 3.0


def close(herdr: Herdr, first: Clearance, prove_again: Callable[[], Clearance]) -> bool:
    """Close the cleared pane. False means that it was gone already.

    `prove_again` observes and checks afresh, and raises if any proof fails.
    """
    for _ in range(ATTEMPTS):
        fresh = prove_again()
        look = fresh.look
        if (fresh.job, look.subject) != (first.job, first.look.subject):
            raise ValueError("the second proof is of another job or subject")
        if not isinstance(look, Look):
            return False
        pane_id, shell = look.subject.pane_id, identity_of_shell(look)
        if not isinstance(first.look, Look) or identity_of_shell(first.look) != shell:
            raise HerdrError(f"Pane {pane_id} was replaced after the first proof.")
        # Herdr has no conditional close, so a gap remains after the last look. Checking takes
        # time; so the last look is only compared with the screen that was just checked.
        if herdr.screen(pane_id) == look.screen:
            closed = herdr.about(pane_id, "pane.close", None) is not None
            _confirm(herdr, pane_id, shell["pid"], shell["birth"])
            return closed
    raise HerdrError(f"The screen of pane {first.look.subject.pane_id} keeps changing.")


def _confirm(herdr: Herdr, pane_id: str, shell_pid: int, birth: float) -> None:
    """Herdr answers a close with `ok` even when processes survive it."""
    deadline = time.monotonic() + CONFIRM_SECONDS
    while True:
        pane = herdr.about(pane_id, "pane.get", "pane")
        table = processes.table(None, [shell_pid])
        alive = isinstance(table, Unknown) or any(each.birth == birth for each in table)
        if pane is None and not alive:
            return
        if time.monotonic() > deadline:
            left = f"its shell, pid {shell_pid}," if pane is None else "it"
            raise HerdrError(f"Herdr took the close of pane {pane_id}, but {left} is still there.")
        time.sleep(0.01)
