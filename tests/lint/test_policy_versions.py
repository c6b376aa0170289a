"""An archive is proved under the version of the policy that it was written under."""

import json

import pytest
from msgspec import inspect
from msgspec.structs import replace

from paneproof.core import rules
from paneproof.core.policy import VERSION
from paneproof.core.verdict import Checker, Proved, Refusal
from paneproof.dispatch.archives import POLICIES
from scene import load, sha256

LATER = "it came after this archive was written"
OURS = "paneproof.dispatch"
CASES = {
    "bootstrap": "bootstrap",
    "bootstrap-v2": "bootstrap",
    "probe": "probe",
    "probe-v2": "probe",
    "launch": "launch",
    "launch-v2": "launch",
    "pane": "pane",
}


def newcomer(look):
    return Refusal(rules.PINNED, "It is pinned.")


def left_out(report):
    skipped = (each for section in report["checked"] for each in section["not_checked"])
    return [name for each in skipped if each["why"] == LATER for name in each["obligations"]]


@pytest.mark.parametrize("name", CASES)
def test_an_obligation_that_came_later_is_not_checked(copy, monkeypatch, name):
    case, policy, added = copy(f"receipts/{name}"), POLICIES[CASES[name]], Checker("New", newcomer)
    stricter = replace(policy, pane=(*policy.pane, added))
    monkeypatch.setitem(POLICIES, policy.name, stricter)
    assert case.codes() == ["PP802"]  # as it would be, had the policy always had it
    added.since = VERSION + 1
    assert (case.codes(), "newcomer" in left_out(case.report())) == ([], True)


@pytest.mark.parametrize("name", CASES)
def test_an_obligation_that_reports_other_facts_since_is_not_altered(copy, monkeypatch, name):
    def pane_id_is_canonical(look):
        return Proved(more="facts")

    case, policy = copy(f"receipts/{name}"), POLICIES[CASES[name]]
    changed = Checker("Changed", pane_id_is_canonical)
    pane = tuple(changed if each.name == changed.name else each for each in policy.pane)
    monkeypatch.setitem(POLICIES, policy.name, replace(policy, pane=pane))
    assert case.codes() == ["PP702"]  # as it would be, had its version stayed the same
    changed.since = VERSION + 1
    assert (case.codes(), changed.name in left_out(case.report())) == ([], True)


@pytest.mark.parametrize("job", ["bootstrap", "probe", "launch"])
def test_an_old_archive_is_spared_only_what_came_after_its_version(copy, job):
    first, second = (copy(f"receipts/{name}").report() for name in (job, f"{job}-v2"))
    assert first["findings"] == second["findings"] == []
    assert "pane_is_not_pinned" in left_out(second)
    assert "pane_id_is_canonical" not in left_out(first)
    assert set(left_out(second)) <= set(left_out(first))
    assert job != "bootstrap" or "no_key_was_read" in {*left_out(first)} - {*left_out(second)}


def test_the_facts_of_an_obligation_that_was_renamed_are_still_compared(copy):
    case = copy("receipts/probe-v2")
    [path] = case.folder.glob("*.paneproof/*.json")
    archive = load(path)
    [proof] = [each for each in archive["proofs"] if each["obligation"] == "agent_is_the_probe"]
    proof["facts"]["kind"] = "another"
    content = json.dumps(archive).encode()
    (forged := case.folder / f"{sha256(content)[:16]}.json").write_bytes(content)
    assert case.codes(forged.name) == ["PP702"]


def test_an_archive_of_a_later_policy_is_newer_and_not_altered(copy):
    case = copy("receipts/pane")
    [path] = case.folder.glob("closed/*.json")
    content = json.dumps(load(path) | {"policy_version": VERSION + 1}).encode()
    path.with_stem(sha256(content)[:16]).write_bytes(content)
    assert case.codes() == ["PP108"]


def test_no_evidence_can_be_left_out_of_an_archive():
    def structs(kind):
        if isinstance(kind, inspect.StructType) and kind.cls.__module__.startswith(OURS):
            yield kind
            yield from (each for field in kind.fields for each in structs(field.type))
        for part in (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", 0)])):
            yield from structs(part)

    found = [each for p in POLICIES.values() for each in structs(inspect.type_info(p.evidence))]
    assert {"FailedStart", "Sighting", "Probe", "UnusedPane"} < {e.cls.__name__ for e in found}
    assert [field.name for each in found for field in each.fields if not field.required] == []
