"""What a sleeper makes of its terminal's input, however that is cut into reads."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paneproof.executor.sleeper import Keys


def fed(*reads):
    keys = Keys()
    for data in reads:
        keys.feed(data, 0)
    keys.note_silence(0)
    return keys


def paste(text):
    return b"\x1b[200~%s\x1b[201~" % text


PROMPTS = [
    (b"\x03\x1bPlease fix it\r", "Please fix it", True),
    (b"\x1bOk\r\n", "Ok", True),
    (b" \r\t\x1b[Dgo\r", "go", True),
    (b"drop it\x03keep\rdelete\x1b[117;5ulist\r\x03", "keep\nlist", True),
    (b"one two\x17three\r", "one twothree", False),
    (b"one\r\rtwo\x1b[13u", "one\n\ntwo", True),
    ("né\x7fo".encode(), "no", False),
    (paste(b" a\r\nb\r"), " a\nb\n", False),
    (paste(b"\x1b]0;a\x03\x03\x1b[201") + b"\r", "]0;a[201", True),
    (b"a\x1b[?62;22c\x1b]11;rgb:0/0/0\x1b\\b\x1b[<0;1;1M\r", "ab", True),
]


@pytest.mark.parametrize(("data", "text", "is_submitted"), PROMPTS)
@given(cut=st.integers(0, 60))
def test_text_is_kept_and_other_keys_are_dropped(data, text, is_submitted, cut):
    keys = fed(data[:cut], data[cut:])
    assert (keys.text, keys.is_submitted) == (text, is_submitted)
    assert (keys.wakes, keys.leaves) == (True, False)


@pytest.mark.parametrize("data", [b"\x1b[I\x1b[O", b"\x1b[<64;1;1M\x1b[B", b"\x1b[M ab", b"\x03"])
def test_a_look_and_the_mouse_wake_nothing(data):
    assert not fed(data).wakes


def test_the_terminals_answers_are_set_apart():
    answers = b"\x1b[12;1R\x1b[?1u\x1bP>|tmux 3.3a\x1b\\\x1b]10;rgb:f/f/f\a\x1b[?2026;2$y"
    keys = fed(answers)
    assert (keys.answers, keys.text, keys.wakes) == (answers, "", False)


@pytest.mark.parametrize(
    ("between", "seconds", "leaves"), [(b"", 1, True), (b"", 60, False), (b"\x1b", 0, False)]
)
def test_only_two_interrupts_in_a_row_leave(between, seconds, leaves):
    keys = fed(b"\x03" + between)
    keys.feed(b"\x03", seconds)
    assert keys.leaves == leaves
