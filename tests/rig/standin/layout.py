"""Workspaces, their tabs, and how a tab's space is split among its panes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..wire import Json

if TYPE_CHECKING:
    from .pane import Pane

_DIGITS = "123456789ABCDEFGHJKMNPQRSTVWXYZ0"


def numeral(number: int) -> str:
    """A number as Herdr writes it in an id."""
    digits = ""
    while number:
        number, digit = divmod(number - 1, len(_DIGITS))
        digits = _DIGITS[digit] + digits
    return digits


@dataclass(eq=False)
class Split:
    direction: str
    ratio: float
    first: Split | Pane
    second: Split | Pane


@dataclass(eq=False)
class Workspace:
    id: str
    label: str
    tabs: list[Tab] = field(default_factory=list)
    active: Tab | None = None
    focused: bool = False
    worktree: Json | None = None
    tabs_issued: int = 0
    panes_issued: int = 0

    @property
    def panes(self) -> list[Pane]:
        return [pane for tab in self.tabs for pane in tab.panes]

    def new_tab(self, label: str | None = None) -> Tab:
        self.tabs_issued += 1
        self.tabs.append(tab := Tab(self, self.tabs_issued, label))
        self.active = self.active or tab
        return tab

    def new_pane_id(self) -> str:
        self.panes_issued += 1
        return f"{self.id}:p{numeral(self.panes_issued)}"

    def as_json(self, number: int) -> Json:
        return {
            **_totals(self, self.panes),
            **({"worktree": self.worktree} if self.worktree else {}),
            "focused": self.focused,
            "number": number,
            "label": self.label,
            "tab_count": len(self.tabs),
            "active_tab_id": self.active.id,
        }


@dataclass(eq=False)
class Tab:
    workspace: Workspace
    number: int
    label: str | None
    root: Split | Pane | None = None
    active: Pane | None = None

    @property
    def id(self) -> str:
        return f"{self.workspace.id}:t{numeral(self.number)}"

    @property
    def focused(self) -> bool:
        return self.workspace.focused and self.workspace.active is self

    @property
    def panes(self) -> list[Pane]:
        return [part for _, part, _ in self.parts((0, 0)) if not isinstance(part, Split)]

    def add(self, pane: Pane, target: Pane | None, direction: str, ratio: float | None) -> None:
        """Split the target, unless the tab is empty. The new pane is always the second part."""
        share = min(max(ratio or 0.5, 0.1), 0.9)
        split = target and Split(direction, share, target, pane)
        self.root = _replaced(self.root, target, split) if target else pane
        pane.tab, self.active = self, self.active or pane

    def remove(self, pane: Pane) -> None:
        self.root = _replaced(self.root, pane, None)
        if self.active is pane:
            self.active = next(iter(self.panes), None)

    def parts(self, size: tuple[int, int]) -> Iterator[tuple[str, Split | Pane, Json]]:
        """Each split and each pane, with the way to it and its rectangle."""
        if self.root:
            yield from _parts(self.root, "", {"x": 0, "y": 0, "width": size[0], "height": size[1]})

    def as_json(self) -> Json:
        return {
            **_totals(self.workspace, self.panes),
            "tab_id": self.id,
            "focused": self.focused,
            "number": self.number,
            "label": self.label or str(self.workspace.tabs.index(self) + 1),
        }

    def as_layout(self, size: tuple[int, int]) -> Json:
        parts = list(self.parts(size))
        splits = [each for each in parts if isinstance(each[1], Split)]
        return {
            "workspace_id": self.workspace.id,
            "tab_id": self.id,
            "zoomed": False,
            "area": parts[0][2],
            "focused_pane_id": self.active.id,
            "panes": [
                {"pane_id": part.id, "focused": part is self.active, "rect": rect}
                for _, part, rect in parts
                if not isinstance(part, Split)
            ],
            "splits": [
                {"id": f"split_{index}_{way or 'root'}", "rect": rect}
                | {"direction": split.direction, "ratio": split.ratio}
                for index, (way, split, rect) in enumerate(splits)
            ],
        }


def _totals(workspace: Workspace, panes: list[Pane]) -> Json:
    known = (each.occupant.status for each in panes if each.occupant.kind)
    status = next(known, "unknown")
    return {"workspace_id": workspace.id, "pane_count": len(panes), "agent_status": status}


def _replaced(part: Split | Pane, old: Pane, new: Split | None) -> Split | Pane | None:
    if not isinstance(part, Split):
        return new if part is old else part
    first, second = _replaced(part.first, old, new), _replaced(part.second, old, new)
    return Split(part.direction, part.ratio, first, second) if first and second else first or second


def _parts(part: Split | Pane, way: str, rect: Json) -> Iterator[tuple[str, Split | Pane, Json]]:
    yield way, part, rect
    if isinstance(part, Split):
        start, length = ("x", "width") if part.direction == "right" else ("y", "height")
        first = int(rect[length] * part.ratio + 0.5)
        rest = {start: rect[start] + first, length: rect[length] - first}
        yield from _parts(part.first, f"{way}0", rect | {length: first})
        yield from _parts(part.second, f"{way}1", rect | rest)
