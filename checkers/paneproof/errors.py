"""The two ways in which a job ends badly: a refusal of the evidence, or a fault on the way."""

from collections.abc import Sequence
from typing import Any

from paneproof.proof.evidence import Json
from paneproof.proof.verdict import Refusal, Verdict, refusals_in
from paneproof.text.safe import redacted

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


class HerdrError(PaneproofError):
    """Herdr is down, silent or garbled, or it turned a call down. This never means "absent"."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__("herdr_error", redacted(message), **details)


class HerdrSilent(HerdrError):
    """A call ran past its deadline. Herdr may still carry it out."""
