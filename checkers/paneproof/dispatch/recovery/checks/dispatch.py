"""Checkers of the state: nothing that was recorded about the dispatch speaks of work."""

from paneproof.core import rules
from paneproof.core.model import File, Unknown
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.recovery.case import Case


@proves("The worker is a Codex made for this one assignment")
def worker_is_disposable(case: Case) -> Answer:
    provider = case.dispatch.provider
    if provider != "codex":
        return Refusal(rules.NOT_A_CODEX_WORKER, f"The provider is {quoted(provider)}, not Codex.")
    if case.dispatch.worker_kind is None:
        return Refusal(rules.NOT_A_CODEX_WORKER, "The worker is a standing one.")
    return Proved(worker_kind=case.dispatch.worker_kind)


@proves("The pane, process and prompt were recorded before the send")
def send_was_recorded(case: Case) -> Answer:
    row = case.dispatch
    needed = {
        "pane": row.pane_id,
        "verified process": row.process,
        "model": row.model,
        "prompt hash": row.prompt_hash,
        "frozen files": row.common and row.brief,
    }
    if missing := [name for name, value in needed.items() if not value]:
        return Refusal(rules.SEND_NOT_RECORDED, f"The dispatch records no {', '.join(missing)}.")
    return Proved(prompt_hash=row.prompt_hash)


@proves("No Codex session existed before or after the send")
def no_session_was_recorded(case: Case) -> Answer:
    for key in case.dispatch.silent_on_session:
        return Refusal(rules.SESSION_RECORDED, f"`{key}` does not say if there was a session.")
    if case.dispatch.had_session or case.history.had_session:
        return Refusal(rules.SESSION_RECORDED, "The state records a Codex session for this worker.")
    return Proved()


@proves("No turn started")
def no_turn_started(case: Case) -> Answer:
    if case.dispatch.started:
        return Refusal(rules.TURN_STARTED, "The dispatch records that a turn started.")
    if case.dispatch.status == "applied" and case.dispatch.started is None:
        return Refusal(rules.TURN_STARTED, "The dispatch was applied, with no word on its turn.")
    return Proved(started=case.dispatch.started)


@proves("The dispatch has not been settled in another way")
def dispatch_is_open(case: Case) -> Answer:
    if case.dispatch.dismissed:
        return Refusal(rules.ALREADY_SETTLED, "The dispatch was dismissed, its work unknown.")
    if case.dispatch.status == "not_sent" and case.outcome is None:
        return Refusal(rules.ALREADY_SETTLED, "The dispatch is `not_sent`, but not by a recovery.")
    return Proved(status=case.dispatch.status)


@proves("The worker has no other history")
def worker_has_no_history(case: Case) -> Answer:
    its_own = 1 if case.dispatch.has_result else 0
    if case.history.assignments > its_own:
        return Refusal(rules.WORKER_HAS_HISTORY, "The worker has another assignment.")
    # A retry reuses the name of an attempt that was never sent.
    for name, status in case.history.other_dispatches:
        if status != "not_sent":
            return Refusal(rules.WORKER_HAS_HISTORY, f"The worker also has {quoted(name)}.")
    return Proved(assignments=case.history.assignments)


@proves("The dispatch holds no report")
def no_report_was_recorded(case: Case) -> Answer:
    for answer in case.dispatch.answers:
        return Refusal(rules.REPORT_RECORDED, f"The dispatch holds the worker's {answer}.")
    return Proved()


@proves("Nothing is at the report's path")
def no_report_exists(case: Case) -> Answer:
    if case.member is None:
        return None
    if isinstance(case.report_exists, Unknown):
        return Refusal(rules.REPORT_EXISTS, f"A report may exist. {case.report_exists.reason}")
    if case.report_exists:
        return Refusal(rules.REPORT_EXISTS, f"There is a report at {case.member.report}.")
    return Proved(report=case.member.report)


@proves("The record is the one that began this recovery, if one has begun")
def record_is_unchanged(case: Case) -> Answer:
    if case.outcome and case.outcome.record_sha256 != case.record.sha256:
        return Refusal(rules.RECORD_CHANGED, "This recovery was begun with another record.")
    return Proved(begun=case.outcome is not None)


@proves("The snapshot is the one first saved")
def snapshot_is_unchanged(case: Case) -> Answer:
    if not isinstance(case.snapshot, File):
        return None
    now = case.snapshot.digest.sha256
    for witness in (case.dispatch, case.attestation, case.outcome):
        if witness and witness.snapshot and witness.snapshot.sha256 != now:
            message = f"The snapshot differs from the one recorded from {witness.snapshot.path}."
            return Refusal(rules.SNAPSHOT_REPLACED, message, Place(case.snapshot.path))
    return Proved(sha256=now)
