"""The files that commit 808aabb wrote still open: the finished replay, and the waiting finish."""

import json
import os
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from corpus import Fixture
from paneproof.core.model import Records, Terminal
from paneproof.dispatch.archives import look_of
from recorded import Recorded
from scene import load, run, summary
from scene.dispatch import WORDS

AT = "/srv/team/released"
OURS, FOREMANS = (f"{AT}/{whose}/state/state.json" for whose in ("own", "foreman"))
CONFIG = f"{AT}/own/config.json"
BEGUN, FAILED, ATTESTED = "begun-d877fb84d4", "failed-d0f38b9055", "billing-43-build:developer"
RETAINED, NOTED = "probe-claude-92f8da56cc", "probe-grok-cb293b3a57"
_TAKE_PATHS = ("open", "stat", "lstat", "mkdir", "replace", "unlink", "listdir", "scandir")


def as_seen_today(saved):
    """Version 1 kept nothing of the terminal or of an agent's records. These were at rest."""
    look = look_of(saved)
    look = replace(look, terminal=Terminal("/dev/pts/1", False, False, None, 0))
    agent = look.agent_process
    return replace(look, records=Records(agent.pid, was_used=False)) if agent else look


class Released(Fixture):
    """The files, unedited and under the paths that they were written at, and their panes."""

    def __init__(self, root, monkeypatch):
        super().__init__("released/808aabb", root)
        looks = json.loads(self.files["looks.json"]).values()
        self.herdr = Recorded(map(as_seen_today, looks), monkeypatch)
        for path in self.folder.rglob("*"):
            os.utime(path)  # A snapshot is younger than its shell.
        for name in _TAKE_PATHS:
            monkeypatch.setattr(os, name, partial(self._redirected, getattr(os, name)))

    def _redirected(self, function, *args, **options):
        moved = (
            f"{self.root}{a}" if isinstance(a, str) and a.startswith("/srv") else a for a in args
        )
        return function(*moved, **options)

    def load(self, path):
        return load(Path(f"{self.root}{path}"))

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def waiting(self, state):
        return {item["id"]: item for item in run("status", "--state", state).result}

    def receipts(self):
        """The subject of each receipt. Lint must have no findings."""
        report = json.loads(run("lint", AT, "--format=json").stdout)
        assert report["findings"] == []
        return {each["subject"] for each in report["checked"] if each["kind"] == "receipt"}


@pytest.fixture
def released(tmp_path, monkeypatch):
    return Released(tmp_path.resolve(), monkeypatch)


def reconcile(state, record):
    return run("reconcile-bootstrap", "--state", state, "--record", record)


def record_in(state, folder):
    return f"{state}.paneproof/dispatches/{folder}/record.json"


def resolve(agent):
    return run("resolve-probe", "--state", OURS, "--config", CONFIG, "--agent", agent)


def test_they_lint_clean(released):
    assert released.receipts() == {
        *("finished-2b9d0c8aa2", BEGUN, "unlaunched-0a2ffbe0ae", "probe-codex-febfba6a45"),
        "billing-42-build:developer",
    }


def test_status_lists_just_what_waits(released):
    assert {name: summary(item) for name, item in released.waiting(OURS).items()} == {
        BEGUN: ("ready",),
        FAILED: ("needs-record",),
        RETAINED: ("ready",),
        NOTED: ("ready",),
    }
    assert [summary(item) for item in released.waiting(FOREMANS).values()] == [("ready",)]


def test_the_finished_replay_with_no_call_and_no_write(released):
    before = released.contents()
    for state, record in (
        (OURS, record_in(OURS, "finished-2b9d0c8aa2")),
        (FOREMANS, f"{AT}/foreman/task1/record.json"),
    ):
        outcome = released.load(f"{state}.bootstrap.json")["outcomes"][0]
        assert outcome.items() < reconcile(state, record).result.items()
    row = released.load(f"{OURS}.probes.json")["records"][0]
    assert resolve(row["agent"]).result == row | {"replayed": True}
    dismissal = run("dismiss", "--state", OURS, "dismissed-1016b9de1d").result
    assert dismissal["reason"] == "Closed by hand"
    assert (released.herdr.calls, released.contents()) == ([], before)


def capture_and_reconcile():
    [captured] = run("capture", "--state", OURS, *WORDS, FAILED).result
    return reconcile(OURS, captured["record"])


FINISHES = {
    BEGUN: (OURS, lambda: reconcile(OURS, record_in(OURS, BEGUN))),
    FAILED: (OURS, capture_and_reconcile),
    ATTESTED: (
        FOREMANS,
        lambda: reconcile(FOREMANS, record_in(FOREMANS, "billing-43-build-developer.461b1022888c")),
    ),
    RETAINED: (OURS, lambda: resolve(RETAINED)),
    NOTED: (OURS, lambda: resolve(NOTED)),
}


@pytest.mark.parametrize("name", FINISHES)
def test_each_that_waits_is_finished(released, name):
    state, finish = FINISHES[name]
    receipts, waiting = released.receipts(), released.waiting(state)
    closure = finish().result["closure"]
    assert (closure["pane_id"], closure["replayed"]) == (waiting[name]["pane_id"], False)
    assert finish is capture_and_reconcile or finish().result["closure"] == closure
    assert released.herdr.calls.count("close") == 1
    assert released.waiting(state).keys() == waiting.keys() - {name}
    assert released.receipts() == receipts | {name}
