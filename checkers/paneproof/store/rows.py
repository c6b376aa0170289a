"""The rows that a bootstrap recovery adds to the shared files, key for key as the foreman's."""

import os
import re

from paneproof.proof.evidence import ABSENT, Case, File, Json, OriginArchive, Subject, verified_of

RESOLUTION = "Codex bootstrap not_sent: "  # the record's reason follows


def origin(dispatch: str, at: str, shell_pid: int, process: Json) -> Json:
    return {
        "schema_version": 1,
        "dispatch": dispatch,
        "at": at,
        "pane_id": process["pane_id"],
        "shell_pid": shell_pid,
        "process": process,
    }


def outcome(case: Case, at: str, pane_sha256: str) -> Json:
    """A new outcome. Its origin is the recorded one, or else is built from the archive."""
    assert isinstance(case.snapshot, File), "the proofs come first"
    name, launch = case.dispatch["id"], case.origin
    if launch is ABSENT:
        assert isinstance(case.origin_archive, OriginArchive)
        shell_pid = int(case.origin_archive.process_info["shell_pid"])
        launch = origin(name, at, shell_pid, verified_of(case.dispatch))
        launch["evidence"] = case.origin_archive.receipt
    return {
        "schema_version": 1,
        "dispatch": name,
        "at": at,
        "input": case.record,
        "evidence": case.snapshot.receipt,
        "origin": launch,
        "historical_status": case.dispatch["status"],
        "pane_sha256": pane_sha256,
        "closure": None,
    }


def closure(subject: Subject, closed_now: bool) -> Json:
    pane_id, agent = subject.pane_id, subject.agent
    return {"pane_id": pane_id, "agent": agent, "closed": True, "replayed": not closed_now}


def add_event(state: Json, at: str, kind: str, dispatch: Json, **details: object) -> None:
    events = state["recovery"]["events"]
    head = {"schema_version": 1, "sequence": len(events) + 1, "at": at, "kind": kind}
    events.append(
        head | {"task": dispatch["task"], "details": {"dispatch": dispatch["id"], **details}}
    )


def reconciliation_of(outcome: Json, at: str) -> Json:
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
    path = os.path.realpath(file.path)
    return {"schema_version": 1, **file.receipt, "path": path, "size": len(file.content)}


def resolve(member: Json, at: str, words: str, evidence: list[Json]) -> None:
    """The supervision file takes no control character, though the foreman's records may."""
    control = r"[\x00-\x1f\ud800-\udfff]"
    member["active"] = False
    member["resolution"] = {
        "schema_version": 1,
        "at": at,
        "outcome": re.sub(control, " ", words),
        "evidence": [each for each in evidence if not re.search(control, each["path"])],
    }
