"""The kernel says whether a failed pane got a key, so its prompt may redraw as it likes."""

import os
import subprocess
import time

import pytest

from rig import BestHerdr
from rig.marks import either_herdr
from scene import follow, printed, summary

BRANCH = "git branch --show-current"
# Each prompt shows the branch, and reads it again when the pane's size changes.
REDRAWING = {
    "zsh": f"setopt prompt_subst; PS1='%~ ($({BRANCH})) $ '; TRAPWINCH() zle reset-prompt",
    "fish": f"function fish_prompt; echo -n (prompt_pwd) \\(({BRANCH})\\) '$ '; end",
}


def close(fleet, failed):
    [result] = printed(fleet.run("close", failed["pane_id"]), "panes")
    return result


@either_herdr
@pytest.mark.parametrize("shell", REDRAWING)
def test_a_new_branch_and_a_new_size_redraw_the_prompt_and_the_pane_closes(stage, server, shell):
    fleet = stage(server, shell=shell, rc=REDRAWING[shell])
    failed = fleet.fail_dispatch()
    subprocess.run(["git", "switch", "-qc", "hotfix"], check=True)
    fleet.server.resize(140, 50)
    fleet.pane(failed["pane_id"]).await_text("(hotfix)")
    assert summary(close(fleet, failed)) == ("closed",)


@either_herdr
def test_a_prompt_that_took_two_rows_is_drawn_over_the_error_and_the_pane_closes(stage, server):
    fleet = stage(server, shell="zsh", rc=f"PS1='{'long/' * 21} $ '")
    failed = fleet.fail_dispatch()
    fleet.server.resize(140, 50)
    fleet.pane(failed["pane_id"]).await_screen(lambda screen: "Error:" not in screen)
    assert summary(close(fleet, failed)) == ("closed",)


def test_a_segment_that_arrives_late_does_not_keep_the_pane(stage):
    rc = "PS1='$ '; TRAPUSR1() { PS1='main +2 $ '; zle reset-prompt }"
    fleet = stage(BestHerdr, shell="zsh", rc=rc)
    failed = fleet.fail_dispatch()
    pane = fleet.pane(failed["pane_id"])
    subprocess.run(["kill", "-USR1", str(pane.pid)], check=True)
    pane.await_text("main +2")
    assert summary(close(fleet, failed)) == ("closed",)


def test_text_that_was_typed_and_erased_refuses_and_the_help_gives_the_way_out(fleet, failed):
    pane = fleet.pane(failed["pane_id"])
    pane.draft("git status")
    pane.press("ctrl+u")
    pane.await_prompt()
    [refusal] = close(fleet, failed)["refusals"]
    command = f"paneproof dismiss --state {fleet.state} --close {failed['dispatch']}"
    assert (refusal["code"], command in refusal["help"]) == ("PP521", True)
    assert fleet.capture(failed["dispatch"], "--untouched").result  # It renews no mark.
    assert summary(close(fleet, failed)) == ("preserved", "PP521")
    assert (follow(command).result["dismissed"], pane.is_open) == (True, False)


def test_a_command_stashed_in_zsh_is_preserved(stage):
    fleet = stage(shell="zsh", rc="bindkey -e")
    failed = fleet.fail_dispatch()
    pane = fleet.pane(failed["pane_id"])
    pane.draft("git commit -m wip")
    pane.type("\x1bq")
    pane.await_prompt()
    assert summary(close(fleet, failed)) == ("preserved", "PP521")


def test_a_shell_that_spins_after_erasing_its_line_is_preserved(scene):
    """The foreman's snapshot has no mark, so here the shell's own state must tell."""
    pane = scene.worker
    before = pane.screen()
    pane.submit(r"printf '\033[A\r\033[K$ '; while :; do :; done")
    scene.server.wait_for(lambda: _is_running(pane.pid) and pane.screen() == before)
    assert scene.reconcile().codes == ["PP516"]


def _is_running(pid):
    return subprocess.check_output(["ps", "-o", "stat=", "-p", str(pid)]).strip()[:1] == b"R"


def test_the_failure_itself_may_not_change_and_both_lines_are_printed(fleet, failed):
    pane = fleet.pane(failed["pane_id"])
    name = subprocess.check_output(["ps", "-o", "tty=", "-p", str(pane.pid)], text=True).strip()
    terminal = os.open(f"/dev/{name}", os.O_WRONLY | os.O_NOCTTY)
    os.write(terminal, b"\x1b7\x1b[A\r\x1b[K(code 7)\x1b8")
    os.close(terminal)
    pane.await_text("(code 7)")
    [refusal] = close(fleet, failed)["refusals"]
    assert refusal["code"] == "PP521"
    assert all(words in refusal["message"] for words in ("-32603", "(code 7)"))


def test_a_clock_that_stepped_forward_does_not_make_the_shell_another(fleet, failed):
    os.utime(failed["snapshot"], (time.time() - 30,) * 2)
    assert summary(close(fleet, failed)) == ("closed",)
