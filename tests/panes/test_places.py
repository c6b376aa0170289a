"""A restored pane returns to its place, and undoing a sweep rebuilds the layouts."""

import os

import psutil
import pytest

import paneproof
from rig import Tmux
from rig.marks import either_herdr
from scene import run

_ROW = (
    "#{session_name}:#{window_index}.#{pane_index} #{?automatic-rename,,#{window_name}}"
    " #{pane_left},#{pane_top} #{pane_width}x#{pane_height} #{b:pane_current_path}"
)


def tmux_desk(tmux):
    return tmux.server.tmux("list-panes", "-a", "-F", _ROW).split("\n")


def herdr_desk(herdr):
    """Its workspaces in order, each with its tabs, and those with their panes' rectangles."""
    snapshot = herdr.server.call("session.snapshot")["snapshot"]
    panes = {each["pane_id"]: (each.get("label"), each["cwd"]) for each in snapshot["panes"]}
    labels = {each["workspace_id"]: each["label"] for each in snapshot["workspaces"]}
    labels |= {each["tab_id"]: each["label"] for each in snapshot["tabs"]}
    order = list(labels)
    return [
        [order.index(tab["workspace_id"]), labels[tab["workspace_id"]], labels[tab["tab_id"]]]
        + [(panes[each["pane_id"]], each["rect"]) for each in tab["panes"]]
        for tab in snapshot["layouts"]
    ]


def folder(desk):
    """A new one for each pane, by which the pane is known again."""
    (path := desk.root / f"f{len(list(desk.root.glob('f[0-9]*')))}").mkdir()
    return str(path)


def opened(tmux, *command):
    pane = tmux.pane(tmux.server.tmux(*command, "-dP", "-F", "#{pane_id}", "-c", folder(tmux)))
    pane.await_prompt()
    return pane


def split(desk, target, direction, percent):
    """The new pane gets this much of the target's space."""
    if isinstance(desk.server, Tmux):
        side = "-h" if direction == "right" else "-v"
        return opened(desk, "split-window", "-t", target.id, side, "-l", f"{percent}%")
    how = {"direction": direction, "ratio": 1 - percent / 100, "cwd": folder(desk)}
    made = desk.server.call("pane.split", target_pane_id=target.id, **how)["pane"]
    (pane := desk.pane(made["pane_id"])).await_prompt()
    return pane


def described(desk):
    return tmux_desk(desk) if isinstance(desk.server, Tmux) else herdr_desk(desk)


def closed(desk, *panes):
    """Close them with one command, once each has redrawn its prompt after the last resize."""
    ids = [pane.id for pane in panes]
    desk.server.wait_for(lambda: all(e.verdict == "closable" for e in paneproof.check(ids)))
    return [each["receipt"] for each in run("close", *ids).result]


def four_panes(desk):
    """One at the left, one at the top right, and two below that."""
    left = desk.shell(cwd=folder(desk), name="app")
    top = split(desk, left, "right", 70)
    below = split(desk, top, "down", 40)
    return left, top, below, split(desk, below, "right", 30)


@pytest.mark.parametrize("gone", [[0], [1], [3], [0, 2], [1, 2, 3], [0, 1, 2, 3]], ids=str)
def test_panes_come_back_in_their_splits(desk, gone):
    desk.shell()
    panes = four_panes(desk)
    before = described(desk)
    closed(desk, *(panes[index] for index in gone))
    assert len(run("restore", "--last").result) == len(gone)
    assert described(desk) == before
    assert run("restore", "--last").result == []
    assert all(pane.is_open for index, pane in enumerate(panes) if index not in gone)


def test_panes_that_come_back_one_by_one_find_each_other(desk):
    desk.shell()
    panes = four_panes(desk)
    before, receipts = described(desk), closed(desk, *panes)
    for index in (3, 0, 2, 1):
        assert run("restore", receipts[index]).result
    assert described(desk) == before


def test_a_window_that_has_gained_a_pane_keeps_it_where_it_is(desk):
    desk.shell()
    left = desk.shell(cwd=folder(desk))
    [receipt] = closed(desk, split(desk, left, "right", 50))
    split(desk, left, "down", 50)
    assert run("restore", receipt).result
    *_, window = described(desk)
    if isinstance(desk.server, Tmux):
        assert [row.split()[-2] for row in described(desk)[1:]] == ["47x19", "46x19", "94x19"]
    else:
        assert [rect["width"] for _, rect in window[3:]] == [47, 47, 94]


@pytest.mark.parametrize("renumbers", ["off", "on"])
def test_undoing_a_sweep_gives_the_same_sessions_windows_and_sizes(stage, renumbers):
    tmux = stage(Tmux, config=f"set -g renumber-windows {renumbers}")
    tmux.shell(name="first")
    kept = tmux.shell(name="kept")
    tmux.shell(name="third")
    row = opened(tmux, "new-session", "-s", "wide", "-x", "181", "-y", "47")
    for percent in (23, 41, 37):
        split(tmux, row, "right", percent)
    split(tmux, row, "down", 30)
    if renumbers == "off":
        opened(tmux, "new-window", "-t", "wide:7", "-n", "far")
        tmux.server.tmux("move-window", "-s", "wide:0", "-t", "wide:4")
    assert run("pin", kept.id).result
    before = tmux_desk(tmux)
    tmux.server.wait_for(lambda: sum(e.verdict != "closable" for e in paneproof.check()) == 1)
    tmux.sweep()
    assert tmux.panes == [kept.id]
    assert run("restore", "--last").result
    assert tmux_desk(tmux) == before


def test_an_index_that_another_window_has_taken_stays_with_that_window(tmux):
    tmux.shell()
    [receipt] = closed(tmux, tmux.shell(name="old"))
    tmux.shell(name="new")
    assert run("restore", receipt).result
    assert [row.split()[:2] for row in tmux_desk(tmux)[1:]] == [
        ["main:1.0", "new"],
        ["main:2.0", "old"],
    ]


@either_herdr
def test_tabs_and_workspaces_come_back_in_their_order_and_the_focus_stays(stage, server):
    herdr = stage(server)
    call = herdr.server.call
    first = herdr.shell(cwd=folder(herdr), name="twin")
    twins = [herdr.shell(cwd=folder(herdr), name="twin") for _ in range(2)]
    kept = herdr.shell(cwd=folder(herdr), name="kept")
    tabs = [
        call("tab.create", workspace_id=workspace, cwd=folder(herdr), label=label)["root_pane"]
        for workspace, label in (("w2", "logs"), ("w2", None), ("w4", "notes"))
    ]
    call("tab.move", tab_id="w4:t2", insert_index=0)
    call("pane.rename", pane_id=twins[0].id, label="api")
    how = {"target_pane_id": first.id, "direction": "right", "focus": True}
    focused = call("pane.split", **how, cwd=folder(herdr))["pane"]["pane_id"]
    before = herdr_desk(herdr)
    closed(herdr, first, *twins, *(herdr.pane(each["pane_id"]) for each in tabs))
    assert herdr.panes == [focused, kept.id]
    assert run("restore", "--last").result
    assert herdr_desk(herdr) == before
    assert call("session.snapshot")["snapshot"]["focused_pane_id"] == focused


@pytest.mark.parametrize("name", [b"#[x]", b"##[x] #S #{pid} #(true);", b"caf\xe9 %E9", b"a\\b"])
def test_a_folder_with_an_odd_name_is_found_again(desk, name):
    os.mkdir(path := os.path.join(os.fsencode(desk.server.home), b"odd " + name))
    desk.shell()
    [receipt] = closed(desk, desk.shell("cd odd*"))
    back = desk.pane(run("restore", receipt).result["pane_id"])
    assert os.fsencode(psutil.Process(back.pid).cwd()) == path


@pytest.mark.parametrize("name", ["a\\b", "a\\\\tb", "#[x] $HOME é", "-x ##S"])
def test_a_session_and_a_window_keep_an_odd_name(tmux, name):
    tmux.shell()
    pane = opened(tmux, "new-session", "-s", name)
    tmux.server.tmux("rename-window", "-t", pane.id, "--", name)
    before = tmux_desk(tmux)
    assert run("restore", *closed(tmux, pane)).result
    assert tmux_desk(tmux) == before


@pytest.mark.parametrize(
    "setting",
    ["set -g destroy-unattached on", "set-hook -g session-created kill-session"],
    ids=["option", "hook"],
)
def test_a_pane_that_the_server_destroys_at_once_is_no_success(tmux, setting):
    [receipt] = closed(tmux, tmux.shell())
    tmux.server.tmux(*setting.split())
    error = run("restore", receipt).error
    assert ("closed as soon as it was opened" in error["message"], tmux.panes) == (True, [])
    assert [each["state"] for each in tmux.receipts()] == ["closed"]
