"""Any honest failure is accepted, however it is laid out, and any change to it is refused."""

import hashlib
import unicodedata

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from paneproof.core.model import File
from paneproof.core.verdict import Proof, refusals_in
from paneproof.dispatch.checks.prompt import OUR_ENDING, prompt_hash, readings
from paneproof.dispatch.checks.screen import failure_in
from paneproof.dispatch.policy import FAILED_START

ERROR = "Error: account/read failed: workspace routing discovery failed (code -32603)"
LETTERS = [*"abcXYZ019.,:-_'()$#é漢字한🚀", "e\u0301", "a\u0308\u0323"]
words = st.lists(st.sampled_from(LETTERS), min_size=1, max_size=12).map("".join)
spaced = st.builds(str.__add__, words, st.sampled_from([" ", " ", " ", "  ", " " * 5, " " * 11]))
phrases = st.lists(spaced, min_size=1, max_size=12).map("".join).map(str.rstrip)
folders = st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), max_size=3).map("/".join)
widths = st.integers(20, 300)
contents = st.binary(min_size=1, max_size=40)
STYLES = [
    "\x1b[0m",
    "\x1b[1;2;31m",
    "\x1b[38;2;1;2;3m",
    "\x1b[38:2::9:9:9m",
    "\x1b]0;x\x07",
    "\x1b(B",
]


@st.composite
def prompts(draw):
    """The hashed text, COMMON and the brief."""
    common, brief = (
        File(f"/{draw(folders)}/{name}", draw(contents), 0) for name in ("C.md", "b.md")
    )
    parts = draw(phrases), "DEVELOPER", common.path, draw(phrases), brief.path, draw(phrases)
    return " ".join(parts), common, brief


def on_screen(text, columns):
    """As a terminal breaks rows, and as a read drops the blanks at their ends."""
    rows = []
    for line in text.split("\n"):
        rows.append("")
        used = 0
        for char in line:
            cells = 2 if unicodedata.east_asian_width(char) in "WF" else 1
            cells = 0 if unicodedata.combining(char) else cells
            if used + cells > columns:
                rows.append("")
                used = 0
            rows[-1] += char
            used += cells
    return "\n".join(row.rstrip(" ") for row in rows)


def hash_of(text, common, brief):
    parts = text.encode(), common.content, brief.content
    return hashlib.sha256(
        b"".join(len(part).to_bytes(8, "big") + part for part in parts)
    ).hexdigest()


def draft_of(prompt):
    metadata = f"Launch metadata: model=gpt-5.5, effort=medium, prompt_hash={hash_of(*prompt)}."
    return f"{prompt[0]} {metadata} {OUR_ENDING}"


@pytest.fixture
def case_of(evidence):
    valid = evidence("bootstrap/valid")[1]

    def case_of(prompt, columns, draft=None):
        _, common, brief = prompt
        screen = f"$ codex\n\nUnsent draft:\n{draft or draft_of(prompt)}\n\n{ERROR}\n$\n"
        row = {"common": common.path, "brief": brief.path, "prompt_hash": hash_of(*prompt)}
        snapshot = replace(valid.snapshot, content=on_screen(screen, columns).encode())
        changed = {"dispatch": replace(valid.dispatch, **row), "common": common, "brief": brief}
        return replace(valid, **changed, snapshot=snapshot)

    return case_of


def codes(case):
    return {refusal.rule.code for refusal in refusals_in(FAILED_START.check_files(case))}


def test_the_hash_has_the_foremans_framing():
    expected = "0ad485052b89bdc94628d469b8a6667d9ac34969d7e55b8bf27854560ade9cd9"
    assert prompt_hash("abc", b"", b"x\n") == expected


@given(prompts(), widths)
def test_any_prompt_path_and_width_is_accepted(case_of, prompt, columns):
    verdicts = FAILED_START.check_files(case_of(prompt, columns))
    assert [verdict for verdict in verdicts if not isinstance(verdict, Proof)] == []


@pytest.mark.parametrize("gap", [" ", " " * 11])
def test_one_prompt_is_accepted_at_every_width(case_of, gap):
    common, brief = File("/srv/共通 rules/C.md", b"c", 0), File("/srv/cafe\u0301 x/b.md", b"b", 0)
    text = (
        f"You are the DEVELOPER.{gap}请先 阅读 {common.path},{gap}and 그 다음 {brief.path} 🚀 now."
    )
    refused = [n for n in range(20, 301) if codes(case_of((text, common, brief), n))]
    assert refused == []


@given(prompts(), widths, st.data())
def test_any_change_to_one_visible_character_is_refused(case_of, prompt, columns, data):
    draft = draft_of(prompt)
    at = data.draw(st.sampled_from([i for i, char in enumerate(draft) if char != " "]))
    other = data.draw(st.sampled_from(["", " ", "x", "7", "字", draft[at] * 2]))
    assume(other != draft[at])
    assert codes(case_of(prompt, columns, draft[:at] + other + draft[at + 1 :]))


@given(prompts(), st.sampled_from(["common", "brief"]), st.integers(0, 39), st.integers(1, 255))
def test_any_change_to_one_frozen_byte_is_refused(case_of, prompt, key, at, mask):
    case = case_of(prompt, 300)
    content = bytearray(getattr(case, key).content)
    content[at % len(content)] ^= mask
    changed = replace(case, **{key: replace(getattr(case, key), content=bytes(content))})
    assert codes(changed) == {"PP322"}


@given(st.lists(st.tuples(st.integers(0, 570), st.sampled_from(STYLES)), min_size=1, max_size=40))
def test_styling_never_changes_a_digest(evidence, styles):
    plain = evidence("bootstrap/valid")[1].snapshot
    text = plain.content.decode()
    for at, style in sorted(styles, reverse=True):
        text = text[:at] + style + text[at:]
    styled = replace(plain, content=text.encode())
    assert failure_in(styled, "").digest == failure_in(plain, "").digest


def test_a_draft_of_absurd_length_is_refused_unread(case_of):
    common, brief = File("/C.md", b"c", 0), File("/b.md", b"b", 0)
    text = "DEVELOPER /C.md /b.md "
    fits, too_long = ((text.ljust(size, "x"), common, brief) for size in (199_998, 199_999))
    assert codes(case_of(fits, 10**6)) == set()
    assert codes(case_of(too_long, 10**6)) == {"PP322"}


@given(st.text("ab /漢\u0301\n\t", max_size=60), st.lists(st.text("ab /", max_size=4), max_size=2))
@example("\n \n", [""])
def test_no_reading_drops_or_invents_a_visible_character(draft, known):
    for _, reading in zip(range(200), readings(draft, known), strict=False):
        assert "".join(reading.split()) == "".join(draft.split())


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 30), st.text(max_size=8)), max_size=4)
)
def test_a_mangled_snapshot_gets_a_verdict_from_every_checker(evidence, cuts):
    _, case, look = evidence("bootstrap/valid")
    text = case.snapshot.content.decode()
    for at, length, inserted in cuts:
        text = text[:at] + inserted + text[at + length :]
    verdicts = FAILED_START.check(replace(case, snapshot=File("/x", text.encode(), 2e9)), look)
    assert refusals_in(verdicts) or all(isinstance(verdict, Proof) for verdict in verdicts)
