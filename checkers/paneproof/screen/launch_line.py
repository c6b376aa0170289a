"""Finds the line on which a shell launched a program, and any prompt that has come since.

The launch line shows what this shell's prompt looks like. A later row that has most of its words
and signs, in order, is a prompt too.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, pairwise
from typing import NamedTuple

SIGILS = tuple("$#%>❯")  # the signs that most prompts end in
RIGHT_PROMPT_GAP = " " * 12  # A narrower gap may be the indentation of a command.
_TOKEN = re.compile(r"\d+|[^\W\d]+|(\S)\1*")  # a number, a word, or a run of one sign
_UP_TO_SIGIL = re.compile(r".*?[$#%>❯](?= |$)")
_SIGN_AND_WORD = re.compile(r"[^\w\s\ue000-\uf8ff] +[A-Za-z]")  # but not a font's icon
_OPTION = re.compile(r"\s+-[-\n]*[A-Za-z]")
_UPPER_ROWS = 3  # of a prompt that has several
_MAX_ROWS = 200  # more than any error, backtrace and prompt take together
_MAX_TOKENS = 64  # Only so many of a row are compared.
_MAX_LENGTH = 1000  # Only so many characters are kept on each side of a program's name.


class Mention(NamedTuple):
    """A place where a program's name stands as a word, and so where it may have been launched."""

    start: int
    end: int
    before: str  # its row, up to the name
    after: str  # the rest of its row


class LaunchLine(NamedTuple):
    """The row on which we launched an agent."""

    above: list[str]  # the rows just above it, which hold the rest of a tall prompt
    prompt: str
    command: str
    end: int  # where the program's name ends in the text
    repeated: bool  # whether the agent was launched at another such prompt too


class Likeness(NamedTuple):
    """How much of a prompt a row repeats."""

    share: float  # of the prompt's tokens
    end: int  # where in the row the last of them ends
    has_last: bool  # whether that is the prompt's own last token

    @property
    def is_close(self) -> bool:
        return self.share >= 0.6


def find_mentions(text: str, program: str) -> Iterator[Mention]:
    """From the top down. A name may be broken over two rows, or be a package's: `@org/x-cli@2`."""
    first, *rest = map(re.escape, program)
    name = rf"{first}(?<![\w.-].)" + "".join(rf"\n?{each}" for each in rest)
    for found in re.finditer(rf"{name}(-\w+)?(@[^\s;&|]+)?(?![^\s;&|)])", text):
        start, end = found.span()
        row = text[max(0, start - _MAX_LENGTH) : start].rpartition("\n")[2]
        before = re.sub(r"@[\w-]+/$", "", row)
        if before != row or not found[1]:
            yield Mention(start, end, before, text[end : end + _MAX_LENGTH].partition("\n")[0])


def find_launch(text: str, program: str, banner: str | None = None) -> LaunchLine | None:
    """Find where we launched `program`. Below its `banner`, the rows are its own."""
    text = re.split(banner or ">_ OpenAI Codex", text, maxsplit=1)[0]
    mentions = list(find_mentions(text, program))
    found = [each for each in mentions if _OPTION.match(text, each.end)] or [
        each for each in mentions if not (each.after.strip() or each.before.endswith("/"))
    ]
    if not found:
        return None
    # A line typed before the first prompt is echoed bare, and then drawn again after it.
    by_row = {each.start - len(each.before): each for each in reversed(found[-_MAX_ROWS:])}
    prompted = sorted(each for each in by_row.values() if each.before.strip())
    # A greeting, a warning or an argument can name the program too.
    prompted.sort(key=lambda each: not each.before.rstrip().endswith(SIGILS))
    launch, *others = prompted or found[-1:]
    repeated = any(likeness(launch.before, other.before).is_close for other in others)
    rows = [row for row in text[: launch.start].split("\n") if row.strip()] or [""]
    words = rows[-1].split()
    if launch.before.endswith("/"):
        words.pop()  # the program's folder
    while words and re.match(r"[A-Z_]+=", words[-1]):
        words.pop()
    above, command = rows[-1 - _UPPER_ROWS : -1], program + launch.after
    return LaunchLine(above, " ".join(words), command, launch.end, repeated)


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


def is_wrapped(prompt: str, start: str, rest: str) -> bool:
    """Whether the terminal broke one prompt over these two rows."""
    first, second, whole = (likeness(prompt, row) for row in (start, rest, start + rest))
    no_command = len(start[first.end :].split()) <= 1 or len(rest.split()) == 1
    return whole.has_last and not first.has_last and first.share > second.share and no_command


def likeness(prompt: str, row: str) -> Likeness:
    """Compare the two token by token."""
    wanted = tokens_of(prompt)
    *blocks, _ = SequenceMatcher(None, wanted, tokens_of(row), autojunk=False).get_matching_blocks()
    if not blocks:
        return Likeness(0, 0, False)
    last, ends = blocks[-1], [token.end() for token in islice(_TOKEN.finditer(row), _MAX_TOKENS)]
    share = sum(block.size for block in blocks) / len(wanted)
    return Likeness(share, ends[last.b + last.size - 1], last.a + last.size == len(wanted))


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


def tokens_of(text: str) -> list[str]:
    """Its words and signs. Numbers are clocks, counters and exit codes, so all count as 0."""
    tokens = (each[1] or each[0] for each in islice(_TOKEN.finditer(text), _MAX_TOKENS))
    return ["0" if token.isdecimal() else token for token in tokens]
