"""The one test of whether a pane is gone. A server's "not found" is never enough for that."""

from collections.abc import Iterable

from msgspec import Struct

from paneproof.checks.processes import describe
from paneproof.core import rules
from paneproof.core.model import Observation, Process, Root, Unknown
from paneproof.core.verdict import Refusal


class Trace(Struct, frozen=True):
    """What is on record of a process. Whatever is not on record cannot tell it from another."""

    pid: int
    birth: float | None = None
    argv_sha256: str | None = None
    leads_a_session: bool = False

    def may_be(self, process: Process) -> bool:
        return (
            process.pid == self.pid
            and self.birth in (None, process.birth)
            and self.argv_sha256 in (None, process.command.sha256)
            and (process.session == self.pid or not self.leads_a_session)
        )


def traces_of(*roots: Root | None) -> list[Trace]:
    return [Trace(root.pid, root.birth) for root in roots if root]


def survivor(table: Iterable[Process], traces: Iterable[Trace]) -> Process | None:
    """The first live process that may be one of those on record."""
    return next((each for trace in traces for each in table if trace.may_be(each)), None)


def not_gone(look: Observation, traces: Iterable[Trace]) -> Refusal | None:
    """Why a pane that this server does not have may yet be open on another, if it may."""
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.reason)
    if process := survivor(look.processes, traces):
        pane_id, alive = look.subject.pane_id, describe([process])
        return Refusal(
            rules.WRONG_SESSION, f"Herdr has no pane {pane_id}, yet its {alive} is alive."
        )
    return None
