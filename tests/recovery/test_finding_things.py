"""How the command finds Herdr and the state, and the foreman's guards on its home."""

import fcntl
import json
import shlex

import pytest

from paneproof.mux.herdr_socket import HerdrSocket
from scene import run


def fake_herdr(scene, script):
    program = scene.root / "herdr wrapper"
    program.write_text(f'#!/bin/sh\n[ "$*" = "status server --json" ] || exit 9\n{script}\n')
    program.chmod(0o755)
    return program


def wrapper(scene):
    status = json.dumps({"running": True, "socket": str(scene.tap.socket)})
    return fake_herdr(scene, f"echo {shlex.quote(status)}")


@pytest.mark.parametrize(
    ("env", "path"),
    [
        ({}, "/h/.config/herdr/herdr.sock"),
        ({"XDG_CONFIG_HOME": "/x"}, "/x/herdr/herdr.sock"),
        ({"HERDR_SESSION": "team"}, "/h/.config/herdr/sessions/team/herdr.sock"),
        ({"HERDR_SESSION": "default"}, "/h/.config/herdr/herdr.sock"),
        ({"HERDR_SESSION": "team", "HERDR_SOCKET_PATH": "/s"}, "/s"),
    ],
)
def test_the_socket_is_found_by_herdrs_rules(monkeypatch, env, path):
    for name, value in {"HOME": "/h", **env}.items():
        monkeypatch.setenv(name, value)
    assert HerdrSocket(None, None, None).path == path


def test_a_session_that_is_not_a_name(scene, monkeypatch):
    monkeypatch.delenv("HERDR_SOCKET_PATH")
    monkeypatch.setenv("HERDR_SESSION", "a/b")
    assert "HERDR_SESSION" in scene.preserved().error["message"]


def test_herdr_bin_is_asked_for_the_socket_and_kept_in_the_next_command(scene, monkeypatch):
    monkeypatch.setenv("HERDR_SOCKET_PATH", str(scene.root / "unused"))
    done = scene.begin("--herdr-bin", wrapper(scene))
    assert scene.follow(done).status == 0
    scene.assert_finished()


def test_the_foremans_variable_names_the_program_too(scene, monkeypatch):
    monkeypatch.delenv("HERDR_SOCKET_PATH")
    monkeypatch.setenv("FOREMAN_HERDR_BIN", str(wrapper(scene)))
    scene.closed()


def test_a_herdr_bin_that_fails_has_no_fallback(scene):
    for script, cause in {
        """echo '{"running": false}'""": "no Herdr server is running",
        "echo hello": "garbled",
        "echo token=hunter2hunter2 >&2; exit 3": 'exited with 3: "token=[redacted]',
    }.items():
        assert cause in scene.preserved("--herdr-bin", fake_herdr(scene, script)).error["message"]
    assert "cannot be run" in scene.preserved("--herdr-bin", scene.root / "no").error["message"]
    assert scene.tap.calls == []


def test_flags_may_come_before_the_command(scene):
    done = run("--state", scene.state, "reconcile-bootstrap", "--record", scene.worker.record)
    assert done.result["closure"]["closed"]


def test_a_state_reached_through_a_link(scene):
    (link := scene.root / "link.json").symlink_to(scene.state)
    scene.closed("--state", link)
    assert link.is_symlink()


@pytest.fixture
def at_home(stage, home):
    scene = stage(state=home / ".local/state/foreman/state.json")
    scene.fail()
    return scene


def by_default(scene):
    return run("reconcile-bootstrap", "--record", scene.worker.record)


def test_the_foremans_state_is_found_with_no_flag(at_home):
    assert by_default(at_home).status == 0
    at_home.assert_finished()


def test_two_default_states_are_both_named(at_home, home):
    ours = home / ".local/state/paneproof/state.json"
    ours.parent.mkdir()
    ours.touch()
    assert f"{ours} and {at_home.state}" in by_default(at_home).error["message"]


def test_the_home_guard_holds_unless_both_paths_are_given(at_home, home):
    with open(home / ".local/state/.foreman-home.lock", "a") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        error = at_home.preserved().error
        assert (error["error"], "moving its home" in error["message"]) == ("usage_error", True)
        at_home.closed("--config", home / "config.json")


@pytest.mark.parametrize("root", [".local/state", ".config"])
def test_the_old_home_blocks_until_it_leads_to_the_new(at_home, home, root):
    old = home / root / "teamlead"
    old.mkdir(parents=True)
    error = by_default(at_home).error
    assert (error["error"], str(old) in error["message"]) == ("state_error", True)
    old.rmdir()
    old.symlink_to("foreman")
    assert by_default(at_home).status == 0
