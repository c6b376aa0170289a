"""The adapter for Herdr. Each call is about one pane, so a look costs the same in any fleet."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec import to_builtins

from paneproof.core.errors import HerdrError, MultiplexerError, PaneUncertain
from paneproof.core.model import Pane, Registration, Screen, digest
from paneproof.mux.base import CloseResult, Listed
from paneproof.mux.herdr_replies import PaneRecord, Result, Workspace, pane_of
from paneproof.mux.herdr_socket import HerdrSocket, garbled

T = TypeVar("T")


class Herdr:
    """Implements `AgentHost`, which describes the methods."""

    name = "herdr"
    hosts_dispatches = True
    panes_per_call = 1
    ends_with_its_last_pane = False
    closes_conditionally = False
    fault: type[MultiplexerError] = HerdrError

    def __init__(
        self,
        socket: str | None = None,
        program: str | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self._socket = HerdrSocket(socket, program, trace)
        self.is_named = bool(
            socket or program or {"HERDR_SOCKET_PATH", "HERDR_SESSION"} & {*os.environ}
        )

    @property
    def address(self) -> str:
        return os.path.abspath(self._socket.path)

    def listing(self) -> list[Listed]:
        snapshot = _required(self._socket.call("session.snapshot").snapshot, "session.snapshot")
        return [snapshot.listed(record) for record in snapshot.panes]

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        panes = {}
        for pane_id in ids:
            if record := self._record(pane_id):
                workspaces = self._workspaces_around(record)
                # "Not found" here can also be a restored pane that waits to resume its agent.
                result = self._if_found("pane.process_info", pane_id=pane_id)
                info = _required(result.process_info, "pane.process_info") if result else None
                panes[pane_id] = pane_of(pane_id, record, workspaces, info)
        return panes

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        # This one kind of read has the scrollback, ignores scrolling and never sends input.
        how = {"source": "recent_unwrapped", "format": "ansi", "lines": 1000}
        screens = {}
        for pane_id in ids:
            if result := self._if_found("pane.read", pane_id=pane_id, **how):
                read = _required(result.read, "pane.read")
                screens[pane_id] = Screen(read.pane_id, read.text, read.truncated)
        return screens

    def older_rows(self, screen: Screen) -> str:
        return ""  # Its one read skips nothing that Herdr would give.

    def agents(self) -> tuple[Registration, ...]:
        records = _required(self._socket.call("agent.list").agents, "agent.list")
        return tuple(record.registration() for record in records)

    def caller(self) -> tuple[str | None, str]:
        named, home = os.environ.get("HERDR_PANE_ID"), os.environ.get("HERDR_SOCKET_PATH")
        is_here = home is None or os.path.realpath(home) == os.path.realpath(self._socket.path)
        # The id is the one at launch, so Herdr is asked what it has become.
        record = self._record(named) if named and is_here else None
        session = to_builtins(record.agent_session) if record and record.agent_session else {}
        kind, value = session.get("kind"), session.get("value")
        identity = {
            "kind": kind,
            "value": os.path.realpath(value) if kind == "path" and value else value,
            "cwd": _cwd(),
            "herdr_env": os.environ.get("HERDR_ENV"),
            "pane_id": named,
        }
        return record.pane_id if record else None, digest(identity)

    def close(self, seen: Sequence[tuple[Pane, Screen]]) -> list[CloseResult]:
        """Herdr has no conditional close."""
        replies = (self._if_found("pane.close", pane_id=pane.id) for pane, _ in seen)
        return [CloseResult.CLOSED if reply else CloseResult.GONE for reply in replies]

    def new_pane(
        self, name: str, folder: str, env: Mapping[str, str], workspace: str = ""
    ) -> tuple[str, str]:
        self._socket.call("ping")  # If Herdr is down, it is certain that no pane was made.
        how = {"cwd": folder, "label": name, "focus": False, "env": dict(env)}
        try:
            made = self._socket.call("workspace.create", **how)
            record = _required(made.root_pane, "workspace.create")
        except HerdrError as error:
            if "herdr_code" in error.details:
                raise
            raise PaneUncertain(error.message, **error.details) from None
        return record.pane_id, record.terminal_id

    def pane_named(self, name: str) -> str | None:
        ours = [w.workspace_id for w in self._workspaces() if (w.label or "").endswith(name)]
        return next((each.pane_id for each in self._records() if each.workspace_id in ours), None)

    def start_agent(self, pane_id: str, name: str, kind: str, arguments: Sequence[str]) -> bool:
        how = {"name": name, "kind": kind, "pane_id": pane_id, "args": list(arguments)}
        made = self._socket.call_unless("agent_pane_busy", "agent.start", **how, timeout_ms=300_000)
        return made is not None

    def send_text(self, pane_id: str, text: str, *, typed: bool) -> None:
        method = "pane.send_text" if typed else "pane.send_input"
        self._socket.call(method, pane_id=pane_id, text=text)

    def send_keys(self, pane_id: str, keys: Sequence[str]) -> None:
        self._socket.call("pane.send_keys", pane_id=pane_id, keys=list(keys))

    def visible_text(self, pane_id: str) -> str:
        how = {"source": "visible", "format": "text", "lines": 1000}
        result = self._socket.call("pane.read", pane_id=pane_id, **how)
        return _required(result.read, "pane.read").text

    def _record(self, pane_id: str) -> PaneRecord | None:
        result = self._if_found("pane.get", pane_id=pane_id)
        return _required(result.pane, "pane.get") if result else None

    def _records(self) -> tuple[PaneRecord, ...]:
        return _required(self._socket.call("pane.list").panes, "pane.list")

    def _workspaces(self) -> tuple[Workspace, ...]:
        return _required(self._socket.call("workspace.list").workspaces, "workspace.list")

    def _workspaces_around(self, record: PaneRecord) -> tuple[Workspace, ...]:
        """The pane's own workspace, or all of them if only they can show what a close takes."""
        method = "workspace.get"
        result = self._socket.call_unless(
            "workspace_not_found", method, workspace_id=record.workspace_id
        )
        if result is None:
            return ()
        own = _required(result.workspace, method)
        return self._workspaces() if own.may_end_a_group else (own,)

    def _if_found(self, method: str, **params: object) -> Result | None:
        """None if Herdr says, in so many words, that it has no such pane."""
        return self._socket.call_unless("pane_not_found", method, **params)


def _required(field: T | None, method: str) -> T:
    if field is None:
        raise garbled(method)
    return field


def _cwd() -> str | None:
    try:
        return os.getcwdb().decode(errors="replace")
    except OSError:  # It was deleted.
        return None
