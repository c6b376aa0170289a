"""Tells whether a shell has been used since it launched an agent.

Prompts vary without end, so there is no list of themes. The launch line shows what this prompt
looks like when it takes a command. A later row that has most of its words and signs, in order, is
a prompt too, and what follows them was typed. Any other row is let through: this is a heuristic.
"""

import re
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

_SIGILS = tuple("$#%>❯")
_TOKEN = re.compile(r"\d+|[^\W\d]+|(\S)\1*")  # a number, a word, or a run of one sign
_COMMAND_WORD = re.compile(r"(?!\d+$)[\w./~$'\"-]+(?:=\S*)?")
_INDENTED = re.compile(r"[A-Za-z_.][\w./=-]*( |\Z)|/\S+ [\w-]")
_LONE_SIGN = re.compile(r"[^\w\s\ue000-\uf8ff]─*(?= +[A-Za-z])")  # but not a font's icon
_BANNER = ">_ OpenAI Codex"  # below it, --no-alt-screen leaves a copy of the draft
_RIGHT_PROMPT_WIDTH = 30  # no shell has room for a right-hand prompt on a shorter row
_INDENT = 12  # a narrower gap before a word may be a pasted command's indentation
_UPPER_ROWS = 3
_MAX_ROWS = 200  # more than any error, backtrace and prompt take together
_MAX_TOKENS = 64  # of a row, to compare
_MOST = 0.6


class Launch(NamedTuple):
    """The row on which the agent was started."""

    above: list[str]  # the rows just above it, which hold the rest of a tall prompt
    prompt: str
    command: str
    end: int
    repeated: bool
    gap: int = 0  # the longest run of blanks in its prompt


class Use(NamedTuple):
    row: int  # counted from 0 within the text after the agent's exit
    submitted: bool  # else only typed


class _Likeness(NamedTuple):
    share: float  # of the prompt's tokens that the row has
    end: int  # where in the row the last of them ends
    has_last: bool  # whether that is the prompt's own last token


def find_launch(text: str, program: str) -> Launch | None:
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
    launches = sorted(prompted.values(), key=lambda each: not each[0].endswith(_SIGILS))
    first, match = launches[0] if launches else ("", found[-1])
    repeated = any(_likeness(first, other).share >= _MOST for other, _ in launches[1:])
    rows = [row for row in text[: match.start()].split("\n") if row.strip()] or [""]
    words = rows[-1].split()
    if text.endswith("/", 0, match.start()):
        words.pop()  # the program's folder
    while words and re.match(r"[A-Z_]+=", words[-1]):
        words.pop()
    command = text[match.start() :].partition("\n")[0]
    above = rows[-1 - _UPPER_ROWS : -1]
    gap = max(map(len, re.findall(" +", rows[-1])), default=0)
    return Launch(above, " ".join(words), command, match.end(), repeated, gap)


def find_use(launch: Launch | None, after: str, output_rows: int = 0) -> Use | None:
    """Look for a second prompt, or for typed text, in what follows the agent's exit.

    The first `output_rows` rows are known to start inside the agent's own words.
    """
    gap = launch.gap if launch else 0
    rows = list(enumerate(after.split("\n")))[1:]
    rows = [(number, row) for number, row in rows if _without_right_prompt(row, gap)]
    if not rows:
        return None
    if len(rows) > _MAX_ROWS:
        return Use(rows[_MAX_ROWS][0], submitted=True)
    launch = launch if launch and launch.prompt else _guess_launch(rows[-1][1])
    if launch is None:
        return None
    if len(rows) > 1 and _is_wrapped(launch.prompt, rows[-2][1], rows[-1][1]):
        rows[-2:] = [(rows[-1][0], rows[-2][1] + rows[-1][1])]
    *upper, (last_number, last) = rows
    last = _without_right_prompt(last, gap)
    for number, row in upper:
        if _is_prompt(launch, row, last, exactly=number < output_rows):
            return Use(number, submitted=True)
    if last_number >= output_rows and _has_typed_text(launch, last):
        return Use(last_number, submitted=False)
    return None


def _guess_launch(row: str) -> Launch | None:
    """With the launch line out of view, go by the characters that most prompts end in."""
    words = row.split()
    for count, word in enumerate(words, 1):
        if word.endswith(_SIGILS):
            return Launch([], " ".join(words[:count]), "", 0, False)
    return None


def _without_right_prompt(row: str, own_gap: int) -> str:
    left, gap, right = (row := row.rstrip()).rpartition(" " * max(3, own_gap + 1))
    indented = len(row) - len(left.rstrip()) - len(right) < _INDENT and _INDENTED.match(right)
    return left.rstrip() if gap and len(row) >= _RIGHT_PROMPT_WIDTH and not indented else row


def _is_wrapped(prompt: str, start: str, rest: str) -> bool:
    """Whether the terminal broke one prompt over these two rows."""
    first, second, whole = (_likeness(prompt, row) for row in (start, rest, start + rest))
    no_command = len(start[first.end :].split()) <= 1 or len(rest.split()) == 1
    return whole.has_last and not first.has_last and first.share > second.share and no_command


def _is_prompt(launch: Launch, row: str, last: str, exactly: bool) -> bool:
    """The last row is a prompt too, and the better model where a theme redrew the launch line."""
    if exactly:
        found = _starts_with(launch.prompt, row)
    else:
        found = (
            _likeness(launch.prompt, row).share >= _MOST
            or _starts_with(last, row)
            or len(_swapped_sign(launch, row)) == 1
        )
    return found and not any(_repeats(launch, above, row) for above in launch.above)


def _repeats(launch: Launch, above: str, row: str) -> bool:
    """Whether `row` repeats one that stood above the launch line as a part of its prompt."""
    if _starts_with(launch.prompt, above):
        if len(above.split()) < 4:  # It was an earlier command.
            return False
    elif _starts_with(launch.prompt, row):
        return False
    return _likeness(above, row).share >= 0.75


def _has_typed_text(launch: Launch, row: str) -> bool:
    likeness = _likeness(launch.prompt, row)
    if likeness.share >= _MOST:
        # Some prompts swap their last word after a failure.
        rest = row[likeness.end :].split()[0 if likeness.has_last else 1 :]
    elif swapped := _swapped_sign(launch, row):
        rest = row[len(swapped) :].split()
    elif launch.command and (guess := _guess_launch(row)):  # A transient prompt is unlike it.
        return _has_typed_text(guess, row)
    else:
        return False
    if not rest or _tokens(launch.command)[-len(typed := _tokens(" ".join(rest))) :] == typed:
        return False  # The launch line ends in the same right-hand prompt.
    # After a sigil, anything from a keyboard is input. A prompt that ends in a folder or a
    # branch can grow, so there it takes a word that could be part of a command.
    if launch.prompt.endswith(_SIGILS):
        return any(char.isascii() or char.isalnum() for char in "".join(rest))
    return any(map(_COMMAND_WORD.fullmatch, rest))


def _swapped_sign(launch: Launch, row: str) -> str:
    """A prompt of one sign has nothing else to be known by, so any sign before a word counts."""
    match = _LONE_SIGN.match(row)
    return match[0] if match and len(launch.prompt) == 1 else ""


def _starts_with(prompt: str, row: str) -> bool:
    tokens = _tokens(prompt)
    return _tokens(row)[: len(tokens)] == tokens


def _likeness(prompt: str, row: str) -> _Likeness:
    wanted = _tokens(prompt)
    *blocks, _ = SequenceMatcher(None, wanted, _tokens(row), autojunk=False).get_matching_blocks()
    if not blocks:
        return _Likeness(0, 0, False)
    last, ends = blocks[-1], [token.end() for token in islice(_TOKEN.finditer(row), _MAX_TOKENS)]
    share = sum(block.size for block in blocks) / len(wanted)
    return _Likeness(share, ends[last.b + last.size - 1], last.a + last.size == len(wanted))


def _tokens(text: str) -> list[str]:
    """Numbers are clocks, counters and exit codes, so they all count as the same."""
    tokens = (each[1] or each[0] for each in islice(_TOKEN.finditer(text), _MAX_TOKENS))
    return ["0" if token.isdecimal() else token for token in tokens]
