"""Each of Codex's obligations refuses by itself, on one change to a Codex at rest."""

import pytest
from msgspec.structs import replace

from paneproof.agents.codex.facts import Calls, Holder, Job
from paneproof.agents.codex.rest import PROVER
from paneproof.core.model import Command, Process, Screen, Stream, Unknown
from paneproof.core.verdict import refusals_in
from scene.codex import START, details, facts, look, thread

OURS, REST = thread(1001), details()
UNUSED = thread(1001, is_used=False)


def refused(known, seen=None):
    verdicts = (each(seen or look(), known) for each in PROVER.obligations)
    return [f"{each.rule.code} {each.message}" for each in refusals_in(verdicts)]


def having(of=OURS, **changes):
    """The facts, with these changes to the details of a thread, or to its log."""
    of_log = {key: changes.pop(key) for key in ("open_turn", "calls") if key in changes}
    changed = replace(REST, **{"log": replace(REST.log, **of_log)} | changes)
    return facts(*dict.fromkeys([OURS, of]), details={OURS.id: REST, of.id: changed})


def calling(*tools):
    return having(calls=Calls(dict.fromkeys(tools, 1010), (), 0))


@pytest.mark.parametrize(
    "known",
    [
        facts(OURS),
        facts(UNUSED, details={}),
        facts(holder=Holder.NOT_YET),
        facts(OURS, holder=Holder.ITSELF, has_remote_control=True),
        facts(OURS, jobs=(Job(9, 1010, "another"), Job(9, START - 5, None), Job(9, 1060, None))),
        having(open_turn=START - 1),
        having(goal="complete"),
        having(thread(1005, ancestors=("another",)), open_turn=1010),
        calling("exec", "goals__get_goal", "mcp__notes__remind", "mcp__codex_tui__list_threads"),
    ],
)
def test_this_is_no_work(known):
    assert refused(known) == []


@pytest.mark.parametrize(
    ("known", "code", "words"),
    [
        (facts(holder=Holder.REMOTE), "PP816", "a remote server"),
        (facts(OURS, has_remote_control=True), "PP816", "remote control"),
        (facts(holder=Holder.MISSING), "PP810", "daemon is not running"),
        (facts(), "PP810", "may be deleted"),
        (facts(OURS, details={}), "PP810", "were not read"),
        (having(open_turn=START), "PP811", "a turn"),
        (having(has_queued_prompt=True), "PP613", "waits to be sent"),
        (having(thread(1005, ancestors=(OURS.id,)), open_turn=1010), "PP812", "a subagent"),
        (having(thread(1005, ancestors=(OURS.id,), is_side=True)), "PP812", "a side conversation"),
        (facts(OURS, jobs=(Job(9, 2000, OURS.id),)), "PP812", "a command"),
        (facts(OURS, jobs=(Job(9, 1010, None),)), "PP812", "a command"),
        (having(calls=Calls({}, (), 1)), "PP812", "a script"),
        (having(goal="paused"), "PP814", "a goal"),
        (calling("exec", "clock__remind"), "PP809", "clock__remind"),
        (calling("mcp__codex_tui__schedule"), "PP809", "mcp__codex_tui__schedule"),
        (having(calls=Calls({}, ("wait",), 0)), "PP809", "wait"),
    ],
)
def test_each_kind_of_work_in_its_records_is_named(known, code, words):
    [refusal] = refused(known)
    assert (refusal[:5], words in refusal) == (code, True)


@pytest.mark.parametrize(
    ("row", "codes"),
    [
        ("• Working (1m 3s • esc to interrupt)", ["PP811"]),
        ("• Queued follow-up inputs", ["PP613"]),
        ("  2 background terminals running · /ps to view", ["PP812"]),
        ("  1 background terminal runni…", ["PP812"]),
        ("  1 background terminal running in the reply's words", []),
        ("• Permission selection\n  requested: Read Only", ["PP817"]),
    ],
)
def test_each_kind_of_work_on_its_screen_is_named(row, codes):
    assert [each[:5] for each in refused(facts(UNUSED), look(row))] == codes


def test_another_model_keeps_a_codex_that_has_had_no_prompt():
    row = "• Model changed to gpt-6-luna medium"
    assert [each[:5] for each in refused(facts(UNUSED), look(row))] == ["PP817"]
    assert refused(facts(OURS), look(row)) == []


def test_a_change_of_permissions_is_safe_once_there_is_a_log():
    assert refused(facts(OURS), look("• Permission selection requested: Read Only")) == []


@pytest.mark.parametrize("screen", [Unknown("unread"), Screen("p", "\x1bP", False)])
def test_its_records_are_judged_even_if_its_screen_cannot_be(screen):
    assert len(refused(having(goal="active"), look(screen=screen))) == 1


def test_a_lost_log_is_listed_even_if_it_is_only_a_subagents():
    child = thread(1005, ancestors=(OURS.id,))
    listed = PROVER.summary(look(), replace(having(child, log=None), jobs=(Job(9, 1, None),)))
    assert [(each.id, each.path) for each in listed.conversations] == [
        (OURS.id, "log"),
        (child.id, None),
    ]


def test_it_is_idle_since_its_log_last_changed_or_since_it_started():
    assert PROVER.summary(look(), facts(OURS)).active_at == REST.log.changed
    assert PROVER.summary(look(), facts(UNUSED)).active_at == START
    assert PROVER.summary(look(), calling("exec")).called_at is None
    assert PROVER.summary(look(), calling("mcp__notes__find")).called_at == 1010


def test_only_a_server_on_the_pipes_of_its_own_process_is_a_helper():
    def child(pid, name="node", stdin=Stream.PIPE):
        return Process(
            pid, 7, 7, pid, "sleeping", name, Command(""), "/", 0, 0, 0, stdin, Stream.PIPE
        )

    table = child(8), child(9), child(10, "codex-voice-hos"), child(11, stdin=Stream.NULL)
    alone = facts(OURS, holder=Holder.ITSELF, jobs=(Job(9, 1, None),))
    assert PROVER.summary(look(processes=table), alone).helpers == {8}
    assert PROVER.summary(look(processes=table), facts(OURS)).helpers == set()
