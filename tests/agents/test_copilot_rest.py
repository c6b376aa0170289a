"""Copilot's pure modules: one change to a Copilot at rest, and what it makes of each."""

import pytest
from msgspec.structs import replace

from paneproof.agents.composer import Shows
from paneproof.agents.copilot import role_of
from paneproof.agents.copilot.rest import COMPOSER, PROVER, CopilotFacts, Session
from paneproof.agents.copilot.resume import RESUMER
from paneproof.core.model import Command, Conversation, Process, Role, Stream, Unknown
from scene.other_agents import look_at, refused

FINISHED = Session(
    *("a", "/events", True, False, "assistant.turn_end", ("subagent.completed",), ("bash",)),
    *(None, 1012, (1,), (1,), "completed", False, None),
)
IDLE = " ← open sidebar · Interactive · Manual Approval · / commands     claude"
UNSAVED = {"path": None, "was_prompted": False}


def screen(*draft, footer=IDLE, above=" /app", shaded=False, sidebar=""):
    top, glyph, bottom = (
        ("╻" + "▄" * 70, "┃", "╹" + "▀" * 70) if shaded else ("─" * 71, "❯", "─" * 71)
    )
    first, *more = draft or [""]
    rows = [above, top, f"{glyph} {first}", *(f"  {row}" for row in more), bottom, footer]
    return "\n".join(sidebar + row for row in rows)


def having(**changes):
    return CopilotFacts(2, 2, 1000, replace(FINISHED, **changes), (), False, False, False)


def codes(facts, text=screen()):  # noqa: B008
    return [each.split()[0] for each in refused(PROVER, look_at(text), facts)]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"last_turn_event": "assistant.turn_start", "is_working": True}, "PP811"),
        ({"last_turn_event": "session.compaction_start"}, "PP811"),
        ({"last_subagent_events": ("assistant.turn_end", "user.message")}, "PP812"),
        ({"is_working": True}, "PP812"),
        ({"schedules_created": (1, 2)}, "PP813"),
        ({"objective": "active"}, "PP814"),
        ({"objective": "a status of tomorrow"}, "PP814"),
        ({"is_steerable": True}, "PP816"),
        ({"built_in_tools": ("bash", "remind")}, "PP809"),
    ],
)
def test_each_obligation_refuses_alone_and_also_out_of_sight(changes, code):
    assert codes(having(**changes)) == codes(having(**changes), None) == [code]
    assert codes(replace(having(), hidden=(having(**changes).shown,))) == [code, "PP612"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (screen(), []),
        (screen(above=" ● I have stashed it. Working is done."), []),
        (screen(footer=" Plan     ctrl+t show reasoning · claude"), []),
        (screen(footer=" Plan · Manual Approval · ◉ Executing   claude"), ["PP811"]),
        (screen(footer=" ● Waiting for background shells · esc esc interrupt"), ["PP812"]),
        (screen(footer=" 1 background /tasks · Interactive"), ["PP812"]),
        (screen(above=" /app      1 scheduled"), ["PP813"]),
        (screen(above="Queued (1)"), ["PP613"]),
        (screen(above="   └ [pending · ↑ recall]"), ["PP613"]),
        (screen(footer=" Intera stash"), ["PP613"]),
        (screen(footer=" Interactive  ctrl+t show reasoning · sta"), ["PP612"]),
    ],
)
def test_what_only_the_screen_tells(text, expected):
    assert codes(having(), text) == expected


@pytest.mark.parametrize(
    ("above", "expected"),
    [
        (" ● Scheduled #1 every 1h\n\n\n /app", ["PP813"]),
        (f" /{'a' * 50}[⎇ master]1", ["PP810"]),
        (f" /{'a' * 50} [⎇ master] 1 sc", ["PP810"]),
        (f" /{'a' * 56} [⎇ master]", []),
        (" /app 2", []),
    ],
)
def test_before_the_first_prompt_only_the_screen_tells_of_a_schedule(above, expected):
    assert codes(having(**UNSAVED), screen(above=above)) == expected
    assert codes(having(), screen(above=above)) == []


def test_a_footer_without_schedules_matters_only_before_the_first_prompt():
    assert codes(replace(having(), footer_hides_schedules=True)) == []
    assert codes(replace(having(**UNSAVED), footer_hides_schedules=True)) == ["PP810"]


@pytest.mark.parametrize("style", [{}, {"shaded": True}, {"sidebar": "  ●  Serve it   │"}])
@pytest.mark.parametrize(
    ("draft", "shows"),
    [((), Shows.EMPTY), (("a",), Shows.DRAFT), (("", ""), Shows.DRAFT), (("─" * 30,), Shows.DRAFT)],
)
def test_the_composer_in_each_style(style, draft, shows):
    assert COMPOSER.read(screen(*draft, **style)).shows is shows


@pytest.mark.parametrize(
    ("text", "shows"),
    [
        (screen(footer=" enter accept · ctrl+d decline · esc cancel"), Shows.DIALOG),
        (screen().replace("❯", "!"), Shows.NOTHING),
        (screen(footer=""), Shows.NOTHING),
        ("────────────\n❯\n────────────\n Inter stas", Shows.NOTHING),
        ("", Shows.NOTHING),
    ],
)
def test_what_is_no_composer(text, shows):
    assert COMPOSER.read(text).shows is shows


def test_its_conversation_and_its_helpers():
    def process(pid, parent, session=1, stdin=Stream.PIPE, agent=None):
        head = pid, parent, session, 1, "sleeping", "x", Command("", agent=agent), "/", 0, 0
        return Process(*head, stdin=stdin, stdout=Stream.PIPE)

    supervisor, worker, server = process(2, 1), process(3, 2, agent="copilot"), process(4, 3)
    jobs = [
        process(5, 3, session=5),
        process(6, 3, stdin=Stream.NULL),
        process(7, 3, agent="copilot"),
    ]
    look = look_at(screen(), processes=[supervisor, worker, server, *jobs])
    summary = PROVER.summary(look, replace(having(other_tool_called_at=1005), worker=3))
    assert summary[1:] == ((Conversation("a", "/events"),), 1012, {3, 4}, 1005)
    assert PROVER.summary(look, having(path=None)).conversations == (Conversation("a", None),)
    assert PROVER.summary(look, having(**UNSAVED)).conversations == ()


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("/lib/copilot-linux-x64/copilot --allow-tool write shell -i go", Role.AGENT),
        ("node /usr/bin/copilot --yolo", Role.LAUNCHER),
        ("node /lib/@github/copilot/npm-loader.js", Role.LAUNCHER),
        ("copilot -p go", Role.OTHER),
        ("copilot /pkg/preloads/extension_bootstrap.mjs", Role.OTHER),
        ("copilot svc logs --follow", None),
        ("node server.js", None),
    ],
)
def test_the_role_of_a_command_line(line, role):
    assert role_of(line.split()) is role


@pytest.mark.parametrize(
    ("launched", "changes", "footer", "expected"),
    [
        ("--yolo --deny-tool a b -i go --remote", {}, IDLE, "--deny-tool=a --deny-tool=b"),
        ("--allow-all-tools --allow-all-paths --allow-all-urls", {}, IDLE, ""),
        ("--allow-all-tools --autopilot --model m --agent a", {}, IDLE, "--allow-all-tools"),
        ("--assisted-approval", {}, IDLE, ""),
        ("--assisted-approval", {}, " Plan · Assisted Permissions", "--assisted-approval"),
        ("--yolo", {}, " Plan · Allow All", "--allow-all"),
        ("", {"allows_all": True}, " Plan · All", "--allow-all"),
        ("--yolo --model m", UNSAVED, " Plan · Manual Approval", "--model=m --mode=plan"),
        ("", UNSAVED, f"Model changed from a to b\n{IDLE}", None),
        ("--plan", UNSAVED, " ← use sidebar", None),
        ("", {"allows_all": True}, IDLE, None),
    ],
)
def test_it_comes_back_with_the_rights_that_it_has_now(launched, changes, footer, expected):
    look, facts = look_at(screen(footer=footer)), having(**changes)
    options = RESUMER.options_now(RESUMER.repeated(launched.split()), look, facts)
    if expected is None:
        assert isinstance(options, Unknown)
    else:
        assert RESUMER.arguments(options, []) == expected.split()
        assert RESUMER.arguments(options, ["a"]) == [*expected.split(), "--resume=a"]


@pytest.mark.parametrize(
    ("launched", "changes", "above", "can_start"),
    [
        ("--allow-all-tools", {"history_has_a_reset": True}, "", False),
        ("--allow-tool write", {}, "   state have been reset. Saved approvals", False),
        ("", {"variable_allows_all": True, "history_has_a_reset": True}, "", False),
        (
            "",
            {"variable_allows_all": True, "shown": replace(FINISHED, allows_all=False)},
            "",
            False,
        ),
        ("", {"variable_allows_all": True}, "", True),
        ("--deny-tool write", {"history_has_a_reset": True}, "", True),
    ],
)
def test_rights_that_it_gave_up_are_not_granted_again(launched, changes, above, can_start):
    look, facts = look_at(screen(above=above)), replace(having(), **changes)
    options = RESUMER.options_now(RESUMER.repeated(launched.split()), look, facts)
    assert isinstance(options, list) is can_start
