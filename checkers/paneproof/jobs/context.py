"""What every job is given: the files, the way to Herdr, and the time."""

import os
import shlex
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from paneproof.errors import PaneproofError, Refused
from paneproof.herdr import Herdr
from paneproof.proof.evidence import Json, Look, Vacancy
from paneproof.proof.policy import Clearance, Policy
from paneproof.proof.verdict import proofs_in, refusals_in
from paneproof.store.paths import Paths
from paneproof.text.safe import quoted

StrPath = str | os.PathLike[str]


class Context:
    """The foreman's global options. Whatever is left out follows its rules and Herdr's."""

    def __init__(
        self,
        *,
        state: StrPath | None = None,
        config: StrPath | None = None,
        herdr_bin: StrPath | None = None,
        socket: StrPath | None = None,
        now: str | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self.now = _timestamp(now)
        self.paths = Paths(_text(state), _text(config))
        program = _text(herdr_bin) or os.environ.get("FOREMAN_HERDR_BIN") or None
        self.herdr = Herdr(socket_path=_text(socket), program=program, trace=trace)

    @property
    def herdr_program(self) -> str | None:
        """The program that was named, in a form that works from any folder."""
        program = self.herdr.program
        return os.path.abspath(program) if program and os.sep in program else program

    def command(self, *words: str) -> str:
        """A shell command that runs paneproof on the same state and Herdr."""
        herdr = ["--herdr-bin", self.herdr_program] if self.herdr_program else []
        return shlex.join(["paneproof", words[0], "--state", self.paths.state, *herdr, *words[1:]])


def _text(path: StrPath | None) -> str | None:
    return os.fspath(path) if path else None


def _timestamp(given: str | None) -> str:
    """Written in the one form that the foreman reads under every Python."""
    if not given:
        return datetime.now(UTC).isoformat()
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        moment = None
    offset = moment.utcoffset() if moment else None
    if moment is None or offset is None or offset % timedelta(minutes=1):
        message = f"--now is {quoted(given)}, not a time with an offset like 2027-01-02T09:30:00Z."
        raise PaneproofError("usage_error", message)
    return moment.isoformat()


def clear(policy: Policy, case: Any, look: Look | Vacancy) -> Clearance:
    """Run every checker of the policy, and raise `Refused` unless each gave its proof."""
    verdicts = policy.check(case, look)
    if refusals_in(verdicts):
        raise Refused(verdicts)
    return Clearance(policy.job, look, proofs_in(verdicts))


def preview(clearance: Clearance) -> Json:
    """What a dry run reports."""
    return {
        "dry_run": True,
        "pane_id": clearance.look.subject.pane_id,
        "would_close": isinstance(clearance.look, Look),
        "proofs": [proof.as_json() for proof in clearance.proofs],
    }


def checked_reason(given: str) -> str:
    if not (reason := given.strip()) or not reason.isprintable():
        raise PaneproofError("usage_error", "--reason must be one line that is not blank.")
    return reason


def ending_flags(endings: Sequence[str]) -> list[str]:
    return [f"--prompt-ending={ending}" for ending in endings]
