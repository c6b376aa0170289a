"""Where a pane is among the others, and where a closed one goes back to, in any multiplexer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

NEW = "new"  # stands in a layout for the pane that is about to be opened


class Split(Struct, frozen=True):
    """A space in two parts. A part is split again, or is one pane, known by its terminal's id."""

    is_side_by_side: bool
    share: float  # of the first part, which is on the left or on top
    first: "Split | str"
    second: "Split | str"


Layout = Split | str


class Holder(Struct, frozen=True):
    """A session or a window of tmux's, or a workspace or a tab of Herdr's."""

    name: str
    index: int | None = None
    is_named: bool = True  # False if the multiplexer chooses the name
    id: str = ""
    key: str = ""  # Unlike the id, it is not likely to be another's once this one is gone.


class Place(Struct, frozen=True, omit_defaults=True):
    pane_id: str
    terminal_id: str
    session: Holder
    window: Holder
    layout: Layout  # of the whole window
    size: tuple[int, int] | None = None  # the window's columns and rows
    label: str | None = None  # the pane's own
    # The terminals of its session, where sessions can share a name.
    relatives: tuple[str, ...] = ()


class Spot(NamedTuple):
    """What is left of a place, by panes that are open now."""

    in_session: Place | None
    neighbour: Place | None  # the pane to split, if the window is left
    layout: Layout  # the old one, with `NEW` for this pane, and without those that are not there

    @property
    def split(self) -> Split | None:
        """The split that the new pane is one part of."""
        splits = (each for each in parts(self.layout) if isinstance(each, Split))
        return next((each for each in splits if NEW in (each.first, each.second)), None)


def find_spot(place: Place, live: Iterable[Place], successors: Mapping[str, str]) -> Spot:
    """`successors` has the terminal that each closed one has come back as."""
    by_terminal = {each.terminal_id: each for each in live}

    def now(terminals: Iterable[str]) -> dict[str, Place]:
        found = {}
        for old in terminals:
            current, seen = old, set[str]()
            while current not in by_terminal and current in successors.keys() - seen:
                seen.add(current)
                current = successors[current]
            if current in by_terminal:
                found[old] = by_terminal[current]
        return found

    old_neighbours, everyone = now(leaves(place.layout)), by_terminal.values()
    same_window = (each for each in everyone if each.window.key == place.window.key)
    if not (anchor := next(same_window, None) or next(iter(old_neighbours.values()), None)):
        same_session = (each for each in everyone if each.session.key == place.session.key)
        in_session = next(same_session, None) or next(iter(now(place.relatives).values()), None)
        return Spot(in_session, None, NEW)
    there = {
        old: new.terminal_id for old, new in old_neighbours.items() if new.window == anchor.window
    }
    spot = Spot(anchor, anchor, only(place.layout, there | {place.terminal_id: NEW}) or NEW)
    if not (split := spot.split):
        return spot
    nearest = leaves(split.second)[0] if split.first == NEW else leaves(split.first)[-1]
    return spot._replace(neighbour=by_terminal[nearest])


def parts(layout: Layout) -> Iterator[Layout]:
    """The layout and all that lies within it, from left to right and from top to bottom."""
    yield layout
    if isinstance(layout, Split):
        yield from parts(layout.first)
        yield from parts(layout.second)


def leaves(layout: Layout) -> list[str]:
    return [each for each in parts(layout) if isinstance(each, str)]


def only(layout: Layout, names: Mapping[str, str]) -> Layout | None:
    """The layout with only these panes, each under its new name."""
    if isinstance(layout, str):
        return names.get(layout)
    first, second = only(layout.first, names), only(layout.second, names)
    if first and second:
        return Split(layout.is_side_by_side, layout.share, first, second)
    return first or second
