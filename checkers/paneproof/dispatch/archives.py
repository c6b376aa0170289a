"""Reads an archive of any released version, as the evidence that today's checkers take."""

from typing import Any

from msgspec import convert

from paneproof.agents.commands import read_command
from paneproof.core.model import (
    ABSENT,
    Absent,
    Caller,
    File,
    FileDigest,
    Json,
    Look,
    Observation,
    Process,
    Screen,
    Subject,
    Unknown,
    Vacancy,
    digest,
)
from paneproof.core.policy import Policy
from paneproof.dispatch import gather
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.checks.started import PROBE, UNUSED_AGENT, UNUSED_PANE, Probe, UnusedPane
from paneproof.dispatch.foreman.gate import probe_of
from paneproof.dispatch.policy import FAILED_START
from paneproof.executor.archive import Archive, read_archive
from paneproof.mux.herdr_replies import PaneRecord, ProcessInfo, Snapshot, Workspace, pane_of
from paneproof.panes.policy import ANY_PANE
from paneproof.panes.sleep import SLEEP

POLICIES: dict[str, Policy[Any]] = {
    policy.name: policy
    for policy in (ANY_PANE, SLEEP, FAILED_START, PROBE, UNUSED_PANE, UNUSED_AGENT)
}
# The obligations that older archives give under another name.
RENAMED = {
    "agent_is_the_probe": "agent_is_the_bound_one",
    "process_is_the_probes": "process_is_the_bound_one",
    "session_is_the_probes": "session_is_the_bound_one",
    "probe_is_gone": "agent_is_gone",
}


def read_any_archive(document: Json) -> Archive:
    """`document` fits the schema. Raises if it does not hold the evidence of its job."""
    policy, saved, version = POLICIES[document["job"]], document["case"], document["schema_version"]
    if version == 1:
        read = {"bootstrap": _failed_start, "probe": _probe, "launch": _unused_pane}[policy.name]
        return Archive(document, policy, read(saved), look_of(document["look"]))
    if version == 2 and (member := saved.get("member")):  # It left out what was false or null.
        unseen = {"has_session": False, "present": False, "status": None}
        member["sightings"] = [unseen | each for each in member["sightings"]]
    return read_archive(document, policy)


# The rest of this module reads version 1, which kept rows and Herdr's replies as they came.


def look_of(saved: Json) -> Observation:
    """The observation in an archive of version 1."""
    subject, caller = convert(saved["subject"], Subject), saved["caller"]
    agents = tuple(each.registration() for each in convert(saved["agents"], list[PaneRecord]))
    who = Caller(tuple(caller["pids"]), caller["pane_id"], digest(caller["identity"]))
    if "pane" not in saved:
        return Vacancy(subject, agents, _table(saved["processes"], None), who)
    info = None if _unknown(saved["foreground"]) else convert(saved["foreground"], ProcessInfo)
    if info and info.foreground_processes and not info.foreground_process_group_id:
        info.foreground_process_group_id = info.foreground_processes[0].pid
    workspaces = convert(saved["workspaces"], list[Workspace])
    pane = pane_of(
        subject.pane_id, convert(saved["pane"], PaneRecord), Snapshot(tuple(workspaces), ()), info
    )
    screen = _unknown(saved["screen"]) or convert(saved["screen"], Screen)
    return Look(subject, agents, _table(saved["processes"], info), who, pane, screen)


def _table(saved: Any, info: ProcessInfo | None) -> tuple[Process, ...] | Unknown:
    """Version 1 kept no process groups, but Herdr's list says who was in the foreground."""
    listed = info.foreground_processes if info else ()
    groups = {each.pid: info.foreground_process_group_id for each in listed if info}
    return _unknown(saved) or tuple(
        convert(
            each | {"group": groups.get(each["pid"], 0), "command": read_command(each["argv"])},
            Process,
        )
        for each in saved
    )


def _failed_start(saved: Json) -> FailedStart:
    member, events, archive = _present(saved["member"]), saved["events"], saved["origin_archive"]
    pending = tuple(each["id"] for each in events if each["id"] not in saved["acknowledged"])
    attested = saved.get("attested")
    return FailedStart(
        record=gather.record_of(saved["record"]),
        dispatch=gather.dispatch_of(saved["dispatch"]),
        snapshot=_file(saved["snapshot"]),
        history=gather.history_of(saved["assignments"], saved["other_dispatches"]),
        member=gather.member_of(member, events, pending) if member else None,
        foreman_sha256=None if saved["foreman"] is None else digest(saved["foreman"]),
        origin=gather.origin_of(_present(saved["origin"])),
        outcome=gather.outcome_of(_present(saved["outcome"])),
        common=_file(saved["common"]),
        brief=_file(saved["brief"]),
        origin_archive=_missing(archive)
        or gather.origin_archive_of(
            convert(archive["receipt"], FileDigest), archive["process_info"]
        ),
        report_exists=_unknown(saved["report"]) or saved["report"] != ABSENT.value,
        endings=tuple(saved["endings"]),
        attestation=gather.attestation_of(attested and {"snapshot": attested}),
    )


def _probe(saved: Json) -> Probe:
    worker = _present(saved["worker"])
    return probe_of(saved["row"], saved["config_path"], worker, watched=saved["watched"])


def _unused_pane(saved: Json) -> UnusedPane:
    """Only `apply` archived a pane that it had watched."""
    return convert(saved | {"dispatched": saved["watched"]}, UnusedPane)


def _file(saved: Any) -> File | Absent | Unknown:
    return _missing(saved) or convert(saved, File)


def _present(saved: Any) -> Json | None:
    return None if saved == ABSENT.value else saved


def _missing(saved: Any) -> Absent | Unknown | None:
    return ABSENT if saved == ABSENT.value else _unknown(saved)


def _unknown(saved: Any) -> Unknown | None:
    return Unknown(saved["unknown"]) if isinstance(saved, dict) and "unknown" in saved else None
