"""The act of `close` for an ordinary pane. It first ends an agent whose exit has more to show."""

import time
from collections.abc import Sequence

from paneproof import agents
from paneproof.checks.agent import kind_in, shell_above, summary_of
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Pane
from paneproof.executor.acts import CLOSE, Ready
from paneproof.mux.base import CloseResult, Multiplexer


class RevealingClose:
    def __init__(self) -> None:
        self._errors: dict[str, PaneproofError] = {}  # by archive

    def begins_at_once(self, mux: Multiplexer, look: Look) -> bool:
        return CLOSE.begins_at_once(mux, look) or _exit_shows_more(mux, look)

    def begin(self, mux: Multiplexer, ready: Sequence[Ready]) -> list[CloseResult]:
        hiding = [each for each in ready if _exit_shows_more(mux, each.look)]
        if not hiding:
            return CLOSE.begin(mux, ready)
        from paneproof.executor.ending import Ending, follow

        marked, plain = list(map(Ending, hiding)), [each for each in ready if each not in hiding]
        results = dict(zip((each.archive for each in plain), CLOSE.begin(mux, plain), strict=True))
        endings = [each for each in marked if each.signal()]
        results |= {each.ready.archive: CloseResult.CLOSED for each in endings}

        def close(ending: Ending, look: Look) -> bool:
            """Saving takes time, so the pane is proved once more afterwards."""
            if ending.may_be_stale(look):
                time.sleep(0.01)
                return False
            ending.save(revealed := ending.revealed(look))
            pane = mux.panes([look.pane.id]).get(look.pane.id)
            if not pane or _identity(pane) != _identity(look.pane):
                raise mux.fault(f"Its agent has ended, but pane {look.pane.id} has been moved.")
            screen = mux.screens([pane.id]).get(pane.id)
            if not (ending.proved_look(screen) and screen and screen.text == revealed.screen):
                return False
            return mux.close([(pane, screen)]) != [CloseResult.CHANGED]

        follow(mux, endings, close)
        self._errors |= {each.ready.archive: each.error for each in endings if each.error}
        return [results.get(each.archive, CloseResult.CHANGED) for each in ready]

    def finish(self, mux: Multiplexer, begun: Sequence[Ready]) -> list[PaneproofError | None]:
        errors = [self._errors.pop(each.archive, None) for each in begun]
        closed = [each for each, error in zip(begun, errors, strict=True) if not error]
        confirmed = iter(CLOSE.finish(mux, closed))
        return [error or next(confirmed) for error in errors]


def _identity(pane: Pane) -> object:
    return pane.id, pane.terminal_id, pane.takes_others


def _exit_shows_more(mux: Multiplexer, look: Look) -> bool:
    """The shell's rows that the agent covers, or which of several conversations is its own."""
    if not (shell_above(look) and (kind := kind_in(look)) and (summary := summary_of(look))):
        return False
    names_it = len(summary.conversations) > 1 and agents.resumer(kind).names_conversation_at_exit
    return names_it or not mux.gives_covered_rows
