"""The parts of Herdr's replies that we rely on, and what they say of a pane.

Herdr leaves out a field that is empty or false, so most of these have defaults.
"""

from typing import Annotated

from msgspec import Meta, Raw, Struct, convert

from paneproof.core.model import Mode, Pane, Registration, Session, Unknown
from paneproof.mux.base import Listed

Name = Annotated[str, Meta(min_length=1)]
Pid = Annotated[int, Meta(ge=1, le=2**31 - 1)]


class Scroll(Struct):
    viewport_rows: int = 24


class PaneRecord(Struct):
    """A pane's record. An agent's record is the same, with a name."""

    pane_id: Name
    terminal_id: Name
    workspace_id: Name
    tab_id: str | None = None
    name: str | None = None
    label: str | None = None
    agent: str | None = None
    agent_status: str = "unknown"
    agent_session: Session | None = None
    cwd: str | None = None
    terminal_title: str | None = None
    scroll: Scroll | None = None

    def registration(self) -> Registration:
        kind, status = self.agent, self.agent_status
        return Registration(self.pane_id, self.name, kind, status, self.agent_session)


class Worktree(Struct):
    repo_key: str
    is_linked_worktree: bool


class Workspace(Struct):
    workspace_id: Name
    pane_count: int
    label: str | None = None
    focused: bool = False
    active_tab_id: str | None = None
    worktree: Worktree | None = None
    tab_count: int = 1

    @property
    def may_end_a_group(self) -> bool:
        """Whether it would be a worktree group's parent with one pane, if it had a group."""
        return bool(self.worktree and not self.worktree.is_linked_worktree) and self.pane_count <= 1


class Tab(Struct):
    tab_id: Name
    label: str = ""
    pane_count: int = 1


class Snapshot(Struct):
    """The whole session, as of one moment."""

    workspaces: tuple[Workspace, ...]
    panes: tuple[PaneRecord, ...]
    agents: tuple[PaneRecord, ...] = ()
    tabs: tuple[Tab, ...] = ()
    layouts: Raw = Raw(b"[]")  # read only for a pane's place
    focused_pane_id: str | None = None

    def workspace_of(self, record: PaneRecord) -> Workspace | None:
        return next((e for e in self.workspaces if e.workspace_id == record.workspace_id), None)

    def place_of(self, record: PaneRecord) -> str:
        """Its workspace's label, and its tab's if that workspace has several."""
        own, tab = self.workspace_of(record), self._tab(record.tab_id)
        workspace = self._workspace_name(record)
        return f"{workspace}:{tab.label}" if own and own.tab_count > 1 and tab else workspace

    def listed(self, record: PaneRecord) -> Listed:
        tab, place = self._tab(record.tab_id), self.place_of(record)
        workspace = self._workspace_name(record)
        names = [place, workspace, record.workspace_id, record.tab_id, record.label]
        names += [tab.label, f"{workspace}:{tab.label}"] if tab else []
        names += [each.name for each in self.agents if each.pane_id == record.pane_id]
        return Listed(record.pane_id, place, tuple(filter(None, names)), record.tab_id or "", False)

    def is_last_of_its_tab(self, pane_id: str) -> bool:
        tabs = (self._tab(each.tab_id) for each in self.panes if each.pane_id == pane_id)
        holder = next(tabs, None) or next(iter(self.workspaces), None)
        return holder is None or holder.pane_count <= 1

    def _workspace_name(self, record: PaneRecord) -> str:
        own = self.workspace_of(record)
        return (own and own.label) or record.workspace_id

    def _tab(self, tab_id: str | None) -> Tab | None:
        return next((each for each in self.tabs if each.tab_id == tab_id), None)


class ListedProcess(Struct):
    pid: Pid
    argv: tuple[str, ...] | None = None


class ProcessInfo(Struct):
    pane_id: Name
    shell_pid: Pid | None = None
    foreground_process_group_id: Pid | None = None
    foreground_processes: tuple[ListedProcess, ...] = ()


class Read(Struct):
    pane_id: Name
    text: str
    truncated: bool


class Result(Struct):
    """Each method fills in one of the fields after `type`."""

    type: Name
    pane: PaneRecord | None = None
    root_pane: PaneRecord | None = None
    panes: tuple[PaneRecord, ...] | None = None
    agents: tuple[PaneRecord, ...] | None = None
    workspace: Workspace | None = None
    workspaces: tuple[Workspace, ...] | None = None
    process_info: ProcessInfo | None = None
    read: Read | None = None
    snapshot: Snapshot | None = None
    version: str | None = None


class Error(Struct):
    code: Name
    message: str


class Reply(Struct):
    id: str
    result: Result | None = None
    error: Error | None = None

    def __post_init__(self) -> None:
        if (self.result is None) == (self.error is None):
            raise ValueError("a reply has a result or an error")

    @property
    def summary(self) -> str:
        """The error's code or the result's type, which is all that a trace shows."""
        return self.error.code if self.error else self.result.type if self.result else ""


def pane_of(asked: str, record: PaneRecord, around: Snapshot, info: ProcessInfo | None) -> Pane:
    """`around` has the pane's workspace and, if that may end a group, those with a worktree."""
    own = around.workspace_of(record)
    takes_others: bool | Unknown = Unknown("The pane left its workspace while we looked at it.")
    if own:
        repos = [each.worktree.repo_key for each in around.workspaces if each.worktree]
        has_group = own.worktree is not None and repos.count(own.worktree.repo_key) > 1
        takes_others = own.may_end_a_group and has_group
    # With no members listed, Herdr's look-up of the foreground failed.
    listed = info.foreground_processes if info else ()
    return Pane(
        id=info.pane_id if info and record.pane_id == asked else record.pane_id,
        terminal_id=record.terminal_id,
        workspace=record.workspace_id,
        name=record.label or (own and own.label) or "",
        place=around.place_of(record),
        folder=record.cwd or "",
        title=record.terminal_title or "",
        rows=(record.scroll or Scroll()).viewport_rows,
        root_pid=info.shell_pid if info else None,
        foreground_group=info.foreground_process_group_id if info and listed else None,
        takes_others=takes_others,
        in_view=own is not None and own.focused and own.active_tab_id == record.tab_id,
        mode=Mode.LIVE,  # Herdr's copy mode belongs to a client, which has the pane in view.
        dead=False,
        active_at=None,
        server_panes=None,
        agent=record.registration() if record.agent or record.agent_session else None,
    )


def saved_process_info(document: dict[str, object]) -> ProcessInfo:
    """Read saved `herdr pane process-info` output that fits its schema, in any envelope."""
    for envelope in ("result", "process_info"):
        inner = document.get(envelope)
        document = inner if isinstance(inner, dict) else document
    return convert(document, ProcessInfo, strict=False)
