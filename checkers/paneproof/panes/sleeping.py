"""The goal of a sleep, and `wake`."""

from collections.abc import Sequence

from paneproof.executor.sleepers import SLEEP_ACT
from paneproof.mux.base import Multiplexer
from paneproof.panes.judge import Goal
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.panes.sleep import SLEEP

SLEEPING = Goal("sleep", SLEEP, SLEEP_ACT, PaneVerdict.ASLEEP)


def wake(mux: Multiplexer, pane_ids: Sequence[str]) -> list[PaneResult]:
    raise NotImplementedError
