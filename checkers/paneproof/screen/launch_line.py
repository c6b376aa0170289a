"""Finds the line on which a shell launched a program, and compares other rows with its prompt.

The launch line shows what this shell's prompt looks like. A later row that has most of its words
and signs, in order, is a prompt too.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

SIGILS = tuple("$#%>❯")  # A sigil is one of the signs that most prompts end in.
RIGHT_PROMPT_GAP = " " * 12  # A narrower gap may be the indentation of a command.
_TOKEN = re.compile(r"\d+|[^\W\d]+|(\S)\1*")  # a number, a word, or a run of one sign
_OPTION = re.compile(r"\s+-[-\n]*[A-Za-z]")
_UPPER_ROWS = 3  # of a prompt that has several
_MAX_MENTIONS = 200  # Only the last so many are compared with each other.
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
    text = re.split(banner, text, maxsplit=1)[0] if banner else text
    mentions = list(find_mentions(text, program))
    found = [each for each in mentions if _OPTION.match(text, each.end)] or [
        each for each in mentions if not (each.after.strip() or each.before.endswith("/"))
    ]
    if not found:
        return None
    # A line typed before the first prompt is echoed bare, and then drawn again after it.
    by_row = {each.start - len(each.before): each for each in reversed(found[-_MAX_MENTIONS:])}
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


def tokens_of(text: str) -> list[str]:
    """Its words and signs. Numbers are clocks, counters and exit codes, so all count as 0."""
    tokens = (each[1] or each[0] for each in islice(_TOKEN.finditer(text), _MAX_TOKENS))
    return ["0" if token.isdecimal() else token for token in tokens]
