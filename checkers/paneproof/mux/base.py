"""What paneproof needs of a multiplexer. Every method raises `MultiplexerError` on a fault."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, Protocol

from paneproof.core.errors import MultiplexerError
from paneproof.core.model import Pane, Registration, Screen

if TYPE_CHECKING:
    from paneproof.mux.layout import Place


class CloseResult(Enum):
    CLOSED = auto()
    GONE = auto()  # The server had no such pane any more.
    CHANGED = auto()  # The pane is no longer as it was seen, so the server left it open.


class Listed(NamedTuple):
    """One pane in a server's list."""

    id: str
    place: str  # as people say it, such as app:3.0
    names: tuple[str, ...]  # every other word that people may use for it, or for a group it is in
    window: str  # Panes with the same window share its space.
    dead: bool


class Multiplexer(Protocol):
    """One server."""

    name: str
    hosts_dispatches: bool  # whether a dispatcher's state can claim its panes
    is_named: bool  # If an option or a variable names it, it should be running.
    panes_per_call: int  # how many panes are worth asking about, or closing, at once
    ends_with_its_last_pane: bool
    closes_conditionally: bool  # whether `close` leaves a pane whose screen has changed
    gives_covered_rows: bool  # whether a screen has the rows that a full-screen program hides
    fault: type[MultiplexerError]

    @property
    def address(self) -> str:
        """The path of its socket."""

    def listing(self) -> list[Listed]:
        """Every pane, in the order in which its user sees them."""

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        """By the id asked for. One is left out only if the server says that it has no such pane."""

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        """By the id asked for. A pane with no running terminal is left out."""

    def older_rows(self, screen: Screen) -> str:
        """The scrollback that this screen skipped."""

    def agents(self) -> tuple[Registration, ...]:
        """Every agent that the server knows by a name or has recognised."""

    def caller(self) -> tuple[str | None, str]:
        """The id of this process's pane if it is on this server, and its identity's digest."""

    def close(self, seen: Sequence[tuple[Pane, Screen]]) -> list[CloseResult]:
        """Close these panes; if the server can, only those that are still as they were seen.

        Only the executor may call this.
        """

    def respawn(self, seen: Sequence[tuple[Pane, Screen, Sequence[str]]]) -> list[CloseResult]:
        """As `close`, but each pane stays and runs this command instead. Only tmux can."""

    def badge_of(self, pane: Pane) -> dict[str, str]:
        """The variables that make the server take another program for this pane's agent."""

    def name_agent(self, pane_id: str, name: str) -> bool:
        """False means that the server sees no agent there yet."""

    def places(self) -> "dict[str, Place]":
        """Where each pane is among the others, by its id."""

    def reopen(self, place: "Place", folder: str, successors: Mapping[str, str]) -> tuple[str, str]:
        """Open a shell in what is left of this place, and return its pane id and terminal id.

        `successors` has the terminal that each closed one has come back as.
        """

    # Input goes only to a pane that we have just made, or whose agent we put to sleep or wake.

    def send_text(self, pane_id: str, text: str, *, typed: bool) -> None:
        """Paste the text, or type it."""

    def send_keys(self, pane_id: str, keys: Sequence[str]) -> None: ...


class AgentHost(Multiplexer, Protocol):
    """A multiplexer in which `apply` and `measure` can start agents by name."""

    def new_pane(self, name: str, folder: str, env: Mapping[str, str]) -> tuple[str, str]:
        """Open a shell out of view, and return its pane id and terminal id.

        Raises `PaneUncertain` if the pane may have been made although the call failed.
        """

    def pane_named(self, name: str) -> str | None:
        """The id of a pane whose name ends in `name`."""

    def start_agent(self, pane_id: str, name: str, kind: str, arguments: Sequence[str]) -> bool:
        """Type the agent's command. False means that the shell was busy and nothing was typed."""

    def visible_text(self, pane_id: str) -> str:
        """The rows in view, with no styles."""
