"""Checkers of the supervision file: no watcher ever saw this worker work."""

from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Case, Json, Look, Vacancy
from paneproof.proof.verdict import Finding, Refusal, proves
from paneproof.text.safe import quoted


@proves("Supervision enrolled the same agent, task and pane")
def worker_is_enrolled(case: Case) -> Finding:
    if case.member is ABSENT:
        return Refusal(rules.NOT_ENROLLED, "Supervision has no member for this dispatch.")
    assignment = case.member["assignment"]
    latest = [assignment, *case.member["refinements"]][-1]
    enrolled = {"agent": assignment["agent"], "task": assignment["task"], "pane": latest["pane_id"]}
    expected = case.subject.agent, case.dispatch["task"], case.subject.pane_id
    for (name, value), wanted in zip(enrolled.items(), expected, strict=True):
        if wanted and value != wanted:
            message = f"Supervision has the {name} {quoted(value)}, not {quoted(wanted)}."
            return Refusal(rules.ENROLMENT_DIFFERS, message)
    return enrolled


@proves("Supervision never saw a session, a report or work")
def no_work_was_observed(case: Case) -> Finding:
    if case.member is ABSENT:
        return None
    seen = [
        *(("identity", each) for each in (case.member["assignment"], *case.member["refinements"])),
        *case.member["observed"].items(),
        *((event["kind"].removesuffix("_observed"), event["data"]) for event in case.events),
    ]
    for kind, data in seen:
        if sign := _sign_of_work(kind, data):
            return Refusal(rules.WORK_OBSERVED, f"Supervision once saw {sign}.")
    return {"events": len(case.events)}


def _sign_of_work(kind: str, data: Json) -> str | None:
    if kind.startswith("identity") and data.get("native_session") is not None:
        return "a Codex session"
    if kind == "report" and data.get("present"):
        return "a report"
    if kind == "lifecycle" and data.get("status") in ("working", "done"):
        return f"the worker {data['status']}"
    return None


@proves("Every supervision event of this worker is acknowledged")
def events_are_acknowledged(case: Case) -> Finding:
    if case.member is ABSENT:
        return None
    return pending_events(case.events, case.acknowledged) or {"events": len(case.events)}


def pending_events(events: tuple[Json, ...], acknowledged: tuple[str, ...]) -> Refusal | None:
    handled = set(acknowledged)
    if pending := [event["id"] for event in events if event["id"] not in handled]:
        return Refusal(rules.EVENTS_PENDING, f"Nobody has acknowledged {', '.join(pending[:9])}.")
    return None


@proves("The caller may act on this task")
def caller_has_authority(look: Look | Vacancy, case: Case) -> Finding:
    if case.foreman is not None and case.foreman != look.caller.identity:
        message = "This is a service task, and the caller is not its bound foreman."
        return Refusal(rules.CALLER_NOT_FOREMAN, message)
    return {"service": case.foreman is not None}
