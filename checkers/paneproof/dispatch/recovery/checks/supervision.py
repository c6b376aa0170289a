"""Checkers of the supervision file: no watcher ever saw this worker work."""

from paneproof.core import rules
from paneproof.core.model import Observation
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.dispatch.recovery.case import Case, Sighting


@proves("Supervision enrolled the same agent, task and pane")
def worker_is_enrolled(case: Case) -> Answer:
    member, dispatch = case.member, case.dispatch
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
def no_work_was_observed(case: Case) -> Answer:
    if case.member is None:
        return None
    for sighting in case.member.sightings:
        if sign := _sign_of_work(sighting):
            return Refusal(rules.WORK_OBSERVED, f"Supervision once saw {sign}.")
    return Proved(events=case.member.events)


def _sign_of_work(seen: Sighting) -> str | None:
    if seen.kind.startswith("identity") and seen.has_session:
        return "a Codex session"
    if seen.kind == "report" and seen.present:
        return "a report"
    if seen.kind == "lifecycle" and seen.status in ("working", "done"):
        return f"the worker {seen.status}"
    return None


@proves("Every supervision event of this worker is acknowledged")
def events_are_acknowledged(case: Case) -> Answer:
    if case.member is None:
        return None
    return pending_events(case.member.unacknowledged) or Proved(events=case.member.events)


def pending_events(unacknowledged: tuple[str, ...]) -> Refusal | None:
    """Refuse if there are any such events."""
    message = f"Nobody has acknowledged {', '.join(unacknowledged[:9])}."
    return Refusal(rules.EVENTS_PENDING, message) if unacknowledged else None


@proves("The caller may act on this task")
def caller_has_authority(look: Observation, case: Case) -> Answer:
    if case.foreman_sha256 not in (None, look.caller.identity_sha256):
        message = "This is a service task, and the caller is not its bound foreman."
        return Refusal(rules.CALLER_NOT_FOREMAN, message)
    return Proved(service=case.foreman_sha256 is not None)
