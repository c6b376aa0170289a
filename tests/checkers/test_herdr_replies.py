"""What Herdr's records say of a pane: its id now, its foreground, and what its close takes."""

import pytest

from paneproof.core.model import Unknown
from paneproof.mux.herdr_replies import (
    ListedProcess,
    PaneRecord,
    ProcessInfo,
    Snapshot,
    Workspace,
    Worktree,
    pane_of,
)

RECORD = PaneRecord("w2:p1", "term_1", "w2", tab_id="w2:t1")
PARENT, LINKED = Worktree("repo", False), Worktree("repo", True)


@pytest.mark.parametrize(
    ("own", "other", "takes_others"),
    [
        (Workspace("w2", 1, worktree=PARENT), LINKED, True),
        (Workspace("w2", 2, worktree=PARENT), LINKED, False),
        (Workspace("w2", 1, worktree=PARENT), None, False),
        (Workspace("w2", 1, worktree=PARENT), Worktree("another", True), False),
        (Workspace("w2", 1, worktree=LINKED), PARENT, False),
        (Workspace("w2", 1), LINKED, False),
    ],
)
def test_only_the_last_pane_of_a_groups_parent_takes_others(own, other, takes_others):
    workspaces = [own, Workspace("w3", 1, worktree=other), Workspace("w4", 1)]
    assert pane_of("w2:p1", RECORD, Snapshot(workspaces, ()), None).takes_others is takes_others


def test_a_pane_whose_workspace_is_gone_may_take_anything():
    assert isinstance(pane_of("w2:p1", RECORD, Snapshot((), ()), None).takes_others, Unknown)


def test_a_move_shows_in_whichever_reply_came_after_it():
    assert pane_of("w2:p1", RECORD, Snapshot((), ()), ProcessInfo("w9:p1")).id == "w9:p1"
    assert pane_of("w1:p1", RECORD, Snapshot((), ()), ProcessInfo("w1:p1")).id == "w2:p1"


@pytest.mark.parametrize(("listed", "group"), [((), None), ((ListedProcess(7),), 7)])
def test_a_foreground_with_no_members_is_not_known(listed, group):
    assert (
        pane_of(
            "w2:p1", RECORD, Snapshot((), ()), ProcessInfo("w2:p1", 7, 7, listed)
        ).foreground_group
        == group
    )


@pytest.mark.parametrize(
    ("focused", "tab", "in_view"),
    [(True, "w2:t1", True), (True, "w2:t2", False), (False, "w2:t1", False)],
)
def test_a_pane_is_in_view_in_the_focused_tab_alone(focused, tab, in_view):
    workspace = Workspace("w2", 1, focused=focused, active_tab_id=tab)
    assert pane_of("w2:p1", RECORD, Snapshot([workspace], ()), None).in_view is in_view
