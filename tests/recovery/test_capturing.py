"""`capture` writes the record, takes a snapshot only on the user's word, and never replaces one."""

from pathlib import Path

import pytest

from paneproof.host import schema
from scene import editing, load, printed, run, save, sha256, summary


def take(scene, *more):
    [captured] = scene.capture(scene.worker.dispatch, "--untouched", *more).result
    return Path(captured["record"]), Path(load(Path(captured["record"]))["evidence"])


def test_the_record_names_the_snapshot_of_apply_and_needs_no_herdr(fleet, failed):
    calls = len(fleet.tap.calls)
    [captured] = printed(fleet.capture(failed["dispatch"]), "capture")
    assert load(Path(captured["record"])) == {
        "dispatch": failed["dispatch"],
        "reason": "Codex died",
        "authorization": {"source": "the ticket", "quote": "Go ahead."},
        "evidence": failed["snapshot"],
    }
    assert len(fleet.tap.calls) == calls


def test_no_word_brings_a_new_snapshot_in_the_place_of_applys(fleet, failed):
    snapshot = Path(failed["snapshot"])
    before = snapshot.read_bytes()
    fleet.pane(failed["pane_id"]).run("true")
    assert fleet.capture("--all", "--untouched").result
    assert snapshot.read_bytes() == before
    snapshot.unlink()
    assert fleet.capture(failed["dispatch"], "--untouched").codes == ["PP211"]
    assert not snapshot.exists()


def test_the_foremans_dispatch_needs_the_users_word(scene):
    assert scene.capture(scene.worker.dispatch).codes == ["PP330"]
    assert not list(scene.state.parent.rglob("pane.txt"))


def test_the_word_is_recorded_and_the_foremans_files_are_not_touched(scene):
    before = scene.files(locks=True)
    record, snapshot = take(scene)
    word = load(record.with_name("untouched.json"))
    assert schema.is_valid("attestation", word)
    assert word["snapshot"] == {"path": str(snapshot), "sha256": sha256(snapshot.read_bytes())}
    assert word["authorization"] == load(record)["authorization"]
    assert before.items() <= scene.files(locks=True).items()
    assert scene.obey() == ["ready"]
    scene.assert_finished()


def test_the_snapshot_has_the_scrollback(stage):
    scene = stage(cols=40, rows=12)
    worker = scene.fail()
    assert "Unsent draft:" not in worker.read()["text"]
    words = "--reason", "Died", "--source", "chat", "--quote", "Go."
    [captured] = run("capture", "--state", scene.state, "--all", "--untouched", *words).result
    worker.record = captured["record"]
    assert scene.reconcile().result["closure"]["closed"]


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        (lambda scene: scene.worker.run("true"), ["PP307"]),
        (lambda scene: (scene.worker.paste("git"), scene.worker.await_text("$ git")), ["PP308"]),
        (lambda scene: scene.worker.report.touch(), ["PP209"]),
        (lambda scene: scene.worker.close(), ["PP501"]),
    ],
    ids=["used", "typed", "reported", "gone"],
)
def test_the_word_does_not_outweigh_the_evidence(scene, change, codes):
    change(scene)
    assert scene.capture(scene.worker.dispatch, "--untouched").codes == codes
    assert not list(scene.state.parent.rglob("pane.txt"))


def test_a_taken_snapshot_is_held_to_its_digest(scene):
    record, snapshot = take(scene)
    snapshot.write_bytes(snapshot.read_bytes() + b"\n")
    assert scene.run("reconcile-bootstrap", "--record", record).codes == ["PP211"]
    assert scene.capture(scene.worker.dispatch, "--untouched").codes == ["PP211"]
    assert (summary(scene.item()), scene.tap.closes) == (("preserved", "PP211"), [])


def test_a_taken_snapshot_that_was_removed_is_not_taken_again(scene):
    _, snapshot = take(scene)
    snapshot.unlink()
    assert scene.capture(scene.worker.dispatch, "--untouched").codes == ["PP211"]
    assert not snapshot.exists()


def test_one_refusal_does_not_stop_the_rest(scene):
    second = scene.fail()
    scene.worker.run("true")
    done = scene.capture("--all", "--untouched")
    refused, captured = printed(done, "capture")
    assert done.error["details"]["failed_dispatches"] == [scene.worker.dispatch]
    assert [each["code"] for each in refused["details"]["refusals"]] == ["PP307"]
    assert load(Path(captured["record"]))["dispatch"] == second.dispatch


def test_an_archive_supplies_the_origin_and_outlasts_a_later_capture(scene):
    with editing(scene.bootstrap) as bootstrap:
        bootstrap["origins"].clear()
    assert scene.capture(scene.worker.dispatch, "--untouched").codes == ["PP401"]
    save(archive := scene.root / "process-info.json", scene.worker.process_info)
    take(scene, "--origin-evidence", archive)
    assert scene.capture("--all").result
    assert scene.obey() == ["ready"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--reason", "a\tb"), "--reason"),
        (("--source", " "), "--source"),
        (("--quote", "\udcff"), "--quote"),
        (("--origin-evidence", "x"), "--origin-evidence"),
    ],
)
def test_bad_words_are_named(fleet, words, said):
    assert fleet.capture("--all", *words).error["message"].startswith(said)


@pytest.mark.parametrize("words", [(), ("--all", "x")])
def test_it_takes_one_dispatch_or_all(fleet, words):
    assert fleet.capture(*words).status == 2


def test_an_unknown_dispatch_is_refused(fleet):
    assert fleet.capture("../\udcff").codes == ["PP201"]
    assert not fleet.state.parent.exists()
