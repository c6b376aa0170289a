"""Whatever in the foreman's files speaks of work, or leaves it open, preserves the pane."""

import pytest

from scene import editing, load

SESSION = {"source": "herdr:codex", "agent": "codex", "kind": "id", "value": "s-1"}
GONE = object()


def put(document, pointer, value):
    *parents, key = pointer.split("/")
    for parent in parents:
        document = document[parent]
    if value is GONE:
        del document[key]
    else:
        document[key] = value


def add_event(scene, kind, data, *, acknowledged=True, member=None):
    with editing(scene.supervision) as supervision:
        head = {"id": "event-2", "seq": 2, "kind": kind, "data": data, **(member or {})}
        supervision["events"].append(supervision["events"][0] | head)
        if acknowledged:
            rows = supervision["acknowledgements"]
            rows.append(rows[0] | {"event": "event-2"})


@pytest.mark.parametrize(
    ("pointer", "value", "code"),
    [
        ("provider", "claude", "PP202"),
        ("worker_kind", GONE, "PP202"),
        ("context_before_send/tier/prompt_hash", GONE, "PP203"),
        ("context_before_send/tier/verified/source", "launch_argv", "PP203"),
        ("observed_before/context_session", SESSION, "PP204"),
        ("observed_before/context_session", GONE, "PP204"),
        ("context_before_send/context_session", SESSION, "PP204"),
        ("context_before_send/context_session", GONE, "PP204"),
        ("result/context_session", SESSION, "PP204"),
        ("result/started", True, "PP205"),
        ("status", "not_sent", "PP206"),
        ("report", {"verdict": "approved"}, "PP208"),
        ("refusal", {"reason": "policy"}, "PP208"),
        ("role", "tester", "PP322"),
        ("context_before_send/tier/model", "another", "PP323"),
        ("context_before_send/tier/effort", "high", "PP323"),
    ],
)
def test_a_change_to_the_dispatch(scene, pointer, value, code):
    with scene.editing_dispatch() as dispatch:
        put(dispatch, pointer, value)
    assert scene.preserved().codes == [code]


def test_an_applied_dispatch_with_no_word_on_its_turn(scene):
    with scene.editing_dispatch() as dispatch:
        dispatch["status"] = "applied"
        del dispatch["result"]["started"]
    assert scene.preserved().codes == ["PP205"]


def test_a_dispatch_that_was_only_reserved(scene):
    with scene.editing_dispatch() as dispatch:
        dispatch |= {"status": "reserved", "observed_before": None}
    assert scene.preserved().codes == ["PP203", "PP204"]


def test_a_dispatch_that_the_state_does_not_have(scene):
    with editing(scene.worker.record) as record:
        record["dispatch"] = "another"
    assert scene.preserved().codes == ["PP201"]


def test_another_assignment_of_the_worker(scene):
    with editing(scene.state) as state:
        state["assignments"] *= 2
    assert scene.preserved().codes == ["PP207"]


def test_a_report(scene):
    scene.worker.report.touch()
    assert scene.preserved().codes == ["PP209"]


def test_a_dangling_link_in_the_reports_place(scene):
    scene.worker.report.symlink_to("nowhere")
    assert scene.preserved().codes == ["PP209"]


def test_an_edited_brief(scene):
    scene.worker.brief.write_text("Do something else.\n")
    assert scene.preserved().codes == ["PP321"]


def test_a_missing_common(scene):
    scene.worker.common.unlink()
    assert scene.preserved().codes == ["PP320"]


def test_no_supervision(scene):
    scene.supervision.unlink()
    assert scene.preserved().codes == ["PP220"]


@pytest.mark.parametrize(
    ("pointer", "value", "code"),
    [
        ("assignment/agent", "another", "PP221"),
        ("assignment/task", "another", "PP221"),
        ("assignment/pane_id", "w9:p9", "PP221"),
        ("assignment/native_session", SESSION, "PP222"),
        ("observed/lifecycle", {"status": "working"}, "PP222"),
    ],
)
def test_a_change_to_the_member(scene, pointer, value, code):
    with scene.editing_member() as member:
        put(member, pointer, value)
    assert scene.preserved().codes == [code]


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("report_observed", {"present": True}),
        ("identity_changed_observed", {"pane_id": "w1:p1", "native_session": SESSION}),
        ("lifecycle_observed", {"status": "working"}),
        ("lifecycle_observed", {"status": "done"}),
    ],
)
def test_work_that_was_seen_once_and_acknowledged(scene, kind, data):
    add_event(scene, kind, data)
    assert scene.preserved().codes == ["PP222"]


def test_a_harmless_event_blocks_before_the_close_until_it_is_acknowledged(scene):
    add_event(scene, "lifecycle_observed", {"status": "idle"}, acknowledged=False)
    assert scene.preserved().codes == ["PP223"]
    with editing(scene.supervision) as supervision:
        rows = supervision["acknowledgements"]
        rows.append(rows[0] | {"event": "event-2"})
    scene.closed()


def test_an_event_of_no_member_does_not_block(scene):
    add_event(scene, "watcher_lost", {}, acknowledged=False, member={"member": None})
    scene.closed()


def test_every_failed_obligation_is_named_at_once(scene):
    scene.worker.report.touch()
    scene.worker.run("sleep 600 &")
    with scene.editing_dispatch() as dispatch:
        dispatch["result"]["started"] = True
    assert scene.preserved().codes == ["PP205", "PP209", "PP515", "PP521"]


def test_a_supervision_file_copied_from_another_state(scene):
    with editing(scene.supervision) as supervision:
        supervision["state_path"] = supervision["binding"]["state_path"] = "/elsewhere/state.json"
    assert scene.preserved().codes == ["PP110"]


def test_a_service_task_is_for_its_bound_foreman_alone(scene, monkeypatch):
    with editing(scene.state) as state:
        state["recovery"]["tasks"][scene.worker.task]["authority"] = {"mode": "service"}
    foreman = scene.server.call("workspace.create")["root_pane"]["pane_id"]
    with editing(scene.supervision) as supervision:
        supervision["binding"]["identity"] |= {"pane_id": foreman, "cwd": str(scene.root)}
    monkeypatch.chdir(scene.root)
    monkeypatch.setenv("HERDR_ENV", "1")
    monkeypatch.setenv("HERDR_PANE_ID", foreman)
    assert scene.preserved().codes == ["PP224"]
    scene.server.call(
        "pane.report_agent_session",
        pane_id=foreman,
        source="herdr:claude",
        agent="claude",
        agent_session_id=load(scene.supervision)["binding"]["identity"]["value"],
    )
    scene.closed()
