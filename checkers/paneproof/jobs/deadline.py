"""Spares a batch from waiting out a silent Herdr once for each of its items."""

from collections.abc import Iterator
from contextlib import contextmanager

from paneproof.errors import HerdrSilent, PaneproofError
from paneproof.proof.evidence import Json


class OneDeadline:
    def __init__(self) -> None:
        self._silence: tuple[str, Json] | None = None

    @contextmanager
    def step(self, *, needs_herdr: bool = True) -> Iterator[None]:
        """Once a step has met silence, each later one fails at once, with an error of its own."""
        if self._silence and needs_herdr:
            message, details = self._silence
            raise HerdrSilent(message, **details)
        try:
            yield
        except PaneproofError as error:
            for cause in (error, error.__cause__):
                if isinstance(cause, HerdrSilent):
                    self._silence = cause.message, dict(cause.details)
            raise
