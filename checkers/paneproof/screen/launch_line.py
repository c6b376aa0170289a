"""Finds where a shell launched an agent, and whether it has shown more than one prompt since.

The launch line shows what this shell's prompt looks like. A later row that has most of its words
and signs, in order, is a prompt too.
"""

import re
from difflib import SequenceMatcher
from itertools import islice, pairwise
from typing import NamedTuple

SIGILS = tuple("$#%>❯")  # the signs that most prompts end in
_TOKEN = re.compile(r"\d+|[^\W\d]+|(\S)\1*")  # a number, a word, or a run of one sign
_UP_TO_SIGIL = re.compile(r".*?[$#%>❯](?= |$)")
_SIGN_AND_WORD = re.compile(r"[^\w\s\ue000-\uf8ff] +[A-Za-z]")  # but not a font's icon
_BANNER = ">_ OpenAI Codex"  # below it, --no-alt-screen leaves a copy of the draft
RIGHT_PROMPT_GAP = " " * 12  # A narrower gap may be the indentation of a command.
_UPPER_ROWS = 3
_MAX_ROWS = 200  # more than any error, backtrace and prompt take together
_MAX_TOKENS = 64  # of a row, to compare


class LaunchLine(NamedTuple):
    """The row on which the agent was started."""

    above: list[str]  # the rows just above it, which hold the rest of a tall prompt
    prompt: str
    command: str
    end: int  # where the program's name ends in the text
    repeated: bool


class Likeness(NamedTuple):
    """How much of a prompt a row repeats."""

    share: float  # of the prompt's tokens
    end: int  # where in the row the last of them ends
    has_last: bool  # whether that is the prompt's own last token

    @property
    def is_close(self) -> bool:
        return self.share >= 0.6


def find_launch(text: str, program: str) -> LaunchLine | None:
    """Find where `program` was started. The terminal may have broken its name over two rows."""
    text = text.partition(_BANNER)[0]
    name = "\n?".join(map(re.escape, program))
    found = list(re.finditer(rf"(?<![\w.-]){name}(?=\s+-[-\n]*[A-Za-z])", text)) or list(
        re.finditer(rf"(?<![\w./-]){name}(?= *$)", text, re.MULTILINE)
    )
    if not found:
        return None
    # A line typed before the first prompt is echoed bare, and then drawn again after it.
    prompted: dict[int, tuple[str, re.Match[str]]] = {}
    for each in found[-_MAX_ROWS:]:
        start = text.rfind("\n", 0, each.start()) + 1
        if before := text[start : each.start()].strip():
            prompted.setdefault(start, (before, each))
    # A greeting, a warning or an argument can name the program too.
    launches = sorted(prompted.values(), key=lambda each: not each[0].endswith(SIGILS))
    first, match = launches[0] if launches else ("", found[-1])
    repeated = any(likeness(first, other).is_close for other, _ in launches[1:])
    rows = [row for row in text[: match.start()].split("\n") if row.strip()] or [""]
    words = rows[-1].split()
    if text.endswith("/", 0, match.start()):
        words.pop()  # the program's folder
    while words and re.match(r"[A-Z_]+=", words[-1]):
        words.pop()
    command = text[match.start() :].partition("\n")[0]
    return LaunchLine(rows[-1 - _UPPER_ROWS : -1], " ".join(words), command, match.end(), repeated)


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
            if _tokens(upper) == _tokens(rows[-1][1]):
                return number
    return None


def is_wrapped(prompt: str, start: str, rest: str) -> bool:
    """Whether the terminal broke one prompt over these two rows."""
    first, second, whole = (likeness(prompt, row) for row in (start, rest, start + rest))
    no_command = len(start[first.end :].split()) <= 1 or len(rest.split()) == 1
    return whole.has_last and not first.has_last and first.share > second.share and no_command


def likeness(prompt: str, row: str) -> Likeness:
    """Compare the two token by token."""
    wanted = _tokens(prompt)
    *blocks, _ = SequenceMatcher(None, wanted, _tokens(row), autojunk=False).get_matching_blocks()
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
    tokens = _tokens(prompt)
    return _tokens(row)[: len(tokens)] == tokens


def _tokens(text: str) -> list[str]:
    """Numbers are clocks, counters and exit codes, so they all count as the same."""
    tokens = (each[1] or each[0] for each in islice(_TOKEN.finditer(text), _MAX_TOKENS))
    return ["0" if token.isdecimal() else token for token in tokens]
