"""Holds each receipt in a state to its seal, its archive and the rows around it."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from msgspec import to_builtins

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import ABSENT, File, Json, Look, Subject, Vacancy, digest
from paneproof.core.verdict import Refusal, Unchecked
from paneproof.dispatch.foreman.paths import our_folder
from paneproof.dispatch.foreman.rows import pane_id_of, reconciliation_of
from paneproof.dispatch.recovery.checks import dispatch, prompt, snapshot
from paneproof.dispatch.recovery.gather import dispatch_of, gather
from paneproof.dispatch.recovery.policy import FAILED_START
from paneproof.dispatch.usage.evidence import row_digest
from paneproof.dispatch.usage.policy import PROBE
from paneproof.executor.archive import Archive, seal_of
from paneproof.lint import advice, archives
from paneproof.lint.section import BLOCKED, Section
from paneproof.lint.state import LintedState

_SEALED = Unchecked("receipt_is_sealed", "The receipt is as it was written")
_CLOSURE = Unchecked("closure_is_sealed", "The closure is as it was written")
_ARCHIVED = Unchecked("receipt_is_the_archives", "The receipt says what its archive shows")
_AGREES = Unchecked("receipt_is_the_states", "The receipt agrees with the state")
_POLICIES = {"bootstrap": ["bootstrap"], "probe": ["probe"], "launch": ["launch", "unused"]}
_NO_ARCHIVE = "the receipt has no archive"
# The foreman proves these too, and they need only files.
_OF_THE_DRAFT = (
    dispatch.snapshot_is_unchanged,
    snapshot.snapshot_shows_failure,
    prompt.draft_has_recorded_hash,
    prompt.metadata_is_the_tiers,
)

Flaws = Iterator[str]  # each finishes the sentence "The receipt ..."


def is_sealed(row: Json) -> bool:
    return bool(row.get("paneproof", {}).keys() & {"archive", "seal"})


def is_launch(row: Json) -> bool:
    """Whether `apply` closed this dispatch's pane before it had sent anything."""
    return "paneproof" in row and (is_sealed(row) or "closure" in row["paneproof"])


class ReceiptChecks:
    """The receipts of one state or segment: of its recoveries, probes and failed launches."""

    def __init__(
        self, state: LintedState, holder: Callable[[str], LintedState] | None = None
    ) -> None:
        """`holder` finds a dispatch in history, whose outcome a crash may have left here too."""
        self._state, self._content = state, state.content
        self._outcomes = [
            row
            for row in state.content.bootstrap["outcomes"]
            if not (holder and _is_copy(row, holder(row["dispatch"]), state))
        ]
        self._launches = [row for row in state.content.dispatches.values() if is_launch(row)]

    @property
    def archives(self) -> set[str]:
        """The names of the archives that these receipts give."""
        rows = (*self._outcomes, *self._state.probes, *self._launches)
        ours = (row.get("paneproof", {}) for row in rows)
        return {each["archive"]["name"] for each in ours if "archive" in each}

    def checks(self) -> list[Callable[[], Section]]:
        """One for each receipt."""
        probes = enumerate(self._state.probes)
        return [
            *(partial(self._outcome, row) for row in self._outcomes),
            *(
                partial(self._probe, i, row)
                for i, row in probes
                if row["closure"] or is_sealed(row)
            ),
            *(partial(self._launch, row) for row in self._launches),
        ]

    def _outcome(self, row: Json) -> Section:
        section = Section("receipt", self._state.outcome_place(row), row["dispatch"])
        if "state" in self._state.damaged:
            section.skip(BLOCKED, _AGREES)
        else:
            _settle(section, _AGREES, self._unlike_state(row))
        if "paneproof" in row:
            self._ours(
                "bootstrap", row, section, partial(_unlike_outcome, self._content.dispatches)
            )
        else:
            self._foremans(row, section)
            advice.tailor(section, row["dispatch"], self._state)
        return section

    def _probe(self, index: int, row: Json) -> Section:
        section = Section("receipt", self._state.probe_place(index), row["agent"])
        _settle(section, _AGREES, _unlike_closure(row, Subject(row["agent"], row["pane_id"])))
        if is_sealed(row):
            self._ours("probe", row, section, _unlike_probe)
        else:
            section.skip(_NO_ARCHIVE, _SEALED, *PROBE.files, *PROBE.pane, *PROBE.present)
        return section

    def _launch(self, row: Json) -> Section:
        section = Section("receipt", self._state.row_place(row["id"], "/paneproof"), row["id"])
        self._ours("launch", row, section, _unlike_launch)
        return section

    def _ours(
        self, job: str, row: Json, section: Section, unlike: Callable[[Json, Archive], Flaws]
    ) -> None:
        ours = row["paneproof"]
        if (
            job == "bootstrap"
            and not self._state.is_ours
            and row["closure"]
            and seal_of(row | {"closure": None}) == ours["seal"]
        ):
            section.prove_unless(_SEALED, [])
            section.skip("the foreman finished this job, and seals nothing", _CLOSURE)
        else:
            sealed = seal_of(row) == ours.get("seal") and "archive" in ours
            _settle(section, _SEALED, iter(() if sealed else ["does not match its seal"]))
        archive = None
        if "archive" in ours:
            path = our_folder(self._state.path, ours["archive"]["name"])
            archive = archives.verify(path, ours["archive"]["sha256"], section, self._state.locate)
        if archive and archive.policy.name not in _POLICIES[job]:
            _settle(section, _ARCHIVED, iter(["names the archive of another job"]))
        elif archive:
            _settle(section, _ARCHIVED, unlike(row, archive))
        else:
            section.skip(BLOCKED, _ARCHIVED)

    def _foremans(self, row: Json, section: Section) -> None:
        """With no archive, only files that are still as they were can be checked."""
        try:
            case = gather(self._content, row["input"]) if self._content.document else None
        except Refused as error:
            case = None
            section.add([] if section.refused else error.refusals)
        saved = case.snapshot if case else None
        if case and isinstance(saved, File) and to_builtins(saved.digest) == row["evidence"]:
            section.add(checker(case) for checker in _OF_THE_DRAFT)
        else:
            section.skip("the snapshot is no longer at hand", *_OF_THE_DRAFT)
        rest = [each for each in FAILED_START.files if each not in _OF_THE_DRAFT]
        section.skip(_NO_ARCHIVE, _SEALED, *rest, *FAILED_START.pane, *FAILED_START.present)

    def _unlike_state(self, outcome: Json) -> Flaws:
        row = self._content.dispatches.get(outcome["dispatch"])
        record = outcome["input"]
        if row is None or record["dispatch"] != outcome["dispatch"]:
            yield "names a dispatch that is not its record's, or not in the state"
            return
        if record["evidence"] != outcome["evidence"]["path"]:
            yield "names another snapshot than its record"
        if (
            self._content.outcome(row) is not outcome
            or self._content.origin(row) != outcome["origin"]
        ):
            yield "has another origin than its dispatch"
        yield from _unlike_closure(outcome, Subject(row["agent"], pane_id_of(row)))
        yield from _unlike_reconciliation(outcome, row)
        if row.get("reconciliation") and row["id"] not in self._reconciled:
            yield "has no `dispatch_reconciled` event in the state"
        member = self._content.supervision.members.get(row["id"], {"active": True})
        if outcome["closure"] and member["active"] and "supervision" not in self._state.damaged:
            yield "is closed, but supervision has no resolved member for it"

    @cached_property
    def _reconciled(self) -> set[str]:
        events = self._content.document["recovery"]["events"]
        done = (each for each in events if each["kind"] == "dispatch_reconciled")
        return {str(each["details"].get("dispatch")) for each in done}


def _is_copy(outcome: Json, holder: LintedState, state: LintedState) -> bool:
    return holder is not state and outcome in holder.content.outcomes_of[outcome["dispatch"]]


def _settle(section: Section, obligation: Unchecked, flaws: Flaws) -> None:
    messages = (f"The receipt {flaw}." for flaw in flaws)
    section.prove_unless(
        obligation, (Refusal(rules.RECEIPT_ALTERED, each, section.place) for each in messages)
    )


def _unlike_closure(row: Json, subject: Subject) -> Flaws:
    closure = row.get("closure")
    if closure and Subject(closure.get("agent"), closure.get("pane_id")) != subject:
        yield "has the closure of another agent or pane"


def _unlike_reconciliation(outcome: Json, row: Json) -> Flaws:
    before, reconciliation = outcome["historical_status"], row.get("reconciliation")
    if before == "applied" or not (outcome["closure"] or row["status"] == "not_sent"):
        if row["status"] != before or reconciliation:
            yield f"was made for a dispatch that was `{before}`, and it is no longer"
        return
    if row["status"] != "not_sent" or not reconciliation:
        yield "is closed, but its dispatch is not reconciled as `not_sent`"
    elif not _holds(reconciliation, reconciliation_of(outcome, reconciliation.get("at"))):
        yield "differs from its dispatch's reconciliation"


def _unlike_outcome(dispatches: dict[str, Json], row: Json, archive: Archive) -> Flaws:
    now = dispatches.get(row["dispatch"])
    if now and dispatch_of(now).sha256 != archive.evidence.dispatch.sha256:
        yield "was proved of a dispatch that has since been edited"
    ours = row["paneproof"]
    facts = {proof["obligation"]: proof["facts"] for proof in archive.document["proofs"]}
    first = _without(archive.document.get("outcome", {}), "closure")
    same_record = digest(row["input"]) == archive.evidence.record.sha256
    if _without(row, "closure", "paneproof") != first or not same_record:
        yield "is not the outcome that was archived"
    if facts.get("screen_is_the_snapshots", {}).get("screen_sha256") != ours["screen_sha256"]:
        yield "has another screen than its archive"
    if not isinstance(archive.look, Look) or to_builtins(archive.look.root) != ours["shell"]:
        yield "has another shell than its archive"


def _unlike_probe(row: Json, archive: Archive) -> Flaws:
    if row_digest(row) != archive.evidence.row_sha256:
        yield "is not the probe that was archived"


def _unlike_launch(row: Json, archive: Archive) -> Flaws:
    ours, launch = row["paneproof"], archive.evidence
    if row["status"] != "not_sent" or "closure" not in ours:
        yield "is not that of a closed pane that got no input"
    elif isinstance(archive.look, Vacancy) and not ours["closure"]["replayed"]:
        yield "has a close of a pane that was gone"
    if row["agent"] != launch.subject.agent or ours.get("shell") != to_builtins(launch.shell):
        yield "is not the launch that was archived"
    yield from _unlike_closure(ours, launch.subject)


def _holds(row: Json, expected: Json) -> bool:
    return all(row.get(key, ABSENT) == value for key, value in expected.items())


def _without(row: Json, *keys: str) -> Json:
    return {key: value for key, value in row.items() if key not in keys}
