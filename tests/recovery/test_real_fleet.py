"""From dispatch to closure with the real Codex, offline."""

import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from rig import BestHerdr, fail
from rig.marks import CLAUDE, CODEXES, each_codex, needs_claude, needs_codex
from scene import printed, run, save, summary

pytestmark = pytest.mark.real
PASTE, ENTER = "pane.send_input", "pane.send_keys"


@each_codex
def test_of_five_failed_workers_three_are_closed_and_two_preserved(stage, version):
    fleet = stage(BestHerdr, codex=CODEXES[version])
    herdr, failed = fleet.server, []
    # Codex gives up after 15 s by itself; the backend fails it as soon as it has the prompt.
    fleet.tap.after = lambda call, _: herdr.backend.release() if call.method == PASTE else None
    for number in range(5):
        herdr.backend.set("500", hold=True)
        failed.append(printed(fleet.apply(role=f"worker{number}"), "apply"))
    job, typed, *idle = (fleet.pane(each["pane_id"]) for each in failed)
    job.run("sleep 600 &")
    typed.paste("git push")
    typed.await_text("$ git push")
    sent = fleet.sent_by

    items = fleet.status()
    touched = "PP521", "PP521"  # by the input mark, and by the screen
    refused = [("preserved", "PP515", *touched), ("preserved", *touched)]
    assert list(map(summary, items)) == [*refused, *[("needs-record",)] * 3]
    if herdr.binary:  # The advice is a command of Herdr's own, which the stand-in lacks.
        look = [herdr.binary, *shlex.split(items[1]["next"])[1:]]
        assert "$ git push" in subprocess.check_output(look, text=True)
    records = [each["record"] for each in fleet.capture("--all").result]
    done = fleet.run("reconcile-bootstrap", "--record", *records)
    assert done.error["details"]["failed_records"] == records[:2]
    assert (fleet.tap.closes, fleet.panes) == ([pane.id for pane in idle], [job.id, typed.id])
    assert (fleet.sent_by, ENTER in sent) == (sent, False)

    linted = run("lint", fleet.state, "--format", "json").result
    receipts = [each["subject"] for each in linted["checked"] if each["kind"] == "receipt"]
    assert receipts == [each["dispatch"] for each in failed[2:]]
    assert (linted["summary"]["refused"], linted["summary"]["not_checked"]) == (0, 0)


@each_codex
def test_a_healthy_worker_starts_its_turn_and_is_not_recovered(stage, version):
    fleet = stage(BestHerdr, codex=CODEXES[version])
    result = fleet.apply().result
    assert (result["started"], fleet.sent_by) == (True, ["agent.start", PASTE, ENTER])
    assert (fleet.item()["kind"], fleet.capture(result["dispatch"]).codes) == ("worker", ["PP205"])
    (snapshot := fleet.folder / "pane.txt").write_text(fleet.server.screen(result["pane_id"]))
    record = {"dispatch": result["dispatch"], "reason": "Wrongly thought dead"}
    record |= {"authorization": {"source": "chat", "quote": "Go."}, "evidence": str(snapshot)}
    save(path := fleet.folder / "record.json", record)
    assert {"PP205", "PP506"} <= set(fleet.run("reconcile-bootstrap", "--record", path).codes)
    assert fleet.tap.closes == []


@each_codex
@pytest.mark.parametrize("args", [(), ("--", "--no-alt-screen")], ids=["full", "inline"])
def test_a_codex_that_fails_at_once_leaves_no_pane_and_no_prompt_in_the_shell(stage, version, args):
    fleet = stage(BestHerdr, codex=CODEXES[version])
    fleet.server.backend.set("500")
    done = fleet.apply(*args)
    assert "account/read failed" in done.error["message"]
    # On a busy machine Codex can last long enough to take the paste, and then it prints it back.
    assert fleet.obey() == (["needs-record", "ready"] if PASTE in fleet.sent_by else [])
    assert (fleet.panes, ENTER in fleet.sent_by) == ([], False)


@each_codex
@pytest.mark.parametrize(("cols", "rows", "depth"), [(40, 16, 0), (80, 12, 0), (80, 24, 5)])
def test_a_prompt_taller_than_the_composer_is_sent(stage, version, cols, rows, depth):
    fleet = stage(BestHerdr, codex=CODEXES[version], cols=cols, rows=rows)
    fleet.folder = fleet.folder.joinpath(*["some-project-folder"] * depth)
    fleet.folder.mkdir(parents=True, exist_ok=True)
    fleet.common = fleet.common.rename(fleet.folder / "COMMON.md")
    fleet.brief = fleet.brief.rename(fleet.folder / "brief.md")
    fleet.server.backend.set(delay=2)
    assert fleet.apply().result["started"]
    assert fleet.sent_by == ["agent.start", PASTE, ENTER]


@each_codex
def test_a_starting_codex_gets_no_enter_when_the_prompt_would_hide_its_footer(stage, version):
    fleet = stage(BestHerdr, codex=CODEXES[version], cols=80, rows=12)
    fleet.server.backend.set(hold=True)
    assert fleet.apply("--startup-timeout", 4).codes == ["PP610"]
    assert ENTER not in fleet.sent_by


@each_codex
def test_the_trust_dialog_is_left_for_the_user(stage, version):
    fleet = stage(BestHerdr, codex=CODEXES[version], trusted=False)
    assert fleet.apply().codes == ["PP611"]
    assert (ENTER in fleet.sent_by, fleet.tap.closes) == (False, [])
    assert "trust" in fleet.server.screen(fleet.item()["pane_id"]).lower()


@each_codex
def test_codex_finds_the_installed_skill(tmp_path, monkeypatch, version):
    with BestHerdr(tmp_path, codex=CODEXES[version]) as herdr:
        monkeypatch.setenv("HOME", str(herdr.home))
        assert run("install-skill", "codex").result
        pane = herdr.open(cwd=herdr.project)
        pane.start("codex", "-c", "model_reasoning_effort=medium")
        pane.await_screen(lambda screen: re.search("medium( fast)? · ", screen))
        pane.type("$panep")
        assert "paneproof" in pane.await_text("Puts a coding agent to sleep")


@needs_claude
def test_claude_finds_the_installed_skill(tmp_path, monkeypatch):
    with BestHerdr(tmp_path, claude=CLAUDE) as herdr:
        monkeypatch.setenv("HOME", str(herdr.home))
        assert run("install-skill", "claude").result
        pane = herdr.open(cwd=herdr.project)
        pane.start("claude")
        pane.await_text("❯")
        pane.type("/panep")
        assert "/paneproof" in pane.await_text("Puts a coding agent to sleep")


@each_codex
def test_status_quotes_the_error_of_a_worker_that_started_and_then_failed(stage, version):
    fleet = stage(BestHerdr, codex=CODEXES[version], sign_in="api")
    fleet.server.backend.script("", fail(429))
    assert fleet.apply().result["started"]
    fleet.server.wait_for(lambda: "429" in (fleet.item()["last_error"] or ""))
    fleet.server.wait_for(lambda: fleet.item()["verdict"] == "idle")
    assert "help:" not in fleet.run("status", "--format=text").stdout
    assert "PP205" in fleet.run("dismiss", "billing").stdout


@needs_codex
def test_a_codex_that_is_locked_out_of_its_database_is_recovered(stage):
    fleet = stage(BestHerdr, codex=CODEXES[max(CODEXES)])
    path = Path(fleet.server.env["CODEX_HOME"], "state_5.sqlite")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; BEGIN IMMEDIATE")
        failed = printed(fleet.apply(), "apply")
    assert "another Codex process is using its local data" in failed["message"]
    assert (fleet.run("close", failed["pane_id"]).status, fleet.panes) == (0, [])
