"""A pane's shell starts a command that it is never told."""

import os
import shutil

import psutil
import pytest

from paneproof import Context, PaneproofError
from paneproof.executor.handover import Handover

SECRET = "sk-made-up \\ 'é\udcff\n"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_command_has_exactly_what_was_handed_over(stage, server, shell):
    desk = stage(server, shell=shell)
    desk.may_type = True
    pane = desk.shell("export FROM_THE_PANE=1")
    mux = Context().tmux if pane.id.startswith("%") else Context().herdr
    with Handover() as handover:
        handover.type_into(mux, pane.id)
        assert handover.accept()["FROM_THE_PANE"] == "1"
        with pytest.raises(PaneproofError, match="/no/folder: No such file"):
            handover.start([shutil.which("sleep")], {}, "/no/folder")
    pane.await_prompt()

    with Handover() as handover:
        handover.type_into(mux, pane.id)
        handover.accept()
        argv, folder = [shutil.which("sleep"), "600"], str(desk.server.project)
        process = psutil.Process(handover.start(argv, {"KEY": SECRET}, folder))
    desk.server.wait_for(lambda: process.cmdline() == argv)
    assert (process.environ(), process.cwd(), process.ppid()) == ({"KEY": SECRET}, folder, pane.pid)
    assert "sk-made-up" not in pane.screen()
    assert not os.path.exists(handover.path)
