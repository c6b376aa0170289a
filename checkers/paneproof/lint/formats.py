"""A report as text for a person, as JSON, or as SARIF."""

import json
import os
from collections import Counter
from collections.abc import Iterator

from click import style

from paneproof.core.model import Json
from paneproof.core.rules import RULES
from paneproof.core.text import inert
from paneproof.core.verdict import Place
from paneproof.lint.report import Finding, Report, Section

_IN_DETAIL = 3  # With more sections than this, `full` counts obligations and does not list them.
_NO_LEAVE = "Lint sees no live pane, so this is not leave to close one."


def full(report: Report) -> str:
    blocks = ["\n".join(_finding_lines(finding)) for finding in report.findings]
    if len(report.sections) <= _IN_DETAIL:
        blocks += ["\n".join(_section_lines(each, report)) for each in report.sections]
    else:
        reasons: Counter[str] = Counter()
        for section in report.sections:
            reasons.update({why: len(skipped) for why, skipped in section.unchecked.items()})
        lines = [_section_head(section, report) for section in report.sections]
        lines += [style(f"{n} not checked here: {why}", dim=True) for why, n in reasons.items()]
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, _summary(report)])


def concise(report: Report) -> str:
    lines = [
        f"{_where(each.place)}: {style(each.rule.code, fg='red', bold=True)} "
        f"{each.rule.name}: {inert(each.message)}"
        for each in report.findings
    ]
    return "\n".join([*lines, _summary(report)])


def _finding_lines(finding: Finding) -> Iterator[str]:
    rule, place, excerpt = finding.rule, finding.place, finding.excerpt
    yield style(f"{rule.code} {rule.name}: ", fg="red", bold=True) + inert(finding.message)
    margin = " " * len(str(excerpt.line if excerpt else 0))
    pointer = f" ({inert(place.pointer)})" if place.line and place.pointer else ""
    yield f"{margin}--> {_where(place)}{pointer}"
    if excerpt:
        yield f"{margin} |"
        yield f"{excerpt.line} | {excerpt.text}".rstrip()
        yield f"{margin} | {' ' * excerpt.caret}{style('^', fg='red', bold=True)}"
    yield style("help: ", fg="cyan", bold=True) + inert(rule.help)


def _section_head(section: Section, report: Report) -> str:
    where = _where(section.place._replace(path=report.shown(section.place.path)))
    subject = f" {inert(section.subject)}" if section.subject else ""
    skipped = sum(map(len, section.unchecked.values()))
    counts = _counts(len(section.proved), len(section.refused), skipped)
    return f"{style(where, bold=True)} ({section.kind}{subject}): {counts}"


def _section_lines(section: Section, report: Report) -> Iterator[str]:
    yield _section_head(section, report)
    yield from (f"  {style('✓', fg='green')} {claim}" for _, claim in section.proved)
    for rule in dict.fromkeys(refusal.rule for refusal in section.refused):
        yield f"  {style('✗', fg='red')} {rule.code} {rule.name}"
    for why, skipped in section.unchecked.items():
        yield f"  Not checked here, as {why}:"
        yield from (style(f"  · {each.claim}", dim=True) for each in skipped)


def _where(place: Place) -> str:
    if place.line:
        return inert(f"{place.path}:{place.line}:{place.column or 1}")
    return inert(f"{place.path}#{place.pointer}" if place.pointer else place.path)


def _counts(proved: int, refused: int, not_checked: int) -> str:
    return f"{proved} proved, {refused} refused, {not_checked} not checked here"


def _summary(report: Report) -> str:
    if not report.sections:
        return "Found no evidence to check."
    return f"{_counts(**report.summary)}. {_NO_LEAVE}"


def as_json(report: Report) -> str:
    document = {
        "schema_version": 1,
        "summary": report.summary,
        "findings": [_finding_json(finding) for finding in report.findings],
        "checked": [_section_json(section, report) for section in report.sections],
    }
    return json.dumps(document)


def _finding_json(finding: Finding) -> Json:
    rule, excerpt = finding.rule, finding.excerpt
    head = {"code": rule.code, "name": rule.name, "message": finding.message, "help": rule.help}
    return {
        **head,
        **finding.place._asdict(),
        "subject": finding.subject,
        "excerpt": excerpt and excerpt._asdict(),
        "fingerprint": finding.fingerprint,
    }


def _section_json(section: Section, report: Report) -> Json:
    return {
        "kind": section.kind,
        "path": report.shown(section.place.path),
        "pointer": section.place.pointer,
        "subject": section.subject,
        "proved": [obligation for obligation, _ in section.proved],
        "refused": [refusal.rule.code for refusal in section.refused],
        "not_checked": [
            {"why": why, "obligations": [each.obligation for each in skipped]}
            for why, skipped in section.unchecked.items()
        ],
    }


def sarif(report: Report) -> str:
    used = sorted({RULES[finding.rule.code] for finding in report.findings})
    described = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.name.replace("-", " ")},
            "fullDescription": {"text": rule.why},
            "help": {"text": rule.help},
        }
        for rule in used
    ]
    run = {
        "tool": {"driver": {"name": "paneproof", "rules": described}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in report.findings],
        "properties": report.summary | {"note": _NO_LEAVE},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _sarif_result(finding: Finding) -> Json:
    from urllib.parse import quote

    place = finding.place
    uri = ("file://" if os.path.isabs(place.path) else "") + quote(os.fsencode(place.path))
    # GitHub shows no result without a region, so one of a whole file stands at its start.
    line, column = place.line or 1, place.column or 1
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1}
    location: Json = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    own_help = "" if finding.rule == RULES[finding.rule.code] else f" {finding.rule.help}"
    if place.pointer:
        location["logicalLocations"] = [{"fullyQualifiedName": place.pointer}]
    return {
        "ruleId": finding.rule.code,
        "level": "error",
        "message": {"text": inert(finding.message + own_help)},
        "locations": [location],
        "partialFingerprints": {
            "paneproof/v1": finding.fingerprint,
            "primaryLocationLineHash": f"{finding.fingerprint}:1",  # the one that GitHub reads
        },
    }


FORMATS = {"concise": concise, "json": as_json, "sarif": sarif}  # Any other name means `full`.
