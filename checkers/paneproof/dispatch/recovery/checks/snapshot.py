"""Checkers of the saved screen: heading, whole draft, bootstrap error, one untouched prompt."""

from functools import lru_cache

from paneproof.agents.codex.failure import Failure, Lack, read_failure
from paneproof.core import rules
from paneproof.core.model import Absent, File, Unknown
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.recovery.case import Case
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.escapes import UnknownEscape, strip
from paneproof.screen.launch_line import LaunchLine, find_launch, find_second_prompt

_LACKS = {
    Lack.HEADING: (rules.NO_DRAFT, "No draft is shown: there is no `Unsent draft:` heading."),
    Lack.METADATA: (rules.DRAFT_INCOMPLETE, "The draft stops before its launch metadata."),
    Lack.ERROR: (rules.NO_BOOTSTRAP_ERROR, "No `Error: account/read failed` follows the draft."),
}


@proves("The snapshot shows an unsent draft, then an error from before any turn")
def snapshot_shows_failure(case: Case) -> Answer:
    failure = failure_in(case.snapshot, case.record.evidence)
    if isinstance(failure, Refusal):
        return failure
    if failure.is_locked_out and not case.dispatch.is_ours:  # The foreman knows only one failure.
        return Refusal(*_LACKS[Lack.ERROR], Place(case.record.evidence))
    return Proved(screen_sha256=failure.digest)


@proves("The snapshot ends in one untouched shell prompt", since=2)
def snapshot_is_untouched(case: Case) -> Answer:
    failure = failure_in(case.snapshot, case.record.evidence)
    if isinstance(failure, Refusal):
        return None
    return use_of_shell(failure, styled_snapshot(case), case.record.evidence) or Proved()


@lru_cache(maxsize=4)  # Several checkers read the same snapshot.
def failure_in(snapshot: File | Absent | Unknown, path: str) -> Failure | Refusal:
    """The parts of the failure that a snapshot shows, or why it shows none."""
    if isinstance(snapshot, Absent):
        return Refusal(rules.SNAPSHOT_UNREADABLE, f"There is no snapshot at {path}.", Place(path))
    if isinstance(snapshot, Unknown):
        return Refusal(rules.SNAPSHOT_UNREADABLE, snapshot.reason, Place(path))
    try:
        failure = read_failure(strip(snapshot.content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        message = f"The snapshot {path} is not UTF-8 text (byte {error.start})."
        return Refusal(rules.SNAPSHOT_UNREADABLE, message, Place(path))
    except UnknownEscape as error:
        message = f"Line {error.line} of the snapshot holds {error}."
        return Refusal(rules.UNKNOWN_ESCAPE, message, Place(path, error.line, 1))
    if isinstance(failure, Failure):
        return failure
    if failure.other_method:
        message = f"Codex failed in {failure.other_method[:60]}, not in account/read."
        return Refusal(rules.OTHER_FAILURE, message, Place(path))
    return Refusal(*_LACKS[failure.lack], Place(path))


def use_of_shell(failure: Failure, styled: str, path: str) -> Refusal | None:
    """Messages give a line and not its text, which could be a password."""
    text, launch = failure.screen.text, _launch_of(failure)
    if launch and launch.repeated:
        place = Place(path, *failure.screen.position(launch.end))
        return Refusal(rules.SHELL_USED, "Codex was launched more than once in this shell.", place)
    error_rows = text.count("\n", failure.cause, failure.error_end) + 1
    if (row := find_second_prompt(launch, text[failure.cause :], error_rows)) is not None:
        line = failure.screen.position(failure.cause)[0] + row
        message = f"The shell was used after Codex exited (line {line})."
        return Refusal(rules.SHELL_USED, message, Place(path, line, 1))
    if command_line_after(failure, styled) is CommandLine.TYPED:
        line = text.rstrip().count("\n") + 1
        message = f"Text is typed at the shell's prompt (line {line})."
        return Refusal(rules.TEXT_TYPED, message, Place(path, line, 1))
    return None


@lru_cache(maxsize=4)  # Several checkers read the same screen.
def command_line_after(failure: Failure, styled: str) -> CommandLine:
    """`styled` is the failure's screen with whatever styles it has."""
    if not failure.screen.text[failure.error_end :].strip():  # No prompt follows the error.
        return CommandLine.UNCLEAR
    return read_command_line(styled, launch=_launch_of(failure))


def styled_snapshot(case: Case) -> str:
    """Only for a snapshot in which `failure_in` has found a failure."""
    assert isinstance(case.snapshot, File)
    return case.snapshot.content.decode("utf-8-sig")


def _launch_of(failure: Failure) -> LaunchLine | None:
    return find_launch(failure.screen.text[: failure.heading], "codex")
