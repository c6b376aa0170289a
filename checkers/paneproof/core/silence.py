"""Spares a batch from waiting out a silent server once for each of its items."""

from collections.abc import Iterator
from contextlib import contextmanager

from paneproof.core.errors import MultiplexerError, PaneproofError


class SilenceGuard:
    """Once one step has met silence, each later one fails at once, with the same error."""

    def __init__(self) -> None:
        self._silence: MultiplexerError | None = None

    @contextmanager
    def step(self, *, needs_server: bool = True) -> Iterator[None]:
        if self._silence and needs_server:
            raise self._silence.copy()
        try:
            yield
        except PaneproofError as error:
            for cause in (error, error.__cause__):
                if isinstance(cause, MultiplexerError) and cause.silent:
                    self._silence = cause.copy()
            raise
