"""Checks a record or a retained probe, with its state or alone, and the files that stand alone."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from paneproof.agents import PROBED_KINDS
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import ABSENT, File, FileDigest, Json
from paneproof.core.verdict import Checker, Place, Refusal, Unchecked
from paneproof.dispatch import advice
from paneproof.dispatch.checks import origin, prompt
from paneproof.dispatch.checks.recorded import record_is_unchanged
from paneproof.dispatch.checks.screen import snapshot_is_untouched, snapshot_shows_failure
from paneproof.dispatch.checks.started import PROBE
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import consistency
from paneproof.dispatch.foreman.config import load_config, load_workers, not_supported
from paneproof.dispatch.foreman.gate import probe_of
from paneproof.dispatch.foreman.state import State, Supervision
from paneproof.dispatch.gather import gather
from paneproof.dispatch.policy import FAILED_START
from paneproof.host import files
from paneproof.host.files import Locate
from paneproof.lint.files import Found, Tree
from paneproof.lint.report import BLOCKED, NEEDS_A_PANE, NEEDS_A_STATE, Section, fits
from paneproof.lint.state import LintedState

_OF_A_SNAPSHOT = (
    snapshot_shows_failure,
    snapshot_is_untouched,
    prompt.ending_is_known,
)
_OF_A_STATE = tuple(each for each in FAILED_START.files if each not in _OF_A_SNAPSHOT)
_LIVE: tuple[Checker[...], ...] = (*FAILED_START.pane, *FAILED_START.present)
_NEEDS_A_RECORD = "it needs the record and the state"
_LAUNCHABLE = Unchecked("worker_kind_is_valid", "The worker kind can be probed")
_VOUCHED = Unchecked("snapshot_is_the_vouched_one", "The snapshot is the one that was vouched for")


def named_dispatch(found: Found) -> str | None:
    name = found.content.get("dispatch") if isinstance(found.content, dict) else None
    return name if isinstance(name, str) else None


def check_record(
    found: Found, state: LintedState | None, locate: Locate, endings: Sequence[str]
) -> Section:
    section = Section("record", Place(found.path), named_dispatch(found))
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
        evidence = gather(state.content, record, endings)
    except Refused as error:
        section.add(error.refusals)
        section.skip(BLOCKED, *FAILED_START.files)
        return
    if evidence.outcome and evidence.outcome.closed:
        # As in a replay. By now the files may be gone, and a retry may have written the report.
        section.add([record_is_unchanged(evidence)])
        rest = (each for each in FAILED_START.files if each is not record_is_unchanged)
        section.skip("the recovery is finished; see its receipt", *rest)
    else:
        section.add(state.placed(each, evidence) for each in FAILED_START.check_files(evidence))


def _check_alone(record: Json, section: Section, locate: Locate, endings: Sequence[str]) -> None:
    """With no state, the dispatch is a blank one. The checkers of the snapshot need no more."""
    row = dict.fromkeys(("id", "agent", "task", "role", "status"), "")
    document = {"recovery": {"dispatches": [row], "tasks": {}}}
    blank = State(os.devnull, document, ABSENT, Supervision(os.devnull, ABSENT), locate)
    evidence = gather(blank, record | {"dispatch": ""}, endings)
    section.add(checker(evidence) for checker in _OF_A_SNAPSHOT)
    section.add(filter(None, [origin.unreadable_archive(evidence)]))


def check_snapshot(found: Found, locate: Locate, endings: Sequence[str]) -> Section:
    section = Section("snapshot", Place(found.path))
    _check_alone({"evidence": found.path}, section, locate, endings)
    section.skip(_NEEDS_A_RECORD, *_OF_A_STATE)
    section.skip(NEEDS_A_PANE, *_LIVE)
    return section


def of_a_settled_dispatch(found: Found, name: str) -> Section:
    """What kept a dispatch from its recovery stays in its folder, and is no longer a finding."""
    section = Section(found.kind, Place(found.path), name)
    section.skip("the dispatch is settled", *_OF_A_SNAPSHOT)
    return section


def check_document(found: Found, locate: Locate) -> Section:
    """For a file of which little can be checked beyond its schema."""
    section = Section(found.kind, Place(found.path))
    document = _validated(found, section)
    if found.kind == "process-info":
        section.skip(_NEEDS_A_RECORD, origin.origin_is_known)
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
    is_same = file.digest == FileDigest(**word["snapshot"])
    section.prove_unless(_VOUCHED, None if is_same else refusal)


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
    section.prove_unless(fits(found.kind))
    return document


def check_pending(state: LintedState, config: str | None, tree: Tree) -> Iterator[Section]:
    """Without `config`, each probe is held to the file that it was launched from, if it is here."""

    @cache
    def workers_in(path: str) -> dict[str, Json] | Refused:
        try:
            return load_workers(path, tree.locate)
        except Refused as error:
            return error

    for index, row in enumerate(state.probes):
        if row["status"] != "pending":
            continue
        section = Section("probe", state.probe_place(index), row["agent"])
        original = os.path.join("/", row["config_path"])  # Never relative: see `Rooted`.
        if row["kind"] not in PROBED_KINDS:
            section.skip(not_supported(row["worker_kind"], row["kind"]), *PROBE.files)
        elif not config and files.presence(original, tree.locate) is not True:
            section.skip("it needs the config (--config)", *PROBE.files)
        elif isinstance(workers := workers_in(config or original), Refused):
            section.add(workers.refusals)
            section.skip(BLOCKED, *PROBE.files)
        else:
            # A copy outside --root has no path to compare.
            moved = config and os.path.isabs(config) and config != tree.canonical(original)
            path = config if config and moved else row["config_path"]
            section.add(PROBE.check_files(probe_of(row, path, workers.get(row["worker_kind"]))))
        section.skip(NEEDS_A_PANE, *PROBE.pane, *PROBE.present)
        yield section


def add_remedies(section: Section, name: str | None, state: LintedState | None) -> None:
    """Add a dispatch's own ways out. With no state that has it, at most its id is known."""
    if not any(each.rule.remedy for each in section.refused):
        return
    error = Refused(section.refused)
    if name and state and name in state.content.dispatches:
        with suppress(PaneproofError):  # No command would take such a path.
            context = Context(state=state.path, config=os.devnull)
            advice.for_dispatch(error, context, name, is_ours=state.is_ours)
    word = shlex.quote(name) if name and not name.startswith("-") else "DISPATCH"
    advice.add_remedies(error, lambda remedy: remedy.in_general(word))
    section.refused = error.refusals
