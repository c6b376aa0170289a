"""Reads the places of Herdr's panes, and opens a pane in a place that one once had."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from paneproof.mux.herdr_replies import PaneRecord, Result, Snapshot
from paneproof.mux.herdr_socket import HerdrSocket, garbled
from paneproof.mux.layout import NEW, Holder, Layout, Place, Split, Spot, find_spot, leaves, parts

_MAX_DEPTH = 32  # of splits within splits; an archive may nest only so deep


class _Split(msgspec.Struct):
    id: str  # It ends in the way to it: "root", or a 0 for each first part and a 1 for each second.
    direction: str
    ratio: float


class _Part(msgspec.Struct):
    pane_id: str


class _TabLayout(msgspec.Struct):
    tab_id: str
    panes: list[_Part]  # from the first part to the last
    splits: list[_Split]


def places(snapshot: Snapshot) -> dict[str, Place]:
    """By pane id."""
    layouts, found = _layouts(snapshot), {}
    members: dict[str | None, list[PaneRecord]] = defaultdict(list)  # by workspace, and by tab
    for record in snapshot.panes:
        members[record.workspace_id].append(record)
        members[record.tab_id].append(record)
    for index, workspace in enumerate(snapshot.workspaces):
        own, name = members[workspace.workspace_id], workspace.label or ""
        # After a restart Herdr issues ids again, so a key has the label too.
        key = f"{workspace.workspace_id} {name}"
        session = Holder(name, index, True, workspace.workspace_id, key)
        relatives, tab_ids = tuple(each.terminal_id for each in own), {each.tab_id for each in own}
        for position, tab in enumerate(each for each in snapshot.tabs if each.tab_id in tab_ids):
            is_named = tab.label != str(position + 1)
            tab_key = f"{key} {tab.tab_id} {tab.label if is_named else ''}"
            window = Holder(tab.label, position, is_named, tab.tab_id, tab_key)
            for each in members[tab.tab_id]:
                ids, layout = (each.pane_id, each.terminal_id), layouts.get(tab.tab_id)
                found[each.pane_id] = Place(
                    *ids, session, window, layout or each.terminal_id, None, each.label, relatives
                )
    return found


def _layouts(snapshot: Snapshot) -> dict[str, Layout]:
    """By tab id. One that cannot be followed is left out, which costs only its panes' splits."""
    try:
        tabs = msgspec.json.decode(snapshot.layouts, type=list[_TabLayout])
    except ValueError:
        return {}
    terminals, layouts = {each.pane_id: each.terminal_id for each in snapshot.panes}, {}
    for tab in tabs:
        splits = {each.id.rpartition("_")[2].removeprefix("root"): each for each in tab.splits}
        if len(tab.panes) == len(splits) + 1 and all(len(way) < _MAX_DEPTH for way in splits):
            panes = (terminals.get(each.pane_id, each.pane_id) for each in tab.panes)
            layouts[tab.tab_id] = _part("", splits, panes)
    return layouts


def _part(way: str, splits: Mapping[str, _Split], panes: Iterator[str]) -> Layout:
    if not (split := splits.get(way)):
        return next(panes)
    first, second = _part(f"{way}0", splits, panes), _part(f"{way}1", splits, panes)
    return Split(split.direction == "right", split.ratio, first, second)


def reopen(
    socket: HerdrSocket,
    snapshot: Snapshot,
    place: Place,
    folder: str,
    successors: Mapping[str, str],
) -> tuple[str, str]:
    if re.search(r"[\udc80-\udcff]", folder):
        import tempfile

        # Herdr takes only UTF-8, so the shell gets to this folder through a link.
        with tempfile.TemporaryDirectory() as private:
            os.symlink(folder, link := os.path.join(private, "folder"))
            return reopen(socket, snapshot, place, link, successors)
    live = {each.terminal_id: each for each in places(snapshot).values()}
    spot, how = find_spot(place, live.values(), successors), {"cwd": folder, "focus": False}
    session, window = place.session, place.window
    if spot.neighbour:
        split = _split_to_make(spot, spot.neighbour)
        target = {"target_pane_id": spot.neighbour.pane_id, "direction": _direction(split)}
        made = _made(socket.call("pane.split", **target, ratio=split.share, **how))
        if (split.first, split.second) != (spot.neighbour.terminal_id, NEW):
            ids = {key: each.pane_id for key, each in live.items()} | {NEW: made.pane_id}
            _rearrange(socket, split, ids, spot.neighbour, snapshot.focused_pane_id)
    elif spot.in_session:
        workspace = spot.in_session.session
        made = _made(socket.call("tab.create", workspace_id=workspace.id, **how))
        tabs = {each.window.id for each in live.values() if each.session == workspace}
        if window.index is not None and window.index < len(tabs):
            socket.call("tab.move", tab_id=made.tab_id, insert_index=window.index)
    else:
        made = _made(socket.call("workspace.create", label=session.name, **how))
        if session.index is not None and session.index < len(snapshot.workspaces):
            where = {"workspace_id": made.workspace_id, "insert_index": session.index}
            socket.call("workspace.move", **where)
    if window.is_named and not spot.neighbour:
        socket.call("tab.rename", tab_id=made.tab_id, label=window.name)
    if place.label:
        socket.call("pane.rename", pane_id=made.pane_id, label=place.label)
    return made.pane_id, made.terminal_id


def _split_to_make(spot: Spot, neighbour: Place) -> Split:
    """Beside all that it was beside, if those panes still lie together, and else beside one."""
    if not (old := spot.split):
        return Split(True, 0.5, neighbour.terminal_id, NEW)
    others = set(leaves(old)) - {NEW}
    together = (each for each in parts(neighbour.layout) if set(leaves(each)) == others)
    rest = next(together, neighbour.terminal_id)
    first, second = (NEW, rest) if old.first == NEW else (rest, NEW)
    return Split(old.is_side_by_side, old.share, first, second)


def _rearrange(
    socket: HerdrSocket, split: Split, ids: Mapping[str, str], home: Place, focused: str | None
) -> None:
    """Herdr splits only single panes, and always puts the new one second.

    So all these panes but the first leave for tabs of their own, and come back from the outside
    in. They keep their ids and their programs. A swap would do for two, but takes the focus.
    """
    for terminal in leaves(split)[1:]:
        away = {"type": "new_tab", "workspace_id": home.session.id}
        socket.call("pane.move", pane_id=ids[terminal], destination=away, focus=False)
    for part in parts(split):
        if isinstance(part, Split):
            target, moved = ids[leaves(part.first)[0]], ids[leaves(part.second)[0]]
            back = {"type": "tab", "tab_id": home.window.id, "target_pane_id": target}
            destination = {**back, "split": _direction(part), "ratio": part.share}
            socket.call("pane.move", pane_id=moved, destination=destination, focus=moved == focused)


def _direction(split: Split) -> str:
    return "right" if split.is_side_by_side else "down"


def _made(result: Result) -> PaneRecord:
    if not (record := result.root_pane or result.pane):
        raise garbled("the call for a new pane")
    return record
