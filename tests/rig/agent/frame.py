"""One picture of an agent's screen, and the pieces that pictures are made of."""

import re
from typing import NamedTuple


class Frame(NamedTuple):
    """`body` starts at the top. `composer` and `footer` sit at the bottom, cursor between them."""

    title: str
    body: list[str]
    composer: list[str]
    footer: list[str]


def styled(sgr: str, text: str) -> str:
    return f"\x1b[{sgr}m{text}\x1b[0m"


def bold(text: str) -> str:
    return styled("1", text)


def dim(text: str) -> str:
    return styled("2", text)


def rule(cols: int) -> str:
    return styled("38;2;128;128;128", "─" * cols)


def bar(percent: int) -> str:
    filled = round(percent / 5)
    return "█" * filled + "░" * (20 - filled)


def hanging(lead: str, text: str, cols: int, *, breaks: str = " ") -> list[str]:
    """Wrap `text` after the characters in `breaks`, behind a two-cell `lead`."""
    width, rows = max(cols - 3, 1), []
    for line in text.expandtabs(4).split("\n"):
        rows.append("")
        for word in re.findall(f"[^{breaks}]{{1,{width}}}[{breaks}]?|.", line):
            if rows[-1] and len((rows[-1] + word).rstrip()) > width:
                rows.append("")
            rows[-1] += word
    return [(lead if index == 0 else "  ") + row for index, row in enumerate(rows)]
