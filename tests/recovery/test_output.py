"""What a person reads, and that no text from a pane or a record can act on their terminal."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from scene import editing

HOSTILE = "[bold]x[/]\x1b]0;owned\x07\x1b[2J\u202e"
TEXT = ("--format", "text")


def words(text):
    return " ".join(text.split())


def test_a_terminal_gets_the_checklist(scene):
    near, far = os.openpty()
    command = [sys.executable, "-m", "paneproof", *scene.reconcile_arguments()]
    with subprocess.Popen(command, stdout=far) as process, open(near, "rb", 0) as terminal:
        os.close(far)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert f"Closed pane {scene.worker.id}" in shown.decode()
    assert "The live screen is the snapshot's" in shown.decode()


def test_the_headline_tells_a_dry_run_a_close_and_a_replay_apart(scene):
    heads = [scene.reconcile(*TEXT, *more).stdout for more in (["--dry-run"], [], [])]
    assert [head.partition(" pane")[0] for head in heads] == [
        "Would close",
        "Closed",
        "Already closed:",
    ]


def test_a_refusal_gives_its_code_and_the_way_out(scene):
    scene.worker.report.touch()
    done = scene.reconcile(*TEXT)
    assert (done.status, done.stdout) == (1, "")
    assert "✗ PP209 report-exists" in done.stderr
    assert "help: Read it." in done.stderr


def test_an_unfinished_job_gives_the_command_on_one_line(scene):
    command = scene.begin().error["details"]["next"]
    scene.tap.before = lambda call: b""
    shown = scene.reconcile(*TEXT).stderr
    assert shown.startswith("Not finished:")
    assert f"next: {command}" in shown.splitlines()


@pytest.mark.parametrize("place", ["dispatch", "key", "file name"])
def test_hostile_text_is_inert(scene, place):
    with editing(scene.worker.record) as record:
        record |= {"dispatch": {"dispatch": HOSTILE}, "key": {HOSTILE: 1}}.get(place, {})
    more = ["--record", HOSTILE] if place == "file name" else []
    shown = scene.reconcile(*TEXT, *more).stderr
    assert r"[bold]x[/]\x1b]0;owned\x07" in "".join(shown.split())
    assert words(shown).isprintable()


def test_a_secret_in_the_pane_stays_out_of_errors_and_traces(scene):
    scene.worker.run("sh -c 'sleep 600; :' hunter2 &")
    scene.worker.save_snapshot()
    done = scene.reconcile("--trace")
    assert "herdr> pane.read" in done.stderr
    assert "PP515" in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(("value", "traced"), [("1", True), ("0", False), (" ", False)])
def test_the_foremans_trace_variable(scene, monkeypatch, value, traced):
    monkeypatch.setenv("FOREMAN_TRACE", value)
    done = scene.reconcile()
    assert done.result["closure"]["closed"]
    assert (f"herdr> pane.close {scene.worker.id}\nherdr< ok" in done.stderr) == traced
