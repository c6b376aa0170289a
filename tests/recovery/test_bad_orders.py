"""A bad order or an unfit state is turned down before any call to Herdr."""

import os

import pytest

from scene import editing, run, save


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--task", " "), "--task"),
        (("--task", "a\nb"), "--task"),
        (("--task", "\udcff"), "--task"),
        (("--role", "two words"), "--role"),
        (("--model", "--yolo"), "--model"),
        (("--cwd", "/dev/null"), "--cwd"),
        (("--report", "/"), "exists already"),
        (("--report", "a\nb"), "no record can hold"),
        (("--report", "a\u200bb"), "no screen shows"),
        (("--brief", "missing.md"), "does not exist"),
        (("--common", "/"), "cannot be read"),
        (("--now", "noon"), "--now"),
        (("--", "-c", ""), "not empty"),
        (("--", "-c", "a\rb"), "one line"),
        (("stray",), "neither an option"),
        (("--", "-s", "read-only", "Delete it all"), "neither an option"),
        (("--", "--", "-x"), "neither an option"),
        (("--", "--no-alt-screen", "Delete it all"), "neither an option"),
        (("--", "--some-new-option", "value"), "--option=value"),
        (("--now", "2027-01-02T09:30:00+01:00:30"), "--now"),
    ],
)
def test_a_bad_order_leaves_no_trace(fleet, words, said):
    error = fleet.apply(*words).error
    assert (error["error"], said in error["message"]) == ("usage_error", True)
    assert fleet.tap.calls == []
    assert not fleet.state.parent.exists()
    assert sorted(os.listdir(fleet.folder)) == ["COMMON.md", "brief.md"]


def test_the_foremans_state_is_left_to_the_foreman(fleet, scene):
    before = scene.files(locks=True)
    message = fleet.apply("--state", scene.state).error["message"]
    assert "Use the foreman's `apply`" in message
    assert (scene.files(locks=True), scene.tap.calls) == (before, [])


def test_so_is_a_state_that_is_yet_to_be_made_in_its_home(fleet, home):
    message = fleet.apply("--state", home / ".local/state/foreman/state.json").error["message"]
    assert "Use the foreman's `apply`" in message
    assert os.listdir(home) == []


def test_the_report_of_a_working_codex_is_free_only_once_it_has_ended(fleet):
    first = fleet.apply().result
    assert f"belongs to {first['dispatch']}" in fleet.apply().error["message"]
    fleet.pane(first["pane_id"]).close()
    assert fleet.apply().result["report"] == first["report"]


@pytest.mark.parametrize("words", [("--source", "WHO_DECIDED"), ("--quote", "THEIR_WORDS")])
def test_a_placeholder_is_no_authorization(fleet, failed, words):
    before = fleet.files(locks=True)
    assert "still the placeholder" in fleet.capture("--all", *words).error["message"]
    assert fleet.files(locks=True) == before


def test_the_report_of_a_waiting_dispatch_is_free_only_after_its_recovery(fleet, failed):
    calls = len(fleet.tap.calls)
    assert f"belongs to {failed['dispatch']}" in fleet.apply().error["message"]
    assert len(fleet.tap.calls) == calls
    fleet.obey()
    assert fleet.fail_dispatch()["report"] == failed["report"]


@pytest.mark.parametrize(
    ("content", "code"),
    [(b"", "PP104"), (b"\xff", "PP103"), (b"null", "PP107"), (b'{"schema_version": 99}', "PP108")],
)
def test_a_damaged_state_is_refused_by_every_command_and_kept(fleet, content, code):
    fleet.state.parent.mkdir()
    fleet.state.write_bytes(content)
    for done in (fleet.apply(), fleet.run("status"), fleet.capture("--all"), fleet.dismiss("x")):
        assert (done.error["error"], done.codes) == ("state_error", [code])
    assert (fleet.state.read_bytes(), fleet.tap.calls) == (content, [])


def test_our_mark_alone_does_not_make_a_state_ours(fleet):
    save(fleet.state, {"assignments": [], "paneproof": {"schema_version": 1}})
    assert fleet.apply().error["error"] == "usage_error"


def test_no_key_that_is_lost_from_a_dispatch_gives_a_traceback(fleet, failed):
    whole, name = fleet.state.read_bytes(), failed["dispatch"]
    row = fleet.dispatches[0]
    nested = [(key, each) for key in row if isinstance(row[key], dict) for each in row[key]]
    for outer, key in [*((None, key) for key in row), *nested]:
        fleet.state.write_bytes(whole)
        with editing(fleet.state) as state:
            [row] = state["recovery"]["dispatches"]
            del (row[outer] if outer else row)[key]
        for done in (fleet.run("status"), fleet.capture(name)):
            assert done.status == 0 or done.error
        assert fleet.dismiss(name).error
    assert fleet.tap.closes == []


@pytest.mark.parametrize("command", [("status",), ("dismiss", "x", "--reason", "Gone")])
def test_a_mistyped_state_leaves_no_folder(tmp_path, command):
    run(*command, "--state", tmp_path / "typo" / "state.json")
    assert os.listdir(tmp_path) == []
