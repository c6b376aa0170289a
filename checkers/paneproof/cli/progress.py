"""A progress bar on stderr. A run that ends soon shows none, and never loads what draws it."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

PATIENCE = 0.5  # seconds before the bar shows


class ProgressBar(ExitStack):
    def __init__(self, label: str) -> None:
        super().__init__()
        self._label, self._start = label, time.monotonic()
        self._bar: Bar | None = None

    def advance(self, done: int, total: int) -> None:
        """Say that `done` of `total` items are finished."""
        if self._bar is None:
            if time.monotonic() < self._start + PATIENCE or not (
                sys.stderr and sys.stderr.isatty()
            ):
                return
            from rich.console import Console
            from rich.progress import Progress as Bar

            self._bar = self.enter_context(Bar(console=Console(stderr=True), transient=True))
            self._bar.add_task(self._label)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
