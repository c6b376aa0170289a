"""Checks a record, with its state or alone, and the smaller files that stand alone."""

from collections.abc import Sequence

from msgspec.structs import replace

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import Absent, File, FileDigest, Json, Unknown
from paneproof.core.verdict import Checker, Place, Refusal, Unchecked
from paneproof.dispatch.foreman import consistency
from paneproof.dispatch.foreman.config import load_config, not_supported
from paneproof.dispatch.recovery.case import Case, Dispatch
from paneproof.dispatch.recovery.checks import dispatch, origin, prompt, snapshot
from paneproof.dispatch.recovery.gather import gather, read_origin_archive, record_of
from paneproof.dispatch.recovery.policy import FAILED_START
from paneproof.host import files
from paneproof.host.files import Locate
from paneproof.lint.kinds import Found
from paneproof.lint.section import BLOCKED, NEEDS_A_PANE, NEEDS_A_STATE, Section, fits
from paneproof.lint.state import LintedState

_OF_A_SNAPSHOT = (
    snapshot.snapshot_shows_failure,
    snapshot.snapshot_is_untouched,
    prompt.ending_is_known,
)
_OF_A_STATE = tuple(each for each in FAILED_START.files if each not in _OF_A_SNAPSHOT)
_LIVE: tuple[Checker[...], ...] = (*FAILED_START.pane, *FAILED_START.present)
_LAUNCHABLE = Unchecked("worker_kind_is_valid", "The worker kind can be probed")
_VOUCHED = Unchecked("snapshot_is_the_vouched_one", "The snapshot is the one that was vouched for")


def dispatch_of(found: Found) -> str | None:
    name = found.content.get("dispatch") if isinstance(found.content, dict) else None
    return name if isinstance(name, str) else None


def check_record(
    found: Found, state: LintedState | None, locate: Locate, endings: Sequence[str]
) -> Section:
    section = Section("record", Place(found.path), dispatch_of(found))
    record = _validated(found, section, state)
    if record is None:
        section.skip(BLOCKED, *FAILED_START.files)
    elif state and state.sound and record["dispatch"] in state.content.dispatches:
        _check_with(state, record, section, endings)
    else:
        _check_alone(record, section, locate, endings)
        section.skip(BLOCKED if state else NEEDS_A_STATE, *_OF_A_STATE)
        if state and state.sound:
            try:
                state.content.dispatch(record["dispatch"])
            except Refused as error:
                place = Place(found.path, pointer="/dispatch")
                section.add([error.refusals[0]._replace(place=place)])
    section.skip(NEEDS_A_PANE, *_LIVE)
    return section


def _check_with(state: LintedState, record: Json, section: Section, endings: Sequence[str]) -> None:
    try:
        case = gather(state.content, record, endings)
    except Refused as error:
        section.add(error.refusals)
        section.skip(BLOCKED, *FAILED_START.files)
        return
    if case.outcome and case.outcome.closed:
        # As in a replay. By now the files may be gone, and a retry may have written the report.
        section.add([dispatch.record_is_unchanged(case)])
        rest = (each for each in FAILED_START.files if each is not dispatch.record_is_unchanged)
        section.skip("the recovery is finished; see its receipt", *rest)
    else:
        section.add(state.placed(each, case) for each in FAILED_START.check_files(case))


def _check_alone(record: Json, section: Section, locate: Locate, endings: Sequence[str]) -> None:
    case = _bare_case(
        record, files.observe(record["evidence"], files.SNAPSHOT_LIMIT, locate), endings
    )
    case = replace(case, origin_archive=read_origin_archive(case.record.origin_evidence, locate))
    section.add(checker(case) for checker in _OF_A_SNAPSHOT)
    section.add(filter(None, [origin.unreadable_archive(case)]))


def check_snapshot(found: Found, endings: Sequence[str]) -> Section:
    section = Section("snapshot", Place(found.path))
    case = _bare_case({"evidence": found.path}, found.content, endings)
    section.add(checker(case) for checker in _OF_A_SNAPSHOT)
    section.skip("it needs the record and the state", *_OF_A_STATE)
    section.skip(NEEDS_A_PANE, *_LIVE)
    return section


def of_a_settled_dispatch(found: Found, name: str) -> Section:
    """What kept a dispatch from its recovery stays in its folder, and is no longer a finding."""
    section = Section(found.kind, Place(found.path), name)
    section.skip("the dispatch is settled", *_OF_A_SNAPSHOT)
    return section


def _bare_case(record: Json, saved: File | Absent | Unknown, endings: Sequence[str]) -> Case:
    """A case with no state behind it. Only the checkers of the snapshot may see it."""
    nobody = Dispatch(id="", agent="", task="", role="", status="", sha256="")
    return Case(record_of(record), nobody, saved, endings=tuple(endings))


def check_document(found: Found, locate: Locate) -> Section:
    """A file that allows little more than its schema."""
    section = Section(found.kind, Place(found.path))
    document = _validated(found, section)
    if found.kind == "process-info":
        section.skip("it needs the record and the state", origin.origin_is_known)
    elif found.kind == "config" and document:
        try:
            for name, kind in load_config(found.path, locate).unsupported.items():
                section.skip(not_supported(name, kind), _LAUNCHABLE)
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
    section.prove_unless(
        _VOUCHED, [] if file.digest == FileDigest(**word["snapshot"]) else [refusal]
    )


def _validated(found: Found, section: Section, state: LintedState | None = None) -> Json | None:
    try:
        if isinstance(found.content, Refused):
            raise found.content
        if state:
            document = state.content.checked_record(found.content, found.path)
        else:
            document = consistency.validated(found.kind, found.content, found.path)
    except Refused as error:
        section.add(error.refusals)
        return None
    section.prove_unless(fits(found.kind), [])
    return document
