"""The one result that every format shows: the sections, and their refusals as findings."""

import json
import os
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, NamedTuple

from paneproof.core import rules
from paneproof.core.model import File
from paneproof.core.rules import Rule
from paneproof.core.text import redacted
from paneproof.core.verdict import Place
from paneproof.host import files
from paneproof.lint.section import Section
from paneproof.lint.tree import Tree

if TYPE_CHECKING:
    from paneproof.lint.excerpts import Excerpt

# These point to text that may have been typed, and so could be a password.
_NEVER_QUOTED = {
    rule.code
    for rule in (rules.SHELL_USED, rules.TEXT_TYPED, rules.LINE_UNCLEAR, rules.UNKNOWN_ESCAPE)
}


class Finding(NamedTuple):
    """A refusal, with the place in a file that a report shows for it."""

    rule: Rule
    message: str
    place: Place
    subject: str | None
    fingerprint: str
    excerpt: "Excerpt | None" = None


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
    from paneproof.lint.excerpts import Source

    if not any(each.place.line or each.place.pointer is not None for each in findings):
        return findings
    if not isinstance(
        file := archived or files.observe(path, files.LARGE_LIMIT, tree.locate), File
    ):
        return findings
    source, shown = Source(file.content), []
    for finding in findings:
        place, excerpt = finding.place, None
        if not place.line and place.pointer is not None and (at := source.position(place.pointer)):
            place = place._replace(line=at[0], column=at[1])
        if place.line and finding.rule.code not in _NEVER_QUOTED:
            excerpt = source.excerpt(place.line, place.column or 1)
        if archived:  # These are lines of the snapshot, not of the file that holds it.
            place = place._replace(line=None, column=None)
        shown.append(finding._replace(place=place, excerpt=excerpt))
    return shown
