"""Rows of a styled screen, and for each character whether it is drawn as a hint."""

from collections.abc import Iterator
from typing import NamedTuple

from paneproof.screen.escapes import tokens

FRAME = "│┃|"  # the sides of a box

# Only greys that no theme gives to typed text. Any 24-bit colour may be a theme's text colour.
_HINT_COLOURS = {"90", *(f"38;5;{index}" for index in (8, *range(240, 247)))}
_COLOUR_OPERANDS = {"5": 1, "2": 3}


class Row(NamedTuple):
    text: str
    bright: str  # the same text, with a space in place of each dim character

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    def after(self, start: int, end: int | None = None) -> "Row":
        return Row(self.text[start:end], self.bright[start:end])


def styled_rows(screen: str) -> list[Row]:
    """Raises `UnknownEscape`. A style carries over from one row to the next, as in a terminal."""
    text, bright = [], []
    style: dict[str, bool] = {}
    for run, sgr in tokens(screen):
        dim = (style.get("faint") or style.get("grey")) and not style.get("bold")
        text.append(run)
        bright.append("\n".join(" " * len(part) for part in run.split("\n")) if dim else run)
        for attribute in _attributes(sgr) if sgr is not None else ():
            _apply(attribute, style)
    return list(map(Row, "".join(text).split("\n"), "".join(bright).split("\n")))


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


def _apply(attribute: str, style: dict[str, bool]) -> None:
    code = attribute.partition(";")[0]
    if code == "0":
        style.clear()
    elif code in ("1", "2"):
        style["bold" if code == "1" else "faint"] = True
    elif code == "22":
        style["bold"] = style["faint"] = False
    elif len(code) == 2 and code[0] in "39":
        style["grey"] = attribute in _HINT_COLOURS
