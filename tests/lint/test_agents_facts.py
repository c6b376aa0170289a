"""From the archive of a close or a sleep, lint proves an agent again by its own obligations."""

import json

import msgspec
import pytest

import corpus
from paneproof.core.policy import VERSION
from paneproof.executor.archive import SCHEMA_VERSION
from scene import run, sha256

OF_AGENTS = [
    name
    for name in corpus.named("pane", "sleep")
    if "pid" in json.loads(corpus.load(name)[1]["look.json"]).get("facts", {})
]


def test_the_cases_cover_both_acts_and_both_verdicts():
    settings = [corpus.load(name)[0] for name in OF_AGENTS]
    assert len({(each["job"], bool(each["codes"])) for each in settings}) == 4


@pytest.mark.parametrize("name", OF_AGENTS)
def test_an_archive_gives_the_verdict_that_the_live_pane_gave(name, tmp_path):
    fixture = corpus.Fixture(name, tmp_path / "root")
    archive = {"schema_version": SCHEMA_VERSION, "policy_version": VERSION}
    archive |= {"job": fixture.policy.name, "at": "2027-01-02T09:30:00+00:00"}
    archive |= {"case": fixture.case(), "look": fixture.look()}
    archive["proofs"] = [{"obligation": "it_held", "claim": "It held", "facts": {}}]
    content = msgspec.json.encode(archive)
    (path := tmp_path / f"{sha256(content)[:16]}.json").write_bytes(content)
    [section] = json.loads(run("lint", path, "--format=json").stdout)["checked"]
    assert sorted(set(section["refused"])) == fixture.settings["codes"]
    assert section["refused"] or (
        "facts_are_read" in section["proved"] and not section["not_checked"]
    )
