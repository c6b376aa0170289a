"""A receipt is proved again from its archive, and any edit to either is a finding."""

import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest

from paneproof.dispatch.policy import FAILED_START
from paneproof.executor.archive import seal
from scene import editing, load, run

RECEIPTS = {
    "bootstrap": ("state.json.bootstrap.json", lambda document: document["outcomes"][0]),
    "probe": ("state.json.probes.json", lambda document: document["records"][0]),
    "launch": ("state.json", lambda document: document["recovery"]["dispatches"][0]),
}
each_job = pytest.mark.parametrize("job", RECEIPTS)


def edits(node, others=None, depth=9):
    """Change each value of a document in place, and take each key out, one at a time."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list) and depth:
            yield from (f"/{key}{rest}" for rest in edits(value, others, depth - 1))
        for other in others or [_near(value)]:
            node[key] = other
            yield f"/{key} = {other!r}"
        if isinstance(node, dict):
            del node[key]
            yield f"/{key} taken out"
        node[key] = value


def _near(value):
    if isinstance(value, str):
        return value[:-1] + "01"[value.endswith("0")]
    if isinstance(value, int | float):
        return not value if isinstance(value, bool) else value + 1
    return None if value is not None else 0


def archive_of(case):
    [path] = case.folder.glob("state.json.paneproof/*.json")
    return path


def forge(case, job, document):
    """Replace the archive, and make its digest and the seal fit."""
    content, (name, row_of) = json.dumps(document).encode(), RECEIPTS[job]
    archive_of(case).write_bytes(content)
    with editing(case.folder / name) as saved:
        row_of(saved)["paneproof"]["archive"]["sha256"] = hashlib.sha256(content).hexdigest()
        seal(row_of(saved))


def test_a_real_recovery_is_proved_again_after_its_pane_and_files_are_gone(scene):
    scene.closed()
    shutil.rmtree(scene.worker.folder)
    done = run("lint", scene.state, "--format", "json")
    _, receipt = done.result["checked"]
    obligations = FAILED_START.files + FAILED_START.pane + FAILED_START.present
    assert {checker.name for checker in obligations} < set(receipt["proved"])
    assert receipt["not_checked"] == []


def test_a_recovery_that_stopped_halfway_is_no_finding(scene):
    scene.begin()
    assert run("lint", scene.state.parent, scene.worker.record, "--format=json").result["checked"]


def test_a_real_probes_close_is_proved_again(lab):
    lab.retain()
    [_, pending] = run("lint", "--state", lab.state, "--format=json").result["checked"]
    lab.answer()
    lab.probe_closed()
    [_, receipt] = run("lint", "--state", lab.state, "--format=json").result["checked"]
    assert pending["proved"] == ["config_is_original"]
    assert ("nobody_worked_here" in receipt["proved"], receipt["not_checked"]) == (True, [])


def test_a_probe_that_was_closed_by_hand_has_a_sealed_receipt(lab):
    lab.retain()
    pids = lab.probe.pid, lab.gate_row["process"]["pid"]
    lab.probe.close()
    lab.server.await_end(*pids)
    assert lab.probe_closed()["closure"]["replayed"]
    [_, receipt] = run("lint", "--state", lab.state, "--format=json").result["checked"]
    assert {"receipt_is_sealed", "agent_is_gone"} < set(receipt["proved"])


def test_the_archive_of_a_probe_that_measure_closed_needs_no_receipt(lab):
    lab.reading()
    [_, archive] = run("lint", "--state", lab.state, "--format=json").result["checked"]
    assert (archive["kind"], "nobody_worked_here" in archive["proved"]) == ("archive", True)


def test_a_closed_probe_cannot_be_made_pending_again(copy):
    case = copy("receipts/probe")
    with editing(case.folder / "state.json.probes.json") as gate:
        gate["records"][0] |= {"status": "pending", "closure": None}
    assert case.codes("--state=state.json") == ["PP703"]


@each_job
def test_any_edit_to_a_receipt_is_a_finding(copy, job):
    case, (name, row_of) = copy(f"receipts/{job}"), RECEIPTS[job]
    document, missed = load(case.folder / name), []
    assert case.codes("--state=state.json") == []
    for edit in edits(row_of(document)):
        (case.folder / name).write_text(json.dumps(document))
        missed += [] if case.codes("--state=state.json") else [edit]
    assert missed == []


@each_job
def test_any_edit_to_an_archive_is_a_finding(copy, job):
    case = copy(f"receipts/{job}")
    content = archive_of(case).read_bytes()
    for changed in (content + b"\n", content[:-9], content.replace(b"w2:t", b"w3:t") + b" ", b""):
        archive_of(case).write_bytes(changed)
        assert case.codes() == ["PP702"]


def test_a_forged_digest_does_not_hide_work_in_the_archive(scene):
    scene.closed()
    [path] = scene.state.parent.glob("state.json.paneproof/*.json")
    document = load(path)
    shell = document["look"]["processes"][0]
    make = {"pid": 9, "name": "make", "parent": shell["pid"], "group": 9}
    document["look"]["processes"].append(shell | make | {"command": {"sha256": "0" * 64}})
    forge(SimpleNamespace(folder=scene.state.parent), "bootstrap", document)
    report = json.loads(run("lint", "--state", scene.state, "--format=json").stdout)
    assert [finding["code"] for finding in report["findings"]] == ["PP515"]


@each_job
def test_an_archive_of_version_2_is_proved_again_too(copy, job):
    case = copy(f"receipts/{job}-v2")
    document = load(archive_of(case))
    document["look"]["caller"]["pane_id"] = document["look"]["pane"]["id"]
    forge(case, job, document)
    assert case.codes("--state=state.json") == ["PP504"]


def test_a_forged_digest_does_not_hide_a_changed_proof(copy):
    case = copy("receipts/bootstrap")
    document = load(archive_of(case))
    document["proofs"][0]["facts"] = {}
    forge(case, "bootstrap", document)
    assert case.codes() == ["PP702"]


@pytest.mark.parametrize(
    ("job", "key", "value"),
    [
        ("bootstrap", "pane_sha256", "0" * 64),
        ("bootstrap", "screen_sha256", "0" * 64),
        ("bootstrap", "shell", {"pid": 1, "birth": 1, "terminal_id": "t"}),
        ("probe", "window_group", "other"),
        ("launch", "shell", {"pid": 1, "birth": 1, "terminal_id": "t"}),
        ("launch", "status", "sending"),
    ],
)
def test_a_forged_seal_does_not_hide_that_the_archive_says_otherwise(copy, job, key, value):
    case, (name, row_of) = copy(f"receipts/{job}"), RECEIPTS[job]
    with editing(case.folder / name) as document:
        row = row_of(document)
        (row if key in row else row["paneproof"])[key] = value
        seal(row)
    assert case.codes() == ["PP703"]


def test_the_archive_of_another_job_is_a_finding(copy):
    other = load(archive_of(copy("receipts/launch")))
    forge(case := copy("receipts/probe"), "probe", other)
    assert case.codes() == ["PP703"]


@each_job
def test_a_hostile_archive_gives_no_traceback(copy, job):
    case = copy(f"receipts/{job}")
    document, seen = load(archive_of(case)), set()
    for _ in edits(document["case"], [None, "absent", [[]]], depth=job != "bootstrap"):
        forge(case, job, document)
        seen.update(case.codes("--state=state.json"))
    assert "PP702" in seen


def test_an_archive_is_checked_alone(copy):
    case = copy("receipts/probe")
    path = shutil.copy(archive_of(case), case.root)
    [section] = case.report(path)["checked"]
    assert {"archive_is_intact", "nobody_worked_here"} < set(section["proved"])


def test_an_archive_whose_job_stopped_before_its_receipt_is_no_finding(copy):
    for job, before in (("bootstrap", "bootstrap/valid"), ("probe", "probe/valid")):
        archives = archive_of(copy(f"receipts/{job}")).parent
        case = copy(before)
        shutil.copytree(archives, case.folder / archives.name)
        report = case.report()
        assert (report["findings"], report["checked"][-1]["kind"]) == ([], "archive")


def test_the_state_must_agree_with_the_outcome(copy):
    case = copy("receipts/bootstrap")
    document, missed = load(case.folder / "state.json"), []
    for edit in edits(document["recovery"]["dispatches"][0]["reconciliation"]):
        (case.folder / "state.json").write_text(json.dumps(document))
        missed += [] if case.codes("--state=state.json") else [edit.split()[0]]
    assert set(missed) == {"/at"}  # A later run may have written the reconciliation.


@pytest.mark.parametrize(
    "edit",
    [
        lambda recovery: recovery["dispatches"][0]["result"].update(started=True),
        lambda recovery: recovery["events"].pop(),
    ],
    ids=["started", "no-event"],
)
def test_a_state_that_contradicts_what_was_proved(copy, edit):
    case = copy("receipts/bootstrap")
    document = load(case.folder / "state.json")
    edit(document["recovery"])
    (case.folder / "state.json").write_text(json.dumps(document))
    assert case.codes("--state=state.json") == ["PP703"]


@pytest.mark.parametrize("name", ["state.json", "state.json.supervision.json"])
def test_a_receipt_whose_state_or_member_is_gone(copy, name):
    case = copy("receipts/bootstrap")
    (case.folder / name).unlink()
    assert case.codes("--state=state.json") == ["PP703"]


def test_a_moved_state_still_has_its_receipts_checked(copy):
    copy("receipts/replayed-flipped")
    findings = json.loads(run("lint", "state.json", "--format", "json").stdout)["findings"]
    assert [finding["code"] for finding in findings] == ["PP110", "PP703"]
