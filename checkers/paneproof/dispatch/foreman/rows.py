"""Reads and makes the rows of the shared files, key for key as the foreman's."""

import os
from typing import TypeVar

from msgspec import convert, to_builtins

from paneproof.core.model import File, Json, Subject
from paneproof.dispatch.foreman.consistency import in_history

T = TypeVar("T")

PENDING = ("reserved", "sending", "sent_but_not_started")  # statuses that await a verdict
RESOLUTION = "Codex bootstrap not_sent: "  # the record's reason follows


def pane_id_of(dispatch: Json) -> str:
    """The dispatch's pane, or "" if none was recorded."""
    return (dispatch.get("observed_before") or {}).get("pane_id") or ""


def tier_of(dispatch: Json) -> Json:
    return dispatch.get("context_before_send", {}).get("tier") or {}


def verified_of(dispatch: Json) -> Json:
    """The Codex process that the dispatcher verified, or {} if it recorded no pid."""
    verified = tier_of(dispatch).get("verified") or {}
    return verified if verified.get("source") == "process_argv" else {}


def origin(dispatch: str, at: str, shell_pid: int, process: Json) -> Json:
    return {
        "schema_version": 1,
        "dispatch": dispatch,
        "at": at,
        "pane_id": process["pane_id"],
        "shell_pid": shell_pid,
        "process": process,
    }


def closure(subject: Subject, closed_now: bool) -> Json:
    pane_id, agent = subject.pane_id, subject.agent
    return {"pane_id": pane_id, "agent": agent, "closed": True, "replayed": not closed_now}


def add_event(state: Json, at: str, kind: str, dispatch: Json, **details: object) -> None:
    events = state["recovery"]["events"]
    sequence = in_history(state, "events") + len(events) + 1
    head = {"schema_version": 1, "sequence": sequence, "at": at, "kind": kind}
    details = {"dispatch": dispatch["id"], **details}
    events.append(head | {"task": dispatch["task"], "details": details})


def reconciliation_of(outcome: Json, at: str) -> Json:
    """What a dispatch's row says of the recovery that settled it."""
    given = {key: value for key, value in outcome["input"].items() if key != "origin_evidence"}
    return {
        "schema_version": 1,
        "at": at,
        "input": given | {"outcome": "not_sent"},
        "evidence_receipt": outcome["evidence"],
        "observed_state": "absent",
        "observed_session": None,
    }


def mark_not_sent(state: Json, dispatch: Json, outcome: Json, at: str) -> None:
    dispatch["status"] = "not_sent"
    dispatch["reconciliation"] = reconciliation = reconciliation_of(outcome, at)
    add_event(state, at, "dispatch_reconciled", dispatch, reconciliation=reconciliation)


def supervision_receipt(file: File) -> Json:
    """How the supervision file cites a file as evidence."""
    where = {"path": os.path.realpath(file.path), "size": len(file.content)}
    return {"schema_version": 1, **to_builtins(file.digest), **where}


def resolve(member: Json, at: str, words: str, evidence: list[Json]) -> None:
    """End a supervision member. That file takes no control character, though a record may."""
    member["active"] = False
    member["resolution"] = {
        "schema_version": 1,
        "at": at,
        "outcome": _plain(words),
        "evidence": [each for each in evidence if _plain(each["path"]) == each["path"]],
    }


def _plain(text: str) -> str:
    return "".join(" " if char < " " or "\ud800" <= char <= "\udfff" else char for char in text)


def optional(kind: type[T], value: object) -> T | None:
    """A typed value from a part of a row that has passed its schema, if the row has that part."""
    return None if value is None else convert(value, kind, strict=False)
