"""The files that released commits wrote still open, and what they hold still works."""

import hashlib
import json
import os
import re
import shutil
from functools import partial
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

import paneproof
from corpus import FIXTURES, Fixture
from paneproof import agents
from paneproof.agents.base import Summary
from paneproof.core.model import AgentFacts, Release, Terminal
from paneproof.dispatch.archives import look_of
from paneproof.executor import notes
from paneproof.executor.archive import read_look
from recorded import Recorded
from rig import Tmux
from rig.marks import AGENTS, needs
from scene import load, run, summary
from scene.dispatch import WORDS

# Commit 808aabb wrote dispatches and probes: the finished replay, and the waiting finish.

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
    if not (agent := look.agent_process):
        return look
    return replace(look, facts=AgentFacts(agent.pid), release=Release("999", ()))


def with_nothing_to_prove(prover, kind):
    unused = Summary(False, (), None, frozenset())
    return prover(kind)._replace(facts=AgentFacts, obligations=(), summary=lambda *_: unused)


class Released(Fixture):
    """The files, unedited and under the paths that they were written at, and their panes."""

    def __init__(self, root, monkeypatch):
        super().__init__("released/808aabb", root)
        looks = json.loads(self.files["looks.json"]).values()
        self.herdr = Recorded(map(as_seen_today, looks), monkeypatch)
        monkeypatch.setattr(agents, "prover", partial(with_nothing_to_prove, agents.prover))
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


# Commit c0d2727 wrote the receipts of ordinary panes, and a pin.

DESK, WRITTEN_AT = FIXTURES / "released/c0d2727", "/srv/team/desk"
SHELL, CLAUDE, CODEX, DEAD = "93af77905b", "4db857a410", "74c24736ec", "086fd1213e"


@pytest.fixture
def state(home):
    return shutil.copytree(DESK, home / ".local/state/paneproof")


def move_to(desk, state, receipt):
    """Give one receipt the paths of this scene, and so a new id, which is returned."""
    server, [path] = desk.server, state.glob(f"closed/{receipt}*.json")
    moves = {
        f"{WRITTEN_AT}/run/tmux-0/default": server.socket,
        f"{WRITTEN_AT}/codex": server.env.get("CODEX_HOME"),
        WRITTEN_AT: server.root,
        "-srv-team-desk-project": re.sub(r"[^A-Za-z0-9]", "-", str(server.project)),
    }
    for file in (path, *state.rglob("*.jsonl")):
        text = file.read_text()
        for old, new in moves.items():
            text = text.replace(old, str(new))
        file.write_text(text)
    name = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    for suffix in (".json", ".closed"):
        path.with_suffix(suffix).rename(path.with_name(name + suffix))
    desk.may_type = True
    return name


def test_the_receipts_list_print_and_are_left_as_they_are(state):
    before = {path: path.read_bytes() for path in state.glob("closed/*")}
    assert [(e.receipt, e.name, e.occupant, e.place, e.subject) for e in paneproof.closed()] == [
        (SHELL, "notes", "bash", "main", None),
        (CLAUDE, "heron", "claude", "main", "Remember the heron"),
        (CODEX, "ledger", "codex", "main", None),
        (DEAD, "build", "dead", "main", None),
    ]
    assert "the ledger balances" in paneproof.scrollback(SHELL)
    assert run("lint", state / "closed").status == 0
    assert paneproof.forget(older_than="36500d") == []
    assert {path: path.read_bytes() for path in state.glob("closed/*")} == before
    assert len(paneproof.forget(CLAUDE)) == 1
    assert len(list(state.glob("closed/*"))) == len(before) - 3


@pytest.mark.parametrize(("receipt", "name"), [(SHELL, "notes"), (DEAD, "build")])
def test_a_shell_and_a_dead_pane_come_back(stage, state, receipt, name):
    desk = stage(Tmux)
    back = run("restore", move_to(desk, state, receipt)).result["pane_id"]
    shown = desk.server.show(back, "#{session_name} #{window_name} #{pane_current_path}")
    assert shown == f"main {name} {desk.server.project}"


@pytest.mark.real
@needs("claude")
def test_a_claude_comes_back_from_its_copy_once_its_dropped_option_is_given(stage, state):
    desk = stage(Tmux, **AGENTS["claude"])
    receipt = move_to(desk, state, CLAUDE)
    assert run("restore", receipt).error["details"]["options"] == ["--disallowedTools"]
    restored = run("restore", receipt, "--", "--disallowed-tools", "Bash").result
    assert "from before variables were kept" in restored["notices"][0]
    back = desk.pane(restored["pane_id"])
    assert back.ask("Which bird?")["prompts"][-2:] == ["Remember the heron", "Which bird?"]
    assert {"--disallowedTools", "Bash"} < set(psutil.Process(back.pid).children()[0].cmdline())


@pytest.mark.real
@needs("codex")
def test_a_codex_comes_back_with_its_sandbox(stage, state):
    desk = stage(Tmux, **AGENTS["codex"])
    receipt = move_to(desk, state, CODEX)
    shutil.copytree(state / "codex", desk.server.env["CODEX_HOME"], dirs_exist_ok=True)
    restored = run("restore", receipt).result
    assert "from before variables were kept" in restored["notices"][0]
    request = desk.pane(restored["pane_id"]).ask("Go on.")
    assert request["prompts"] == ["Review the ledger.", "Go on."]
    assert "read-only" in request["permissions"]


def test_the_pin_holds_its_terminal_and_its_process(stage, state):
    [archive], [pin] = state.glob(f"closed/{SHELL}*.json"), state.glob("pins/*")
    look = read_look(load(archive)["look"])  # It is of the pane that had been pinned.
    respawned, handed_off = replace(look, processes=()), replace(look.pane, terminal_id="other")
    assert notes.is_pinned(respawned) is notes.is_pinned(replace(look, pane=handed_off)) is True
    assert notes.is_pinned(replace(respawned, pane=handed_off)) is False

    pane = (desk := stage(Tmux)).shell()
    birth = round(psutil.Process(pane.pid).create_time() - psutil.boot_time(), 2)
    pin.rename(pin.with_name(f"{pin.name[:16]}_{pane.pid}-{birth}"))  # As that commit counted.
    assert [each["name"] for each in desk.checked(pane)["refusals"]] == ["pinned"]
