"""Whatever happens between the first proof and the close stops the close."""

import psutil
import pytest

from scene import editing, load

FIRST_PROOF, LAST_LOOK = 6, 13  # the numbers of the calls that read the screen for these


def interfere(scene, number, rival):
    """Run the command, and let `rival` act just before the call with this number."""

    def before(call):
        if len(scene.tap.calls) == number:
            rival()

    scene.tap.before = before
    return scene.reconcile()


def assert_stopped(scene, done, codes):
    assert done.codes == codes
    assert scene.tap.closes == []
    assert load(scene.bootstrap)["outcomes"][0]["closure"] is None
    assert "the outcome is recorded" in done.error["details"]["done"]


@pytest.mark.parametrize("number", range(FIRST_PROOF + 1, LAST_LOOK + 1))
def test_typing(scene, number):
    def rival():
        scene.worker.paste("make")
        scene.worker.await_text("$ make")

    assert_stopped(scene, interfere(scene, number, rival), ["PP521"])


@pytest.mark.parametrize("number", range(FIRST_PROOF + 1, LAST_LOOK - 1))
def test_a_job_that_starts_without_a_trace_on_the_screen(stage, number):
    scene = stage(shell="zsh", rc="TRAPUSR1() { sleep 600 &! }")
    shell = psutil.Process(scene.fail().shell_pid)

    def rival():
        scene.signal_shell()
        scene.server.wait_for(lambda: [each.name() for each in shell.children()] == ["sleep"])

    assert_stopped(scene, interfere(scene, number, rival), ["PP515"])


def test_a_report(scene):
    assert_stopped(scene, interfere(scene, FIRST_PROOF + 1, scene.worker.report.touch), ["PP209"])


def test_a_watcher_that_sees_work(scene):
    def rival():
        with scene.editing_member() as member:
            member["observed"] = {"lifecycle": {"status": "working"}}

    assert_stopped(scene, interfere(scene, FIRST_PROOF + 1, rival), ["PP222"])


def test_a_restart_of_herdr(scene):
    def rival():
        scene.server.restart()
        scene.worker.await_prompt()

    assert_stopped(scene, interfere(scene, FIRST_PROOF + 2, rival), ["PP511"])


@pytest.mark.parametrize("number", [FIRST_PROOF + 2, LAST_LOOK, LAST_LOOK + 1])
def test_someone_else_closing_the_pane_is_recorded_as_such(scene, number):
    assert interfere(scene, number, scene.worker.close).result["closure"]["replayed"]
    scene.assert_finished()


def test_an_event_raised_by_the_close_holds_back_only_the_bookkeeping(scene):
    def watcher():
        with editing(scene.supervision) as supervision:
            supervision["events"].append(supervision["events"][0] | {"id": "event-2", "seq": 2})

    done = interfere(scene, LAST_LOOK + 1, watcher)
    assert done.codes == ["PP223"]
    assert "the pane is closed" in done.error["details"]["done"]
    with editing(scene.supervision) as supervision:
        rows = supervision["acknowledgements"]
        rows.append(rows[0] | {"event": "event-2"})
    assert scene.follow(done).result["closure"]["closed"]
    assert len(load(scene.supervision)["events"]) == 2
    scene.assert_finished()
