"""`demo` shows a sleep, a close and a recovery, and touches nothing of the user's."""

import os

from rig import Tmux
from scene import spawn


def test_it_preserves_the_panes_with_work_and_closes_the_others(fleet, stage, home, monkeypatch):
    tmux = stage(Tmux)
    monkeypatch.setenv("TMUX", f"{tmux.server.socket},1,0")
    monkeypatch.setenv("XDG_STATE_HOME", str(home))
    idle = tmux.shell()
    done = spawn("demo")
    assert done.status == 0, done.stderr
    assert all(text in done.stdout for text in ("Unsent draft:", "PP515", "Closed pane w2:p1"))
    assert all(
        text in done.stdout
        for text in ("Claude Code is asleep.", "4 panes: 1 closed", "\n212 tests passed\n")
    )
    assert (os.listdir(home), fleet.tap.calls, tmux.tap.calls, idle.is_open) == ([], [], [], True)
