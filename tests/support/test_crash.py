"""The crash injector stops at the point that it is given, and at no other."""

import os
import subprocess

import pytest

from rig import Tmux
from scene.crash import crashing


@pytest.mark.parametrize(
    ("point", "written"),
    [
        ("before write", ""),
        ("after write 2", "a b"),
        ("before write b* 2", "a b c"),
        ("before sync 2", "a"),
        ("after sync 2", "a"),
    ],
)
def test_at_a_write(tmp_path, point, written):
    with crashing(point) as reached:
        for name in ("a", "b", "c", "b2"):
            with open(tmp_path / ".draft", "w") as draft:
                os.fsync(draft.fileno())
            os.replace(draft.name, tmp_path / name)
    assert (reached, sorted(p.name for p in tmp_path.glob("[a-z]*"))) == ([point], written.split())


@pytest.mark.parametrize(
    ("point", "panes"), [("before herdr 3", 1), ("after herdr workspace.create 2", 2)]
)
def test_at_a_call_to_herdr(fleet, point, panes):
    with crashing(point) as reached:
        for method in ("workspace.create", "ping") * 3:
            fleet.server.call(method)
    assert (reached, len(fleet.panes)) == ([point], panes)


@pytest.mark.parametrize(
    ("point", "left"),
    [
        ("before tmux 2", 3),
        ("after tmux 2", 2),
        ("before tmux kill-pane 2", 2),
        ("after tmux 5", 1),
    ],
)
def test_at_a_run_of_tmux(stage, point, left):
    server = stage(Tmux).server
    panes = [server.open() for _ in range(3)]
    with crashing(point) as reached:
        for pane in panes:
            subprocess.run(["true", "tmux"], check=True)
            subprocess.check_output(["tmux", "list-panes", "-a"])
            close = ["tmux", "if-shell", "-F", "1", f"kill-pane -t {pane.id}"]
            subprocess.run(close, input=b"", check=True)
    assert (reached, len(server.panes)) == ([point], left)


def test_a_point_that_never_comes_is_not_reached():
    with crashing("before write") as reached:
        pass
    assert reached == []


@pytest.mark.parametrize("point", ["during write", "before rename", "after herdr a b"])
def test_a_misspelt_point_is_refused(point):
    with pytest.raises(ValueError, match="is not a point"), crashing(point):
        pass
