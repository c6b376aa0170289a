"""`closed` and `restore`, for panes that held no agent."""

import stat

import pytest

import paneproof
from rig import Tmux
from scene import run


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
