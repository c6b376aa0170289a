"""A pane, and the records in which Herdr's API describes it."""

from dataclasses import dataclass, field

from .. import processes
from ..wire import Json
from .layout import Tab
from .occupant import SPINNER, Occupant
from .terminal import Terminal


@dataclass(eq=False)
class Pane:
    id: str
    tab: Tab
    terminal: Terminal
    label: str | None = None
    aliases: set[str] = field(default_factory=set)
    occupant: Occupant = field(default_factory=Occupant)
    revision: int = 0
    _title: str = ""

    @property
    def focused(self) -> bool:
        return self.tab.focused and self.tab.active is self

    @property
    def has_agent(self) -> bool:
        return bool(self.occupant.name or self.occupant.kind)

    def refresh(self, blink: float) -> None:
        self.occupant = self.occupant.follow(self.terminal, focused=self.focused, blink=blink)
        title = SPINNER.sub("", self.terminal.screen.title).removeprefix("✳ ")
        self.revision += title != self._title
        self._title = title

    def ids(self) -> Json:
        return {"pane_id": self.id, "workspace_id": self.tab.workspace.id, "tab_id": self.tab.id}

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
                label=self.label,
                agent=self.occupant.kind,
                agent_session=self.occupant.session,
                terminal_title=terminal.screen.title,
                terminal_title_stripped=self._title,
            ),
        }


def _present(**fields: object) -> Json:
    """Herdr leaves out optional fields that are empty or false."""
    return {name: value for name, value in fields.items() if value}
