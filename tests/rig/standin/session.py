"""The panes of one server: how they are numbered, opened, moved, closed and restored."""

import threading
from collections.abc import Mapping
from pathlib import Path

from .. import processes
from ..wire import CallFailed
from .layout import Split, Tab, Workspace, numeral
from .occupant import Occupant
from .pane import Pane
from .terminal import Terminal


class Session:
    """Callers hold `lock`, which stands for Herdr's single application loop."""

    def __init__(self, env: Mapping[str, str], size: tuple[int, int], blink: float) -> None:
        self.lock = threading.Lock()
        self.workspaces: list[Workspace] = []
        self.home = env["HOME"]
        self.size = size
        self._env = env
        self._blink = blink
        self._issued: list[str] = []

    @property
    def tabs(self) -> list[Tab]:
        return [tab for workspace in self.workspaces for tab in workspace.tabs]

    @property
    def panes(self) -> list[Pane]:
        return [pane for tab in self.tabs for pane in tab.panes]

    def find(self, pane_id: str) -> Pane:
        for pane in self.panes:
            if pane_id == pane.id or pane_id in pane.aliases:
                return pane
        raise CallFailed("pane_not_found", f"pane {pane_id} not found")

    def tab(self, tab_id: str) -> Tab:
        return _with_id(self.tabs, tab_id, "tab")

    def workspace(self, workspace_id: str) -> Workspace:
        return _with_id(self.workspaces, workspace_id, "workspace")

    def new_workspace(self, label: str) -> Workspace:
        self._issued.append(f"w{numeral(len(self._issued) + 1)}")
        self.workspaces.append(Workspace(self._issued[-1], label, focused=not self.workspaces))
        return self.workspaces[-1]

    def folder(self, cwd: str | None) -> str:
        return cwd if cwd and Path(cwd).is_dir() else self.home

    def open(self, tab: Tab, cwd: str | None, env: Mapping[str, str], *split: object) -> Pane:
        """`split` is the target, the direction and the ratio, unless the tab is empty."""
        pane_id = tab.workspace.new_pane_id()
        pane = Pane(pane_id, tab, self._spawn(pane_id, tab, self.folder(cwd), env))
        tab.add(pane, *(split or (None, "", None)))
        self._fit(tab)
        return pane

    def focus(self, pane: Pane) -> None:
        pane.tab.active, pane.tab.workspace.active = pane, pane.tab
        for workspace in self.workspaces:
            workspace.focused = workspace is pane.tab.workspace

    def move(self, pane: Pane, tab: Tab, *split: object) -> None:
        """In another workspace the pane gets a new id. Its old one lives on as an alias."""
        if tab.workspace is not pane.tab.workspace:
            pane.aliases.add(pane.id)
            pane.id = tab.workspace.new_pane_id()
        left = pane.tab
        left.remove(pane)
        tab.add(pane, *(split or (None, "", None)))
        self._fit(left)
        self._fit(tab)

    def close(self, pane: Pane) -> None:
        pane.tab.remove(pane)
        self._fit(pane.tab)
        pane.terminal.close()

    def is_group_parent(self, pane: Pane) -> bool:
        own = pane.tab.workspace
        if not own.worktree or own.worktree["is_linked_worktree"] or len(own.panes) > 1:
            return False
        keys = [other.worktree["repo_key"] for other in self.workspaces if other.worktree]
        return keys.count(own.worktree["repo_key"]) > 1

    def refresh(self) -> None:
        for pane in self.panes:
            if pane.terminal.exited:
                self.close(pane)
            else:
                pane.refresh(self._blink)

    def resize(self, cols: int, rows: int) -> None:
        self.size = (cols, rows)
        for tab in self.tabs:
            self._fit(tab)

    def restore(self) -> None:
        """Keep what Herdr saves. That is not its counter, so the ids of closed panes come back."""
        for pane in self.panes:
            cwd = processes.cwd(pane.terminal.pid) or self.home
            pane.terminal.close()
            pane.terminal = self._spawn(pane.id, pane.tab, cwd, {})
            pane.occupant, pane.aliases = Occupant(), set()
        self.resize(*self.size)
        restored = {workspace.id for workspace in self.workspaces}
        while self._issued and self._issued[-1] not in restored:
            self._issued.pop()

    def _fit(self, tab: Tab) -> None:
        """Give each pane its size. A tab goes with its last pane, and a workspace with that."""
        for _, part, rect in tab.parts(self.size):
            if not isinstance(part, Split):
                size, screen = (rect["width"], rect["height"]), part.terminal.screen
                if size != (screen.columns, screen.lines):
                    part.terminal.resize(*size)
        if not tab.root:
            (workspace := tab.workspace).tabs.remove(tab)
            if not workspace.tabs:
                self.workspaces.remove(workspace)
                if workspace.focused and self.workspaces:
                    self.workspaces[-1].focused = True
            elif workspace.active is tab:
                workspace.active = workspace.tabs[-1]

    def _spawn(self, pane_id: str, tab: Tab, cwd: str, env: Mapping[str, str]) -> Terminal:
        own = {
            "TERM": "xterm-256color",
            "HERDR_ENV": "1",
            "HERDR_SOCKET_PATH": self._env["HERDR_SOCKET_PATH"],
            "HERDR_WORKSPACE_ID": tab.workspace.id,
            "HERDR_TAB_ID": tab.id,
            "HERDR_PANE_ID": pane_id,
        }
        return Terminal(cwd, {**self._env, **env, **own}, self.size, self.lock)


def _with_id(items, wanted: str, kind: str):
    for item in items:
        if item.id == wanted:
            return item
    raise CallFailed(f"{kind}_not_found", f"{kind} {wanted} not found")
