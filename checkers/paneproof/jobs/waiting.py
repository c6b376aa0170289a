"""Which dispatches wait for someone, and what can be learned of one without changing it."""

import time

from paneproof.errors import PaneproofError, Refused
from paneproof.jobs.context import Context
from paneproof.jobs.launch import labelled_pane
from paneproof.observe import dossier
from paneproof.observe.ledger import Ledger
from paneproof.observe.pane import look_at
from paneproof.proof import dispatch, rules
from paneproof.proof.evidence import (
    ABSENT,
    PENDING,
    Case,
    File,
    Json,
    Launch,
    Look,
    Subject,
    Vacancy,
    subject_of,
    verified_of,
)
from paneproof.proof.launch import nothing_is_left
from paneproof.proof.live import pane_is_gone
from paneproof.proof.origin import recorded_pids
from paneproof.proof.pane import visible_text
from paneproof.proof.policy import BOOTSTRAP
from paneproof.proof.processes import describe, holder_of
from paneproof.proof.verdict import Proof, Refusal, Verdict, refusals_in
from paneproof.store import flight
from paneproof.text.safe import quoted

_SETTLED = (dispatch.worker_is_disposable, dispatch.no_turn_started, dispatch.dispatch_is_open)


def waiting(ledger: Ledger) -> list[Json]:
    """Codex dispatches that never started a turn, and recoveries that never finished."""
    members = ledger.supervision.members
    return [row for row in ledger.dispatches.values() if _waits(ledger, members, row)]


def _waits(ledger: Ledger, members: dict[str, Json], row: Json) -> bool:
    outcome = ledger.outcome(row)
    if "dismissal" in row.get("paneproof", {}):
        return False
    if outcome is not ABSENT:
        return outcome["closure"] is None
    if row.get("provider") != "codex" or "worker_kind" not in row:
        return False
    unstarted = row["status"] == "applied" and (row.get("result") or {}).get("started") is False
    unsettled = members.get(row["id"], {}).get("active") and row.get("report") is None
    return row["status"] in PENDING or bool(unstarted and unsettled)


def require_waiting(ledger: Ledger, name: str) -> Json:
    """The dispatch's row. Raises with the reason if it is in flight or waits for nothing."""
    row = ledger.dispatch(name)
    if flight.is_marked(ledger.path, name):
        message = f"`apply` is still dispatching {quoted(name)}. Wait until it has finished."
        raise PaneproofError("usage_error", message)
    if _waits(ledger, ledger.supervision.members, row):
        return row
    case = ledger.case(unsigned_record(ledger, row))
    settled = Refusal(rules.ALREADY_SETTLED, f"The dispatch {quoted(name)} is settled.")
    raise Refused(refusals_in(checker(case) for checker in _SETTLED) or [settled])


def unsigned_record(ledger: Ledger, row: Json) -> Json:
    snapshot = dossier.path(ledger.path, row["id"], dossier.SNAPSHOT)
    return {"dispatch": row["id"], "evidence": snapshot}


def saved_snapshot(ledger: Ledger, row: Json) -> Json | None:
    """The receipt of the snapshot. It outlives the file, so no other can take that one's place."""
    return row.get("paneproof", {}).get("snapshot") or dossier.attested(ledger.path, row["id"])


def rehearse(context: Context, case: Case) -> tuple[Case, list[Verdict]]:
    """Run the checkers with the live screen in the place of a snapshot that nobody saved.

    Where there can be no failure to show, only the reason for that is given.
    """
    if case.dispatch["status"] == "reserved" or not case.subject.pane_id:
        message = "The dispatch stopped before its prompt was sent, so no draft can be shown."
        return case, [Refusal(rules.SEND_NOT_RECORDED, message)]
    look = look_at(context.herdr, case.subject, recorded_pids(case))
    if isinstance(look, Vacancy):
        return case, [pane_is_gone(look, case)]
    if look.agents:
        return case, [Refusal(rules.AGENT_PRESENT, "An agent is alive in the pane.")]
    if case.snapshot is ABSENT:
        text = visible_text(look)
        content = f"{text.rstrip()}\n".encode() if isinstance(text, str) else b""
        case = case._replace(snapshot=File(case.record["evidence"], content, time.time()))
    return case, BOOTSTRAP.check(case, look)


def pane_of(context: Context, row: Json) -> str:
    """A killed `apply` may not have recorded its pane. '' means that Herdr has none either."""
    return subject_of(row).pane_id or labelled_pane(context.herdr, row["agent"]) or ""


def check_gone(context: Context, row: Json) -> Verdict:
    """Whether nothing is left of the pane and the Codex of a dispatch in our own state."""
    shell, pid = row["paneproof"].get("shell"), verified_of(row).get("pid")
    subject = Subject(row["agent"], pane_of(context, row))
    look = look_at(context.herdr, subject, list(filter(None, [shell and shell["pid"], pid])))
    if isinstance(look, Look) and shell and look.pane["terminal_id"] != shell["terminal_id"]:
        # Another session, or this one after a restart, has given the id to another pane.
        look = Vacancy(subject, look.agents, look.processes, look.caller)
    verdict = nothing_is_left(look, Launch(subject, "codex", shell, None, watched=False))
    codex = holder_of(look, pid) if isinstance(verdict, Proof) else None
    if codex and row["paneproof"].get("process") == {"pid": codex.pid, "birth": codex.birth}:
        return Refusal(rules.AGENT_PRESENT, f"The worker, {describe([codex])}, outlives its pane.")
    return verdict
