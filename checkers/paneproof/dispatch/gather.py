"""Gathers the evidence of one dispatch from a state's rows and from the files that they name.

Nothing is decided here: each function only copies what a row says into a typed value.
"""

import re
from collections.abc import Sequence
from posixpath import basename

from msgspec import convert

from paneproof.core.errors import Refused
from paneproof.core.model import (
    ABSENT,
    Absent,
    File,
    FileDigest,
    Json,
    Root,
    Unknown,
    argv_digest,
    digest,
    sha256,
)
from paneproof.dispatch.checks.evidence import (
    AUTOMATIC_REASON,
    Attestation,
    Dispatch,
    FailedStart,
    Member,
    Origin,
    OriginArchive,
    Outcome,
    RecoveryRecord,
    SavedProcess,
    Sighting,
    Verified,
    WorkerPast,
)
from paneproof.dispatch.foreman.paths import our_folder
from paneproof.dispatch.foreman.rows import optional, pane_id_of, tier_of, verified_of
from paneproof.dispatch.foreman.state import State
from paneproof.host import documents, files
from paneproof.host.files import Locate, as_given
from paneproof.mux.herdr_replies import ListedProcess, saved_process_info

# The files in a dispatch's own folder.
SNAPSHOT, RECORD, ATTESTATION = "pane.txt", "record.json", "untouched.json"
_NO_PATH = Unknown("Supervision does not give its path.")
_BEFORE_THE_SEND = ("observed_before", "context_before_send")
_UNCHANGING = {"agent", "task", "role", "provider", "common", "brief", "result", *_BEFORE_THE_SEND}


def gather(state: State, record: Json, endings: Sequence[str] = ()) -> FailedStart:
    """Read the evidence files afresh. Raises `Refused` if the state has no such dispatch."""
    row, supervision, locate = state.dispatch(record["dispatch"]), state.supervision, state.locate
    name, member = row["id"], None
    if enrolled := supervision.members.get(name):
        member = member_of(enrolled, supervision.events(name), supervision.unacknowledged(name))
    others = [each for each in state.dispatches_of[row["agent"]] if each is not row]
    task = state.document["recovery"]["tasks"].get(row["task"], {})
    is_service = (task.get("authority") or {}).get("mode") == "service"
    foreman = (supervision.document.get("binding") or {}).get("identity", {})
    return FailedStart(
        record=record_of(record),
        dispatch=dispatch_of(row),
        snapshot=files.observe(record["evidence"], files.SNAPSHOT_LIMIT, locate),
        history=history_of(state.assignments_of.get(row["agent"], []), others),
        member=member,
        foreman_sha256=digest(foreman) if is_service else None,
        origin=origin_of(state.origin(row)),
        outcome=outcome_of(state.outcome(row)),
        common=files.observe(row.get("common"), files.FROZEN_LIMIT, locate),
        brief=files.observe(row.get("brief"), files.FROZEN_LIMIT, locate),
        origin_archive=read_origin_archive(record.get("origin_evidence"), locate),
        report_exists=files.presence(member.report, locate) if member else _NO_PATH,
        endings=tuple(endings),
        attestation=attestation_of(read_attestation(state.path, name, locate)),
    )


def record_of(record: Json) -> RecoveryRecord:
    vouched = record.get("reason") != AUTOMATIC_REASON
    return RecoveryRecord(
        digest(record), record["evidence"], record.get("origin_evidence"), vouched
    )


def dispatch_of(row: Json) -> Dispatch:
    tier, ours, result = tier_of(row), row.get("paneproof", {}), row.get("result") or {}
    seen = {key: row.get(key) or {} for key in _BEFORE_THE_SEND}
    return Dispatch(
        **{key: row[key] for key in ("id", "agent", "task", "role", "status")},
        provider=row.get("provider"),
        worker_kind=row.get("worker_kind"),
        common=row.get("common"),
        brief=row.get("brief"),
        model=tier.get("model"),
        effort=tier.get("effort"),
        prompt_hash=tier.get("prompt_hash"),
        sha256=digest({key: row[key] for key in _UNCHANGING & row.keys()}),
        pane_id=pane_id_of(row) or None,
        process=optional(Verified, verified_of(row) or None),
        silent_on_session=tuple(key for key in seen if "context_session" not in seen[key]),
        had_session=_any_has_session([*seen.values(), result]),
        has_result=bool(result),
        started=result.get("started"),
        answers=tuple(key for key in ("report", "refusal") if row.get(key) is not None),
        dismissed="dismissal" in ours,
        is_ours=bool(ours),
        process_birth=ours.get("process", {}).get("birth"),
        snapshot=optional(FileDigest, ours.get("snapshot")),
        mark=ours.get("mark"),
    )


def history_of(assignments: Sequence[Json], other_dispatches: Sequence[Json]) -> WorkerPast:
    others = tuple((row["id"], row["status"]) for row in other_dispatches)
    return WorkerPast(len(assignments), _any_has_session(assignments), others)


def _any_has_session(parts: Sequence[Json]) -> bool:
    return any(part.get("context_session") is not None for part in parts)


def member_of(member: Json, events: Sequence[Json], unacknowledged: tuple[str, ...]) -> Member:
    assignment = member["assignment"]
    identities = [assignment, *member["refinements"]]
    seen = [
        *(("identity", each) for each in identities),
        *member["observed"].items(),
        *((event["kind"].removesuffix("_observed"), event["data"]) for event in events),
    ]
    return Member(
        agent=assignment["agent"],
        task=assignment["task"],
        pane_id=identities[-1]["pane_id"],
        report=assignment["report"],
        sightings=tuple(_sighting(kind, data) for kind, data in seen),
        events=len(events),
        unacknowledged=unacknowledged,
    )


def _sighting(kind: str, data: Json) -> Sighting:
    status = status if isinstance(status := data.get("status"), str) else None
    return Sighting(kind, data.get("native_session") is not None, bool(data.get("present")), status)


def origin_of(row: Json | None) -> Origin | None:
    if row is None:
        return None
    shell = optional(Root, row.get("paneproof", {}).get("shell"))
    imported_from = optional(FileDigest, row.get("evidence"))
    return Origin(digest(row), int(row["shell_pid"]), shell, imported_from)


def outcome_of(row: Json | None) -> Outcome | None:
    if row is None:
        return None
    ours = row.get("paneproof", {})
    return Outcome(
        record_sha256=digest(row["input"]),
        origin_sha256=digest(row["origin"]),
        snapshot=convert(row["evidence"], FileDigest),
        shell=optional(Root, ours.get("shell")),
        screen_sha256=ours.get("screen_sha256"),
        closed=row["closure"] is not None,
    )


def attestation_of(word: Json | None) -> Attestation | None:
    """The file has a mark and a shell only if they could be had."""
    return optional(Attestation, word and {"mark": None, "shell": None} | word)


def read_origin_archive(path: str | None, locate: Locate) -> OriginArchive | Absent | Unknown:
    file = files.observe(path, files.SMALL_LIMIT, locate)
    if not isinstance(file, File):
        return file
    try:
        return origin_archive_of(file.digest, documents.load("process-info", file))
    except Refused as error:
        return Unknown(error.message)


def origin_archive_of(file: FileDigest, document: Json) -> OriginArchive:
    info = saved_process_info(document)
    assert info.shell_pid, "the schema requires it"
    group, listed = info.foreground_process_group_id, map(_saved_process, info.foreground_processes)
    return OriginArchive(file, info.pane_id, info.shell_pid, group, tuple(listed))


def _saved_process(process: ListedProcess) -> SavedProcess:
    """npm's launcher is `node <path>/codex ARGUMENTS`."""
    argv = process.argv or ()
    is_launcher = [basename(word).removesuffix(".js") for word in argv[:2]] == ["node", "codex"]
    passed_on = argv_digest(argv[2:]) if is_launcher else None
    return SavedProcess(process.pid, argv_digest(argv), passed_on)


def dispatch_file(state_path: str, dispatch: str, name: str) -> str:
    """An id can hold any character, so only a plain one names its folder as it is."""
    slug = re.sub(r"[^A-Za-z0-9-]+", "-", dispatch)[:48]
    folder = slug if slug == dispatch else f"{slug}.{sha256(dispatch.encode())[:12]}"
    return our_folder(state_path, "dispatches", folder, name)


def read_attestation(state_path: str, dispatch: str, locate: Locate = as_given) -> Json | None:
    """What `capture --untouched` recorded, if it took the snapshot."""
    file = files.read(dispatch_file(state_path, dispatch, ATTESTATION), files.SMALL_LIMIT, locate)
    return None if file is ABSENT else documents.load("attestation", file)
