"""The adapter for tmux 3.2 and later. Each run of its client has the commands for many panes."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from paneproof.core.errors import MultiplexerError, TmuxError
from paneproof.core.model import Cursor, Mode, Pane, Registration, Screen
from paneproof.host import processes, terminals
from paneproof.mux.base import CloseResult, Listed
from paneproof.mux.tmux_client import TmuxClient

if TYPE_CHECKING:
    from paneproof.mux.layout import Place

_PANE_ID = r"%\d{1,9}"
# A pane's id starts again at %0 in the next server, so the server is part of its identity.
_TERMINAL = "#{pid}.#{start_time}.#{pane_id}"
# tmux 3.2 crashes, with all its panes, if it is asked this of a pane that it does not have.
_ACTIVITY = "?pane_id,#{window_activity},"
# 1 for the only pane of a session that has a client.
_ENDS_A_CLIENT = "&&:#{session_attached},#{==:#{session_windows}.#{window_panes},1.1}"
_LISTED_FIELDS = (
    *("pane_id", "pane_dead", "window_id", "session_name", "window_index", "pane_index"),
    *("window_name", "pane_title"),
)
_PANE_FIELDS = (
    *("pane_id", "pane_pid", "pane_height", "pane_dead", "pane_dead_status", "pane_dead_signal"),
    *(_ACTIVITY, "window_active_clients", "session_name", "window_name", "pane_title"),
    *("pane_current_path", "pane_start_path", "pane_dead_time", _ENDS_A_CLIENT),
    *("window_index", "pane_index", "pane_in_mode", "selection_present", "window_id"),
)
_IDS_PER_CALL = 1_000  # More would not fit into the client's one message.
_TAIL_ROWS = 300  # of scrollback; a look reads no more, so that it costs the same for any history
_ROWS_PER_CALL = 5_000  # tmux answers nobody else while it gives out scrollback.
# One keystroke, or any output in a later second, changes one of these.
_STAMP = (
    f"{_TERMINAL}.#{{pane_pid}}.#{{pane_dead}}.#{{cursor_x}}.#{{cursor_y}}"
    f".#{{history_size}}.#{{history_bytes}}.#{{{_ACTIVITY}}}"
)
_KEYS = {"enter": "Enter"}


class Tmux:
    """Implements `Multiplexer`, which describes the methods."""

    name = "tmux"
    hosts_dispatches = False
    panes_per_call = 50
    ends_with_its_last_pane = True
    closes_conditionally = True
    gives_covered_rows = True
    fault: type[MultiplexerError] = TmuxError

    def __init__(
        self, socket: str | None = None, trace: Callable[[str], None] | None = None
    ) -> None:
        self._client = TmuxClient(socket, trace)
        self.is_named = self._client.is_named
        # No pane can print this, or have it in its name, so it is safe to split at.
        self._divider = f"<{os.urandom(8).hex()}>"

    @property
    def address(self) -> str:
        return self._client.socket

    def listing(self) -> list[Listed]:
        row = self._row(self._divider.join(f"#{{{name}}}" for name in _LISTED_FIELDS))
        output = self._client.run(["list-sessions", "-F", f"#{{W:#{{P:{row}}}}}"])
        listed: dict[str, Listed] = {}
        for each in self._rows(output):
            pane_id, dead, window_id, session, window, index, name, title = each.split(
                self._divider
            )
            place = f"{session}:{window}.{index}"
            names = [session, f"{session}:", f"{session}:{window}", f"{session}:{name}"]
            names += [f"{session}:{name}.{index}", name, window_id, title]
            # A window that is linked into several sessions is listed once for each.
            first = listed.setdefault(pane_id, Listed(pane_id, place, (), window_id, dead == "1"))
            listed[pane_id] = first._replace(names=(*first.names, place, *names))
        return list(listed.values())

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        if not (ids := _only_pane_ids(ids)):
            return {}
        if len(ids) > _IDS_PER_CALL:
            return self.panes(ids[:_IDS_PER_CALL]) | self.panes(ids[_IDS_PER_CALL:])
        fields = self._divider.join([_TERMINAL, *(f"#{{{name}}}" for name in _PANE_FIELDS)])
        # A client in control mode, such as iTerm2's, shows every window of its session.
        clients = ["list-clients", "-F", "#{?client_control_mode,#{W:#{window_id} },}"]
        is_wanted = f"#{{m:* #{{pane_id}} *, {' '.join(ids)} }}"
        commands = [
            clients,
            ["list-sessions", "-F", "#{W:#{P:#{pane_id} }}"],
            ["list-panes", "-a", "-f", is_wanted, "-F", self._row(fields)],
        ]
        # Two of these fail if the server has no session.
        output = self._client.run(["if-shell", "-F", "#{S:1}", _script(commands)])
        head = set(output.partition(self._row(""))[0].split())
        shown = {word for word in head if word.startswith("@")}
        by_id: dict[str, dict[str, str]] = {}
        for row in self._rows(output):
            each = dict(zip(("terminal", *_PANE_FIELDS), row.split(self._divider), strict=True))
            # A window that is linked into several sessions is listed once for each.
            if each["pane_id"] not in by_id or each[_ENDS_A_CLIENT] == "1":
                by_id[each["pane_id"]] = each
        found = [by_id[pane_id] for pane_id in ids if pane_id in by_id]
        groups = terminals.foreground_groups([int(each["pane_pid"]) for each in found])
        return {
            each["pane_id"]: _pane(
                each,
                groups.get(int(each["pane_pid"])),
                takes_others=each[_ENDS_A_CLIENT] == "1" and self._has_a_popup(),
                in_view=each["window_active_clients"] != "0" or each["window_id"] in shown,
                server_panes=len(head - shown),
            )
            for each in found
        }

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        sizes = "#{cursor_x} #{cursor_y} #{pane_width} #{pane_height} #{history_size}"
        head = ["#{pane_id}", _STAMP, sizes, ""]
        commands = []
        for pane_id in _only_pane_ids(ids):
            target = ["-p", "-t", pane_id]
            reads = [
                ["display-message", *target, self._row(self._divider.join(head))],
                ["capture-pane", *target, "-e", "-J", "-S", f"-{_TAIL_ROWS}"],
                ["display-message", *target, self._divider],
                ["capture-pane", *target, "-J", "-a", "-q"],
            ]
            commands.append(_only_if(pane_id, f"#{{==:#{{pane_id}},{pane_id}}}", reads))
        screens = {}
        for row in self._rows(self._client.run_all(commands)):
            pane_id, stamp, sizes, text, covered = row.split(self._divider)
            column, line, width, height, history = map(int, sizes.split())
            cursor = Cursor(column, height - 1 - line, width)
            covered, skipped = covered.strip("\n"), max(0, history - _TAIL_ROWS)
            screens[pane_id] = Screen(pane_id, text[1:], False, cursor, covered, skipped, "", stamp)
        return screens

    def older_rows(self, screen: Screen) -> str:
        capture, parts = ["capture-pane", "-p", "-e", "-J", "-t", screen.pane_id], []
        for start in range(-_TAIL_ROWS - screen.skipped_rows, -_TAIL_ROWS, _ROWS_PER_CALL):
            end = min(start + _ROWS_PER_CALL, -_TAIL_ROWS) - 1
            parts.append(self._client.run([*capture, "-S", str(start), "-E", str(end)]))
        return "".join(parts)

    def agents(self) -> tuple[Registration, ...]:
        return ()

    def caller(self) -> tuple[str | None, str]:
        home = os.environ.get("TMUX", "").rsplit(",", 2)[0]
        is_here = home and os.path.realpath(home) == os.path.realpath(self.address)
        return os.environ.get("TMUX_PANE") if is_here else None, ""

    def close(self, seen: Sequence[tuple[Pane, Screen]]) -> list[CloseResult]:
        return self._if_unchanged([(*each, ["kill-pane", "-t", each[0].id]) for each in seen])

    def respawn(self, seen: Sequence[tuple[Pane, Screen, Sequence[str]]]) -> list[CloseResult]:
        return self._if_unchanged(
            [(p, screen, ["respawn-pane", "-k", "-t", p.id, *argv]) for p, screen, argv in seen]
        )

    def _if_unchanged(self, seen: Sequence[tuple[Pane, Screen, list[str]]]) -> list[CloseResult]:
        """The server tests each pane's stamp and runs its command in one step."""
        commands = []
        for pane, screen, command in seen:
            # The stamp was read after the look, so it must be of the very terminal that was proved.
            if screen.stamp.startswith(f"{pane.terminal_id}.{pane.root_pid}."):
                report = ["display-message", "-p", "-t", pane.id, "#{pane_id}"]
                commands.append(
                    _only_if(pane.id, f"#{{==:{_STAMP},{screen.stamp}}}", [report, command])
                )
        done = self._client.run_all(commands).split()
        return [CloseResult.CLOSED if pane.id in done else CloseResult.CHANGED for pane, *_ in seen]

    def badge_of(self, pane: Pane) -> dict[str, str]:
        return {}

    def name_agent(self, pane_id: str, name: str) -> bool:
        return False

    def places(self) -> "dict[str, Place]":
        from paneproof.mux import tmux_layout  # `check` need not load it.

        return tmux_layout.places(self._client)

    def reopen(self, place: "Place", folder: str, successors: Mapping[str, str]) -> tuple[str, str]:
        from paneproof.mux import tmux_layout

        return tmux_layout.reopen(self._client, place, folder, successors)

    def send_text(self, pane_id: str, text: str, *, typed: bool) -> None:
        """Keys would go to copy mode, or to every synchronized pane. A buffer never does."""
        buffer = ["-b", f"paneproof-{os.urandom(8).hex()}"]
        send = ["paste-buffer", "-dr" if typed else "-dpr", *buffer, "-t", pane_id]
        if typed:
            keys = ["send-keys", "-t", pane_id, "-H", *text.encode().hex(" ").split()]
            send = _only_if(pane_id, "#{||:#{pane_in_mode},#{pane_synchronized}}", [send])
            send.append(f"{shlex.join(keys)} ; {shlex.join(['delete-buffer', *buffer])}")
        self._client.run(["load-buffer", *buffer, "-"], send, stdin=text.encode())

    def send_keys(self, pane_id: str, keys: Sequence[str]) -> None:
        self._client.run(["send-keys", "-t", pane_id, *(_KEYS[key] for key in keys)])

    def _has_a_popup(self) -> bool:
        """No format tells. Its program is a child of the server with a terminal, and no pane's."""
        listed = self._client.run(["list-panes", "-a", "-F", "#{pid} #{pane_pid}"]).split()
        server, roots = int(listed[0]), set(map(int, listed[1::2]))
        others = processes.children(server) - roots - set(processes.lineage())
        return bool(terminals.foreground_groups(sorted(others)))

    def _row(self, fields: str) -> str:
        return f"row{self._divider}{fields}"

    def _rows(self, output: str) -> list[str]:
        return [row.removesuffix("\n") for row in output.split(self._row(""))[1:]]


def _pane(
    fields: dict[str, str],
    foreground_group: int | None,
    *,
    takes_others: bool,
    in_view: bool,
    server_panes: int,
) -> Pane:
    mode = Mode.LIVE if fields["pane_in_mode"] == "0" else Mode.COPY
    return Pane(
        id=fields["pane_id"],
        terminal_id=fields["terminal"],
        workspace=fields["session_name"],
        name=fields["window_name"],
        place=f"{fields['session_name']}:{fields['window_index']}.{fields['pane_index']}",
        folder=fields["pane_current_path"] or fields["pane_start_path"],
        title=fields["pane_title"],
        rows=int(fields["pane_height"]),
        root_pid=int(fields["pane_pid"]) or None,
        foreground_group=None if fields["pane_dead"] == "1" else foreground_group,
        takes_others=takes_others,
        in_view=in_view,
        mode=Mode.SELECTING if fields["selection_present"] == "1" else mode,
        agent=None,
        server_panes=server_panes,
        dead=_has_ended(fields),
        active_at=int(fields["pane_dead_time"] or fields[_ACTIVITY]) + 1,
    )


def _has_ended(fields: dict[str, str]) -> bool:
    """`pane_dead` is also set for a process that only closed its terminal, and lives on.

    There is not always a status either: tmux can miss a quick exit, and 3.2 reports no signal.
    """
    # It never had a process, and `split-window -I` may be feeding it.
    if fields["pane_pid"] == "0":
        return False
    has_status = fields["pane_dead_status"] or fields["pane_dead_signal"]
    return fields["pane_dead"] == "1" and (
        bool(has_status) or processes.table(None, [int(fields["pane_pid"])]) == ()
    )


def _only_pane_ids(ids: Sequence[str]) -> list[str]:
    """tmux would take any other word for a name or a pattern."""
    return [each for each in ids if re.fullmatch(_PANE_ID, each)]


def _only_if(pane_id: str, condition: str, commands: list[list[str]]) -> list[str]:
    return ["if-shell", "-F", "-t", pane_id, condition, _script(commands)]


def _script(commands: list[list[str]]) -> str:
    return " ; ".join(map(shlex.join, commands))
