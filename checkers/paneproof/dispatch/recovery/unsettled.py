"""What can be learned of a dispatch that waits for someone, without changing it."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import ABSENT, File, Json, Observation, Pane, Root, Subject, Vacancy
from paneproof.core.text import quoted
from paneproof.core.verdict import Refusal, Verdict, refusals_in
from paneproof.dispatch.context import BY_NAME, Context
from paneproof.dispatch.foreman import rows, running
from paneproof.dispatch.foreman.state import State
from paneproof.dispatch.gone import Trace
from paneproof.dispatch.recovery import folder
from paneproof.dispatch.recovery.case import Case
from paneproof.dispatch.recovery.checks import dispatch
from paneproof.dispatch.recovery.checks.origin import recorded_pids
from paneproof.dispatch.recovery.checks.pane import pane_is_gone
from paneproof.dispatch.recovery.checks.remains import remains_of
from paneproof.dispatch.recovery.gather import gather
from paneproof.dispatch.recovery.policy import FAILED_START
from paneproof.executor.observer import look_at

_SETTLED = (dispatch.worker_is_disposable, dispatch.no_turn_started, dispatch.dispatch_is_open)


def require(state: State, name: str) -> Json:
    """The dispatch's row. Raises with the reason if it is in flight or waits for nothing."""
    row = state.dispatch(name)
    if running.is_running(state.path, name):
        message = f"`apply` is still dispatching {quoted(name)}. Wait until it has finished."
        raise PaneproofError("usage_error", message)
    if state.is_unsettled(row):
        return row
    case = gather(state, unsigned_record(state, row))
    settled = Refusal(rules.ALREADY_SETTLED, f"The dispatch {quoted(name)} is settled.")
    raise Refused(refusals_in(checker(case) for checker in _SETTLED) or [settled])


def unsigned_record(state: State, row: Json) -> Json:
    """The dispatch's record, less the words that a person gives."""
    return {"dispatch": row["id"], "evidence": folder.path(state.path, row["id"], folder.SNAPSHOT)}


def saved_snapshot(state: State, row: Json) -> Json | None:
    """The snapshot's path and digest. They outlive the file, so no other can take its place."""
    ours = row.get("paneproof", {})
    witness = ours if "snapshot" in ours else folder.attestation(state.path, row["id"])
    return witness and witness["snapshot"]


class Rehearsal(NamedTuple):
    case: Case  # with the live screen as its snapshot, if it had none
    look: Observation | None
    verdicts: list[Verdict]


def rehearse(context: Context, case: Case) -> Rehearsal:
    """Run the checkers with the live screen in the place of a snapshot that nobody saved.

    Where there can be no failure to show, only the reason for that is given.
    """
    if case.dispatch.status == "reserved" or not case.subject.pane_id:
        message = "The dispatch stopped before its prompt was sent, so no draft can be shown."
        return Rehearsal(case, None, [Refusal(rules.SEND_NOT_RECORDED, message)])
    look = look_at(context.herdr, case.subject, recorded_pids(case))
    if isinstance(look, Vacancy):
        return Rehearsal(case, look, [pane_is_gone(look, case)])
    if look.agents:
        return Rehearsal(
            case, look, [Refusal(rules.AGENT_PRESENT, "An agent is alive in the pane.")]
        )
    if case.snapshot is ABSENT:
        content = f"{text}\n".encode() if (text := text_of(look).rstrip()) else b""
        case = replace(case, snapshot=File(case.record.evidence, content, time.time()))
    return Rehearsal(case, look, FAILED_START.check(case, replace(look, terms=BY_NAME)))


def pane_of(context: Context, row: Json) -> str:
    """A killed `apply` may not have recorded its pane. "" means that Herdr has none either."""
    return rows.pane_id_of(row) or context.herdr.pane_named(row["agent"]) or ""


def open_pane(context: Context, row: Json) -> Pane | None:
    """The pane of a dispatch in our own state, if Herdr has it and it has the same terminal."""
    pane_id, shell = pane_of(context, row), row["paneproof"].get("shell")
    pane = context.herdr.panes([pane_id]).get(pane_id) if pane_id else None
    return pane if pane and (not shell or shell["terminal_id"] == pane.terminal_id) else None


def what_is_left(context: Context, row: Json) -> Refusal | None:
    """Refuse if anything may be left of the pane or the Codex of a dispatch in our own state."""
    ours = row["paneproof"]
    shell, worker = (
        rows.optional(Root, ours.get("shell")),
        rows.optional(Trace, ours.get("process")),
    )
    recorded = [each.pid for each in (shell, worker) if each]
    look = look_at(context.herdr, Subject(row["agent"], pane_of(context, row)), recorded)
    return remains_of(look, shell, worker)
