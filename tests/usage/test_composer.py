"""What an agent's screen shows. A draft is never taken for a hint, nor a dialog for a composer."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paneproof import agents
from paneproof.agents.composer import Shows
from paneproof.dispatch.checks.started import read_transcript
from paneproof.dispatch.foreman.config import export, markers_of
from paneproof.screen.escapes import UnknownEscape, strip
from paneproof.screen.flat import flat
from scene.probes import KINDS, entry, screen

RULE = "─" * 40
PLACEHOLDER = "Ask Codex to do anything"


def read(kind, text, **changes):
    return agents.usage(kind).composer.read(text, markers_of(export(entry(kind, **changes))))


def styled(sgr, text):
    return f"\x1b[{sgr}m{text}\x1b[0m"


def composer(kind, first, *more):
    rows = {
        "codex": [f"› {first}", *(f"  {row}" for row in more), "", "  100% context left"],
        "claude": [RULE, f"❯\xa0{first}", *(f"  {row}" for row in more), RULE, "  ? for shortcuts"],
        "grok": [f"╭{RULE}╮", f"│ ❯ {first} │", *(f"│   {row} │" for row in more), f"╰{RULE}╯"],
    }
    return "\r\n".join(rows[kind])


@pytest.mark.parametrize(
    ("name", "shows", "starting"),
    [
        ("claude.fresh", Shows.EMPTY, False),
        ("claude.menu", Shows.DRAFT, False),
        ("claude.usage", Shows.VIEW, False),
        ("claude.bang", Shows.NOTHING, False),
        ("claude.prompt", Shows.EMPTY, False),  # Its cursor lights the hint's first letter.
        ("claude.trust-dialog", Shows.DIALOG, False),
        ("codex-0.167.2.fresh", Shows.EMPTY, False),
        ("codex-0.167.2.menu", Shows.DRAFT, False),
        ("codex-0.167.2.usage", Shows.EMPTY, False),
        ("codex-0.167.2.usage-small", Shows.EMPTY, False),
        ("codex-0.167.2.bang", Shows.NOTHING, False),
        ("codex-0.167.2.new", Shows.DIALOG, False),
        ("codex-0.177.4.fresh", Shows.EMPTY, False),
        ("codex-0.177.4.usage", Shows.VIEW, False),
        ("codex-0.177.4.trust-dialog", Shows.DIALOG, False),
        ("codex-0.177.4.model-migration-dialog", Shows.DIALOG, False),
        ("codex-0.177.4.starting-empty-composer", Shows.EMPTY, True),
        ("codex-0.177.4.waiting-for-startup", Shows.DRAFT, True),
    ],
)
def test_real_screens(name, shows, starting):
    seen = read(name.partition(".")[0].partition("-")[0], screen(name))
    assert (seen.shows, seen.starting) == (shows, starting)


COLOURS = ["38;2;255;255;255", "38;2;128;128;128", "48;2;30;30;30", "58;5;2", "38;5;2", "38;5;255"]
COLON_FORMS = ["38:2::255:255:255", "48:2::2:2:2", "4:2"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sgr", ["0", "2;22", "2;1", "90;39", *COLOURS, *COLON_FORMS])
def test_text_that_is_not_surely_dim_is_a_draft(kind, sgr):
    seen = read(kind, composer(kind, styled(sgr, PLACEHOLDER)))
    assert (seen.shows, seen.draft) == (Shows.DRAFT, PLACEHOLDER)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sgr", ["2", "02", "90", "38;5;244", "38:5:244", "48;2;1;1;1;2"])
def test_a_dim_placeholder_is_a_hint(kind, sgr):
    assert read(kind, composer(kind, styled(sgr, PLACEHOLDER))).shows is Shows.EMPTY


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "rows",
    [
        ["Review the ledger, and then", "round the totals."],
        ["", "after a blank first line"],
        ["", "", "a · b, after two"],
        [PLACEHOLDER],
        [styled("2", PLACEHOLDER) + " about rounding"],
        [styled("2", PLACEHOLDER), "and more"],
        [styled("2", "[Pasted text #1 +4 lines]")],
        ["|"],
        ["", "❯", "›"],
    ],
    ids=lambda rows: ascii(rows[-1][-20:]),
)
def test_each_shape_of_draft_is_occupied(kind, rows):
    assert read(kind, composer(kind, *rows)).shows is Shows.DRAFT


def test_dim_text_is_a_draft_when_the_config_knows_other_hints_or_none():
    assert read("codex", composer("codex", styled("2", "Run the tests"))).shows is Shows.DRAFT
    hint = composer("claude", styled("2", "Run the tests"))
    assert read("claude", hint, composer_ignore_dim=False).shows is Shows.DRAFT


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("codex", "  Hooks need review\n› 1. Review hooks\n  2. Skip"),
        ("codex", styled("2", "› 1. Update now") + "\n  2. Skip"),
        ("claude", " Use this key?\n ❯ No\n   Yes\n\n Esc to cancel"),
        ("grok", "│ ❯ Yes │\n│   No │\n  Enter:select"),
    ],
)
def test_a_dialog_whose_cursor_is_the_glyph_is_a_dialog(kind, text):
    assert read(kind, text).shows is Shows.DIALOG


@pytest.mark.parametrize(
    "text", ["~/shop\n❯ claude --model opus", "~/shop\n❯ ", "❯ /usage\n\n", f"❯\n{RULE}"]
)
def test_a_shell_prompt_or_an_echo_is_not_claudes_composer(text):
    assert read("claude", text).shows is Shows.NOTHING


def test_the_startup_footer_counts_only_as_the_last_row():
    footer = "  Waiting for startup  · esc cancel"
    assert read("codex", f"› {styled('2', PLACEHOLDER)}\n\n{footer}").starting
    assert not read("codex", f"{footer}\n{composer('codex', '')}").starting


@pytest.mark.parametrize("status", ["  GPT-6-Sol", "  o9 low · ~/shop"])
def test_codexs_status_row_is_its_footer_unless_it_could_be_the_whole_draft(status):
    assert read("codex", f"› /status\n\n{status}").draft == "/status"
    assert read("codex", f"›\n\n{status}").shows is Shows.DRAFT


def test_a_warning_beside_the_hint_does_not_mean_that_codex_has_started():
    assert read("codex", "› \n\n  ? for shortcuts      ⚠ 2 warnings · f2 to view").starting


def transcript(kind, text, height=24):
    return read_transcript(
        read(kind, text), agent := agents.usage(kind), agent.composer.markers, height
    )[:2]


@pytest.mark.parametrize(
    ("name", "prompts", "whole"),
    [
        ("claude.fresh", [], True),
        ("claude.ran", ["! echo hi"], True),
        ("claude.prompt", ["1. hello"], True),
        ("claude.ranlong", [], False),
        ("codex-0.167.2.usage-50", [], True),
        ("codex-0.167.2.usage", [], False),
        ("codex-0.167.2.ran", ["• You ran echo hi"], False),
        ("codex-0.167.2.ranlong", [], False),
        ("codex-0.177.4.ran", ["• You ran echo hi"], True),
        ("codex-0.177.4.ranlong", [], False),
    ],
)
def test_real_transcripts(name, prompts, whole):
    assert transcript(name.partition(".")[0].partition("-")[0], screen(name)) == (prompts, whole)


def test_the_shells_rows_are_not_the_agents_but_a_prompt_that_quotes_them_is():
    launch, banner = "❯ claude --model opus\n", " ▐▛███▛█   Claude Code v2.1.358\n"
    empty = composer("claude", "")
    assert transcript("claude", f"❯ ls\n{launch}{banner}{empty}") == ([], True)
    assert transcript("claude", f"{banner}{launch}{empty}") == (["claude --model opus"], True)


@pytest.mark.parametrize("row", ["  4711 claude --model opus", "  This is Claude Code v2.1.358."])
def test_an_answer_that_looks_like_a_start_does_not_make_a_transcript_whole(row):
    assert transcript("claude", f"{row}\n" * 20 + composer("claude", "")) == ([], False)


def test_a_sparse_transcript_that_fills_a_short_pane_is_not_whole():
    assert transcript("claude", "  end\n\n\n  Done.\n\n" + composer("claude", ""), 9) == ([], False)


WORDS = ["\n  ", RULE, "esc close", "Waiting for startup", ">_ OpenAI Codex (v", "grok -m "]
STYLES = ["\x1b[2m", "\x1b[38;2m", "\x1b[m", "\x1b[38:5:8m", "\x1b[;m"]
PIECES = st.lists(st.sampled_from([*"›❯│|─\n\r !·1.x\t\xa0\x1b", *WORDS, *STYLES]), max_size=40)


@settings(max_examples=300)
@given(st.sampled_from(KINDS), PIECES.map("".join))
def test_any_screen_is_read_with_every_visible_character_or_refused_by_name(kind, text):
    with suppress(UnknownEscape):
        seen = read(kind, text)
        assert seen.text == strip(text)
        assert all(prompt in seen.text for prompt in transcript(kind, text)[0])


@settings(max_examples=300)
@given(st.sampled_from(KINDS), st.lists(st.text("ab1.·›❯│|─!? ", max_size=8), min_size=1))
def test_no_visible_character_of_a_draft_is_dropped(kind, rows):
    seen = read(kind, composer(kind, *rows))
    assert seen.shows is Shows.DIALOG or flat(seen.draft) == flat("".join(rows))


@pytest.mark.parametrize(
    ("rows", "held"),
    [
        (["two three  ↑", "four"], True),
        (["two three↑", "four"], True),
        (["two three", "four"], False),
        (["two three  ↑", "four five"], False),
        (["one two  ↑", "three"], False),
        (["↑"], False),
    ],
)
def test_a_scrolled_composer_holds_a_text_only_if_it_shows_its_end(rows, held):
    seen = read("codex", composer("codex", *rows))
    assert agents.usage("codex").composer.holds(seen, "one two three four") is held
