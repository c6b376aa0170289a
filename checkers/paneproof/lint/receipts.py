"""Holds each receipt, in a state or in its history, to its seal, its archive and its rows."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache, partial

from msgspec import to_builtins

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import File, Json, Look, Subject, Vacancy, digest
from paneproof.core.verdict import Place, Refusal, Unchecked
from paneproof.dispatch.checks import prompt
from paneproof.dispatch.checks.recorded import snapshot_is_unchanged
from paneproof.dispatch.checks.screen import snapshot_shows_failure
from paneproof.dispatch.checks.started import PROBE
from paneproof.dispatch.foreman.gate import row_digest
from paneproof.dispatch.foreman.paths import GATE_SUFFIX, HISTORY, our_folder
from paneproof.dispatch.foreman.rows import RESOLUTION, pane_id_of, reconciliation_of
from paneproof.dispatch.foreman.state import State, digests_in, segment_path
from paneproof.dispatch.gather import dispatch_of, gather
from paneproof.dispatch.policy import FAILED_START
from paneproof.executor.archive import Archive, seal_of
from paneproof.lint import archives
from paneproof.lint.evidence import add_remedies
from paneproof.lint.report import BLOCKED, Section, fits
from paneproof.lint.state import LintedSegment, LintedState

_SEALED = Unchecked("receipt_is_sealed", "The receipt is as it was written")
_CLOSURE = Unchecked("closure_is_sealed", "The closure is as it was written")
_ARCHIVED = Unchecked("receipt_is_the_archives", "The receipt says what its archive shows")
_AGREES = Unchecked("receipt_is_the_states", "The receipt agrees with the state")
_INTACT = Unchecked("segment_is_intact", "The segment is as it was written")
_ONCE = Unchecked("dispatches_are_distinct", "No dispatch of the segment is anywhere else")
_NOT_LOST = Unchecked("rows_are_the_states", "The state still has each row of this unlisted file")
_POLICIES = {"bootstrap": ["bootstrap"], "probe": ["probe"], "launch": ["launch", "unused"]}
_NO_ARCHIVE = "the receipt has no archive"
# The foreman proves these too, and they need only files.
_OF_THE_DRAFT = (
    snapshot_is_unchanged,
    snapshot_shows_failure,
    prompt.draft_has_recorded_hash,
    prompt.metadata_is_the_tiers,
)

Flaws = Iterable[str]  # each finishes the sentence "The receipt ..."


def is_sealed(row: Json) -> bool:
    return bool(row.get("paneproof", {}).keys() & {"archive", "seal"})


def is_aborted(row: Json) -> bool:
    """Whether `apply` closed this dispatch's pane before it had sent anything."""
    return "paneproof" in row and (is_sealed(row) or "closure" in row["paneproof"])


class ReceiptChecks:
    """The receipts of one state or segment: of its recoveries, probes and failed launches."""

    def __init__(self, state: LintedState, is_moved: Callable[[Json], bool] | None = None) -> None:
        """`is_moved` tells an outcome that is in history, and that a crash has left here too."""
        self._state, self._content = state, state.content
        outcomes = state.content.bootstrap["outcomes"]
        self._outcomes = [row for row in outcomes if not (is_moved and is_moved(row))]
        self._launches = [row for row in state.content.dispatches.values() if is_aborted(row)]

    @property
    def archives(self) -> set[str]:
        """The names of the archives that these receipts give."""
        rows = (*self._outcomes, *self._state.probes, *self._launches)
        ours = (row.get("paneproof", {}) for row in rows)
        return {each["archive"]["name"] for each in ours if "archive" in each}

    def checks(self) -> list[Callable[[], Section]]:
        """One for each receipt."""
        probes = [i for i, row in enumerate(self._state.probes) if row["closure"] or is_sealed(row)]
        return [
            *(partial(self._outcome, row) for row in self._outcomes),
            *(partial(self._probe, index) for index in probes),
            *(partial(self._launch, row) for row in self._launches),
        ]

    def _outcome(self, row: Json) -> Section:
        section = Section("receipt", self._state.outcome_place(row), row["dispatch"])
        if "state" in self._state.damaged:
            section.skip(BLOCKED, _AGREES)
        else:
            _settle(section, _AGREES, self._unlike_state(row))
        if "paneproof" in row:
            self._ours("bootstrap", row, section, partial(_unlike_outcome, self._content))
        else:
            self._foremans(row, section)
            add_remedies(section, row["dispatch"], self._state)
        return section

    def _probe(self, index: int) -> Section:
        row = self._state.probes[index]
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
        may_be_the_foremans = job == "bootstrap" and not self._state.is_ours and row["closure"]
        if may_be_the_foremans and seal_of(row | {"closure": None}) == ours["seal"]:
            section.prove_unless(_SEALED)
            section.skip("the foreman finished this job, and seals nothing", _CLOSURE)
        else:
            sealed = seal_of(row) == ours.get("seal") and "archive" in ours
            _settle(section, _SEALED, [] if sealed else ["does not match its seal"])
        archive = None
        if "archive" in ours:
            path = our_folder(self._state.path, ours["archive"]["name"])
            archive = archives.verify(path, ours["archive"]["sha256"], section, self._state.locate)
        if archive and archive.policy.name not in _POLICIES[job]:
            _settle(section, _ARCHIVED, ["names the archive of another job"])
        elif archive:
            _settle(section, _ARCHIVED, unlike(row, archive))
        else:
            section.skip(BLOCKED, _ARCHIVED)

    def _foremans(self, row: Json, section: Section) -> None:
        """With no archive, only files that are still as they were can be checked."""
        try:
            evidence = gather(self._content, row["input"]) if self._content.document else None
        except Refused as error:
            evidence = None
            section.add([] if section.refused else error.refusals)
        saved = evidence.snapshot if evidence else None
        if evidence and isinstance(saved, File) and to_builtins(saved.digest) == row["evidence"]:
            section.add(checker(evidence) for checker in _OF_THE_DRAFT)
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
        origin = self._content.origin(row)
        if self._content.outcome(row) is not outcome or origin != outcome["origin"]:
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


def _settle(section: Section, obligation: Unchecked, flaws: Flaws) -> None:
    refusals = [Refusal(rules.RECEIPT_ALTERED, f"The receipt {e}.", section.place) for e in flaws]
    section.prove_unless(obligation, *refusals)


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
    elif reconciliation != reconciliation | reconciliation_of(outcome, reconciliation.get("at")):
        yield "differs from its dispatch's reconciliation"


def _unlike_outcome(state: State, row: Json, archive: Archive) -> Flaws:
    now = state.dispatches.get(row["dispatch"])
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


def _without(row: Json, *keys: str) -> Json:
    return {key: value for key, value in row.items() if key not in keys}


class History:
    """A state with its history. Check each of its `digests` before asking where a name is."""

    def __init__(self, state: LintedState) -> None:
        self.state, self.digests = state, digests_in(state.content.document)
        self._archives: set[str] = set()  # those that the receipts in history name
        self._moved: dict[str, str] = {}  # the segment of each dispatch and probe
        self._segment = lru_cache(maxsize=1)(partial(LintedSegment, state))

    def check(self, digest: str) -> list[Section]:
        """One section for the segment, and one for each of its receipts."""
        section = Section("history", Place(segment_path(self.state.path, digest)))
        try:
            segment = self._segment(digest)
        except Refused as error:
            section.add(error.refusals)
            self.state.damaged.add("history")
            return [section]
        section.prove_unless(_INTACT)
        section.prove_unless(fits("history"))
        flaw = "This dispatch is also in the state, or in another segment."
        places = map(segment.row_place, filter(self.has, segment.content.dispatches))
        section.prove_unless(_ONCE, *(Refusal(rules.FILE_INCONSISTENT, flaw, at) for at in places))
        self._moved |= dict.fromkeys(segment.names, digest)
        receipts = ReceiptChecks(segment)
        self._archives |= receipts.archives
        return [section, *(check() for check in receipts.checks())]

    def receipt_checks(self) -> list[Callable[[], Section]]:
        """One for each receipt of the state itself, and for each archive that no receipt names."""
        receipts = ReceiptChecks(self.state, self._is_moved)
        unnamed = self.state.archive_names(but=receipts.archives | self._archives)
        return receipts.checks() + [partial(self._unnamed, name) for name in unnamed]

    def check_unlisted(self) -> list[Section]:
        """A killed command can leave a segment that is not listed, but then no row is lost."""
        listed = {f"{digest[:16]}.json" for digest in self.digests}
        return [self._unlisted(name) for name in self.state.archive_names(HISTORY, but=listed)]

    @property
    def names(self) -> set[str]:
        """Those of all dispatches and probes, wherever they are."""
        return self.state.names | self._moved.keys()

    def has(self, name: str) -> bool:
        """Whether the state or its history has this dispatch or probe."""
        return name in self.state.names or name in self._moved

    def digest_of(self, name: str) -> str:
        """The segment that holds this dispatch or probe, or "" if none does."""
        return "" if name in self.state.names else self._moved.get(name, "")

    def holder(self, name: str) -> LintedState:
        """The segment that holds this dispatch or probe, or else the state."""
        try:
            return self._segment(digest) if (digest := self.digest_of(name)) else self.state
        except Refused:  # It has changed since it was checked.
            return self.state

    def _unlisted(self, name: str) -> Section:
        section = Section("history", Place(segment_path(self.state.path, name)))
        try:
            lost = sorted(n for n in LintedSegment(self.state, name[:16]).names if not self.has(n))
        except Refused as error:
            section.add(error.refusals)
            return section
        if self.state.damaged:
            section.skip("the state is damaged", _NOT_LOST)
        else:
            message = f"The state does not list this segment, and lacks {len(lost)} of its rows."
            refusal = Refusal(rules.RECEIPT_ALTERED, message, section.place)
            section.prove_unless(_NOT_LOST, refusal if lost else None)
        return section

    def _is_moved(self, outcome: Json) -> bool:
        holder = self.holder(name := outcome["dispatch"])
        return holder is not self.state and outcome in holder.content.outcomes_of[name]

    def _unnamed(self, name: str) -> Section:
        """A job that stops between its archive and its receipt leaves an archive that nothing
        names, and that is no finding. So does a receipt that was removed, and that is one."""
        section = Section("archive", Place(path := our_folder(self.state.path, name)))
        archive = archives.verify(path, None, section, self.state.locate)
        finders = {"bootstrap": self._lost_outcome, "probe": self._lost_probe}
        finders |= dict.fromkeys(_POLICIES["launch"], self._lost_launch)
        find = finders.get(archive.policy.name) if archive and not self.state.damaged else None
        if archive and find and (at := find(archive)):
            message = f"The receipt of the archive {name} is gone, or no longer names it."
            section.add([Refusal(rules.RECEIPT_ALTERED, message, at)])
        return section

    def _lost_outcome(self, archive: Archive) -> Place | None:
        name, at = archive.evidence.dispatch.id, archive.document.get("outcome", {}).get("at")
        state = self.holder(name)
        outcomes = state.content.outcomes_of[name]
        if row := next((each for each in outcomes if each["at"] == at), None):
            # If the foreman began it, we may have stopped between the archive and the receipt.
            ours = archive.evidence.outcome is None or _sent_a_close(row)
            return state.outcome_place(row) if ours and not is_sealed(row) else None
        if outcomes:
            return None
        if name not in state.content.dispatches:
            return Place(state.path)
        reconciled = state.content.dispatches[name].get("reconciliation") or {}
        resolved = state.content.supervision.members.get(name, {}).get("resolution") or {}
        ended = reconciled.get("observed_state") == "absent"
        ended = ended or resolved.get("outcome", "").startswith(RESOLUTION)
        return state.row_place(name) if ended else None

    def _lost_probe(self, archive: Archive) -> Place | None:
        if archive.evidence.watched:
            return None  # `measure` closed it, and only a retained probe gets a row.
        state = self.holder(agent := archive.look.subject.agent)
        if (index := state.gated.get(agent)) is None:
            return Place(state.path + GATE_SUFFIX)
        row = state.probes[index]
        # After a close by hand the foreman seals nothing, nor did the writer of version 1.
        always_sealed = state.is_ours and archive.document["schema_version"] > 1
        had_a_seal = _sent_a_close(row) or (always_sealed and row["closure"])
        return state.probe_place(index) if had_a_seal and not is_sealed(row) else None

    def _lost_launch(self, archive: Archive) -> Place | None:
        if not archive.evidence.dispatched:
            return None
        state = self.holder(name := archive.look.subject.agent)
        if not (row := state.content.dispatches.get(name)):
            return Place(state.path)
        return (
            state.row_place(name) if row["status"] == "not_sent" and not is_aborted(row) else None
        )


def _sent_a_close(row: Json) -> bool:
    return (row["closure"] or {}).get("replayed") is False
