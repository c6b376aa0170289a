"""Checkers of the state: nothing that was recorded about the dispatch speaks of work."""

from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Case, File, Unknown, tier_of, verified_of
from paneproof.proof.verdict import Finding, Place, Refusal, proves
from paneproof.text.safe import quoted


@proves("The worker is a Codex made for this one assignment")
def worker_is_disposable(case: Case) -> Finding:
    provider = case.dispatch.get("provider")
    if provider != "codex":
        return Refusal(rules.NOT_A_CODEX_WORKER, f"The provider is {quoted(provider)}, not Codex.")
    if "worker_kind" not in case.dispatch:
        return Refusal(rules.NOT_A_CODEX_WORKER, "The worker is a standing one.")
    return {"worker_kind": case.dispatch["worker_kind"]}


@proves("The pane, process and prompt were recorded before the send")
def send_was_recorded(case: Case) -> Finding:
    row, tier = case.dispatch, tier_of(case.dispatch)
    needed = {
        "pane": case.subject.pane_id,
        "verified process": verified_of(row),
        "model": tier.get("model"),
        "prompt hash": tier.get("prompt_hash"),
        "frozen files": row.get("common") and row.get("brief"),
    }
    if missing := [name for name, value in needed.items() if not value]:
        return Refusal(rules.SEND_NOT_RECORDED, f"The dispatch records no {', '.join(missing)}.")
    return {"prompt_hash": tier["prompt_hash"]}


@proves("No Codex session existed before or after the send")
def no_session_was_recorded(case: Case) -> Finding:
    for key in ("observed_before", "context_before_send"):
        if "context_session" not in (case.dispatch.get(key) or {}):
            return Refusal(rules.SESSION_RECORDED, f"`{key}` does not say if there was a session.")
    parts = [case.dispatch.get(key) for key in ("observed_before", "context_before_send", "result")]
    if any(
        part and part.get("context_session") is not None for part in (*parts, *case.assignments)
    ):
        return Refusal(rules.SESSION_RECORDED, "The state records a Codex session for this worker.")
    return {}


@proves("No turn started")
def no_turn_started(case: Case) -> Finding:
    status, started = case.dispatch["status"], (case.dispatch.get("result") or {}).get("started")
    if started:
        return Refusal(rules.TURN_STARTED, "The dispatch records that a turn started.")
    if status == "applied" and started is None:
        return Refusal(rules.TURN_STARTED, "The dispatch was applied, with no word on its turn.")
    return {"started": started}


@proves("The dispatch has not been settled in another way")
def dispatch_is_open(case: Case) -> Finding:
    if "dismissal" in case.dispatch.get("paneproof", {}):
        return Refusal(rules.ALREADY_SETTLED, "The dispatch was dismissed, its work unknown.")
    if case.dispatch["status"] == "not_sent" and case.outcome is ABSENT:
        return Refusal(rules.ALREADY_SETTLED, "The dispatch is `not_sent`, but not by a recovery.")
    return {"status": case.dispatch["status"]}


@proves("The worker has no other history")
def worker_has_no_history(case: Case) -> Finding:
    if len(case.assignments) > bool(case.dispatch.get("result")):
        return Refusal(rules.WORKER_HAS_HISTORY, "The worker has another assignment.")
    # A retry reuses the name of an attempt that was never sent.
    for other in case.other_dispatches:
        if other["status"] != "not_sent":
            return Refusal(rules.WORKER_HAS_HISTORY, f"The worker also has {quoted(other['id'])}.")
    return {"assignments": len(case.assignments)}


@proves("The dispatch holds no report")
def no_report_was_recorded(case: Case) -> Finding:
    for key in ("report", "refusal"):
        if case.dispatch.get(key) is not None:
            return Refusal(rules.REPORT_RECORDED, f"The dispatch holds the worker's {key}.")
    return {}


@proves("Nothing is at the report's path")
def no_report_exists(case: Case) -> Finding:
    if case.member is ABSENT:
        return None
    if isinstance(case.report, Unknown):
        return Refusal(rules.REPORT_EXISTS, f"A report may exist. {case.report.unknown}")
    if case.report is not ABSENT:
        return Refusal(rules.REPORT_EXISTS, f"There is a report at {case.report}.")
    return {"report": case.member["assignment"]["report"]}


@proves("The record is the one that began this recovery, if one has begun")
def record_is_unchanged(case: Case) -> Finding:
    if case.outcome is not ABSENT and case.outcome["input"] != case.record:
        return Refusal(rules.RECORD_CHANGED, "This recovery was begun with another record.")
    return {"begun": case.outcome is not ABSENT}


@proves("The snapshot is the one first saved")
def snapshot_is_unchanged(case: Case) -> Finding:
    if not isinstance(case.snapshot, File):
        return None
    now = case.snapshot.receipt["sha256"]
    earlier = (
        case.dispatch.get("paneproof", {}).get("snapshot"),
        case.attested,
        None if case.outcome is ABSENT else case.outcome["evidence"],
    )
    for receipt in earlier:
        if receipt and receipt["sha256"] != now:
            message = f"The snapshot differs from the one recorded from {receipt['path']}."
            return Refusal(rules.SNAPSHOT_REPLACED, message, Place(case.snapshot.path))
    return {"sha256": now}
