"""Each folder of fixtures/ gives the codes that it states, and the report that it gave before."""

import json

import msgspec
import pytest
from click import unstyle
from msgspec.structs import replace

import corpus
from corpus import FIXTURES, NAMES, REPORT, Fixture
from paneproof.core.policy import Clearance
from paneproof.core.rules import RULES
from paneproof.core.verdict import Checker, Place, Proved, proofs_in, refusals_in
from paneproof.dispatch.archives import POLICIES
from paneproof.executor.archive import read_look
from paneproof.host import schema
from paneproof.lint import formats
from paneproof.lint.report import Report, Section
from recorded import Recorded, read_files_under
from scene import editing, run

LIVE = corpus.named(*POLICIES)


@pytest.fixture
def golden(name, request):
    """Holds a text to the case's report file. `--snapshot-update` writes that file instead."""

    def golden(text):
        path = FIXTURES / name / REPORT
        if request.config.getoption("--snapshot-update"):
            path.write_text(text)
        assert text == path.read_text()

    return golden


def codes_of(verdicts):
    return sorted({refusal.rule.code for refusal in refusals_in(verdicts)})


def facts_of(fixture, case, look):
    return {proof.obligation: proof.facts for proof in proofs_in(fixture.policy.check(case, look))}


@pytest.mark.parametrize("name", LIVE)
def test_policy(name, evidence, golden):
    fixture, case, look = evidence(name)
    verdicts = fixture.policy.check(case, look)
    assert codes_of(verdicts) == fixture.settings["codes"]
    if not refusals_in(verdicts):
        assert Clearance(fixture.policy, case, look).look == look

    section = Section(fixture.policy.name, Place(fixture.at))
    section.add(verdicts)
    report = unstyle(formats.full(Report([section], fixture.tree))).replace(str(fixture.root), "")
    # In the place of the ticks stand the facts proved, where they are not the base's.
    usual = facts_of(*evidence(base)) if (base := fixture.settings.get("base")) else {}
    facts = [item for item in facts_of(fixture, case, look).items() if item not in usual.items()]
    lines = [line for line in report.splitlines()[:-2] if not line.startswith(("  ✓", "  ✗"))]
    golden("\n".join([*lines, *(f"  ✓ {key} {json.dumps(value)}" for key, value in facts), ""]))


@pytest.mark.parametrize("name", corpus.named("lint"))
def test_lint(name, tmp_path, monkeypatch, golden):
    fixture = Fixture(name, tmp_path)
    monkeypatch.chdir(fixture.folder)
    arguments = ["lint", "--root", tmp_path, *fixture.settings["args"]]
    report = json.loads(run(*arguments, "--format", "json").stdout)
    assert sorted({finding["code"] for finding in report["findings"]}) == fixture.settings["codes"]
    assert schema.is_valid("lint-report", report)
    done = run(*arguments)
    assert done.status == bool(fixture.settings["codes"])
    golden(done.stdout)


@pytest.mark.parametrize("name", corpus.named("command"))
def test_command(name, tmp_path, monkeypatch):
    """For rules that a job raises outside a policy. The recorded look stands in for Herdr."""
    fixture = Fixture(name, tmp_path.resolve())
    monkeypatch.chdir(fixture.folder)
    if "state.json.supervision.json" in fixture.files:
        with editing(fixture.folder / "state.json.supervision.json") as supervision:
            supervision["state_path"] = str(fixture.folder / "state.json")
    read_files_under(fixture.tree, monkeypatch)
    Recorded([fixture.look()] if "look.json" in fixture.files else [], monkeypatch)
    done = run(*fixture.settings["args"], "--state", "state.json")
    assert (done.codes if done.status else []) == fixture.settings["codes"]


def test_every_case_fits_the_schema():
    folders = [path for path in FIXTURES.glob("*/*") if path.is_dir()]
    assert len(folders) == len(NAMES)
    for folder in folders:
        case = json.loads((folder / "case.json").read_text())
        assert schema.mismatches("fixture", case, str(folder)) == []
    assert sorted(corpus.named(*POLICIES, "lint", "command")) == NAMES


def test_each_rule_has_a_case_that_trips_it_alone():
    expected = [corpus.load(name)[0]["codes"] for name in NAMES]
    assert {codes[0] for codes in expected if len(codes) == 1} == set(RULES)


@pytest.mark.parametrize(
    ("job", "group", "index"),
    [
        pytest.param(job, group, index, id=f"{job}-{group}-{checker.name}")
        for job, policy in POLICIES.items()
        for group in ("files", "pane", "present", "gone")
        for index, checker in enumerate(getattr(policy, group))
        # What a sleep shares with a close has its cases there.
        if job != "sleep" or checker not in getattr(POLICIES["pane"], group)
    ],
)
def test_a_checker_that_is_deleted_or_always_proves_fails_a_case(job, group, index, evidence):
    checkers = getattr(POLICIES[job], group)
    # A probe is one of the agents that the policy for an unused agent is about.
    cases = [evidence(name)[1:] for name in corpus.named("probe" if job == "unused" else job)]
    for stand_in in ([], [Checker("Anything", lambda *_: Proved())]):
        weak = replace(
            POLICIES[job], **{group: (*checkers[:index], *stand_in, *checkers[index + 1 :])}
        )
        whole = POLICIES[job]
        assert any(codes_of(weak.check(*each)) != codes_of(whole.check(*each)) for each in cases)


def test_evidence_comes_back_from_an_archive_as_it_went_in(evidence):
    for _, case, look in map(evidence, LIVE):
        saved = json.loads(msgspec.json.encode([case, look]))
        assert (msgspec.convert(saved[0], type(case)), read_look(saved[1])) == (case, look)
