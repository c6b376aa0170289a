"""Measures and compares text. Flat text has no white space, so re-wrapping cannot change it."""

import hashlib
import re
from functools import cached_property

# Herdr drops the zero-width space and the byte-order mark from its reads.
_WORD = re.compile(r"[^\s\u200b\ufeff]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def flat(text: str) -> str:
    return "".join(_WORD.findall(text))


def width(text: str) -> int:
    """The cells that `text` takes in a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth  # It is slow to import, and most text is ASCII.

    return len(text) + sum(max(wcwidth(char), 0) - 1 for char in _NOT_ASCII.findall(text))


def without_clock(prompt: str) -> str:
    """The flat form of a shell prompt, with each number made 0."""
    rows = "\n".join(row.rstrip() for row in prompt.split("\n"))
    return flat(re.sub(r"\d+(?:\n\d+)*", "0", rows))


def shared_length(one: str, other: str) -> int:
    """The length of the start that two texts have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


class Flat:
    """A text and its flat form, with the way back from a place in one to the other."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.flat = flat(text)

    @cached_property
    def _offsets(self) -> list[int]:
        offsets: list[int] = []
        for word in _WORD.finditer(self.text):
            offsets.extend(range(*word.span()))
        return [*offsets, len(self.text)]

    def start(self, index: int) -> int:
        """Where the flat character at `index` stands in the text."""
        return self._offsets[index]

    def end(self, index: int) -> int:
        """Where the first `index` flat characters end in the text."""
        return self._offsets[index - 1] + 1 if index else 0

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset in the text, both counted from 1."""
        return self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)

    def line_at(self, offset: int) -> str:
        """The line that holds this offset. Past the last word, it is the last line with one."""
        text = self.text.rstrip()
        return text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0].strip()


def idle_digest(text: str) -> str:
    """The digest of a screen, whatever its layout or clock."""
    return hashlib.sha256(without_clock(text).encode()).hexdigest()
