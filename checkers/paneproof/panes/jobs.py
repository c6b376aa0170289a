"""`check`, `close`, `sleep`, `sweep` and `pin`, on every server of a desk."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from paneproof.core import rules
from paneproof.core.errors import MultiplexerError, PaneproofError, Refused
from paneproof.core.model import Json, Look, Subject
from paneproof.core.text import quoted, seconds_in
from paneproof.core.verdict import Refusal
from paneproof.executor import notes
from paneproof.executor.desk import Desk
from paneproof.executor.observer import look_at
from paneproof.mux.base import Multiplexer
from paneproof.panes import targets
from paneproof.panes.judge import CLOSING, Dispatcher, Goal, Judge, Meant, OnProgress
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.panes.targets import Targets

Plan = list[tuple[Judge, Meant]]


class Jobs:
    """`dispatcher` is called only for a server whose panes a dispatch can claim."""

    def __init__(self, desk: Desk, dispatcher: Callable[[], Dispatcher]) -> None:
        self._desk, self._dispatcher = desk, dispatcher

    def check(self, named: Targets | None) -> list[PaneResult]:
        found, faults = self._find(named)
        plan = [(self._judge(mux, CLOSING), dict.fromkeys(ids)) for mux, ids in found.items()]
        return [result.as_checked() for result in _check(plan)] + faults

    def act(self, goal: Goal, named: Targets, dry_run: bool) -> list[PaneResult]:
        found = targets.named(self._desk, named, several=False)
        plan: Plan = [(self._judge(mux, goal), dict.fromkeys(ids)) for mux, ids in found.items()]
        return _check(plan) if dry_run else _act(plan, lambda done, total: None)

    def sweep(
        self,
        goal: Goal,
        named: Targets | None,
        idle: str | float | timedelta,
        confirm: Callable[[Sequence[PaneResult]], bool] | None,
        on_progress: OnProgress,
    ) -> list[PaneResult]:
        """A dead pane is closed, whatever the goal. `confirm` is shown a dry run first."""
        seconds, plan = seconds_of(idle, "idle time"), Plan()
        found, faults = self._find(named)
        for mux, ids in found.items():
            may_keep_dead = goal is not CLOSING and mux.ends_with_its_last_pane
            dead = {each.id for each in mux.listing() if each.dead} if may_keep_dead else set()
            for aim, group in ((goal, set(ids) - dead), (CLOSING, dead)):
                if meant := dict.fromkeys(each for each in ids if each in group):
                    plan.append((self._judge(mux, aim, seconds), meant))
        if confirm is None:
            return _act(plan, on_progress) + faults
        shown = [judge.check(meant) for judge, meant in plan]
        results = [result for of_one_judge in shown for result in of_one_judge] + faults
        if not confirm(results):
            return results
        agreed: Plan = [
            (judge, {e.pane_id: e.terminal_id for e in seen if e.verdict is PaneVerdict.CLOSABLE})
            for (judge, _), seen in zip(plan, shown, strict=True)
        ]
        ends = {each.pane_id: each for each in _act(agreed, on_progress)}
        return [ends.get(each.pane_id, each) for each in results]

    def _find(self, named: Targets | None) -> tuple[dict[Multiplexer, list[str]], list[PaneResult]]:
        """The ids by their server, and a result for each server that cannot be asked."""
        if named is not None:
            return targets.named(self._desk, named, several=True), []
        found, faults = {}, []
        for mux, listing in targets.running(self._desk).items():
            if isinstance(listing, MultiplexerError):
                faults.append(PaneResult("", mux.name, error=listing))
            else:
                found[mux] = [each.id for each in listing]
        return found, faults

    def _judge(self, mux: Multiplexer, goal: Goal, idle: float | None = None) -> Judge:
        dispatcher = self._dispatcher() if mux.hosts_dispatches else None
        return Judge(self._desk, mux, dispatcher, goal, idle)


def _check(plan: Sequence[tuple[Judge, Meant]]) -> list[PaneResult]:
    return [result for judge, meant in plan for result in judge.check(meant)]


def _act(plan: Plan, on_progress: OnProgress) -> list[PaneResult]:
    from paneproof.panes.receipts import one_closer  # `check` need not load it.

    with one_closer():
        return [result for judge, meant in plan for result in judge.act(meant, on_progress)]


def seconds_of(length: str | float | timedelta, what: str) -> float:
    """Raises unless it is a length of time. `what` names it in the error."""
    if isinstance(length, timedelta):
        length = length.total_seconds()
    seconds = seconds_in(length) if isinstance(length, str) else length
    if seconds is None or not 0 <= seconds < float("inf"):
        message = f"The {what} is {quoted(length)}, not a length such as 0, 90m, 1h30m or 3d."
        raise PaneproofError("usage_error", message)
    return seconds


def set_pin(desk: Desk, target: str | None, pinned: bool) -> Json:
    """With no target, it is the caller's own pane."""
    if target is None:
        mux, pane_id = targets.callers_own(desk)
    else:
        [(mux, [pane_id])] = targets.named(desk, target, several=False).items()
    if not isinstance(look := look_at(mux, Subject("", pane_id)), Look):
        message = f"The {mux.name} server has no pane {pane_id}."
        raise Refused([Refusal(rules.NO_SUCH_PANE, message)])
    (notes.pin if pinned else notes.unpin)(look)
    return {"pane_id": pane_id, "name": look.pane.name, "pinned": pinned}
