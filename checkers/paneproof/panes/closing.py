"""`check`, `close` and `sweep`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta

from paneproof.context import Context
from paneproof.core.errors import MultiplexerError, PaneproofError
from paneproof.host import locks, writer
from paneproof.mux.base import Multiplexer
from paneproof.panes import servers
from paneproof.panes.durations import seconds_in
from paneproof.panes.handover import hand_over, recoverable
from paneproof.panes.judge import Judge
from paneproof.panes.places import closed_folder
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.screen.safe import quoted

_PATIENCE = 120.0  # seconds to wait for another `close` or `sweep`


def check(
    panes: str | Iterable[str] | None = None, context: Context | None = None
) -> list[PaneResult]:
    """A verdict for each of these panes, or with None for every pane. It changes nothing."""
    context = context or Context()
    found = servers.running(context) if panes is None else servers.named(context, panes)
    return [each for mux, ids in found.items() for each in _check(Judge(context, mux), ids)]


def close(panes: str | Iterable[str], context: Context | None = None) -> list[PaneResult]:
    """Prove, archive and close each of these panes. One pane's failure does not stop the rest."""
    context = context or Context()
    found = servers.named(context, panes)
    with one_closer():
        return [each for mux, ids in found.items() for each in _close(Judge(context, mux), ids)]


def sweep(
    context: Context | None = None,
    *,
    idle: str | float | timedelta = "2h",
    dry_run: bool = False,
    confirm: Callable[[Sequence[PaneResult]], bool] | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[PaneResult]:
    """Close every pane that is out of view, has been idle for this long, and holds no work.

    `confirm` is shown a dry run, and only the panes that it saw as closable are then closed.
    `on_progress` is told how many of how many proved panes of a server are done with.
    """
    context, seconds = context or Context(), _seconds(idle)
    if not (dry_run or confirm):
        with one_closer():
            return [
                each
                for mux, ids in servers.running(context).items()
                for each in _close(Judge(context, mux, seconds), ids, on_progress)
            ]
    found = servers.running(context).items()
    seen = {mux: _check(Judge(context, mux, seconds), ids) for mux, ids in found}
    results = [each for of_one_server in seen.values() for each in of_one_server]
    if dry_run or not (confirm and confirm(results)):
        return results
    with one_closer():
        return [
            each
            for mux, shown in seen.items()
            for each in _close_as_shown(context, mux, seconds, shown, on_progress)
        ]


def one_closer() -> AbstractContextManager[None]:
    """The lock that keeps two runs from closing the same pane."""
    try:
        writer.make_folder(closed_folder())
    except OSError as error:
        message = f"{closed_folder()} cannot be made: {error.strerror}."
        raise PaneproofError("state_error", message) from None
    return locks.exclusive(closed_folder(), _PATIENCE)


def _check(judge: Judge, ids: Sequence[str] | MultiplexerError) -> list[PaneResult]:
    if isinstance(ids, MultiplexerError):
        return [PaneResult("", judge.mux.name, error=ids)]
    return hand_over(judge, judge.check(ids), dry_run=True)


def _close(
    judge: Judge,
    ids: Sequence[str] | MultiplexerError,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[PaneResult]:
    if isinstance(ids, MultiplexerError):
        return _check(judge, ids)
    results = {each.pane_id: each for each in judge.close(ids, on_progress)}
    # The other closes took time, so a pane is looked at again before it goes to its recovery.
    claimed = judge.check([key for key, each in results.items() if recoverable(judge, each)])
    recovered = hand_over(
        judge, [each for each in claimed if recoverable(judge, each)], dry_run=False
    )
    return list((results | {each.pane_id: each for each in recovered}).values())


def _close_as_shown(
    context: Context,
    mux: Multiplexer,
    idle: float,
    shown: list[PaneResult],
    on_progress: Callable[[int, int], None],
) -> list[PaneResult]:
    agreed = {
        each.pane_id: each.terminal_id for each in shown if each.verdict is PaneVerdict.CLOSABLE
    }
    ends = _close(Judge(context, mux, idle, agreed), list(agreed), on_progress)
    return list({each.pane_id: each for each in (*shown, *ends)}.values())


def _seconds(idle: str | float | timedelta) -> float:
    if isinstance(idle, timedelta):
        idle = idle.total_seconds()
    seconds = seconds_in(idle) if isinstance(idle, str) else idle
    if seconds is None or not 0 <= seconds < float("inf"):
        message = f"The idle time is {quoted(idle)}, not a length such as 0s, 90m, 2h or 3d."
        raise PaneproofError("usage_error", message)
    return seconds
