"""`closed`, `restore` and `forget`, for panes that held no agent."""

import json
import os
import stat
import subprocess
import tracemalloc

import pytest

import paneproof
from paneproof.executor import conversations
from rig import Tmux
from scene import run, spawn
from scene.commands import killed


def restore(desk, receipt, *more):
    back = run("restore", receipt, *more).result
    pane = desk.pane(back["pane_id"])
    pane.await_prompt()
    return pane


def test_a_shell_comes_back_in_its_last_folder_under_its_name_and_repeats_nothing(desk):
    (folder := desk.server.home / "my_app $(é)").mkdir()
    desk.shell()
    pane = desk.shell(f"cd '{folder.name}'", "echo ran >>count", name="api tests")
    back = restore(desk, desk.pane_closed(pane))
    result = desk.checked(back)
    assert (result["name"], result["folder"]) == ("api tests", str(folder))
    assert (back.screen(), (folder / "count").read_text()) == ("$", "ran\n")


def test_restore_starts_a_tmux_that_ended_with_its_last_pane(stage):
    tmux = stage(Tmux, exit_empty=True)
    back = restore(tmux, tmux.pane_closed(tmux.shell()))
    assert tmux.server.show(back.id, "#{session_name}") == "main"


def test_a_pane_goes_back_to_its_own_server(stage):
    first = stage(Tmux)
    first.shell()
    receipt = first.pane_closed(first.shell())
    second = stage(Tmux)
    second.shell()
    assert run("restore", receipt).result
    assert (len(first.panes), len(second.panes)) == (2, 1)


def test_a_folder_that_is_gone_is_named(tmux):
    (folder := tmux.root / "worktree").mkdir()
    receipt = tmux.pane_closed(tmux.shell(cwd=folder))
    folder.rmdir()
    assert (str(folder) in run("restore", receipt).error["message"], tmux.panes) == (True, [])


@pytest.mark.parametrize("command", ["closed", "restore"])
@pytest.mark.parametrize("receipt", ["0123456789", "", "../../x", "*"])
def test_an_unknown_receipt_is_a_clear_error(tmux, command, receipt):
    tmux.pane_closed(tmux.shell())
    assert "`paneproof closed` lists them" in run(command, receipt).error["message"]


def test_a_receipt_may_be_shortened_or_pasted_with_blanks(tmux):
    receipt = tmux.pane_closed(tmux.shell("echo kept"))
    assert "kept" in paneproof.scrollback(f" {receipt[:6].upper()}\r\n")


@pytest.mark.parametrize(
    "damage", [lambda old: old[:100], lambda old: old.replace(b"kept", b"lost")]
)
def test_a_damaged_archive_is_found_and_hides_no_other(tmux, damage):
    damaged, whole = (tmux.pane_closed(tmux.shell("echo kept")) for _ in range(2))
    [archive] = tmux.receipts_folder.glob(f"{damaged}*.json")
    archive.write_bytes(damage(archive.read_bytes()))
    assert sorted(each["receipt"] for each in tmux.receipts()) == sorted([damaged, whole])
    assert run("restore", damaged).codes == run("closed", damaged).codes == ["PP702"]
    assert run("lint", tmux.receipts_folder).status == 1


def test_the_output_under_a_full_screen_program_is_archived_too(tmux):
    pane = tmux.shell("echo before", "printf '\\033[?1049h'; echo after")
    assert {"before", "after"} <= set(run("closed", tmux.pane_closed(pane)).stdout.split())


def test_a_receipt_is_private_and_holds_no_arguments_or_environment(tmux):
    secrets = {"TOKEN": "made-up-variable"}
    (tmux.server.home / "made-up-argument").write_text("PS1='$ '")
    pane = tmux.server.open(command=["bash", "--rcfile", "made-up-argument"], env=secrets)
    pane.await_prompt()
    tmux.pane_closed(pane)
    [archive] = tmux.receipts_folder.glob("*.json")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (archive, archive.parent)]
    assert (modes, "made-up" in archive.read_text()) == ([0o600, 0o700], False)


def test_a_newer_receipt_is_called_newer_and_is_left_alone(tmux):
    content = json.dumps({"schema_version": 99, "at": 1, "copies": [f"{'c' * 16}.jsonl"]})
    tmux.receipts_folder.mkdir(parents=True)
    (tmux.receipts_folder / f"{'a' * 16}.json").write_text(content)
    (tmux.receipts_folder / f"{'c' * 16}.jsonl").touch()
    assert "written by a newer paneproof" in tmux.receipts()[0]["error"]
    assert run("forget", "--older-than", "0").result == []
    assert len(list(tmux.receipts_folder.iterdir())) == 2


def test_a_listing_reads_no_scrollback(stage):
    tmux = stage(Tmux, config="set -g history-limit 50000")
    tmux.pane_closed(tmux.shell("seq -f %080g 20000"))
    paneproof.closed()  # Its imports are not to be counted.
    tracemalloc.start()
    assert len(paneproof.closed()) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 160_000  # a tenth of the scrollback


def test_the_list_is_grouped_by_command_in_local_time_and_marks_what_is_back(tmux):
    subprocess.run(["git", "switch", "-qc", "fix/rounding"], check=True)
    first, *others = (
        tmux.shell(name=f"job {number}", cwd=tmux.server.project) for number in range(4)
    )
    tmux.server.tmux("move-window", "-s", others[0].id, "-t", "main:10")
    run("close", "--now", "2027-01-02T23:30:00Z", *(pane.id for pane in others))
    run("close", "--now", "2027-01-02T22:00:00-02:00", first.id)
    assert paneproof.restore(paneproof.closed()[0]).name == "job 2"
    listed = spawn("closed", "--format=text", env=os.environ | {"TZ": "EAST-9", "COLUMNS": "80"})
    rows = listed.stdout.splitlines()
    assert max(map(len, rows)) <= 80
    assert [" ".join(row.split()[row[0] == " " :]).partition(" in ")[0] for row in rows] == [
        "Sun 2027-01-03 08:30, closed 3 panes",
        "main:2.0 bash fix/rounding (open again) job 2",
        "main:3.0 bash fix/rounding job 3",
        "main:10.0 bash fix/rounding job 1",
        "Sun 2027-01-03 09:00, closed 1 pane",
        "main:0.0 bash fix/rounding job 0",
    ]


def test_a_word_finds_a_receipt_and_several_are_listed(tmux):
    tmux.shell()
    old, new = (tmux.pane_closed(tmux.shell(name=f"{age} Invoices")) for age in ("old", "new"))
    error = run("restore", "invoices").error
    assert [each["receipt"] for each in error["details"]["candidates"]] == [old, new]
    assert (old in error["message"], len(tmux.panes)) == (True, 1)
    assert run("restore", "old inv").result["receipt"] == old
    assert run("restore", "invoices").result["receipt"] == new  # The other is open again.
    assert "There is no receipt" in run("forget", "invoices").error["message"]


def test_one_failure_does_not_stop_the_rest(tmux):
    (folder := tmux.root / "gone").mkdir()
    receipts = [tmux.pane_closed(tmux.shell(cwd=cwd)) for cwd in (folder, None)]
    folder.rmdir()
    done = run("restore", *receipts)
    assert done.error["details"]["receipts"] == receipts[:1]
    assert [each["pane_id"] for each in json.loads(done.stdout)] == ["", *tmux.panes]


@pytest.mark.parametrize(
    "words", [[], ["--last", "abcd"], ["--last", "--", "-x"], ["abcd", "bcde", "--folder", "/"]]
)
def test_restore_must_be_told_clearly_what_to_bring_back(words):
    assert run("restore", *words).status == 2


def test_glyphs_print_as_glyphs_and_controls_do_not(tmux):
    receipt = tmux.pane_closed(tmux.shell(r"printf '\ue0b0\u00a0main\n'"))
    [archive] = tmux.receipts_folder.glob("*.json")
    revealed = {"screen": "under \u202eit", "dropped_command": None, "conversation": None}
    archive.with_suffix(".exit").write_text(json.dumps(revealed))
    assert {"\ue0b0\u00a0main", r"under \u202eit"} < set(run("closed", receipt).stdout.split("\n"))


def test_the_shell_completes_receipts(tmux):
    receipt = tmux.pane_closed(tmux.shell(name="notes"))
    words = {"COMP_WORDS": f"paneproof forget {receipt[:2]}", "COMP_CWORD": "2"}
    done = spawn(env=os.environ | words | {"_PANEPROOF_COMPLETE": "zsh_complete"})
    assert done.stdout.splitlines() == [
        "plain",
        receipt,
        "main:0.0 notes in …/home",
    ]


@pytest.mark.parametrize("point", ["before write 1", "after write 2", "after tmux *kill-pane*"])
def test_an_interrupted_sweep_leaves_nothing_unlisted(tmux, point):
    kept, *panes = (tmux.shell(f"echo pane {number}") for number in range(3))
    assert run("pin", kept.id).result
    assert killed(point, "sweep", "--close", "--idle", "0", "--yes")
    gone = [pane.id for pane in panes if not pane.is_open]
    tmux.server.wait_for(lambda: len(tmux.receipts()) == len(gone))
    assert run("close", kept.id).status == 1  # Any later run tidies up.
    names = {path.name[:10] + path.suffix for path in tmux.receipts_folder.iterdir()}
    assert names == {e["receipt"] + end for e in tmux.receipts() for end in (".json", ".closed")}
    assert [each["pane_id"] for each in tmux.receipts()] == gone


def test_forget_removes_all_of_a_receipt_by_id_or_by_age(tmux):
    panes = [tmux.shell() for _ in range(3)]
    old = run("close", "--now", "2020-01-01T00:00:00Z", panes[0].id).result[0]["receipt"]
    named, kept = map(tmux.pane_closed, panes[1:])
    assert run("restore", named).result
    assert len(run("forget", named, "--older-than", "30d", "--dry-run").result) == 2
    assert [each["receipt"] for each in run("forget", "--older-than", "30d").result] == [old]
    assert run("forget", named, "--format=text").stdout.endswith("Forgot 1 receipt.\n")
    assert {path.name[:10] for path in tmux.receipts_folder.iterdir()} == {kept}
    assert "not a length" in run("forget", "--older-than", "soon").error["message"]
    assert run("forget").status == 2


def test_a_conversation_is_kept_once_as_it_grows_and_anew_once_it_is_rewritten(tmp_path):
    log, folder = tmp_path / "log.jsonl", tmp_path / "kept [1]"

    def kept(text):
        log.write_text(text)
        return conversations.keep(str(log), str(folder))

    first = kept("one\n")
    assert kept("one\n") == kept("one\ntwo\n") == first != (second := kept("one\nother\n"))
    log.write_text("")
    copies = {path.name: path.read_text() for path in folder.iterdir()}
    assert copies == {first: "one\ntwo\n", second: "one\nother\n"}
