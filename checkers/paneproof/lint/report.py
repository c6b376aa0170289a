"""What lint found: a section for each file or receipt, and each refusal with the line it means."""

import json
import os
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from paneproof.core import rules
from paneproof.core.model import File
from paneproof.core.rules import Rule
from paneproof.core.text import inert, redacted
from paneproof.core.verdict import Checker, Place, Proof, Refusal, Unchecked, Verdict
from paneproof.host import files
from paneproof.lint.files import Tree
from paneproof.screen import escapes
from paneproof.screen.flat import width

# These point to text that may have been typed, and so could be a password.
_NEVER_QUOTED = (rules.SHELL_USED, rules.TEXT_TYPED, rules.LINE_UNCLEAR, rules.UNKNOWN_ESCAPE)


NEEDS_A_PANE = "it needs the live pane"
NEEDS_A_STATE = "it needs the state (--state)"
BLOCKED = "its evidence is missing or was refused"

_interned = cache(Unchecked)  # Thousands of receipts can share one copy of each obligation.


class Section:
    """What was proved, refused and left unchecked of one file, record or receipt."""

    def __init__(self, kind: str, place: Place, subject: str | None = None) -> None:
        self.kind, self.place, self.subject = kind, place, subject
        self.proved: list[tuple[str, str]] = []  # an obligation and its claim
        self.refused: list[Refusal] = []
        self.unchecked: dict[str, list[Unchecked]] = {}  # by the reason
        self.snapshot: File | None = None  # an archive's copy, which refusals may point into

    def add(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            if isinstance(verdict, Proof):
                self.proved.append(_interned(verdict.obligation, verdict.claim))
            elif isinstance(verdict, Refusal):
                self.refused.append(verdict)
            else:
                self.skip(BLOCKED, verdict)

    def prove_unless(self, obligation: Unchecked, *refusals: Refusal | None) -> None:
        """One of lint's own obligations, which is proved unless there is a refusal."""
        if found := list(filter(None, refusals)):
            self.refused += found
        else:
            self.proved.append(obligation)

    def skip(self, why: str, *obligations: Checker[...] | Unchecked) -> None:
        for each in obligations:
            unchecked = each.unchecked if isinstance(each, Checker) else each
            self.unchecked.setdefault(why, []).append(_interned(*unchecked))


def fits(kind: str) -> Unchecked:
    return Unchecked(f"{kind.replace('-', '_')}_is_valid", f"The {kind} file fits its schema")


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


class Finding(NamedTuple):
    """A refusal, with the place in a file that a report shows for it."""

    rule: Rule
    message: str
    place: Place
    subject: str | None
    fingerprint: str
    excerpt: Excerpt | None = None


class Report:
    """The outcome of one run of `lint`, which each output format renders."""

    def __init__(self, sections: list[Section], tree: Tree) -> None:
        self.sections, self.shown = sections, tree.shown
        self.findings = _findings(sections, tree) if any(s.refused for s in sections) else []

    @property
    def summary(self) -> dict[str, int]:
        return {
            "proved": sum(len(each.proved) for each in self.sections),
            "refused": len(self.findings),
            "not_checked": sum(len(v) for each in self.sections for v in each.unchecked.values()),
        }


def _findings(sections: list[Section], tree: Tree) -> list[Finding]:
    by_file: dict[tuple[str, File | None], dict[object, Finding]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for section in sections:
        for rule, message, place in section.refused:
            place = place or section.place
            archived = section.snapshot if place.pointer == "/case/snapshot" else None
            found, key = by_file[place.path, archived], (rule, message, place)
            if key not in found:  # Several records can share one file, and so one flaw.
                words = redacted(message.removeprefix(f"{place.path}: "))
                mark = _fingerprint(rule, place, section.subject, seen)
                found[key] = Finding(rule, words, place, section.subject, mark)
    return [
        finding._replace(place=finding.place._replace(path=tree.shown(path)))
        for (path, archived), found in by_file.items()
        for finding in _with_excerpts(list(found.values()), path, archived, tree)
    ]


def _fingerprint(rule: Rule, place: Place, subject: str | None, seen: Counter[str]) -> str:
    """Folders, lines and messages differ between copies of one flaw, so they are left out."""
    import xxhash

    identity = json.dumps([rule.code, os.path.basename(place.path), subject, place.pointer])
    seen[identity] += 1
    return xxhash.xxh3_64_hexdigest(f"{identity}{seen[identity]}".encode())


def _with_excerpts(
    findings: list[Finding], path: str, archived: File | None, tree: Tree
) -> list[Finding]:
    if not any(each.place.line or each.place.pointer is not None for each in findings):
        return findings
    file = archived or files.observe(path, files.LARGE_LIMIT, tree.locate)
    if not isinstance(file, File):
        return findings
    source, shown = Source(file.content), []
    for finding in findings:
        place, excerpt = finding.place, None
        if not place.line and place.pointer is not None and (at := source.position(place.pointer)):
            place = place._replace(line=at[0], column=at[1])
        if place.line and rules.RULES[finding.rule.code] not in _NEVER_QUOTED:
            excerpt = source.excerpt(place.line, place.column or 1)
        if archived:  # These are lines of the snapshot, not of the file that holds it.
            place = place._replace(line=None, column=None)
        shown.append(finding._replace(place=place, excerpt=excerpt))
    return shown
