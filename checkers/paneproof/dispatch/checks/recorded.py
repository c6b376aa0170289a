"""Checkers of the state and the supervision file: nothing on record shows that work was done."""

from paneproof.core import rules
from paneproof.core.model import File, Observation, Unknown
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Place, Proved, Refusal, proves
from paneproof.dispatch.checks.evidence import FailedStart, Sighting


@proves("The worker is a Codex made for this one assignment")
def worker_is_disposable(evidence: FailedStart) -> Answer:
    provider = evidence.dispatch.provider
    if provider != "codex":
        return Refusal(rules.NOT_A_CODEX_WORKER, f"The provider is {quoted(provider)}, not Codex.")
    if evidence.dispatch.worker_kind is None:
        return Refusal(rules.NOT_A_CODEX_WORKER, "The worker is a standing one.")
    return Proved(worker_kind=evidence.dispatch.worker_kind)


@proves("The pane, process and prompt were recorded before the send")
def send_was_recorded(evidence: FailedStart) -> Answer:
    row = evidence.dispatch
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
def no_session_was_recorded(evidence: FailedStart) -> Answer:
    for key in evidence.dispatch.silent_on_session:
        return Refusal(rules.SESSION_RECORDED, f"`{key}` does not say if there was a session.")
    if evidence.dispatch.had_session or evidence.history.had_session:
        return Refusal(rules.SESSION_RECORDED, "The state records a Codex session for this worker.")
    return Proved()


@proves("No turn started")
def no_turn_started(evidence: FailedStart) -> Answer:
    if evidence.dispatch.started:
        return Refusal(rules.TURN_STARTED, "The dispatch records that a turn started.")
    if evidence.dispatch.status == "applied" and evidence.dispatch.started is None:
        return Refusal(rules.TURN_STARTED, "The dispatch was applied, with no word on its turn.")
    return Proved(started=evidence.dispatch.started)


@proves("The dispatch has not been settled in another way")
def dispatch_is_open(evidence: FailedStart) -> Answer:
    if evidence.dispatch.dismissed:
        return Refusal(rules.ALREADY_SETTLED, "The dispatch was dismissed, its work unknown.")
    if evidence.dispatch.status == "not_sent" and evidence.outcome is None:
        return Refusal(rules.ALREADY_SETTLED, "The dispatch is `not_sent`, but not by a recovery.")
    return Proved(status=evidence.dispatch.status)


@proves("The worker has no other history")
def worker_has_no_history(evidence: FailedStart) -> Answer:
    its_own = 1 if evidence.dispatch.has_result else 0
    if evidence.history.assignments > its_own:
        return Refusal(rules.WORKER_HAS_HISTORY, "The worker has another assignment.")
    # A retry reuses the name of an attempt that was never sent.
    for name, status in evidence.history.other_dispatches:
        if status != "not_sent":
            return Refusal(rules.WORKER_HAS_HISTORY, f"The worker also has {quoted(name)}.")
    return Proved(assignments=evidence.history.assignments)


@proves("The dispatch holds no report")
def no_report_was_recorded(evidence: FailedStart) -> Answer:
    for answer in evidence.dispatch.answers:
        return Refusal(rules.REPORT_RECORDED, f"The dispatch holds the worker's {answer}.")
    return Proved()


@proves("Nothing is at the report's path")
def no_report_exists(evidence: FailedStart) -> Answer:
    if evidence.member is None:
        return None
    if isinstance(evidence.report_exists, Unknown):
        return Refusal(rules.REPORT_EXISTS, f"A report may exist. {evidence.report_exists.reason}")
    if evidence.report_exists:
        return Refusal(rules.REPORT_EXISTS, f"There is a report at {evidence.member.report}.")
    return Proved(report=evidence.member.report)


@proves("The record is the one that began this recovery, if one has begun")
def record_is_unchanged(evidence: FailedStart) -> Answer:
    if evidence.outcome and evidence.outcome.record_sha256 != evidence.record.sha256:
        return Refusal(rules.RECORD_CHANGED, "This recovery was begun with another record.")
    return Proved(begun=evidence.outcome is not None)


@proves("The snapshot is the one first saved")
def snapshot_is_unchanged(evidence: FailedStart) -> Answer:
    if not isinstance(evidence.snapshot, File):
        return None
    now = evidence.snapshot.digest.sha256
    for witness in (evidence.dispatch, evidence.attestation, evidence.outcome):
        if witness and witness.snapshot and witness.snapshot.sha256 != now:
            message = f"The snapshot differs from the one recorded from {witness.snapshot.path}."
            return Refusal(rules.SNAPSHOT_REPLACED, message, Place(evidence.snapshot.path))
    return Proved(sha256=now)


@proves("Supervision enrolled the same agent, task and pane")
def worker_is_enrolled(evidence: FailedStart) -> Answer:
    member, dispatch = evidence.member, evidence.dispatch
    if member is None:
        return Refusal(rules.NOT_ENROLLED, "Supervision has no member for this dispatch.")
    for name, enrolled, wanted in (
        ("agent", member.agent, dispatch.agent),
        ("task", member.task, dispatch.task),
        ("pane", member.pane_id, dispatch.pane_id),
    ):
        if wanted and enrolled != wanted:
            message = f"Supervision has the {name} {quoted(enrolled)}, not {quoted(wanted)}."
            return Refusal(rules.ENROLMENT_DIFFERS, message)
    return Proved(agent=member.agent, task=member.task, pane=member.pane_id)


@proves("Supervision never saw a session, a report or work")
def no_work_was_observed(evidence: FailedStart) -> Answer:
    if evidence.member is None:
        return None
    for sighting in evidence.member.sightings:
        if sign := _sign_of_work(sighting):
            return Refusal(rules.WORK_OBSERVED, f"Supervision once saw {sign}.")
    return Proved(events=evidence.member.events)


def _sign_of_work(seen: Sighting) -> str | None:
    if seen.kind.startswith("identity") and seen.has_session:
        return "a Codex session"
    if seen.kind == "report" and seen.present:
        return "a report"
    if seen.kind == "lifecycle" and seen.status in ("working", "done"):
        return f"the worker {seen.status}"
    return None


@proves("Every supervision event of this worker is acknowledged")
def events_are_acknowledged(evidence: FailedStart) -> Answer:
    if evidence.member is None:
        return None
    return pending_events(evidence.member.unacknowledged) or Proved(events=evidence.member.events)


def pending_events(unacknowledged: tuple[str, ...]) -> Refusal | None:
    """Refuse if there are any such events."""
    message = f"Nobody has acknowledged {', '.join(unacknowledged[:9])}."
    return Refusal(rules.EVENTS_PENDING, message) if unacknowledged else None


@proves("The caller may act on this task")
def caller_has_authority(look: Observation, evidence: FailedStart) -> Answer:
    if evidence.foreman_sha256 not in (None, look.caller.identity_sha256):
        message = "This is a service task, and the caller is not its bound foreman."
        return Refusal(rules.CALLER_NOT_FOREMAN, message)
    return Proved(service=evidence.foreman_sha256 is not None)
