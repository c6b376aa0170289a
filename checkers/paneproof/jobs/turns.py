"""Keeps one probe's close from coming between another probe's look and its key or its close.

Herdr answers nothing while it closes a pane, which for a running agent can take most of a second.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._busy = 0

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._changed:
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """From within `together`: wait until every other probe has finished, or waits too."""
        with self._changed:
            self._busy -= 1
            try:
                self._changed.wait_for(lambda: self._busy == 0)
                yield
            finally:
                self._busy += 1
