"""The rows around Codex's composer tell of work, and its words are quoted whole."""

import pytest

from paneproof.agents.codex.composer import COMPOSER, Sign, signs_on
from paneproof.agents.composer import Shows
from paneproof.agents.last_words import dialog_question, exit_message, last_error
from paneproof.screen.escapes import strip
from scene.probes import screen

RULE = "─" * 40


def seen(above="", hints="? for shortcuts", placeholder="Ask Codex to do anything"):
    composer = f"› \x1b[2m{placeholder}\x1b[0m"
    rows = [above, "", RULE, composer, RULE, "  GPT-6-Sol low · ~/app", f"  {hints}"]
    return COMPOSER.read("\n".join(rows))


@pytest.mark.parametrize(
    ("above", "work"),
    [
        ("◦ Working (1m 2s • esc to interrupt) · 1 b…", [Sign.TURN]),
        ("• Queued follow-up inputs\n  ↳ later\n    shift+← edit", [Sign.QUEUED]),
        ("• Messages to be submitted after next\n  tool call\n  ↳ later", [Sign.QUEUED]),
        ("  2 background terminals running · /ps to", [Sign.COMMAND]),
        ("• Press esc to interrupt it.\n  I left 1 background terminal running.", []),
    ],
)
def test_the_signs_of_work_are_told_from_a_reply_that_speaks_of_them(above, work):
    assert list(signs_on(seen(above))) == work
    assert COMPOSER.shows_work(seen(above)) is bool(work)


def test_another_views_placeholder_is_no_draft_and_allows_no_close():
    side = seen(
        hints="Side from main thread · ^/ to switch", placeholder="Ask a follow-up question"
    )
    for each in (side, seen(hints="← for agents · ^/ for side")):
        assert each.shows is Shows.EMPTY
        assert signs_on(each) == {Sign.SIDE}
    assert seen(placeholder="Ask a follow-up question").shows is Shows.DRAFT
    assert seen(placeholder="Viewing sub-agent — direct input is disabled").shows is Shows.NOTHING


REPEATED_KEY = """\
Error: loading config.toml:
/home/me/.codex/config.toml:2:1: duplicate key
  |
2 | model = "gpt-6-sol"
  | ^^^^^"""
BAD_VALUE = "Error: unknown variant `x`, expected one of `read-only`\nin `sandbox_mode`"
BOOTSTRAP = "Error: account/read failed: the service is down (code -32603)"
DRAFT = f"Unsent draft:\nGo. Launch metadata: model=m, effort=e, prompt_hash={'0' * 64}. End.\n"


@pytest.mark.parametrize(
    ("before", "said"),
    [
        ("", REPEATED_KEY),
        ("", BAD_VALUE),
        ("WARNING: no PATH aliases (os error 13)\n", REPEATED_KEY),
        (DRAFT, BOOTSTRAP),
        ("› ", BOOTSTRAP),
        ("", "bash: codex: command not found"),
    ],
)
@pytest.mark.parametrize("after", ["$", "direnv: error .envrc is blocked\n$", "\n ~/app main\n❯"])
def test_an_exit_is_quoted_whole_and_without_what_the_shell_adds(before, said, after):
    message = exit_message("codex", f"$ codex -m gpt-6-sol\n{before}{said}\n{after}")
    assert message == f'"{" ".join(said.split())}"'


def test_a_transcript_that_speaks_of_errors_is_no_exit_message():
    assert exit_message("codex", "› Mend the error\n\n• One error\n  is not found.\n$") is None


@pytest.mark.parametrize(
    ("above", "quoted"),
    [
        (
            "› Go\n\n■ unexpected status 402 Payment Required, url: http://127.0.0.1/v1/\nresponses",
            '"unexpected status 402 Payment Required, url: http://127.0.0.1/v1/responses"',
        ),
        ("■ exceeded retry limit\n\n› Go on\n\n• All done.", None),
        ("› Go\n\n■ Conversation interrupted - use /feedback if something went wrong", None),
        (">_ OpenAI Codex", None),
    ],
)
def test_only_the_latest_turns_error_is_quoted(above, quoted):
    assert last_error(seen(above).above) == quoted


TRANSCRIPT = "› Hi\n\n• Done.\n\n  Shall I go on?\n\n  Worked for 1s • 19:00\n\n"
APPROVAL = """\
  Would you like to run the following
  command?

  Reason: May I?

  $ touch x

› 1. Yes, proceed (y)
  2. No (esc)"""
PERMISSIONS = "  Update Model Permissions\n\n  1. Ask for approval\n› 2. Full Access (current)"


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (strip(screen("codex-0.177.4.trust-dialog")), '"Trust this folder?"'),
        (strip(screen("claude.trust-dialog")), '"Trust this folder?"'),
        (strip(screen("codex-0.177.4.model-migration-dialog")), '"Meet GPT-6 Sol"'),
        (TRANSCRIPT + APPROVAL, '"Would you like to run the following command?"'),
        (TRANSCRIPT + PERMISSIONS, '"Update Model Permissions"'),
        (TRANSCRIPT + "  Press enter to continue", None),
    ],
    ids=["trust", "claude", "migration", "approval", "heading", "neither"],
)
def test_a_dialog_is_named_by_its_own_question_or_heading(text, asked):
    assert dialog_question(text) == asked
