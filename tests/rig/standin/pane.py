"""A pane, and the records in which Herdr's API describes it.

Here each workspace has one tab with one pane, so a pane stands for all three.
"""

from dataclasses import dataclass, field

from .. import processes
from ..wire import Json
from .occupant import SPINNER, Occupant
from .terminal import Terminal


@dataclass(eq=False)
class Pane:
    workspace_id: str
    label: str
    terminal: Terminal
    focused: bool = False
    worktree: Json | None = None
    aliases: set[str] = field(default_factory=set)
    occupant: Occupant = field(default_factory=Occupant)
    revision: int = 0
    _title: str = ""

    @property
    def id(self) -> str:
        return f"{self.workspace_id}:p1"

    @property
    def tab_id(self) -> str:
        return f"{self.workspace_id}:t1"

    @property
    def has_agent(self) -> bool:
        return bool(self.occupant.name or self.occupant.kind)

    def refresh(self, blink: float) -> None:
        self.occupant = self.occupant.follow(self.terminal, focused=self.focused, blink=blink)
        title = SPINNER.sub("", self.terminal.screen.title).removeprefix("✳ ")
        self.revision += title != self._title
        self._title = title

    def ids(self) -> Json:
        return {"pane_id": self.id, "workspace_id": self.workspace_id, "tab_id": self.tab_id}

    def as_pane(self) -> Json:
        screen = self.terminal.screen
        scroll = {
            "offset_from_bottom": 0,
            "max_offset_from_bottom": len(screen.scrollback()),
            "viewport_rows": screen.lines,
        }
        return {**self._common(), "scroll": scroll}

    def as_agent(self) -> Json:
        agent = self.occupant
        return {
            **self._common(),
            **_present(
                name=agent.name, launch_pending=bool(agent.deadline), interactive_ready=agent.ready
            ),
            "state_change_seq": agent.changes,
        }

    def as_process_info(self) -> Json:
        group = self.terminal.foreground_group()
        return _present(
            pane_id=self.id,
            shell_pid=self.terminal.pid,
            foreground_process_group_id=group,
            foreground_processes=group and processes.in_group(group),
        )

    def as_workspace(self, number: int) -> Json:
        return {
            **self._container(),
            **_present(worktree=self.worktree),
            "number": number,
            "label": self.label,
            "tab_count": 1,
            "active_tab_id": self.tab_id,
        }

    def as_tab(self) -> Json:
        return {**self._container(), "tab_id": self.tab_id, "number": 1, "label": "1"}

    def as_layout(self) -> Json:
        screen = self.terminal.screen
        area = {"x": 0, "y": 0, "width": screen.columns, "height": screen.lines}
        return {
            "workspace_id": self.workspace_id,
            "tab_id": self.tab_id,
            "zoomed": False,
            "area": area,
            "focused_pane_id": self.id,
            "panes": [{"pane_id": self.id, "focused": True, "rect": area}],
            "splits": [],
        }

    def _container(self) -> Json:
        return {
            "workspace_id": self.workspace_id,
            "focused": self.focused,
            "pane_count": 1,
            "agent_status": self.occupant.status,
        }

    def _common(self) -> Json:
        terminal = self.terminal
        return {
            **self.ids(),
            "terminal_id": terminal.id,
            "focused": self.focused,
            "agent_status": self.occupant.status,
            "revision": self.revision,
            **_present(
                cwd=processes.cwd(terminal.pid),
                foreground_cwd=processes.cwd(terminal.foreground_group() or terminal.pid),
                agent=self.occupant.kind,
                agent_session=self.occupant.session,
                terminal_title=terminal.screen.title,
                terminal_title_stripped=self._title,
            ),
        }


def _present(**fields: object) -> Json:
    """Herdr leaves out optional fields that are empty or false."""
    return {name: value for name, value in fields.items() if value}
