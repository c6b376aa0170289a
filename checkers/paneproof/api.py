"""The public functions for ordinary panes. They join `panes/` to the claims of `dispatch/`.

A pane is named by its id (`%3`, `w1:p2`), its place (`app:3.0`) or any name that it goes by.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from paneproof.core.model import Json
from paneproof.dispatch.context import Context
from paneproof.panes import targets
from paneproof.panes.jobs import Jobs, set_pin
from paneproof.panes.judge import CLOSING, Dispatcher, Goal, OnProgress
from paneproof.panes.result import PaneResult
from paneproof.panes.targets import Targets

if TYPE_CHECKING:
    from paneproof.panes.closed import Receipt


def check(panes: Targets | None = None, context: Context | None = None) -> list[PaneResult]:
    """A verdict for each of these panes, or with None for every pane. It changes nothing."""
    return _jobs(context).check(panes)


def close(
    panes: Targets, context: Context | None = None, *, dry_run: bool = False
) -> list[PaneResult]:
    """Prove, archive and close each of these panes. One pane's failure does not stop the rest."""
    return _jobs(context).act(CLOSING, panes, dry_run)


def sleep(
    panes: Targets, context: Context | None = None, *, dry_run: bool = False
) -> list[PaneResult]:
    """Prove and archive each of these panes, and put its agent to sleep. The pane stays."""
    return _jobs(context).act(_sleeping(), panes, dry_run)


def wake(panes: Targets, context: Context | None = None) -> list[PaneResult]:
    """Wake the agent of each of these panes, and wait until it has its conversation open."""
    from paneproof.panes import sleeping

    found = targets.named(Context.for_one_job(context), panes, several=False)
    return [result for mux, ids in found.items() for result in sleeping.wake(mux, ids)]


def sweep(
    context: Context | None = None,
    *,
    panes: Targets | None = None,
    idle: str | float | timedelta = "2h",
    close: bool = False,
    dry_run: bool = False,
    confirm: Callable[[Sequence[PaneResult]], bool] | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> list[PaneResult]:
    """Put to sleep each agent that is out of view, has been idle for this long and holds no work.

    Dead panes are closed, and our own recoveries are run. With `close`, every such pane is closed.
    `confirm` is shown a dry run, and only the panes that it saw as closable are then touched.
    `on_progress` is told how many of how many proved panes of a server are done with.
    """
    goal, asked = CLOSING if close else _sleeping(), (lambda _: False) if dry_run else confirm
    return _jobs(context).sweep(goal, panes, idle, asked, on_progress)


def pin(pane_id: str | None = None, context: Context | None = None) -> Json:
    """Keep a pane open and its agent awake. With None, it is the caller's own pane."""
    return set_pin(context or Context(), pane_id, True)


def unpin(pane_id: str | None = None, context: Context | None = None) -> Json:
    """Take every pin off a pane. Having none is no error."""
    return set_pin(context or Context(), pane_id, False)


def scrollback(receipt: "str | Receipt", context: Context | None = None) -> str:
    """All that a closed pane showed, without its styles. A recovery's receipt will do too."""
    from paneproof.dispatch.foreman.paths import our_folder
    from paneproof.panes import closed

    states = (context or Context()).paths.all_states
    return closed.scrollback(receipt, [our_folder(state) for state in states])


def _jobs(given: Context | None) -> Jobs:
    context = Context.for_one_job(given)

    def dispatcher() -> Dispatcher:
        from paneproof.dispatch.claims import Claims  # A job in tmux never loads it.

        return Claims(context)

    return Jobs(context, dispatcher)


def _sleeping() -> Goal:
    from paneproof.panes.sleeping import SLEEPING

    return SLEEPING
