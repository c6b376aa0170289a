"""What a command knows of a pane from outside it: who keeps it, and when it is due."""

from enum import StrEnum

from msgspec import Struct

from paneproof.core.model import Subject, Unknown


class Claimant(StrEnum):
    """Why a state claims a pane."""

    FOREMAN = "foreman"  # its own pane, a member's or a probe's
    RUNNING = "running"  # An `apply` or a `measure` of ours is at work there.
    DISPATCH = "dispatch"  # one of ours that failed, and is not settled
    PROBE = "probe"  # one of ours that was retained


class Claim(Struct, frozen=True):
    """A state's claim to the pane that has all of the fields that are given."""

    claimant: Claimant
    name: str  # of the dispatch or the probe; empty for the foreman's own pane
    state: str
    pane_id: str | None = None
    terminal_id: str | None = None
    name_ends_in: str | None = None  # for a pane whose id is not on record yet
    config: str | None = None  # a probe's


class Due(Struct, frozen=True):
    """A sweep's own terms."""

    now: float
    idle: float  # seconds
    # The pane's last activity, as the first proof saw it. Closing a neighbour resizes a pane,
    # and its shell then draws its prompt again; that output of our own making must not count.
    activity: float | None = None


class Terms(Struct, frozen=True):
    """The evidence of the policy for any pane."""

    subject: Subject
    multiplexer: str
    server: str  # its socket
    pinned: bool = False
    claims: tuple[Claim, ...] | Unknown = ()  # those on this pane
    terminal_id: str | None = None  # the terminal that the caller means, if it has seen one
    dismissed_prompt: str | None = None  # the hash in the draft of a dispatch that is given up
    due: Due | None = None  # None outside a sweep
