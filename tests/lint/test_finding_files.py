"""Which files lint checks, and with which state."""

import json
import os
import shutil
from collections import Counter

import pytest

from paneproof.host import documents
from scene import editing, run


def kinds(report):
    return sorted(section["kind"] for section in report["checked"])


def proved(report, kind="record"):
    return [name for each in report["checked"] if each["kind"] == kind for name in each["proved"]]


def test_a_folder_skips_strangers_and_checks_each_file_once(copy):
    case = copy("origin/archived")
    (case.folder / "screen.ansi").unlink()
    (case.folder / "README.md").write_text("Unsent draft:")
    (case.folder / "notes.txt").write_text("Call the bank.")
    (case.folder / "tsconfig.json").write_text("{ // not even JSON")
    os.mkfifo(case.folder / "pipe.log")
    report = case.report(".", "record.json", case.folder / "pane.txt")
    assert (kinds(report), report["findings"]) == (["record", "state"], [])


@pytest.mark.parametrize("content", ["", "Call the bank.", "{}", "[]", "null", "\0\0"])
@pytest.mark.parametrize("name", ["notes", "notes.json", "record.json", "x.bootstrap.json"])
def test_a_named_file_is_never_silently_clean(copy, name, content):
    case = copy()
    (case.folder / name).write_text(content)
    assert case.codes(name)


@pytest.mark.parametrize("name", ["absent.json", "absent.json.probes.json", "absent/"])
def test_a_named_file_must_exist(copy, name):
    assert copy().codes(name) == ["PP101"]


@pytest.mark.parametrize("name", ["record.json", "origin.json", "state.json"])
@pytest.mark.parametrize(("encoding", "code"), [("utf-8", "PP104"), ("utf-16", "PP103")])
def test_a_damaged_file_in_a_folder_is_known_whatever_its_name(copy, name, encoding, code):
    case = copy()
    (case.folder / "other.json").write_text(case.files[name].decode()[:-3], encoding)
    assert case.codes() == [code]


def test_a_record_is_known_without_a_suffix(copy):
    case = copy()
    shutil.copy("record.json", "signed")
    assert kinds(case.report("signed")) == ["record"]


def test_state_goes_before_or_after_the_subcommand(copy):
    case = copy()
    after = case.lint("record.json", "--state", "state.json")
    assert run("--state", "state.json", *case.arguments("record.json")) == after
    assert "has the recorded prompt hash\n" in after.stdout.partition("Not checked")[0]


def test_a_state_that_is_missing_is_a_finding(copy):
    assert copy().codes("record.json", "--state", "absent.json") == ["PP101"]


def test_a_damaged_state_leaves_the_record_its_own_checks(copy):
    case = copy("snapshot/text-typed")
    (case.folder / "state.json").write_text("{")
    assert case.codes("record.json", "--state", "state.json") == ["PP104", "PP308"]


def test_a_record_is_paired_with_the_nearest_state_that_has_its_dispatch(copy):
    case = copy()
    shutil.copy("state.json", "backup.json")
    other = shutil.copytree(case.folder, case.folder.with_name("task-1"))
    with editing(other / "state.json.supervision.json") as supervision:
        supervision |= {"state_path": "/srv/team/lab/task-1/state.json", "acknowledgements": []}
    report = case.report(case.root)
    records = [each for each in report["checked"] if each["kind"] == "record"]
    assert [each["refused"] for each in records] == [["PP223"], []]
    assert "worker_is_enrolled" in records[1]["proved"]


def test_a_record_whose_dispatch_no_state_has_is_checked_alone(copy):
    report = copy("files/dispatch-unknown").report()
    assert "snapshot_shows_failure" in proved(report)
    assert "worker_is_enrolled" not in proved(report)


@pytest.mark.parametrize("sidecars", [True, False])
def test_each_file_is_parsed_once(copy, monkeypatch, sidecars):
    case, parsed, parse = copy(), Counter(), documents.parse
    for number in range(5):
        shutil.copy("record.json", f"record-{number}.json")
    for path in [] if sidecars else case.folder.glob("state.json.*"):
        path.unlink()
    monkeypatch.setattr(documents, "parse", lambda file: parsed.update([file.path]) or parse(file))
    assert kinds(case.report(".", "state.json")).count("record") == 6
    assert set(parsed.values()) == {1}


def test_a_flaw_that_records_share_is_reported_once(copy):
    case = copy("snapshot/brief-missing")
    shutil.copy("record.json", "again.json")
    assert case.codes() == ["PP320"]


def test_an_attested_snapshot_must_be_the_one_vouched_for(copy):
    case = copy("bootstrap/begun")
    outcome = json.loads(case.files["state.json.bootstrap.json"])["outcomes"][0]
    word = {key: outcome[key] for key in ("schema_version", "at", "dispatch")}
    word |= {"untouched": True, "authorization": outcome["input"]["authorization"]}
    (case.folder / "untouched.json").write_text(
        json.dumps(word | {"snapshot": outcome["evidence"]})
    )
    assert case.codes("untouched.json") == []
    (case.folder / "pane.txt").write_text("$")
    assert case.codes("untouched.json") == ["PP211"]


@pytest.mark.parametrize("words", [[], [""], [".", "--root", "absent"], [".", "--format", "xml"]])
def test_bad_usage_exits_with_2(words):
    assert run("lint", *words).status == 2


def test_an_empty_folder_says_so(tmp_path):
    assert run("lint", tmp_path) == (0, "Found no evidence to check.\n", "")


def test_a_working_directory_that_is_gone_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert "working directory" in run("lint", "record.json").stderr
