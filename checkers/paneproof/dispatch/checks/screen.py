"""Checkers of the snapshot, and that nobody has touched the pane since it was saved.

A snapshot shows a heading, the whole draft, a bootstrap error, and one untouched prompt. Whether
the pane was touched is asked of the kernel first, and then of the screen.
"""

import re
from functools import lru_cache
from itertools import pairwise

from paneproof.agents.codex.composer import COMPOSER
from paneproof.agents.codex.failure import FLAT_HEADING, Failure, Lack, read_failure
from paneproof.checks.pane import visible_text
from paneproof.checks.shell import unless_empty
from paneproof.core import rules
from paneproof.core.model import Absent, File, Look, Screen, Unknown
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.checks.origin import original_shell_pid
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.escapes import UnknownEscape, strip
from paneproof.screen.flat import Flat, flat, shared_length, without_clock
from paneproof.screen.launch_line import (
    RIGHT_PROMPT_GAP,
    LaunchLine,
    find_launch,
    is_wrapped,
    likeness,
    tokens_of,
)

_UP_TO_SIGIL = re.compile(r".*?[$#%>❯](?= |$)")
_SIGN_AND_WORD = re.compile(r"[^\w\s\ue000-\uf8ff] +[A-Za-z]")  # but not a font's icon
_MAX_ROWS = 200  # more than any error, backtrace and prompt take together
_LACKS = {
    Lack.HEADING: (rules.NO_DRAFT, "No draft is shown: there is no `Unsent draft:` heading."),
    Lack.METADATA: (rules.DRAFT_INCOMPLETE, "The draft stops before its launch metadata."),
    Lack.ERROR: (rules.NO_BOOTSTRAP_ERROR, "No `Error: account/read failed` follows the draft."),
}


@proves("The snapshot shows an unsent draft, then an error from before any turn")
def snapshot_shows_failure(evidence: FailedStart) -> Answer:
    failure = failure_in(evidence.snapshot, evidence.record.snapshot)
    if isinstance(failure, Refusal):
        return failure
    # The foreman knows only one failure.
    if failure.is_locked_out and not evidence.dispatch.is_ours:
        return Refusal(*_LACKS[Lack.ERROR], Place(evidence.record.snapshot))
    return Proved(screen_sha256=failure.digest)


@proves("The snapshot ends in one untouched shell prompt", since=3)
def snapshot_is_untouched(evidence: FailedStart) -> Answer:
    failure = failure_in(evidence.snapshot, evidence.record.snapshot)
    if isinstance(failure, Refusal):
        return None
    return use_of_shell(failure, styled_snapshot(evidence), evidence.record.snapshot) or Proved()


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


def styled_snapshot(evidence: FailedStart) -> str:
    """Only for a snapshot in which `failure_in` has found a failure."""
    assert isinstance(evidence.snapshot, File)
    return evidence.snapshot.content.decode("utf-8-sig")


def _launch_of(failure: Failure) -> LaunchLine | None:
    return find_launch(failure.screen.text[: failure.heading], "codex", COMPOSER.banner)


@proves("No key was read after the snapshot, where an input mark can show that", since=2)
def no_key_was_read(look: Look, evidence: FailedStart) -> Answer:
    terminal = look.terminal
    if evidence.mark is None or _is_another_pane(look, evidence):
        return Proved(marked=False)
    if isinstance(terminal, Unknown) or terminal.read_at is None:
        return Refusal(rules.TERMINAL_UNKNOWN, "The terminal's input mark cannot be read.")
    if terminal.read_at != evidence.mark:
        return Refusal(rules.SCREEN_CHANGED, "A key was pressed in the pane after its snapshot.")
    return Proved(marked=True)


def _mark_stands(look: Look, evidence: FailedStart) -> bool:
    """In line mode no process reads a half-typed line, so the mark says nothing of one."""
    if isinstance(look.terminal, Unknown) or look.terminal.line_mode:
        return False
    return evidence.mark is not None and look.terminal.read_at == evidence.mark


def _is_another_pane(look: Look, evidence: FailedStart) -> bool:
    """If so, `shell_is_original` refuses, and no advice on this pane's screen would be right."""
    return look.root is not None and original_shell_pid(evidence) not in (None, look.root.pid)


@proves("The live screen is the snapshot's")
def screen_is_the_snapshots(look: Look, evidence: FailedStart) -> Answer:
    path, text = evidence.record.snapshot, visible_text(look)
    saved = failure_in(evidence.snapshot, path)
    if isinstance(saved, Refusal) or isinstance(text, Refusal):
        return None
    if _is_another_pane(look, evidence):
        return None
    is_untouched = _mark_stands(look, evidence)  # Then the prompt may redraw itself as it likes.
    if is_untouched and _prompt_covers_the_end(saved, text):
        return Proved(screen_sha256=saved.digest)
    live = read_failure(text)
    if not isinstance(live, Failure):
        message = "The pane no longer shows the whole failure."
        return Refusal(rules.SCREEN_CHANGED, message, Place(path))
    if difference := _first_difference(saved, live, in_the_prompt=not is_untouched):
        line, column = saved.screen.position(difference[0])
        then = quoted(saved.screen.line_at(difference[0]))
        now = quoted(_line_without_arguments(live, difference[1]))
        message = f"Line {line} of the snapshot is {then}, and the live screen has {now}."
        return Refusal(rules.SCREEN_CHANGED, message, Place(path, line, column))
    if (
        not is_untouched
        and evidence.outcome
        and evidence.outcome.screen_sha256 not in (None, live.digest)
    ):
        return Refusal(rules.SCREEN_CHANGED, "The screen changed after the first proof.")
    return Proved(screen_sha256=live.digest)


@proves("The prompt is seen to be empty, or a person has vouched for it", since=3)
def prompt_is_empty(look: Look, evidence: FailedStart) -> Answer:
    """The live screen has styles and whole lines, so it can show what the snapshot cannot."""
    path, text = evidence.record.snapshot, visible_text(look)
    saved = failure_in(evidence.snapshot, path)
    if isinstance(saved, Refusal) or isinstance(text, Refusal) or _is_another_pane(look, evidence):
        return None
    if use_of_shell(saved, styled_snapshot(evidence), path):
        return None
    assert isinstance(look.screen, Screen)
    live, readings = read_failure(text), [command_line_after(saved, styled_snapshot(evidence))]
    if isinstance(live, Failure) and not _first_difference(saved, live, in_the_prompt=True):
        if refusal := use_of_shell(live, look.screen.text, path):
            return refusal._replace(place=None)
    elif not _mark_stands(look, evidence):
        return None
    readings += [command_line_after(live, look.screen.text)] if isinstance(live, Failure) else []
    # Typed text has been refused above, or the mark denies it.
    seen = CommandLine.EMPTY in readings
    reading = CommandLine.EMPTY if seen else CommandLine.UNCLEAR
    return unless_empty(reading, is_vouched=evidence.record.vouched) or Proved(seen=seen)


def _line_without_arguments(live: Failure, offset: int) -> str:
    """What differs after the error may be a command, whose arguments can hold a secret."""
    text = live.screen.text
    more = re.match(r"(\S+) +\S", text[offset:]) if offset >= live.error_end else None
    if not more:
        return live.screen.line_at(offset)
    return f"{Flat(text[: offset + more.end(1)]).line_at(offset)} …"


def _first_difference(
    saved: Failure, live: Failure, *, in_the_prompt: bool
) -> tuple[int, int] | None:
    """The offsets in the snapshot and in the live screen at which their contents part."""
    above = [flat(each.screen.text[: each.heading]) for each in (saved, live)]

    def offsets(past_heading: int) -> tuple[int, int]:
        then, now = (len(each) + past_heading for each in above)
        return saved.screen.start(then), live.screen.start(now)

    if not _end_alike(*above):
        return offsets(-shared_length(above[0][::-1], above[1][::-1]) - 1)
    # Only the unwrapped live text shows where the error stops and the prompt starts.
    fixed = flat(live.screen.text[live.heading : live.error_end])
    shared = shared_length(saved.screen.flat[len(above[0]) :], fixed)
    if shared < len(fixed):
        return offsets(shared)
    if not in_the_prompt:  # A snapshot with a mark is one of ours, so it is unwrapped too.
        is_longer = len(flat(saved.screen.text[saved.heading : saved.error_end])) > shared
        return offsets(shared) if is_longer else None
    end = saved.screen.end(len(above[0]) + shared)
    prompts = saved.screen.text[end:], live.screen.text[live.error_end :]
    if without_clock(prompts[0]) == without_clock(prompts[1]):
        return None
    shared += shared_length(flat(prompts[0]), flat(prompts[1]))
    return saved.screen.end(len(above[0]) + shared), offsets(shared)[1]


def _prompt_covers_the_end(saved: Failure, text: str) -> bool:
    """Whether the screen is the snapshot's, but for a prompt drawn over the failure's last rows.

    A prompt that took two rows takes one in a wider pane. zsh does not know that, so it goes up
    one row too many before it draws the prompt again.
    """
    was, live = saved.screen, Flat(text)
    above, start = flat(was.text[: saved.heading]), live.flat.find(FLAT_HEADING)
    if start < 0 or not _end_alike(above, live.flat[:start]):
        return False
    kept = shared_length(flat(was.text[saved.heading : saved.error_end]), live.flat[start:])
    lost = was.text[was.end(len(above) + kept) : saved.error_end]
    rest = text[live.end(start + kept) :]
    # A line that stops short has been rewritten. One that ran on into an erased row has not.
    stops_short = _starts_a_line(rest) and not _starts_a_line(lost)
    is_no_longer = _lines_in(rest) <= _lines_in(was.text[saved.error_end :])
    return bool(lost) and not stops_short and is_no_longer


def _end_alike(one: str, other: str) -> bool:
    """Either text may reach further back into the scrollback."""
    return one.endswith(other) or other.endswith(one)


def _starts_a_line(text: str) -> bool:
    return text.lstrip(" ").startswith("\n")


def _lines_in(text: str) -> int:
    return sum(bool(line.strip()) for line in text.split("\n"))


def find_second_prompt(launch: LaunchLine | None, after: str, output_rows: int = 0) -> int | None:
    """The row, from 0, on which a line was submitted in the text `after` the agent's exit.

    The first `output_rows` rows are known to start inside the agent's own words.
    """
    numbered = enumerate(row.partition(RIGHT_PROMPT_GAP)[0] for row in after.split("\n"))
    rows = [(number, row) for number, row in numbered if number and row.strip()]
    if len(rows) > _MAX_ROWS:
        return rows[_MAX_ROWS][0]
    if len(rows) < 2:
        return None
    last = rows.pop()[1]
    if not (launch and launch.prompt):  # With the launch line out of view, go by the last row.
        guess = _UP_TO_SIGIL.match(last)
        launch = LaunchLine([], guess[0] if guess else last, "", 0, False)
    if is_wrapped(launch.prompt, rows[-1][1], last):
        last = rows.pop()[1] + last
    for number, row in rows:
        exact = _starts_with(launch.prompt, row)
        found = exact or (number >= output_rows and _resembles(launch.prompt, last, row))
        if found and not any(_repeats(launch.prompt, above, row) for above in launch.above):
            return number
    # Two tall prompts show by their upper rows, however much their lower rows differ.
    if launch.above and rows and _repeats(launch.prompt, launch.above[-1], rows[-1][1]):
        for (_, upper), (number, _) in pairwise(rows):
            if tokens_of(upper) == tokens_of(rows[-1][1]):
                return number
    return None


def _resembles(prompt: str, last: str, row: str) -> bool:
    """The last row is a prompt too, and the better model where a theme redrew the launch line."""
    if len(prompt) == 1 and _SIGN_AND_WORD.match(row):  # A failure can swap a prompt's one sign.
        return True
    return likeness(prompt, row).is_close or _starts_with(last, row)


def _repeats(prompt: str, above: str, row: str) -> bool:
    """Whether `row` repeats one that stood above the launch line as a part of its prompt."""
    above = above.partition(RIGHT_PROMPT_GAP)[0]
    if not above.strip() or likeness(above, prompt).share == 1:  # The prompt was drawn twice.
        return False
    if _starts_with(prompt, above):
        if len(above.split()) < len(prompt.split()) + 3:  # It was an earlier command.
            return False
    elif _starts_with(prompt, row):
        return False
    return likeness(above, row).share >= 0.75


def _starts_with(prompt: str, row: str) -> bool:
    tokens = tokens_of(prompt)
    return tokens_of(row)[: len(tokens)] == tokens
