"""The rows of a screen, with the style in which each character is drawn."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from paneproof.screen.escapes import tokens

FRAME = "│┃|"  # the sides of a box

# Only greys that no theme gives to typed text. Any 24-bit colour may be a theme's text colour.
_HINT_COLOURS = {f"5;{index}" for index in (8, *range(240, 247))}
_COLOUR_OPERANDS = {"5": 1, "2": 3}
# A terminal may report the first sixteen colours by their own codes or by their index.
_BY_INDEX = {
    str(first + index): f"{layer};5;{index + bright}"
    for first, layer, bright in [(30, 38, 0), (90, 38, 8), (40, 48, 0), (100, 48, 8)]
    for index in range(8)
}


class Style(NamedTuple):
    """A colour is `5;INDEX` or `2;R;G;B`, and empty where it is the terminal's own."""

    colour: str = ""
    background: str = ""
    bold: bool = False
    faint: bool = False
    reverse: bool = False

    @property
    def is_hint(self) -> bool:
        """Whether it is as dim as a placeholder or a suggestion."""
        return (self.faint or self.colour in _HINT_COLOURS) and not self.bold


PLAIN = Style()


class Line(NamedTuple):
    """A line of text, with one style for each character."""

    text: str
    styles: list[Style]

    def part(self, start: int, end: int | None = None) -> "Line":
        return Line(self.text[start:end], self.styles[start:end])


class Row(NamedTuple):
    """A row of text, for a reader that only needs to tell hints from the rest."""

    text: str
    bright: str  # the same text, with a space in place of each dim character

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    def after(self, start: int, end: int | None = None) -> "Row":
        return Row(self.text[start:end], self.bright[start:end])


def styled_rows(screen: str) -> list[Row]:
    """Raises `UnknownEscape`."""
    text, bright = [], []
    for run, style in _runs(screen):
        text.append(run)
        blanks = (" " * len(part) for part in run.split("\n"))
        bright.append("\n".join(blanks) if style.is_hint else run)
    return list(map(Row, "".join(text).split("\n"), "".join(bright).split("\n")))


def styled_lines(screen: str) -> list[Line]:
    """Raises `UnknownEscape`."""
    text, styles = [], []
    for run, style in _runs(screen):
        text.append(run)
        styles += [style] * len(run)
    lines, start = [], 0
    for line in "".join(text).split("\n"):
        lines.append(Line(line, styles[start : start + len(line)]))
        start += len(line) + 1
    return lines


def _runs(screen: str) -> Iterator[tuple[str, Style]]:
    """A style carries over from one row to the next, as in a terminal."""
    style = PLAIN
    for run, sgr in tokens(screen):
        if run:
            yield run, style
        if sgr is not None:
            style = _restyled(style, sgr)


@lru_cache(maxsize=1024)  # A screen repeats a few changes of style many times.
def _restyled(style: Style, sgr: str) -> Style:
    for attribute in _attributes(sgr):
        code, _, colour = _BY_INDEX.get(attribute, attribute).partition(";")
        match code:
            case "0":
                style = PLAIN
            case "1":
                style = style._replace(bold=True)
            case "2":
                style = style._replace(faint=True)
            case "22":
                style = style._replace(bold=False, faint=False)
            case "7" | "27":
                style = style._replace(reverse=code == "7")
            case "38" | "39":
                style = style._replace(colour=colour)
            case "48" | "49":
                style = style._replace(background=colour)
    return style


def _attributes(sgr: str) -> Iterator[str]:
    """Keep a colour's operands with it, so that the 2 of `48;2;R;G;B` is never read as faint."""
    parameters = (parameter.lstrip("0") or "0" for parameter in sgr.split(";"))
    for parameter in parameters:
        if parameter in ("38", "48", "58"):
            mode = next(parameters, "")
            operands = [next(parameters, "") for _ in range(_COLOUR_OPERANDS.get(mode, 0))]
            yield ";".join([parameter, mode, *operands])
        else:
            yield parameter.replace(":", ";")
