"""Checks a record, with its state or alone, and the smaller files that stand alone."""

from collections.abc import Sequence
from typing import Any

from paneproof.errors import Refused
from paneproof.lint.kinds import Found
from paneproof.lint.section import BLOCKED, NEEDS_A_PANE, NEEDS_A_STATE, Section, fits
from paneproof.lint.state import State
from paneproof.observe import documents, files, ledger
from paneproof.observe.files import Locate
from paneproof.observe.probes import load_workers
from paneproof.proof import dispatch, origin, prompt, rules, snapshot
from paneproof.proof.evidence import ABSENT, Case, File, Json
from paneproof.proof.policy import BOOTSTRAP
from paneproof.proof.verdict import Place, Refusal, Unchecked

_OF_A_SNAPSHOT = (
    snapshot.snapshot_shows_failure,
    snapshot.snapshot_is_untouched,
    prompt.ending_is_known,
)
_OF_A_STATE = tuple(each for each in BOOTSTRAP.files if each not in _OF_A_SNAPSHOT)
_LIVE = BOOTSTRAP.pane + BOOTSTRAP.present
_VOUCHED = Unchecked("snapshot_is_the_vouched_one", "The snapshot is the one that was vouched for")


def dispatch_of(found: Found) -> str | None:
    name = found.content.get("dispatch") if isinstance(found.content, dict) else None
    return name if isinstance(name, str) else None


def check_record(
    found: Found, state: State | None, locate: Locate, endings: Sequence[str]
) -> Section:
    section = Section("record", Place(found.path), dispatch_of(found))
    record = _validated(found, section, state)
    if record is None:
        section.skip(BLOCKED, *BOOTSTRAP.files)
    elif state and state.sound and record["dispatch"] in state.books.dispatches:
        _check_with(state, record, section, endings)
    else:
        _check_alone(record, section, locate, endings)
        section.skip(BLOCKED if state else NEEDS_A_STATE, *_OF_A_STATE)
        if state and state.sound:
            try:
                state.books.dispatch(record["dispatch"])
            except Refused as error:
                place = Place(found.path, pointer="/dispatch")
                section.add([error.refusals[0]._replace(place=place)])
    section.skip(NEEDS_A_PANE, *_LIVE)
    return section


def _check_with(state: State, record: Json, section: Section, endings: Sequence[str]) -> None:
    try:
        case = state.books.case(record, endings)
    except Refused as error:
        section.add(error.refusals)
        section.skip(BLOCKED, *BOOTSTRAP.files)
        return
    if case.outcome is not ABSENT and case.outcome["closure"]:
        # As in a replay. By now the files may be gone, and a retry may have written the report.
        section.add([dispatch.record_is_unchanged(case)])
        rest = (each for each in BOOTSTRAP.files if each is not dispatch.record_is_unchanged)
        section.skip("the recovery is finished; see its receipt", *rest)
    else:
        section.add(state.placed(each, case) for each in BOOTSTRAP.check_files(case))


def _check_alone(record: Json, section: Section, locate: Locate, endings: Sequence[str]) -> None:
    case = _bare_case(record, endings)._replace(
        snapshot=files.observe(record["evidence"], files.SNAPSHOT_LIMIT, locate),
        origin_archive=ledger.origin_archive(record.get("origin_evidence"), locate),
    )
    section.add(checker(case) for checker in _OF_A_SNAPSHOT)
    section.add(filter(None, [origin.unreadable_archive(case)]))


def check_snapshot(found: Found, endings: Sequence[str]) -> Section:
    section = Section("snapshot", Place(found.path))
    case = _bare_case({"evidence": found.path}, endings)._replace(snapshot=found.content)
    section.add(checker(case) for checker in _OF_A_SNAPSHOT)
    section.skip("it needs the record and the state", *_OF_A_STATE)
    section.skip(NEEDS_A_PANE, *_LIVE)
    return section


def _bare_case(record: Json, endings: Sequence[str]) -> Case:
    """A case with no state behind it. Only the checkers of the snapshot may see it."""
    unknown: Any = dict.fromkeys(Case._fields, ABSENT)
    return Case(**unknown)._replace(record=record, dispatch={"agent": ""}, endings=tuple(endings))


def check_document(found: Found, locate: Locate) -> Section:
    """A file that allows little more than its schema."""
    section = Section(found.kind, Place(found.path))
    document = _validated(found, section)
    if found.kind == "process-info":
        section.skip("it needs the record and the state", origin.origin_is_known)
    elif found.kind == "config" and document:
        try:
            load_workers(found.path, locate)
        except Refused as error:
            section.add(error.refusals)
    elif found.kind == "attestation" and document:
        _check_attestation(document, section, locate)
    return section


def _check_attestation(word: Json, section: Section, locate: Locate) -> None:
    file = files.observe(word["snapshot"]["path"], files.SNAPSHOT_LIMIT, locate)
    if not isinstance(file, File):
        section.skip(BLOCKED, _VOUCHED)
        return
    message = f"The snapshot differs from the one that {section.place.path} vouches for."
    refusal = Refusal(rules.SNAPSHOT_REPLACED, message, Place(file.path))
    section.settle(_VOUCHED, [] if file.receipt == word["snapshot"] else [refusal])


def _validated(found: Found, section: Section, state: State | None = None) -> Json | None:
    try:
        if isinstance(found.content, Refused):
            raise found.content
        if state:
            document = state.books.record_in(found.content, found.path)
        else:
            document = documents.validated(found.kind, found.content, found.path)
    except Refused as error:
        section.add(error.refusals)
        return None
    section.settle(fits(found.kind), [])
    return document
