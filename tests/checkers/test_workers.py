"""What the probe checkers rest on: a worker kind's export, its arguments and its billing."""

import json

import pytest
from msgspec.structs import replace

import corpus
from paneproof.agents.commands import read_command
from paneproof.core.model import digest
from paneproof.dispatch.checks.started import agent_process, own_session
from paneproof.dispatch.foreman import config as workers
from paneproof.dispatch.measure import billing_window

BYPASS = "--dangerously-bypass-approvals-and-sandbox"
TIER = {"model": "m", "effort": "low"}
ON_TIER = ["-m", "m", "-c", "model_reasoning_effort=low"]


def test_the_digests_are_the_foremans():
    entries = json.loads(corpus.load("probe/valid")[1]["config.json"])["worker_kinds"]
    digests = [digest(workers.export(entry))[:16] for entry in entries]
    assert digests == ["4aa84c618dee614b", "3eeba3e2c11a886a", "440a910d4f9ce27d"]
    routing = {"mode": "pinned", "evidence": {}}
    assert workers.export(entries[0] | {"tier_routing": routing})["tier_routing"] == routing


@pytest.mark.parametrize(
    ("kind", "given", "tier", "expected"),
    [
        ("codex", [], {"model": "m"}, ["-m", "m"]),
        ("codex", ["--no-alt-screen", BYPASS], TIER, [BYPASS, "--no-alt-screen", *ON_TIER]),
        ("claude", [], TIER, ["--model", "m", "--effort", "low"]),
    ],
)
def test_our_arguments(kind, given, tier, expected):
    assert workers.our_arguments({"kind": kind, "launch_args": given}, tier) == expected


@pytest.mark.parametrize(
    ("flags", "known"),
    [([BYPASS, "--no-alt-screen"], True), ([], False), ([BYPASS, "--full-auto"], False)],
)
def test_the_foreman_knows_only_its_own_launch(flags, known):
    row = {"kind": "codex", "tier": TIER, "process": {"argv": ["codex", *flags, *ON_TIER]}}
    assert workers.is_foremans_launch(row) is known
    assert workers.foremans_arguments({"kind": "codex", "launch_args": flags}, TIER)[0] == BYPASS


@pytest.mark.parametrize(
    ("arguments", "flaw"),
    [
        ("-a never --full-auto", None),
        ("-a never --ask-for-approval never", "has --ask-for-approval twice"),
        ("-a read-only", "needs on-request or never after -a"),
    ],
)
def test_launch_arguments_must_be_in_order(arguments, flaw):
    assert workers.flaw_in_arguments(arguments.split()) == flaw


def test_a_process_with_no_arguments_is_no_agent_yet_makes_one_ambiguous(evidence):
    look = evidence("probe/valid")[2]
    shell, agent = look.processes
    unreadable = replace(agent, pid=2, command=read_command([]))

    def found(*processes):
        return agent_process(replace(look, processes=(shell, *processes)), "codex")

    assert found(replace(unreadable, name="?"), agent) == agent
    assert found(unreadable) is None
    assert found(agent, unreadable) is None


def test_only_a_valid_session_of_the_very_agent_may_be_bound(evidence):
    _, probe, look = evidence("probe/session-unbound")
    assert own_session(look, probe) == look.agents[0].session
    assert own_session(look, evidence("probe/other-tier")[1]) is None
    for name in ("probe/valid", "probe/exited"):
        assert own_session(evidence(name)[2], probe) is None


def left(weekly, daily=50, reset="Monday"):
    return {
        "weekly": {"remaining_pct": weekly, "reset_at": reset},
        "daily": {"remaining_pct": daily, "reset_at": "noon"},
    }


@pytest.mark.parametrize(
    ("change", "known"),
    [
        ({}, True),
        ({"before": left(100), "after": left(0)}, True),
        ({"after": left(79.5)}, True),
        ({"before": left(0, 0), "after": left(0, 0)}, False),
        ({"before": left(80, 0), "after": left(79, 0)}, True),
        ({"before": left(80, 100), "after": left(79, 100)}, True),
        ({"before": left(101)}, False),
        ({"after": left(-1)}, False),
        ({"after": left(81)}, False),
        ({"after": left(79, 49)}, False),
        ({"after": left(79, reset="Tuesday")}, False),
        ({"before": left(80, reset=""), "after": left(79, reset="")}, False),
        ({"after": left(79) | {"monthly": {}}}, False),
        ({"isolated": False}, False),
        ({"model": "other"}, False),
        *(({key: " "}, False) for key in ("cli_version", "prompt_hash", "measured_at")),
    ],
)
def test_a_billing_window_is_the_one_that_alone_fell(change, known):
    run = {"schema_version": 1, "isolated": True, **TIER, "before": left(80), "after": left(79)}
    run |= {"cli_version": "1", "prompt_hash": "a", "measured_at": "noon"}
    tier = TIER | {"billing_evidence": run | change}
    assert billing_window(tier) == ("weekly" if known else "unknown")
