"""The shell that launched Codex must be on record, or be shown by an archive."""

import pytest

from scene import editing, load, save, sha256


def archive(scene, document, *, keep_origin=False):
    path = scene.worker.folder / "process-info.json"
    save(path, document)
    with editing(scene.worker.record) as record:
        record["origin_evidence"] = str(path)
    if not keep_origin:
        scene.bootstrap.unlink()
    return path


def with_launcher(worker, program):
    launcher = {"pid": worker.codex["pid"] + 1, "argv": [*program, *worker.codex["argv"][1:]]}
    return worker.process_info | {
        "foreground_process_group_id": launcher["pid"],
        "foreground_processes": [launcher, worker.codex],
    }


def test_no_origin(scene):
    scene.bootstrap.unlink()
    assert scene.preserved().codes == ["PP401"]


@pytest.mark.parametrize("envelopes", [[], ["process_info"], ["process_info", "result"]])
def test_an_archive_supplies_the_origin(scene, envelopes):
    document = scene.worker.process_info
    for key in envelopes:
        document = {key: document}
    path = archive(scene, document)
    origin = scene.closed()["origin"]
    assert origin["evidence"] == {"path": str(path), "sha256": sha256(path.read_bytes())}
    assert load(scene.bootstrap)["origins"] == [origin]
    reconciliation = load(scene.state)["recovery"]["dispatches"][0]["reconciliation"]
    assert "origin_evidence" not in reconciliation["input"]


def test_an_archive_supplies_the_origin_of_an_applied_dispatch(scene):
    archive(scene, scene.worker.process_info)
    with scene.editing_dispatch() as dispatch:
        dispatch["status"] = "applied"
    assert scene.closed()["origin"]["shell_pid"] == scene.worker.shell_pid


def test_an_archive_may_show_the_npm_launcher(scene):
    archive(scene, with_launcher(scene.worker, ["node", "/usr/bin/codex"]))
    scene.closed()


def test_an_archive_may_show_nothing_else(scene):
    archive(scene, with_launcher(scene.worker, ["node", "/usr/bin/build"]))
    assert scene.preserved().codes == ["PP403"]


def test_an_archive_saved_after_the_exit(scene):
    archive(scene, scene.worker.processes())
    assert scene.preserved().codes == ["PP403"]


def test_an_archive_of_another_pane(scene):
    archive(scene, scene.worker.process_info | {"pane_id": "w9:p9"})
    assert scene.preserved().codes == ["PP403"]


def test_an_archive_and_an_origin_that_agree(scene):
    archive(scene, scene.worker.process_info, keep_origin=True)
    assert "evidence" not in scene.closed()["origin"]


def test_an_archive_and_an_origin_that_disagree(scene):
    archive(scene, scene.worker.process_info | {"shell_pid": 1}, keep_origin=True)
    assert scene.preserved().codes == ["PP404"]


def test_an_origin_with_another_shell(scene):
    with editing(scene.bootstrap) as bootstrap:
        bootstrap["origins"][0]["shell_pid"] = 1
    assert scene.preserved().codes == ["PP511"]
