"""tmux and Herdr spell the same screen in different codes, and both read the same."""

import pytest

from paneproof.screen.escapes import strip
from paneproof.screen.styles import PLAIN, Line, Style, styled_lines


def test_the_codes_around_line_drawing_hide_no_text():
    assert strip("\x0elqk\x0f one \x0ex\ntwo") == "lqk one x\ntwo"


@pytest.mark.parametrize("parameters", ["", "id=tmux1"])
def test_a_link_leaves_its_text(parameters):
    assert strip(f"a \x1b]8;{parameters};file:///src\x1b\\src\x1b]8;;\x1b\\ $") == "a src $"


@pytest.mark.parametrize("code", ["1;91;44", "1;38;5;9;48;5;4", "01;38:5:9;48:5:4"])
def test_a_colour_has_one_name(code):
    assert styled_lines(f"\x1b[{code}mx") == [Line("x", [Style("5;9", "5;4", bold=True)])]


def test_a_style_lasts_until_it_is_turned_off():
    pasted = Style(reverse=True)
    assert styled_lines("a\x1b[7mb\r\nc\x1b[27md") == [
        Line("ab", [PLAIN, pasted]),
        Line("cd", [pasted, PLAIN]),
    ]
