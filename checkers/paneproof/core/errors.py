"""The two ways in which a job ends badly: a refusal of the evidence, or a fault on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from paneproof.core.model import Json
from paneproof.core.text import redacted
from paneproof.core.verdict import Refusal, Verdict, refusals_in

_TO_FINISH = " To finish, run: "


class PaneproofError(Exception):
    """An error with one of the foreman's codes, such as `state_error`."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details

    def finish_with(self, command: str) -> None:
        """Name the command that finishes the job, as a key and as the message's last words."""
        self.details["next"] = command
        self.message += _TO_FINISH + command

    def copy(self) -> Self:
        """An error of its own for each item of a batch, since each adds its own details."""
        twin = type(self).__new__(type(self), *self.args)
        twin.__dict__.update(self.__dict__, details=dict(self.details))
        return twin

    def as_json(self) -> Json:
        return {"error": self.code, "message": self.message, "details": self.details}


def without_command(message: str, details: Json) -> str:
    """The message as it was before `finish_with`, for a report that shows the command apart."""
    return message.removesuffix(f"{_TO_FINISH}{details.get('next')}")


class Refused(PaneproofError):
    """The evidence falls short. `verdicts` also holds whatever was proved."""

    def __init__(self, verdicts: Sequence[Verdict], code: str | None = None) -> None:
        self.verdicts = list(verdicts)
        self.refusals: list[Refusal] = refusals_in(verdicts)
        super().__init__(
            code or self.refusals[0].rule.error,
            " ".join(refusal.message for refusal in self.refusals),
            refusals=[refusal.as_json() for refusal in self.refusals],
        )


class MultiplexerError(PaneproofError):
    """A server is down, silent or garbled, or it turned a call down. This never means "absent"."""

    CODE = "multiplexer_error"

    def __init__(
        self, message: str, *, silent: bool = False, down: bool = False, **details: Any
    ) -> None:
        super().__init__(self.CODE, redacted(message), **details)
        self.silent = silent  # The call ran past its deadline, and may still be carried out.
        self.down = down  # Nothing listens at the server's socket.


class HerdrError(MultiplexerError):
    """A fault of Herdr's."""

    CODE = "herdr_error"


class PaneUncertain(HerdrError):
    """Herdr gave no clear answer, so it may have made the pane after all."""


class TmuxError(MultiplexerError):
    """A fault of tmux's."""

    CODE = "tmux_error"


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
