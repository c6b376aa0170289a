"""Stripping hides nothing that a person saw, and showing lets nothing act on the terminal."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strip_ansi import strip_ansi

from paneproof.core.text import inert, quoted, redacted
from paneproof.screen.escapes import UnknownEscape, strip

visible = st.text(st.characters(exclude_categories=["Cc", "Cs"]) | st.just("\n"), max_size=8)
sgr = st.lists(st.integers(0, 255).map(str), min_size=1, max_size=3).map(";".join)
KNOWN = [
    "\x1b[m",
    "\x1b[38:2::1:2:3m",
    "\x1b[?25h",
    "\x1b[0 q",
    "\x1b]8;;a\x1b\\",
    "\x1b]0;\a",
    "\x1b(B",
]


@given(st.lists(st.tuples(visible, sgr), max_size=8), visible)
def test_strip_ansi_agrees_on_the_styles_that_it_knows(runs, last):
    text = "".join(f"{run}\x1b[{style}m" for run, style in runs) + last
    assert strip(text) == strip_ansi(text)


@given(st.lists(st.tuples(visible, st.sampled_from(KNOWN)), max_size=8))
def test_exactly_the_visible_text_is_left(runs):
    assert strip("".join(run + code for run, code in runs)) == "".join(run for run, _ in runs)


def test_noise_is_refused_or_keeps_every_row_and_all_that_follows_it():
    pieces, chance = [*"\x1b\x1b[]();:?019 mqBP\\\a\b\n\x9bé", *KNOWN], random.Random(1)
    stripped = 0
    for _ in range(20_000):
        noise = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        try:
            left = strip(f"{noise}字")
        except UnknownEscape:
            continue
        stripped += 1
        assert left.endswith("字")
        assert left.count("\n") == noise.count("\n")
        assert left.replace("\n", "").isprintable()
    assert stripped > 5000


@pytest.mark.parametrize("start", ["\x1b[", "\x1b]", "\x1b[1;"])
def test_an_endless_sequence_is_refused(start):
    with pytest.raises(UnknownEscape, match="unterminated"):
        strip(start + "1" * (1 << 20))


@given(st.text())
def test_inert_text_is_printable(text):
    assert inert(text).isprintable()


@pytest.mark.parametrize(
    "secret", ["token=hunter2hunter2", "--password hunter2", "sk-hunter2hunter2"]
)
def test_redacting_twice_changes_nothing(secret):
    once = quoted(secret)
    assert "hunter2" not in once
    assert redacted(once) == once
