"""The adapter for tmux 3.2 and later. Each run of its client has the commands for many panes."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence

from paneproof.core.errors import MultiplexerError, TmuxError
from paneproof.core.model import Cursor, Pane, Registration, Screen
from paneproof.host import processes, terminals
from paneproof.mux.base import CloseResult
from paneproof.mux.tmux_client import TmuxClient

_PANE_ID = r"%\d{1,9}"
# A pane's id starts again at %0 in the next server, so the server is part of its identity.
_TERMINAL = "#{pid}.#{start_time}.#{pane_id}"
# tmux 3.2 crashes, with all its panes, if it is asked this of a pane that it does not have.
_ACTIVITY = "?pane_id,#{window_activity},"
# 1 for the only pane of a session that has a client.
_ENDS_A_CLIENT = "&&:#{session_attached},#{==:#{session_windows}.#{window_panes},1.1}"
_PANE_FIELDS = (
    *("pane_id", "pane_pid", "pane_height", "pane_dead", "pane_dead_status", "pane_dead_signal"),
    *(_ACTIVITY, "window_active_clients", "session_name", "window_name", "pane_title"),
    *("pane_current_path", "pane_start_path", "pane_dead_time", _ENDS_A_CLIENT),
)
# One keystroke, or any output in a later second, changes one of these.
_STAMP = (
    f"{_TERMINAL}.#{{pane_pid}}.#{{pane_dead}}.#{{cursor_x}}.#{{cursor_y}}"
    f".#{{history_size}}.#{{history_bytes}}.#{{{_ACTIVITY}}}"
)
_KEYS = {"enter": "Enter"}


class Tmux:
    """Implements `Multiplexer`, which describes the methods."""

    name = "tmux"
    panes_per_call = 50
    ends_with_its_last_pane = True
    closes_conditionally = True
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

    def pane_ids(self) -> list[str]:
        # A window that is linked into several sessions is listed once for each.
        listed = self._client.run(["list-sessions", "-F", "#{W:#{P:#{pane_id} }}"])
        return list(dict.fromkeys(listed.split()))

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        if not (ids := _checked(ids)):
            return {}
        fields = self._divider.join([_TERMINAL, *(f"#{{{name}}}" for name in _PANE_FIELDS)])
        commands = [["list-sessions", "-F", ""]]  # It starts the reply even if there is no pane.
        commands += [["display-message", "-p", "-t", each, self._row(fields)] for each in ids]
        rows = [row.split(self._divider) for row in self._rows(self._client.run_all(commands))]
        # For a pane that it does not have, tmux leaves each field empty.
        found = [
            dict(zip(("terminal", *_PANE_FIELDS), row, strict=True))
            for row in rows
            if row[1] in ids
        ]
        groups = terminals.foreground_groups([int(each["pane_pid"]) for each in found])
        return {
            each["pane_id"]: _pane(
                each,
                groups.get(int(each["pane_pid"])),
                takes_others=each[_ENDS_A_CLIENT] == "1" and self._has_a_popup(),
            )
            for each in found
        }

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        head = ["#{pane_id}", _STAMP, "#{cursor_x} #{cursor_y} #{pane_width} #{pane_height}", ""]
        commands = []
        for pane_id in _checked(ids):
            target = ["-p", "-t", pane_id]
            reads = [
                ["display-message", *target, self._row(self._divider.join(head))],
                ["capture-pane", *target, "-e", "-J", "-S", "-"],
                ["display-message", *target, self._divider],
                ["capture-pane", *target, "-J", "-a", "-q"],
            ]
            commands.append(_only_if(pane_id, f"#{{==:#{{pane_id}},{pane_id}}}", reads))
        screens = {}
        for row in self._rows(self._client.run_all(commands)):
            pane_id, stamp, sizes, text, covered = row.split(self._divider)
            column, line, width, height = map(int, sizes.split())
            cursor = Cursor(column, height - 1 - line, width)
            screens[pane_id] = Screen(pane_id, text[1:], False, cursor, covered.strip("\n"), stamp)
        return screens

    def agents(self) -> tuple[Registration, ...]:
        return ()

    def caller(self) -> tuple[str | None, str]:
        home = os.environ.get("TMUX", "").rsplit(",", 2)[0]
        is_here = home and os.path.realpath(home) == os.path.realpath(self.address)
        return os.environ.get("TMUX_PANE") if is_here else None, ""

    def close(self, seen: Sequence[tuple[Pane, Screen]]) -> list[CloseResult]:
        """The server tests each pane's stamp and kills the pane in one step."""
        commands = []
        for pane, screen in seen:
            # The stamp was read after the look, so it must be of the very terminal that was proved.
            if screen.stamp.startswith(f"{pane.terminal_id}.{pane.root_pid}."):
                report = ["display-message", "-p", "-t", pane.id, "#{pane_id}"]
                kill = ["kill-pane", "-t", pane.id]
                commands.append(
                    _only_if(pane.id, f"#{{==:{_STAMP},{screen.stamp}}}", [report, kill])
                )
        killed = self._client.run_all(commands).split()
        return [
            CloseResult.CLOSED if pane.id in killed else CloseResult.CHANGED for pane, _ in seen
        ]

    def new_pane(
        self, name: str, folder: str, env: Mapping[str, str], workspace: str = ""
    ) -> tuple[str, str]:
        how = ["-d", "-P", "-F", _TERMINAL, "-n", _unexpanded(name), "-c", _unexpanded(folder)]
        how += [word for pair in env.items() for word in ("-e", "=".join(pair))]
        if session := self._session_named(workspace):
            made = self._client.run(["new-window", "-t", f"{session}:", *how])
        else:
            named = ["-s", _unexpanded(workspace)] if workspace else []
            made = self._client.run(["new-session", *named, *how])
        return made.strip().rpartition(".")[2], made.strip()

    def send_text(self, pane_id: str, text: str, *, typed: bool) -> None:
        self._client.run(["send-keys", "-t", pane_id, "-l", "--", text])

    def send_keys(self, pane_id: str, keys: Sequence[str]) -> None:
        self._client.run(["send-keys", "-t", pane_id, *(_KEYS[key] for key in keys)])

    def _has_a_popup(self) -> bool:
        """No format tells. Its program is a child of the server with a terminal, and no pane's."""
        listed = self._client.run(["list-panes", "-a", "-F", "#{pid} #{pane_pid}"]).split()
        server, roots = int(listed[0]), set(map(int, listed[1::2]))
        others = processes.children(server) - roots - set(processes.lineage())
        return bool(terminals.foreground_groups(sorted(others)))

    def _session_named(self, name: str) -> str | None:
        try:
            listed = self._client.run(["list-sessions", "-F", "#{session_id} #{session_name}"])
        except TmuxError as error:
            if error.down:
                return None
            raise
        rows = (row.partition(" ") for row in listed.split("\n"))
        return next((session for session, _, called in rows if called == name and session), None)

    def _row(self, fields: str) -> str:
        return f"row{self._divider}{fields}"

    def _rows(self, output: str) -> list[str]:
        return [row.removesuffix("\n") for row in output.split(f"row{self._divider}")[1:]]


def _pane(fields: dict[str, str], foreground_group: int | None, *, takes_others: bool) -> Pane:
    return Pane(
        id=fields["pane_id"],
        terminal_id=fields["terminal"],
        workspace=fields["session_name"],
        name=fields["window_name"],
        folder=fields["pane_current_path"] or fields["pane_start_path"],
        title=fields["pane_title"],
        rows=int(fields["pane_height"]),
        root_pid=int(fields["pane_pid"]) or None,
        foreground_group=None if fields["pane_dead"] == "1" else foreground_group,
        takes_others=takes_others,
        in_view=fields["window_active_clients"] != "0",
        dead=_has_ended(fields),
        active_at=max(int(fields[_ACTIVITY]), int(fields["pane_dead_time"] or 0)) + 1,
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


def _checked(ids: Sequence[str]) -> list[str]:
    """tmux would take any other word for a name or a pattern."""
    return [each for each in ids if re.fullmatch(_PANE_ID, each)]


def _only_if(pane_id: str, condition: str, commands: list[list[str]]) -> list[str]:
    return ["if-shell", "-F", "-t", pane_id, condition, " ; ".join(map(shlex.join, commands))]


def _unexpanded(text: str) -> str:
    """tmux expands formats in a name and in a folder, and a format can run a shell command."""
    return text.replace("#", "##")
