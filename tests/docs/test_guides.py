"""Every command in the guides to dispatches, probes and lint works as it is printed."""

import json
import shutil

import pytest

from rig import RealHerdr
from rig.marks import either_herdr
from scene import editing, printed, save, summary
from scene.pages import Page, block


@either_herdr
def test_the_guide_for_herdr_alone(stage, home, server):
    fleet = stage(server)
    fleet.state = home / ".local/state/paneproof/state.json"
    used, gone = fleet.fail_dispatch("tester"), fleet.fail_dispatch("reviewer")
    fleet.pane(used["pane_id"]).run("true")
    fleet.pane(gone["pane_id"]).close()
    with Page("docs/herdr-guide.md", fleet.folder) as page:
        failed = printed(page.next(), "apply")
        verdicts = [item["verdict"] for item in page.next().result]
        assert verdicts == ["preserved", "gone", "needs-record"]
        assert page.next(PANE=failed["pane_id"]).result[0]["verdict"] == "closed"
        assert page.next().status == 0
        assert page.next(DISPATCH=used["dispatch"]).result["work"] == "unknown"
        assert [each["dispatch"] for each in page.next().result] == [gone["dispatch"]]
    assert (fleet.status(), fleet.panes) == ([], [])


@pytest.mark.real
def test_the_guide_for_the_foreman(stage, monkeypatch):
    """One of its commands is Herdr's own."""
    scene = stage(RealHerdr)
    taken, written, older = scene.fail(), scene.fail(), scene.fail()
    with editing(scene.bootstrap) as bootstrap:
        bootstrap["origins"].pop()
    save(scene.root / "process-info.json", {"result": {"process_info": older.process_info}})
    monkeypatch.setenv("STATE", str(scene.state))
    with Page("docs/foreman-guide.md", scene.root, scene.server.binary) as page:
        assert len(page.next().result) == 3
        [captured] = page.next(DISPATCH=taken.dispatch).result
        assert page.next(RECORD=captured["record"]).result["closure"]["closed"]
        done = page.next(PANE=written.id, DISPATCH=written.dispatch)
        assert done.status == 0, done
        assert json.loads(done.stdout[done.stdout.index("{") :])["would_close"]
        assert page.next(DISPATCH=older.dispatch).result
        assert len(page.next().result) == 3
    scene.assert_finished()
    assert scene.status() == []


def test_the_page_on_probes(fleet, home):
    fleet.state, fleet.may_type = home / ".local/state/paneproof/state.json", True
    fleet.install(dialog="trust")
    with Page("docs/probes.md", fleet.folder) as page:
        assert page.next().error["error"] == "measure_incomplete"
        item = fleet.item()
        assert "PP611" in summary(item)
        fleet.press_at_dialog(fleet.pane(item["pane_id"]), "enter")
        fleet.server.wait_for(lambda: fleet.item()["verdict"] == "ready")
        assert page.next(PROBE=item["id"]).result["would_close"]
        assert page.next(PROBE=item["id"]).result["status"] == "closed"
    assert (fleet.status(), fleet.panes) == ([], [])


def test_the_page_on_lint_and_the_python_example(fleet, failed, capsys, monkeypatch):
    [captured] = fleet.capture(failed["dispatch"]).result
    monkeypatch.chdir(folder := fleet.state.parent)
    shutil.copy(captured["record"], "record.json")
    fleet.pane_closed(fleet.shell())
    for each in (fleet.folder, *folder.glob("state.json*")):
        copy = folder / "bug-report" / each.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if each.is_dir() else shutil.copy)(each, copy)
    with Page("docs/lint.md", folder) as page:
        done = page.next()
        assert done.status == 0, done
    exec(block("docs/commands.md", "python"), {})
    assert "'would_close': True" in capsys.readouterr().out
