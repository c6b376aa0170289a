"""OpenCode's pure modules: one change to an OpenCode at rest, and what it makes of each."""

import pytest
from msgspec.structs import replace

from paneproof.agents.composer import Shows
from paneproof.agents.opencode import role_of
from paneproof.agents.opencode.rest import COMPOSER, PROVER, OpenCodeFacts, Turns
from paneproof.agents.opencode.resume import RESUMER
from paneproof.core.model import Conversation, Role, Unknown
from scene.other_agents import look_at, refused

ID = "ses_d1ddaf821ffeXUzUJJfza14bNk"
FINISHED = Turns(ID, False, 1010, 1011, 1012, False, False)
FACTS = OpenCodeFacts(
    *(2, 1000, "/db", (FINISHED,), (ID,), ("Review",), ("acme/large-4-5",), None, 0),
    *(("bash",), None, False),
)
HOME = 'Ask anything… "Fix broken tests"'


def screen(*draft, status="Build · mock mock", footer="/app", above="", sidebar=""):
    box = [f"  ┃  {row:40}{sidebar}" for row in ("", *(draft or [""]), "", status)]
    return "\n".join([above, "", *box, f"  ╹{'▀' * 42}", f"   {footer}"])


def after(**changes):
    return replace(FACTS, turns=(FINISHED, replace(FINISHED, id="ses_other", **changes)))


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (FACTS, None),
        (after(last_answer_calls_tools=True), None),  # The call was refused.
        (after(is_subagent=True), None),
        (after(has_unfinished_answer=True), "PP811"),
        (after(last_answer_calls_tools=True, answer_ended_at=1999), "PP811"),
        (after(is_subagent=True, has_unfinished_answer=True), "PP812"),
        (after(is_subagent=True, answer_began_at=0), "PP812"),
        (after(prompted_at=1020), "PP613"),
        (replace(FACTS, built_in_tools=("bash", "remind")), 'PP809 OpenCode has called "remind".'),
        (replace(FACTS, is_listening=True), "PP816"),
    ],
)
def test_each_obligation_refuses_alone(facts, expected):
    found = refused(PROVER, look_at(screen()), facts)
    assert [each[: len(expected or "")] for each in found] == ([expected] if expected else [])


def test_with_no_time_a_turn_may_be_between_two_steps():
    look = look_at(None, at=Unknown("No clock."))
    assert refused(PROVER, look, after(last_answer_calls_tools=True))[0].startswith("PP811")


@pytest.mark.parametrize("footer", ["⬝⬝⬝■■■■■  esc\n inter", "[⋯] esc", "esc again to interrupt"])
def test_a_turn_on_the_screen_refuses_whatever_the_records_say(footer):
    assert refused(PROVER, look_at(screen(footer=footer)), FACTS)[0].startswith("PP811")
    assert refused(PROVER, look_at(screen(above=footer)), FACTS) == []


@pytest.mark.parametrize(
    ("text", "shows"),
    [
        (screen(), Shows.EMPTY),
        (screen(HOME), Shows.EMPTY),
        (screen("Ask anything…", '"Fix broken tests"'), Shows.EMPTY),
        (screen(sidebar="  LSPs are disabled"), Shows.EMPTY),
        (screen(above="  ┃  press enter confirm"), Shows.EMPTY),
        (screen("half a thought"), Shows.DRAFT),
        (screen("", ""), Shows.DRAFT),
        (screen("Ask anything about it"), Shows.DRAFT),
        (screen("╹▀▀▀▀▀"), Shows.DRAFT),
        (screen(status="Shell"), Shows.NOTHING),
        (screen(above="      Rename session          esc"), Shows.DIALOG),
        ("  ┃   Allow once   Allow always   Reject   ⇆ select  enter confirm\n  ┃", Shows.DIALOG),
        ("  ┃  Build · mock\n  ╹▀▀▀▀", Shows.NOTHING),
        ("", Shows.NOTHING),
    ],
)
def test_what_the_screen_shows(text, shows):
    assert COMPOSER.read(text).shows is shows


def test_a_menu_of_completions_is_no_part_of_the_draft():
    assert COMPOSER.read(f"  ┃ {'/new  New session':40}┃" + screen("/new")[1:]).draft == "/new"


@pytest.mark.parametrize(
    ("text", "candidates", "expected"),
    [
        (screen(), (ID, "ses_b"), (Conversation(ID, "/db"), Conversation("ses_b", "/db"))),
        (screen(HOME), (ID,), ()),
        (screen(above=f"  ┃  {HOME}\n  ┃"), (ID,), (Conversation(ID, "/db"),)),
        (screen(), (), (Conversation("", None),)),
        ("\x1b(", (), ()),
    ],
)
def test_the_conversations_that_may_be_the_panes(text, candidates, expected):
    summary = PROVER.summary(look_at(text), replace(FACTS, candidates=candidates))
    assert (summary.conversations, summary.active_at) == (expected, 1012)


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("opencode", Role.AGENT),
        ("/opt/bin/opencode.exe ../app --agent debug --prompt run", Role.AGENT),
        ("node /usr/bin/opencode", Role.LAUNCHER),
        ("opencode --pure attach http://localhost:1", Role.OTHER),
        ("opencode run hello", Role.OTHER),
        ("vim opencode", None),
    ],
)
def test_the_role_of_a_command_line(line, role):
    assert role_of(line.split()) is role


@pytest.mark.parametrize(
    ("launched", "shown", "expected"),
    [
        ("--yolo --prompt go -c --fork ../app", screen(), "--agent build"),
        ("--pure -m a/b", screen(status="Plan auto · b"), "--pure --agent plan --auto"),
        ("-m a/b --agent plan", screen(HOME), "--model a/b --agent build"),
        ("", screen(status="Review · b"), "--agent Review"),
        ("--agent my-QA", screen(status="My-QA · b"), "--agent my-QA"),
        ("", screen(status="Tester · b"), None),
        ("--auto", None, None),
    ],
)
def test_it_comes_back_with_the_rights_that_it_has_now(launched, shown, expected):
    options = RESUMER.options_now(RESUMER.repeated(launched.split()), look_at(shown), FACTS)
    if expected is None:
        assert isinstance(options, Unknown)
    else:
        assert RESUMER.arguments(options, [ID]) == [*expected.split(), "--session", ID]
        assert RESUMER.arguments(options, [ID, "ses_b"]) == expected.split()


@pytest.mark.parametrize(
    ("picked_at", "row", "draft", "expected"),
    [
        (1005, "The Large One", "", ""),  # It was picked before the last prompt.
        (1020, "Large 4.5 Acme · high", "", ""),  # It was picked in another pane.
        (1020, "Small Acme", "", None),
        (1020, "Small Acme", HOME, "--model acme/small"),
        (1020, "Tiny Acme", HOME, "--model acme/tiny"),
        (1020, "The Small One", HOME, None),
    ],
)
def test_a_model_that_was_picked_and_not_used_is_never_lost(picked_at, row, draft, expected):
    facts = replace(FACTS, picked_model="acme/small", picked_at=picked_at)
    look = look_at(screen(draft, status=f"Build · {row}"))
    options = RESUMER.options_now(RESUMER.repeated(["-m", "acme/tiny"]), look, facts)
    if expected is None:
        assert isinstance(options, Unknown)
    else:
        assert RESUMER.arguments(options, []) == [*expected.split(), "--agent", "build"]


def test_its_last_exit_names_the_conversation():
    older = f"  Continue  opencode -s ses_{'a' * 26}\n$ opencode\n"
    assert RESUMER.named_at_exit(f"{older}  Continue  opencode -s {ID[:9]}\n{ID[9:]}\n\n$") == ID
    assert RESUMER.named_at_exit("$ opencode\n$") is None
