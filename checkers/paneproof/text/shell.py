"""Tells whether a shell has been used since it launched an agent.

Prompts vary without end, so there is no list of themes. The launch line shows what this prompt
looks like when it takes a command. A later row that looks the same is a prompt too, and what
follows that likeness was typed. A row with no likeness is let through: this is a heuristic.
"""

import re
from typing import NamedTuple

_SIGILS = tuple("$#%>❯")
_COMMAND_WORD = re.compile(r"[\w./~$'\"-]+(?:=\S*)?")
_BANNER = ">_ OpenAI Codex"  # below it, --no-alt-screen leaves a copy of the draft
_RIGHT_PROMPT_WIDTH = 30  # no shell has room for a right-hand prompt on a shorter row
_UPPER_ROWS = 3


class Launch(NamedTuple):
    """The row on which the agent was started."""

    above: list[str]  # the rows just above it, which hold the rest of a tall prompt
    prompt: str
    command: str
    end: int
    repeated: bool


class Use(NamedTuple):
    row: int  # counted from 0 within the text after the agent's exit
    submitted: bool  # else only typed


def find_launch(text: str, program: str) -> Launch | None:
    """Find where `program` was started. The terminal may have broken its name over two rows."""
    text = text.partition(_BANNER)[0]
    name = "\n?".join(map(re.escape, program))
    found = list(re.finditer(rf"(?<![\w.-]){name}(?=\s+-)", text)) or list(
        re.finditer(rf"(?<![\w./-]){name}(?= *$)", text, re.MULTILINE)
    )
    if not found:
        return None
    # A line typed before the first prompt is echoed bare, and then drawn again after it.
    prompted = [match for match in found if text[match.start() - 1 : match.start()].strip("\n")]
    match = (prompted or found)[-1]
    rows = [row for row in text[: match.start()].split("\n") if row.strip()] or [""]
    words = rows[-1].split()
    if text.endswith("/", 0, match.start()):
        words.pop()  # the program's folder
    while words and re.match(r"[A-Z_]+=", words[-1]):
        words.pop()
    command = text[match.start() :].partition("\n")[0]
    above = rows[-1 - _UPPER_ROWS : -1]
    return Launch(above, " ".join(words), command, match.end(), len(prompted) > 1)


def find_use(launch: Launch | None, after: str, output_rows: int = 0) -> Use | None:
    """Look for a second prompt, or for typed text, in what follows the agent's exit.

    The first `output_rows` rows are known to start inside the agent's own words.
    """
    rows = [(number, row) for number, row in enumerate(after.split("\n")) if row.strip()]
    if not rows or rows[-1][0] == 0:
        return None
    *upper, (last_number, last) = rows
    launch = launch if launch and launch.prompt else _guess_launch(last)
    if launch is None:
        return None
    prompt = _Prompt(launch)
    for number, row in upper:
        if number and prompt.is_shown_on(row, strict=number < output_rows):
            return Use(number, submitted=True)
    if last_number >= output_rows and prompt.has_text_on(last):
        return Use(last_number, submitted=False)
    return None


def _guess_launch(row: str) -> Launch | None:
    """With the launch line out of view, go by the characters that most prompts end in."""
    words = row.split()
    for count, word in enumerate(words, 1):
        if word.endswith(_SIGILS):
            return Launch([], " ".join(words[:count]), "", 0, False)
    return None


def _words(text: str) -> list[str]:
    """Numbers are clocks, counters and exit codes, so they all count as the same."""
    return re.sub(r"\d+", "0", text).split()


class _Prompt:
    """The prompt of the launch line, and its likeness in later rows."""

    def __init__(self, launch: Launch) -> None:
        self.words = _words(launch.prompt)
        self.text = " ".join(self.words)
        self.right = " ".join(_words(launch.command))
        self.above = [_words(row) for row in launch.above]

    def is_shown_on(self, row: str, strict: bool) -> bool:
        words = _words(row)
        if any(self._is_upper_row(words, above) for above in self.above):
            return False
        if words[: len(self.words)] == self.words:
            return True
        return not strict and (
            self._has_lead(words)
            or self.words[-1] in words[:-1]
            or (words[0] == self.words[0] and self._mark_in(words) is not None)
            or (self._has_other_sigil(words) and "".join(words[1:])[:1].isalpha())
        )

    def has_text_on(self, row: str) -> bool:
        rest = self._after_prompt(self._without_right_prompt(row))
        if not rest or self.right.endswith(" " + " ".join(rest)):
            return False
        # After a sigil, anything from a keyboard is input. A prompt that ends in a folder or a
        # branch can grow, so there it takes a word that could be part of a command.
        if self.text.endswith(_SIGILS):
            return any(char.isascii() or char.isalnum() for char in "".join(rest))
        return any(map(_COMMAND_WORD.fullmatch, rest))

    def _without_right_prompt(self, row: str) -> list[str]:
        left, gap, _ = row.strip().rpartition("   ")
        wide = len(row.rstrip()) >= _RIGHT_PROMPT_WIDTH
        return _words(left if gap and wide else row)

    def _after_prompt(self, words: list[str]) -> list[str]:
        line = " ".join(words)
        if line.startswith(self.text):
            return line[len(self.text) :].split()
        if (mark := self._mark_in(words)) is not None:
            return words[mark + 1 :]
        if self._has_lead(words) or self._has_other_sigil(words):
            return words[len(self.words) :]
        return []

    def _mark_in(self, words: list[str]) -> int | None:
        """The last word that ends as the prompt does. Its middle may show an exit code now."""
        mark = self.words[-1] if self.text[-1].isalnum() else self.text[-1]
        return max((i for i, word in enumerate(words) if word.endswith(mark)), default=None)

    def _has_lead(self, words: list[str]) -> bool:
        """Some prompts swap their last word after a failure."""
        lead = self.words[:-1]
        return bool(lead) and words[: len(lead)] == lead

    def _has_other_sigil(self, words: list[str]) -> bool:
        """The same swap in a prompt of one character. A font's icon is not printable."""
        first = words[0]
        return len(self.text) == len(first) == 1 and first.isprintable() and not first.isalnum()

    def _is_upper_row(self, words: list[str], above: list[str]) -> bool:
        """Whether a row repeats one that stood above the launch line as part of its prompt."""
        earlier_command = above[: len(self.words)] == self.words and len(above) < 4
        shared = len(set(above) & set(words))
        return (
            not earlier_command
            and shared >= 0.75 * len(set(above))
            and (words[: len(self.words)] != self.words or above[0] == words[0])
        )
