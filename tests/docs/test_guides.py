"""Every command in the two guides works. Some are Herdr's own, so this needs the real Herdr."""

import json

import pytest

from rig import RealHerdr
from scene import editing, printed, save
from scene.pages import Page

pytestmark = pytest.mark.real


def test_the_guide_for_herdr_alone(stage, home):
    fleet = stage(RealHerdr)
    fleet.state = home / ".local/state/paneproof/state.json"
    used = fleet.fail_dispatch("tester")
    fleet.pane(used["pane_id"]).run("true")
    with Page("docs/herdr-guide.md", fleet.folder, fleet.server.binary) as page:
        failed = printed(page.next(), "apply")
        assert [item["verdict"] for item in page.next().result] == ["preserved", "needs-record"]
        record = page.next().result[1]["record"]
        assert page.next(RECORD=record).result["closure"]["pane_id"] == failed["pane_id"]
        assert page.next().status == 0
        assert (
            '"work": "unknown"' in page.next(PANE=used["pane_id"], DISPATCH=used["dispatch"]).stdout
        )
        assert page.next().status == 0
    assert (fleet.status(), fleet.panes) == ([], [])


def test_the_guide_for_the_foreman(stage, monkeypatch):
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
