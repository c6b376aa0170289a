"""Guesses at what a wrapped draft was before the terminal broke it into rows.

A row end may hide nothing, spaces or a newline. Guessing is safe, because the caller accepts
only a reading that has the recorded hash.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product, zip_longest

from paneproof.screen.flat import Flat, flat, width

_PLAUSIBLE = 4096  # readings to try for each guess at the terminal's width
_WIDER, _FEW = 32, 64  # the same for a draft of one line: the guesses, and readings for each
Choices = list[tuple[str, ...]]  # for each piece of the text, what it may be; likeliest first


def readings(draft: str, known: Sequence[str]) -> Iterator[str]:
    """Yield readings of `draft`, the likeliest first. Each `known` string is put in as it is."""
    draft = draft.lstrip("\r\n").rstrip()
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
    for extra in range(_WIDER):  # One line, with runs of spaces at its row ends.
        yield from map("".join, islice(product(*choices(_spaces(rows, widest + extra))), _FEW))
    for each in fitted:
        yield from map("".join, islice(product(*each), 1, _PLAUSIBLE))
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
