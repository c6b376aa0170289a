"""In real shells, what was typed or printed earlier keeps no idle pane, and hides no work."""

import pytest

from rig import Tmux
from scene.commands import printed, run, summary

COLUMNS = 60
PROMPT = "ann@box:~$ "


def test_a_command_that_fills_its_row_is_over_only_after_enter(stage):
    desk = stage(Tmux, cols=COLUMNS)
    pane = desk.shell()
    pane.submit(f"PS1='{PROMPT}'")
    pane.await_screen(lambda screen: screen.endswith(f"\n{PROMPT.strip()}"))
    pane.type(command := "true ".ljust(COLUMNS - len(PROMPT), "x"))
    pane.await_text(command)
    assert desk.pane_preserved(pane)[0] == ["PP308"]
    pane.press("enter")
    pane.await_screen(lambda screen: screen.endswith(PROMPT.strip()))
    desk.pane_closed(pane)


def test_a_sign_that_zsh_wraps_to_the_next_row_is_no_prompt(stage):
    desk = stage(Tmux, shell="zsh", cols=COLUMNS)
    pane = desk.shell()
    pane.type("grep ".ljust(COLUMNS - len("$ "), "x") + "$ ")
    pane.await_screen(lambda screen: screen.replace("\n", "").endswith("x$"))
    assert desk.checked(pane)["verdict"] == "preserved"


def test_old_lines_and_output_are_no_work(stage):
    desk = stage(Tmux, shell="zsh")
    control_code = r"printf 'a\302\205b\n'"  # tmux 3.6 keeps it in the pane's text.
    old = control_code, "seq 400", "echo sched 0", "which bash && echo ok", control_code
    desk.pane_closed(desk.shell(*old, "bash"))


@pytest.mark.parametrize(("shell", "line"), [("bash", "bash; make"), ("zsh", "sched +1:00 make")])
def test_a_close_finds_a_waiting_command_far_up_in_the_history(stage, shell, line):
    desk = stage(Tmux, shell=shell)
    pane = desk.shell(line, "seq 900")
    [result] = printed(run("close", pane.id), "panes")
    assert (summary(result), pane.is_open) == (("preserved", "PP805"), True)
