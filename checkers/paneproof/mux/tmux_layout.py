"""Reads the places of tmux's panes, and opens a pane in a place that one once had."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from paneproof.core.errors import TmuxError
from paneproof.mux.layout import NEW, Holder, Layout, Place, Split, Spot, find_spot, leaves
from paneproof.mux.tmux_client import TmuxClient

_SERVER = "#{pid}.#{start_time}"
_FIELDS = (
    *("session_id", "session_name", "window_id", "window_index", "window_name"),
    *("automatic-rename", "window_layout"),
)
# A cell is its size and its offset, and then a pane's number or a list of cells.
_CELL = re.compile(r"(\d+)x(\d+),\d+,\d+(?:,(\d+)|([{\[]))")
_ESCAPES = {"t": "\t", "n": "\n"}


def places(client: TmuxClient) -> dict[str, Place]:
    """By pane id. A window that is linked into several sessions has its place in the first."""
    divider = f"<{os.urandom(8).hex()}>"
    fields = divider.join([_SERVER, *(f"#{{{name}}}" for name in _FIELDS)])
    found: dict[str, Place] = {}
    for row in client.run(["list-sessions", "-F", f"#{{W:{divider}row{fields}}}"]).split(
        f"{divider}row"
    )[1:]:
        server, session_id, session, window_id, index, name, renames, cells = row.split(divider)
        if not (start := _CELL.search(cells)):
            continue
        layout, size, _ = _read_cell(cells, start.start(), server)
        holders = (
            Holder(session, None, True, session_id, f"{server}.{session_id}"),
            Holder(name, int(index), renames != "1", window_id, f"{server}.{window_id}"),
        )
        for terminal in leaves(layout):
            pane_id = terminal.rpartition(".")[2]
            found.setdefault(pane_id, Place(pane_id, terminal, *holders, layout, size))
    return found


def reopen(
    client: TmuxClient, place: Place, folder: str, successors: Mapping[str, str]
) -> tuple[str, str]:
    try:
        live = list(places(client).values())
    except TmuxError as error:
        if not error.down:
            raise
        live = []
    spot, made = find_spot(place, live, successors), ""
    how = ["-d", "-P", "-F", f"{_SERVER}.#{{pane_id}}", "-c", unexpanded(folder)]
    if spot.neighbour:
        made = _split(client, spot, spot.neighbour, how)
    if not made:
        named_alike = (each for each in live if each.session.name == place.session.name)
        in_session = spot.in_session or next(named_alike, None)
        session = [each for each in live if in_session and each.session == in_session.session]
        made = _new_window(client, place, session, how)
    return made.rpartition(".")[2], made


def _split(client: TmuxClient, spot: Spot, neighbour: Place, how: list[str]) -> str:
    """Returns the new terminal's id, or nothing if the neighbour is too small to be split."""
    split = spot.split or Split(True, 0.5, neighbour.terminal_id, NEW)
    side = ["-h" if split.is_side_by_side else "-v", *(["-b"] if split.first == NEW else [])]
    try:
        made = client.run(["split-window", "-t", neighbour.pane_id, *side, *how]).strip()
    except TmuxError as error:
        if "no space" not in error.message:
            raise
        return ""
    # A window that has gained panes of its own since then keeps the layout that it has now.
    if {*leaves(neighbour.layout), NEW} == set(leaves(spot.layout)):
        _lay_out(client, neighbour.pane_id, spot.layout, neighbour.size)
    return made


def _new_window(client: TmuxClient, place: Place, session: list[Place], how: list[str]) -> str:
    """`session` has the panes of the session to open it in, or none to make that session too."""
    window, index = place.window, place.window.index
    how = [*how, "-n", unexpanded(window.name)] if window.is_named else how
    if session:
        target, shift = session[0].session.id, list[str]()
        if index in (each.window.index for each in session):
            # With this option the later windows moved up when it closed, so they move back.
            renumbers = client.run(["display-message", "-p", "-t", target, "#{renumber-windows}"])
            shift, index = (["-b"], index) if renumbers.strip() == "1" else ([], None)
        target += ":" if index is None else f":{index}"
        made = client.run(["new-window", *shift, "-t", target, *how]).strip()
    else:
        name = ["-s", unexpanded(_unescaped(place.session.name))] if place.session.name else []
        made = client.run(["new-session", *name, *how]).strip()
    pane_id = made.rpartition(".")[2]
    with suppress(TmuxError):  # A hook may have closed it already, which the caller will see.
        if now := places(client).get(pane_id):
            if not session and index not in (None, now.window.index):
                client.run(["move-window", "-s", pane_id, "-t", f"{now.session.id}:{index}"])
            if window.is_named and now.window.name != window.name:
                name = ["--", unexpanded(_unescaped(window.name))]
                client.run(["rename-window", "-t", pane_id, *name])
            if now.size != place.size:
                _lay_out(client, pane_id, NEW, place.size)
    return made


def _lay_out(
    client: TmuxClient, pane_id: str, layout: Layout, size: tuple[int, int] | None
) -> None:
    """tmux fills the cells with the window's panes in their order, and gives it this size."""
    if size:
        cells, checksum = _written_cell(layout, (0, 0), size), 0
        for byte in cells.encode():
            checksum = ((checksum >> 1) + ((checksum & 1) << 15) + byte) & 0xFFFF
        with suppress(TmuxError):  # The window has become too small for it.
            client.run(["select-layout", "-t", pane_id, f"{checksum:04x},{cells}"])


def _read_cell(text: str, start: int, server: str) -> tuple[Layout, tuple[int, int], int]:
    """The cell that starts here, its size, and where it ends."""
    if not (cell := _CELL.match(text, start)):
        raise TmuxError("tmux describes a window's layout in a way that is not known.")
    size, end = (int(cell[1]), int(cell[2])), cell.end()
    if cell[3]:
        return f"{server}.%{cell[3]}", size, end
    is_side_by_side, inner = cell[4] == "{", list[tuple[Layout, int]]()
    while text[end - 1 : end] not in ("}", "]") or not inner:
        layout, (columns, rows), end = _read_cell(text, end, server)
        inner.append((layout, columns if is_side_by_side else rows))
        end += 1
    return _halved(inner, is_side_by_side), size, end


def _halved(cells: list[tuple[Layout, int]], is_side_by_side: bool) -> Layout:
    """A row of cells, each with its length, as splits in two. A border lies between two cells."""
    if len(cells) == 1:
        return cells[0][0]
    halves = cells[: len(cells) // 2], cells[len(cells) // 2 :]
    first, second = (sum(length + 1 for _, length in half) - 1 for half in halves)
    share = round(first / max(first + second, 1), 5)
    return Split(is_side_by_side, share, *(_halved(half, is_side_by_side) for half in halves))


def _written_cell(
    layout: Layout, at: tuple[int, int], size: tuple[int, int], within: bool | None = None
) -> str:
    """A split `within` another of its own direction is written as part of that one's list."""
    (x, y), (columns, rows) = at, size
    head = f"{columns}x{rows},{x},{y}"
    if isinstance(layout, str):
        return f"{head},0"
    across = layout.is_side_by_side
    room = (columns if across else rows) - 1
    length = max(1, min(room - 1, round(layout.share * room)))
    if across:
        first, second = (at, (length, rows)), ((x + length + 1, y), (room - length, rows))
    else:
        first, second = (at, (columns, length)), ((x, y + length + 1), (columns, room - length))
    inner = _written_cell(layout.first, *first, across)
    inner += f",{_written_cell(layout.second, *second, across)}"
    if across == within:
        return inner
    return f"{head}{{{inner}}}" if across else f"{head}[{inner}]"


def unexpanded(text: str) -> str:
    """tmux expands formats in a name and in a folder, and a format can run a shell command.

    It leaves any number of # before a [ as they are.
    """
    return re.sub(r"#(?!#*\[)", "##", text)


def _unescaped(name: str) -> str:
    """tmux keeps a name with backslashes added, and would add them again."""
    return re.sub(r"\\([\\$tn])", lambda match: _ESCAPES.get(match[1], match[1]), name)
