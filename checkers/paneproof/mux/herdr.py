"""The adapter for Herdr 0.8.2 and later."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec import to_builtins
from msgspec.structs import replace

from paneproof.core.errors import HerdrError, MultiplexerError, PaneUncertain
from paneproof.core.model import Pane, Registration, Screen, Unknown, digest
from paneproof.host import terminals
from paneproof.mux import herdr_address
from paneproof.mux.base import CloseResult, Listed
from paneproof.mux.herdr_replies import PaneRecord, Result, Snapshot, Workspace, pane_of
from paneproof.mux.herdr_socket import HerdrSocket, garbled

if TYPE_CHECKING:
    from paneproof.mux.layout import Place

T = TypeVar("T")


class Herdr:
    """Implements `AgentHost`, which describes the methods."""

    name = "herdr"
    hosts_dispatches = True
    panes_per_call = 32
    ends_with_its_last_pane = False
    closes_conditionally = False
    gives_covered_rows = False
    fault: type[MultiplexerError] = HerdrError

    def __init__(
        self,
        socket: str | None = None,
        program: str | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self._socket = HerdrSocket(socket, program, trace)
        self.is_named = bool(socket or program) or herdr_address.is_named_by_a_variable()

    @property
    def address(self) -> str:
        return os.path.abspath(self._socket.path)

    def listing(self) -> list[Listed]:
        snapshot = self._snapshot()
        return [snapshot.listed(record) for record in snapshot.panes]

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        """A snapshot grows with the session, so it is taken only for several panes."""
        snapshot = self._snapshot() if len(ids) > 1 else Snapshot((), ())
        records = {record.pane_id: record for record in snapshot.panes if record.pane_id in ids}
        around = dict.fromkeys(records, snapshot)
        # Only `pane.get` knows an alias, and only its word shows that there is no such pane.
        for pane_id, result in self._if_each_found(
            "pane.get", [e for e in ids if e not in records]
        ):
            records[pane_id] = _required(result.pane, "pane.get")
            around[pane_id] = self._surroundings(records[pane_id])
        # "Not found" here can also be a restored pane that waits to resume its agent.
        infos = {
            pane_id: _required(result.process_info, "pane.process_info")
            for pane_id, result in self._if_each_found("pane.process_info", list(records))
        }
        panes = {key: pane_of(key, records[key], around[key], infos.get(key)) for key in records}
        if panes and self._gives_clients_their_own_tabs:
            return {key: _with_clients(pane, around[key]) for key, pane in panes.items()}
        return panes

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        # This one kind of read has the scrollback, ignores scrolling and never sends input.
        how = {"source": "recent_unwrapped", "format": "ansi", "lines": 1000}
        found = self._if_each_found("pane.read", ids, **how)
        reads = {pane_id: _required(result.read, "pane.read") for pane_id, result in found}
        return {key: Screen(read.pane_id, read.text, read.truncated) for key, read in reads.items()}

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

    def respawn(self, seen: Sequence[tuple[Pane, Screen, Sequence[str]]]) -> list[CloseResult]:
        raise HerdrError("Herdr cannot give a pane another root process.")

    def badge_of(self, pane: Pane) -> dict[str, str]:
        """Without this, `agent.prompt` refuses a pane whose foreground is not the agent itself."""
        return {"HERDR_AGENT": pane.agent.kind} if pane.agent and pane.agent.kind else {}

    def name_agent(self, pane_id: str, name: str) -> bool:
        how = {"target": pane_id, "name": name}
        return self._socket.call_unless("agent_not_found", "agent.rename", **how) is not None

    def places(self) -> "dict[str, Place]":
        from paneproof.mux import herdr_layout  # `check` need not load it.

        return herdr_layout.places(self._snapshot())

    def reopen(self, place: "Place", folder: str, successors: Mapping[str, str]) -> tuple[str, str]:
        from paneproof.mux import herdr_layout

        return herdr_layout.reopen(self._socket, self._snapshot(), place, folder, successors)

    def new_pane(self, name: str, folder: str, env: Mapping[str, str]) -> tuple[str, str]:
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

    def _snapshot(self) -> Snapshot:
        return _required(self._socket.call("session.snapshot").snapshot, "session.snapshot")

    def _surroundings(self, record: PaneRecord) -> Snapshot:
        """The pane's own workspace, or the whole session if one workspace does not tell enough."""
        method = "workspace.get"
        result = self._socket.call_unless(
            "workspace_not_found", method, workspace_id=record.workspace_id
        )
        if result is None:
            return Snapshot((), ())
        own = _required(result.workspace, method)
        return (
            self._snapshot() if own.may_end_a_group or own.tab_count > 1 else Snapshot((own,), ())
        )

    @cached_property
    def _gives_clients_their_own_tabs(self) -> bool:
        version = _required(self._socket.call("ping").version, "ping")
        return [int(number) for number in re.findall(r"\d{1,9}", version)[:2]] >= [0, 9]

    def _if_each_found(
        self, method: str, ids: Sequence[str], **params: object
    ) -> list[tuple[str, Result]]:
        calls = [{"pane_id": pane_id, **params} for pane_id in ids]
        results = self._socket.call_each("pane_not_found", method, calls)
        return [(pane_id, result) for pane_id, result in zip(ids, results, strict=True) if result]

    def _if_found(self, method: str, **params: object) -> Result | None:
        """None if Herdr says, in so many words, that it has no such pane."""
        return self._socket.call_unless("pane_not_found", method, **params)


def _with_clients(pane: Pane, around: Snapshot) -> Pane:
    """From 0.9 on each client shows its own tab, and a popup ends with its tab's last pane.

    The API tells of neither, so the server's process is asked. It is the parent of each pane's.
    """
    import psutil  # It is slow to load.

    if pane.root_pid is None:
        return pane
    try:
        server = psutil.Process(psutil.Process(pane.root_pid).ppid())
        sockets = [str(each.laddr) for each in server.net_connections("unix")]
        clients = sum(path.endswith("-client.sock") for path in sockets) - 1  # One only listens.
        with_terminals = terminals.foreground_groups([each.pid for each in server.children()])
        has_popup = around.is_last_of_its_tab(pane.id) and any(
            "HERDR_PANE_ID" not in psutil.Process(pid).environ() for pid in with_terminals
        )
    except psutil.Error:
        unknown = Unknown("Herdr's clients and popups cannot be listed.")
        return replace(pane, in_view=unknown, takes_others=unknown)
    several = Unknown("Herdr has several clients, and does not say which tabs they show.")
    in_view = pane.in_view or (several if clients > 1 else False)
    return replace(pane, in_view=in_view, takes_others=pane.takes_others or has_popup)


def _required(field: T | None, method: str) -> T:
    if field is None:
        raise garbled(method)
    return field


def _cwd() -> str | None:
    try:
        return os.getcwdb().decode(errors="replace")
    except OSError:  # It was deleted.
        return None
