"""The panes of one server: how they are numbered, opened, moved, closed and restored."""

import threading
from collections.abc import Mapping
from pathlib import Path

from .. import processes
from ..wire import CallFailed
from .pane import Pane
from .terminal import Terminal

_DIGITS = "123456789ABCDEFGHJKMNPQRSTVWXYZ0"


class Session:
    """Callers hold `lock`, which stands for Herdr's single application loop."""

    def __init__(self, env: Mapping[str, str], size: tuple[int, int], blink: float) -> None:
        self.lock = threading.Lock()
        self.panes: list[Pane] = []
        self.home = env["HOME"]
        self._env = env
        self._size = size
        self._blink = blink
        self._issued: list[str] = []

    def find(self, pane_id: str) -> Pane:
        for pane in self.panes:
            if pane_id == pane.id or pane_id in pane.aliases:
                return pane
        raise CallFailed("pane_not_found", f"pane {pane_id} not found")

    def open(self, cwd: str | None, label: str | None, env: Mapping[str, str]) -> Pane:
        workspace_id = self._next_id()
        cwd = cwd if cwd and Path(cwd).is_dir() else self.home
        pane = Pane(workspace_id, label or Path(cwd).name, self._spawn(workspace_id, cwd, env))
        pane.focused = not self.panes
        self.panes.append(pane)
        return pane

    def focus(self, chosen: Pane) -> None:
        for pane in self.panes:
            pane.focused = pane is chosen

    def move(self, pane: Pane) -> None:
        """Give the pane a new workspace. Its old id lives on as an alias."""
        pane.aliases.add(pane.id)
        pane.workspace_id, pane.worktree = self._next_id(), None
        self.panes.remove(pane)
        self.panes.append(pane)

    def close(self, pane: Pane) -> None:
        self.panes.remove(pane)
        pane.terminal.close()
        if pane.focused and self.panes:
            self.focus(self.panes[-1])

    def is_group_parent(self, pane: Pane) -> bool:
        if not pane.worktree or pane.worktree["is_linked_worktree"]:
            return False
        keys = [other.worktree["repo_key"] for other in self.panes if other.worktree]
        return keys.count(pane.worktree["repo_key"]) > 1

    def refresh(self) -> None:
        for pane in list(self.panes):
            if pane.terminal.exited:
                self.close(pane)
            else:
                pane.refresh(self._blink)

    def resize(self, cols: int, rows: int) -> None:
        self._size = (cols, rows)
        for pane in self.panes:
            pane.terminal.resize(cols, rows)

    def restore(self) -> None:
        """Keep what Herdr saves. That is not its counter, so the ids of closed panes come back."""
        for index, old in enumerate(self.panes):
            cwd = processes.cwd(old.terminal.pid) or self.home
            old.terminal.close()
            terminal = self._spawn(old.workspace_id, cwd, {})
            self.panes[index] = Pane(
                old.workspace_id, old.label, terminal, old.focused, old.worktree
            )
        restored = {pane.workspace_id for pane in self.panes}
        while self._issued and self._issued[-1] not in restored:
            self._issued.pop()

    def _next_id(self) -> str:
        number, digits = len(self._issued) + 1, ""
        while number:
            number, digit = divmod(number - 1, len(_DIGITS))
            digits = _DIGITS[digit] + digits
        self._issued.append(f"w{digits}")
        return self._issued[-1]

    def _spawn(self, workspace_id: str, cwd: str, env: Mapping[str, str]) -> Terminal:
        own = {
            "TERM": "xterm-256color",
            "HERDR_ENV": "1",
            "HERDR_SOCKET_PATH": self._env["HERDR_SOCKET_PATH"],
            "HERDR_WORKSPACE_ID": workspace_id,
            "HERDR_TAB_ID": f"{workspace_id}:t1",
            "HERDR_PANE_ID": f"{workspace_id}:p1",
        }
        return Terminal(cwd, {**self._env, **env, **own}, self._size, self.lock)
