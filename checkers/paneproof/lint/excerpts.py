"""Finds the line that a refusal points to, and makes it safe to show."""

import json
import re
from bisect import bisect_right
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from paneproof.core.text import inert, redacted
from paneproof.screen import escapes
from paneproof.screen.flat import width

_BEFORE, _AFTER = 100, 60  # characters shown around the place
_CONTEXT = 4096  # characters read around it, so that a cut hides no secret's name
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Excerpt(NamedTuple):
    line: int
    text: str
    caret: int  # the cells before the place


class Source:
    """The text of one file."""

    def __init__(self, content: bytes) -> None:
        self._text = content.decode("utf-8-sig", errors="replace")
        self._children: dict[int, dict[str, tuple[int, int]]] = {}

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self._text))]

    def position(self, pointer: str) -> tuple[int, int] | None:
        """The line and column at which a JSON pointer's key, or its item, begins."""
        start = value = len(self._text) - len(self._text.lstrip())
        try:
            for step in pointer.split("/")[1:]:
                if value not in self._children:
                    self._children[value] = self._scan(value)
                start, value = self._children[value][step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, ValueError, RecursionError):  # It has changed since it was checked.
            return None
        line = bisect_right(self._starts, start)
        return line, start - self._starts[line - 1] + 1

    def _scan(self, opening: int) -> dict[str, tuple[int, int]]:
        """Where each member of an object or array begins, and where its value does."""
        children: dict[str, tuple[int, int]] = {}
        at = self._skip(opening + 1)
        while self._text[at] not in "]}":
            start, key = at, str(len(children))
            if self._text[opening] == "{":
                key, at = _DECODER.raw_decode(self._text, at)
                at = self._skip(at)
            children[str(key)] = start, at
            at = self._skip(_DECODER.raw_decode(self._text, at)[1])
        return children

    def _skip(self, at: int) -> int:
        match = _BETWEEN.match(self._text, at)
        return match.end() if match else at

    def excerpt(self, line: int, column: int) -> Excerpt | None:
        if line > len(self._starts):
            return None
        start, end = [*self._starts[line - 1 : line + 1], len(self._text)][:2]
        skipped = max(0, column - 1 - _CONTEXT)
        text = self._text[start + skipped : min(end, start + column + _CONTEXT)].rstrip("\r\n")
        with suppress(escapes.UnknownEscape):  # A snapshot's columns count visible characters.
            text = escapes.strip(text)
        at = len(redacted(text[: column - 1 - skipped]))
        text = redacted(text)
        before = ("…" if at > _BEFORE else "") + inert(text[max(0, at - _BEFORE) : at])
        after = inert(text[at : at + _AFTER]) + ("…" if text[at + _AFTER :] else "")
        return Excerpt(line, before + after, width(before))
