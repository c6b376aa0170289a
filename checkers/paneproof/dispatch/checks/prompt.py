"""Checkers of the draft: it is the dispatched prompt, whole, and nothing more.

The wording belongs to the dispatcher. So it is read back from the draft, and the recorded hash
says whether it was read right.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product, zip_longest

from paneproof.agents.codex.failure import Failure
from paneproof.core import rules
from paneproof.core.model import File, Unknown, sha256
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.checks.screen import failure_in
from paneproof.screen.flat import Flat, flat, shared_length, width

OUR_ENDING = "Copy these three values into your report."
_FOREMAN_ENDING_SHA256 = "a1a706e1267b4c5fd8c0d8f1d9c97b7a76e05b5ca463476053d4796d09c733ec"
_MAX_READINGS = 20_000
_MAX_HASHED_BYTES = 256 << 20
_MAX_DRAFT = 200_000  # characters; a real prompt has about 500
_FROZEN_NAME = r"/\.dispatched/[^/]*\.([0-9a-f]{16})(?:\.[^/.]*)?\Z"


def prompt_hash(text: str, common: bytes, brief: bytes) -> str:
    """The SHA-256 of the three parts, each after its length, as the foreman computes it."""
    hashed = hashlib.sha256()
    for part in (text.encode(), common, brief):
        hashed.update(len(part).to_bytes(8, "big"))
        hashed.update(part)
    return hashed.hexdigest()


@proves("The frozen COMMON and brief are intact")
def frozen_files_are_intact(evidence: FailedStart) -> Answer:
    facts = {}
    for key, path, file in (
        ("common", evidence.dispatch.common, evidence.common),
        ("brief", evidence.dispatch.brief, evidence.brief),
    ):
        if not path:
            return None
        if not isinstance(file, File):
            cause = file.reason if isinstance(file, Unknown) else f"There is no file at {path}."
            return Refusal(rules.FROZEN_FILE_UNREADABLE, cause, Place(path))
        if _was_edited(file):
            message = f"{path} no longer has the digest in its name."
            return Refusal(rules.FROZEN_FILE_CHANGED, message, Place(path))
        facts[f"{key}_sha256"] = sha256(file.content)
    return Proved(**facts)


def _was_edited(file: File) -> bool:
    """The name only tells which file changed. The prompt hash covers both in any case."""
    named = re.search(_FROZEN_NAME, file.path)
    return named is not None and not sha256(file.content).startswith(named[1])


@proves("The draft, with COMMON and the brief, has the recorded prompt hash")
def draft_has_recorded_hash(evidence: FailedStart) -> Answer:
    failure, recorded = _failure(evidence), evidence.dispatch.prompt_hash
    common, brief = evidence.common, evidence.brief
    if not (failure and recorded and isinstance(common, File) and isinstance(brief, File)):
        return None
    if _was_edited(common) or _was_edited(brief):
        return None
    draft, paths = failure.hashed_text, (common.path, brief.path)
    if len(draft) > _MAX_DRAFT:
        return _differs(evidence, failure, f"The draft is longer than {_MAX_DRAFT} characters.")
    for path in paths:
        if flat(path) not in flat(draft):
            index = _parting(flat(draft), flat(path), paths)
            return _differs(evidence, failure, f"The draft does not name {path}.", index)
    # A reading costs about as much for each row as for 64 bytes hashed.
    cost = len(draft) + 64 * draft.count("\n") + len(common.content) + len(brief.content)
    for text in islice(readings(draft, paths), min(_MAX_READINGS, 8 + _MAX_HASHED_BYTES // cost)):
        if prompt_hash(text, common.content, brief.content) == recorded:
            if not _names_role(text, evidence.dispatch.role, paths):
                role = quoted(evidence.dispatch.role)
                return _differs(evidence, failure, f"The draft is not for the role {role}.")
            return Proved(prompt_hash=recorded)
    message = "The draft, COMMON and the brief do not give the recorded prompt hash."
    return _differs(evidence, failure, message)


def _names_role(text: str, role: str, paths: tuple[str, str]) -> bool:
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, " ")
    spellings = "|".join(map(re.escape, (role.upper(), role)))
    return re.search(rf"(?<![\w#])(?:{spellings})(?![\w#])", text) is not None


def _parting(draft: str, path: str, paths: tuple[str, str]) -> int:
    """Where the flat draft parts from a path that it lacks. The other path may begin alike."""
    for whole in map(flat, paths):
        draft = draft.replace(whole, " " * len(whole))
    while path not in draft:
        path = path[:-1]
    return draft.find(path) + len(path)


def _differs(evidence: FailedStart, failure: Failure, message: str, index: int = 0) -> Refusal:
    """`index` counts the draft's flat characters."""
    start = len(flat(failure.screen.text[: failure.draft]))
    return Refusal(rules.DRAFT_DIFFERS, message, _place(evidence, failure, start + index))


@proves("The draft's launch metadata is the dispatch's")
def metadata_is_the_tiers(evidence: FailedStart) -> Answer:
    failure, row = _failure(evidence), evidence.dispatch
    if not (failure and row.model and row.prompt_hash):
        return None
    expected = {"model": row.model, "effort": row.effort or "none", "prompt_hash": row.prompt_hash}
    for key, wanted in expected.items():
        if (shown := failure.metadata[key]) != flat(wanted):
            index = failure.metadata.start(key) + shared_length(shown, wanted)
            message = f"The draft has {key} {quoted(shown)}, the dispatch {quoted(wanted)}."
            return Refusal(rules.METADATA_DIFFERS, message, _place(evidence, failure, index))
    return Proved(**expected)


@proves("The draft ends in a known closing sentence")
def ending_is_known(evidence: FailedStart) -> Answer:
    if not (failure := _failure(evidence)):
        return None
    ending = flat(failure.ending)
    known = [flat(each) for each in (OUR_ENDING, *evidence.endings)]
    if ending in known or sha256(ending.encode()) == _FOREMAN_ENDING_SHA256:
        return Proved(ending_sha256=sha256(ending.encode()))
    index = failure.metadata.end() + max(shared_length(ending, each) for each in known)
    shown = quoted(failure.ending.strip().partition("\n\n")[0].replace("\n", ""))
    message = f"The draft ends in {shown}, which is not a known closing sentence."
    return Refusal(rules.UNKNOWN_ENDING, message, _place(evidence, failure, index))


def _failure(evidence: FailedStart) -> Failure | None:
    failure = failure_in(evidence.snapshot, evidence.record.snapshot)
    return failure if isinstance(failure, Failure) else None


def _place(evidence: FailedStart, failure: Failure, flat_index: int) -> Place:
    screen = failure.screen
    return Place(evidence.record.snapshot, *screen.position(screen.start(flat_index)))


_READINGS_PER_WIDTH = 4096  # readings to try for each guess at the terminal's width
_ONE_LINE_WIDTHS = 32  # guesses at that width, for a draft that was one line
_ONE_LINE_READINGS = 64  # readings to try for each of those guesses
Choices = list[tuple[str, ...]]  # for each piece of the text, what it may be; likeliest first


def readings(draft: str, known: Sequence[str]) -> Iterator[str]:
    """Guesses at what a draft was before the terminal broke it into rows, the likeliest first.

    A row end may hide nothing, spaces or a newline. Each `known` string is put in as it is.
    Guessing is safe, because only a reading that has the recorded hash is accepted.
    """
    draft = draft.lstrip("\r\n").rstrip()
    if "\n" not in draft and all(text in draft for text in known):  # Its rows are joined already.
        yield draft
    # A copy from a web page or a chat has no-break spaces. So may the prompt itself.
    forms = dict.fromkeys([draft, draft.replace("\xa0", " ")])
    for turn in zip_longest(*(_readings(form, known) for form in forms)):
        yield from filter(None, turn)


def _readings(draft: str, known: Sequence[str]) -> Iterator[str]:
    pieces = _pieces(draft, known)
    rows = draft.split("\n")
    widest = max(map(width, rows))

    def choices(gaps: Choices) -> Choices:
        return [gaps[piece] if isinstance(piece, int) else (piece,) for piece in pieces]

    # Every row of a short draft can end in a space, so the terminal may be a little wider.
    fitted = [choices(_gaps(rows, widest + extra)) for extra in range(4)]
    for each in fitted:
        yield "".join(options[0] for options in each)
    for gap in ("", "\n"):
        yield "".join(options[0] for options in choices([(gap,)] * len(rows)))
    for extra in range(_ONE_LINE_WIDTHS):  # One line, with runs of spaces at its row ends.
        spaced = choices(_spaces(rows, widest + extra))
        yield from map("".join, islice(product(*spaced), _ONE_LINE_READINGS))
    for each in fitted:
        yield from map("".join, islice(product(*each), 1, _READINGS_PER_WIDTH))
    yield from _departures(choices([(*gap, "", " ", "\n") for gap in _gaps(rows, widest)]))


def _pieces(draft: str, known: Sequence[str]) -> list[str | int]:
    """Split the draft into exact text and, for each row end outside `known`, its row number."""
    screen = Flat(draft)
    exact = {flat(text): text.strip() for text in known}
    pattern = "|".join(map(re.escape, sorted(exact, key=len, reverse=True)))
    spans = [
        (screen.start(match.start()), screen.end(match.end()), exact[match[0]])
        for match in re.finditer(pattern, screen.flat)
        if match[0]
    ]
    pieces: list[str | int] = []
    offset = row = 0
    for start, end, text in [*spans, (len(draft), len(draft), "")]:
        *whole_rows, rest = draft[offset:start].split("\n")
        for number, words in enumerate(whole_rows, row):
            pieces += [words, number]
        pieces += [rest, text]
        row += draft.count("\n", offset, end)
        offset = end
    return pieces


def _spaces(rows: list[str], columns: int) -> Choices:
    """What each row end hides in a terminal of this width, if it is no newline."""
    gaps: Choices = []
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        room = min(columns - width(row), 1000)
        did_not_fit = room and width(following[:1]) == 2
        gaps.append((" " * (room - 1), " " * room) if did_not_fit else (" " * room,))
    return gaps


def _gaps(rows: list[str], columns: int) -> Choices:
    """The same, but a row that ends well short of the edge more likely ends in a newline."""
    return [("\n", gap[-1]) if len(gap[-1]) > 8 else gap for gap in _spaces(rows, columns)]


def _departures(choices: Choices) -> Iterator[str]:
    """Yield the readings that differ from the likeliest in one place, then in two, and so on."""
    others = {
        index: [other for other in dict.fromkeys(options) if other != options[0]]
        for index, options in enumerate(choices)
        if len(options) > 1
    }
    for count in range(1, len(others) + 1):
        for places in combinations(others, count):
            for picks in product(*(others[place] for place in places)):
                picked = dict(zip(places, picks, strict=True))
                yield "".join(picked.get(i, options[0]) for i, options in enumerate(choices))
