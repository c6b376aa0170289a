"""An archive is proved under the version of the policy that it was written under."""

import json

import pytest
from msgspec.structs import replace

from paneproof.core import rules
from paneproof.core.verdict import Checker, Proved, Refusal
from paneproof.dispatch.archives import POLICIES
from scene import load, sha256

LATER = "it came after this archive was written"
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
    version = policy.version + 1
    stricter = replace(stricter, version=version, since=(*policy.since, (version, added)))
    monkeypatch.setitem(POLICIES, policy.name, stricter)
    assert (case.codes(), "newcomer" in left_out(case.report())) == ([], True)


@pytest.mark.parametrize("name", CASES)
def test_an_obligation_that_reports_other_facts_since_is_not_altered(copy, monkeypatch, name):
    def pane_id_is_canonical(look):
        return Proved(more="facts")

    case, policy = copy(f"receipts/{name}"), POLICIES[CASES[name]]
    changed, version = Checker("Changed", pane_id_is_canonical), policy.version + 1
    pane = tuple(changed if each.name == changed.name else each for each in policy.pane)
    monkeypatch.setitem(POLICIES, policy.name, replace(policy, pane=pane))
    assert case.codes() == ["PP702"]  # as it would be, had its version stayed the same
    newer = replace(policy, pane=pane, version=version, since=(*policy.since, (version, changed)))
    monkeypatch.setitem(POLICIES, policy.name, newer)
    assert (case.codes(), changed.name in left_out(case.report())) == ([], True)


@pytest.mark.parametrize("job", ["bootstrap", "probe", "launch"])
def test_a_version_1_archive_is_spared_just_what_came_with_version_2(copy, job):
    report = copy(f"receipts/{job}").report()
    assert sorted(left_out(report)) == sorted(checker.name for _, checker in POLICIES[job].since)
    assert report["findings"] == []


def test_an_archive_of_a_later_policy_is_newer_and_not_altered(copy):
    case = copy("receipts/pane")
    [path] = case.folder.glob("closed/*.json")
    content = json.dumps(load(path) | {"policy_version": POLICIES["pane"].version + 1}).encode()
    path.with_stem(sha256(content)[:16]).write_bytes(content)
    assert case.codes() == ["PP108"]
