"""No stream that is closed or full, no locale and no read-only disk gives a traceback."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from paneproof.cli import COMMANDS
from scene import Run

needs_a_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
LOCALES = {
    "latin-1": {"PYTHONIOENCODING": "latin-1"},
    "C": {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
}


def in_shell(arguments, redirections="", *, before=(), prelude="", **variables):
    words = shlex.join([sys.executable, "-m", "paneproof", *map(str, arguments)])
    env = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    done = subprocess.run(
        [*before, "sh", "-ec", f"{prelude} exec {words} {redirections}"],
        capture_output=True,
        encoding="latin-1",
        env=env | variables,
        timeout=120,
    )
    return Run(done.returncode, done.stdout, done.stderr)


@needs_a_full_disk
@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "--version",
        "close --help",
        "lint .",
        "explain",
        "schema",
        "schema state",
        "status",
        "closed",
        "check",
    ],
)
def test_a_full_disk_is_one_error(words, home, monkeypatch):
    monkeypatch.chdir(home)
    error = in_shell(words.split(), ">/dev/full").error
    assert error["error"] == "state_error"
    assert error["message"].startswith("No space left on device.")


@needs_a_full_disk
def test_a_full_disk_under_text_for_a_person(scene):
    done = in_shell(scene.reconcile_arguments("--format=text"), ">/dev/full")
    assert (done.status, done.stderr.split(".")[0]) == (1, "error: No space left on device")
    assert "Exception" not in done.stderr
    scene.assert_finished()


@needs_a_full_disk
def test_a_trace_that_cannot_be_written_stops_no_job(scene):
    assert in_shell(scene.reconcile_arguments("--trace"), "2>/dev/full").result["closure"]
    assert in_shell(["explain", "nothing"], "2>/dev/full").status == 2
    assert in_shell(["explain"], ">/dev/full 2>&1").status == 1


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("form", ["--format=text", "--trace"])
def test_a_closed_stream_changes_nothing_else(scene, closed, form):
    for words in (scene.arguments("status", form), scene.reconcile_arguments(form), ["--help"]):
        done = in_shell(words, closed)
        assert (done.status, "Traceback" in done.stderr) == (0, False)
    scene.assert_finished()
    assert [path.read_bytes() for path in scene.state.parent.glob("*.lock")] == [b"", b""]
    assert in_shell(scene.arguments("dismiss", "nobody", form), closed).status == 1


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo"}))
def test_no_command_needs_its_streams(name):
    """A traceback ends with 1 too, but is no error object."""
    done = in_shell([name], "<&- >&-")
    assert done.status in (0, 1, 2)
    assert done.status != 1 or done.error


@pytest.mark.parametrize("locale", LOCALES)
def test_a_locale_that_lacks_a_sign_gets_its_report_after_the_close(scene, locale):
    pane = scene.server.open(name="請求 ✓")
    for words, said in (
        (scene.reconcile_arguments(), "The live screen is the snapshot's"),
        (scene.arguments("close", pane.id), "1 pane: 1 closed"),
        (["closed"], " bash "),
    ):
        done = in_shell([*words, "--format=text"], **LOCALES[locale])
        assert (done.status, done.stderr, said in done.stdout) == (0, "", True)
    assert scene.panes == []


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_recorded_path_that_the_locale_cannot_spell(fleet):
    fleet.folder = fleet.root / "請求"
    pane_id = fleet.fail_dispatch()["pane_id"]
    for words in (["status"], ["close", pane_id]):
        error = in_shell(fleet.arguments(*words), **LOCALES["C"]).error
        assert "請求" in error["message"]
        assert error["message"].endswith("Run paneproof in a UTF-8 locale.")
    assert fleet.panes == [pane_id]


def on_a_read_only_disk(folders, arguments):
    """Only the command sees these folders as read-only, in a mount namespace of its own."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    mounts = "".join(
        f"mount --bind {at} {at}; mount -o remount,bind,ro {at};"
        for at in map(shlex.quote, map(str, folders))
    )
    if in_shell(["--version"], before=["env", *unshare], prelude=mounts).status:
        pytest.skip("a read-only mount cannot be made here")
    return in_shell(arguments, before=unshare, prelude=mounts)


@pytest.mark.parametrize("has_locks", [True, False])
def test_what_only_looks_works_on_a_read_only_disk(retained, home, has_locks):
    lab, probe = retained, retained.gate_row["agent"]
    [captured] = lab.capture(lab.fail_dispatch()["dispatch"]).result
    (home / ".local/state/foreman").mkdir(parents=True)
    for path in [] if has_locks else lab.state.parent.glob("*.lock"):
        path.unlink()

    def run(*words):
        return on_a_read_only_disk([home, lab.state.parent], lab.arguments(*words))

    recover = "reconcile-bootstrap", "--record", captured["record"]
    assert [each["verdict"] for each in run("status").result] == ["ready", "ready"]
    assert [each["verdict"] for each in run("check").result] == ["closable", "closable"]
    assert len(run("sweep", "--dry-run", "--idle=0s").result) == 2
    assert run(*recover, "--dry-run").result["would_close"]
    assert run("resolve-probe", "--agent", probe, "--dry-run").result["would_close"]
    assert json.loads(run("lint", "--format=json").stdout)["findings"] == []
    for words in (recover, ("close", lab.panes[0]), ("resolve-probe", "--agent", probe)):
        assert "Read-only file system" in run(*words).error["message"]
    assert lab.tap.closes == []
