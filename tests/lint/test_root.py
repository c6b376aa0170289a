"""Under --root, the evidence's paths resolve as after a chroot, and never lead outside."""

import shutil

import pytest

from corpus import FOLDER
from scene import editing


@pytest.fixture
def case(copy, tmp_path):
    """The snapshot lies outside the root, where nothing may find it."""
    case = copy()
    (case.folder / "pane.txt").rename(tmp_path / "pane.txt")
    return case


def point_to(case, path):
    with editing(case.folder / "record.json") as record:
        record["evidence"] = str(path)


def test_neither_a_path_nor_dots_lead_out(case, tmp_path):
    for path in (tmp_path / "pane.txt", "/../pane.txt", f"{FOLDER}/../../../../../pane.txt"):
        point_to(case, path)
        assert case.codes("record.json") == ["PP301"]


def test_no_link_leads_out(case, tmp_path):
    for number, target in enumerate((tmp_path, "../../../../..")):
        (case.folder / f"folder{number}").symlink_to(target)
        (case.folder / f"file{number}").symlink_to(f"{target}/pane.txt")
        for path in (f"folder{number}/pane.txt", f"file{number}"):
            assert (case.folder / path).exists()
            point_to(case, f"{FOLDER}/{path}")
            assert case.codes("record.json") == ["PP301"]


def test_a_link_in_a_folder_does_not_lead_out(case, tmp_path):
    (case.folder / "record.json").rename(tmp_path / "record.json")
    (case.folder / "record.json").symlink_to(tmp_path / "record.json")
    assert case.codes() == ["PP101"]


@pytest.mark.parametrize(
    "target", ["/saved/pane.txt", "../" * 9 + "saved/pane.txt", "/up/../pane.txt"]
)
def test_links_resolve_inside(case, tmp_path, target):
    (case.root / "saved/deeper").mkdir(parents=True)
    (case.root / "up").symlink_to("/saved/deeper")
    shutil.copy(tmp_path / "pane.txt", case.root / "saved")
    (case.folder / "pane.txt").symlink_to(target)
    assert case.codes() == []


def test_dots_do_not_cancel_a_folder_that_is_missing(copy):
    case = copy()
    point_to(case, f"{FOLDER}/absent/../pane.txt")
    assert case.codes("record.json") == ["PP301"]


def test_a_loop_of_links_is_a_finding(case):
    (case.folder / "pane.txt").symlink_to(f"{FOLDER}/pane.txt")
    assert case.codes() == ["PP301"]


def test_a_link_to_nothing_is_not_absence(copy):
    case = copy()
    (case.folder / "report.md").symlink_to("/nothing")
    (case.folder / "state.json.probes.json").symlink_to("/nothing")
    assert case.codes() == ["PP101", "PP209"]


def test_a_path_may_be_given_as_the_evidence_spells_it(copy):
    case = copy()
    assert case.report(f"{FOLDER}/record.json", "--state", f"{FOLDER}/state.json") == case.report(
        "record.json", "--state", "state.json"
    )


def test_a_state_and_a_record_may_lie_outside(copy, tmp_path):
    case = copy()
    attached = shutil.copytree(case.folder, tmp_path / "attached")
    (attached / "pane.txt").unlink()
    report = case.report(attached)
    assert report["findings"] == []
    assert "draft_has_recorded_hash" in report["checked"][0]["proved"]
    assert "the state is not under --root" in str(report)


def test_a_folder_above_the_root_is_still_held_to_it(case, tmp_path):
    (case.folder / "record.json").rename(tmp_path / "record.bak")
    (case.folder / "record.json").symlink_to(tmp_path / "record.bak")
    assert case.codes(tmp_path) == ["PP101"]
