"""`reconcile-bootstrap`: prove, record, close, and record again.

Each step runs for all records before the next begins, so a batch rewrites each file once. Each
step also skips what an earlier run has done, so the same records finish the job after a crash.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import File, Json, Look, Observation, Terms, sha256
from paneproof.core.policy import Clearance
from paneproof.core.verdict import Place, Proof, Refusal, refusals_in
from paneproof.dispatch import advice
from paneproof.dispatch.checks.evidence import FailedStart, OriginArchive
from paneproof.dispatch.checks.origin import recorded_pids
from paneproof.dispatch.checks.recorded import pending_events
from paneproof.dispatch.context import BY_NAME, Context, preview
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.paths import BOOTSTRAP_SUFFIX, SUPERVISION_SUFFIX
from paneproof.dispatch.foreman.state import LiveState, Supervision
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.gather import gather
from paneproof.dispatch.policy import FAILED_START
from paneproof.executor import protocol as executor
from paneproof.executor.acts import CLOSE
from paneproof.executor.archive import seal
from paneproof.executor.desk import StrPath
from paneproof.executor.protocol import Progress, Report, Request
from paneproof.host import locks, writer
from paneproof.screen.escapes import UnknownEscape, strip

_REDRAW_SECONDS = 0.5
PANE_IS_CLOSED = "the pane is closed"  # one of the steps under an error's `done`


class Result(NamedTuple):
    """What became of the record at the path `record`: a `receipt` or an `error`, never both."""

    record: str
    receipt: Json | None
    error: PaneproofError | None
    proofs: tuple[Proof, ...]  # empty after an error, and for a replay

    def as_json(self) -> Json:
        return self.error.as_json() | {"record": self.record} if self.error else self.receipt or {}


class Recovery:
    """One record on its way through the steps."""

    dispatch: Json
    evidence: FailedStart
    request: Request[FailedStart]
    outcome: Json
    closed_now = False

    def __init__(self, path: str, terms: Terms, record: Json | None = None) -> None:
        self.path, self.terms, self.record = path, terms, record or {}
        self.receipt: Json | None = None
        self.error: PaneproofError | None = None
        self.proofs: tuple[Proof, ...] = ()
        self.done: list[str] = []  # what is recorded so far, for the error message

    def finish(self, outcome: Json) -> None:
        stated = {"outcome": "not_sent", "retry_authorized": False, "history_preserved": True}
        self.receipt = outcome | stated


def reconcile_bootstrap(
    records: StrPath | Iterable[StrPath],
    context: Context | None = None,
    *,
    dry_run: bool = False,
    prompt_endings: Sequence[str] = (),
) -> list[Result]:
    """Prove and close the pane of each record. One record's failure does not stop the rest.

    Raises `PaneproofError` only for what concerns them all, such as a held lock.
    """
    context = Context.for_one_job(context)
    paths = [records] if isinstance(records, str | os.PathLike) else records
    recoveries = [Recovery(os.fspath(path), BY_NAME) for path in paths]
    with transaction(context.paths, dry_run=dry_run):
        return reconcile(context, recoveries, prompt_endings, dry_run)


def reconcile(
    context: Context, recoveries: list[Recovery], endings: Sequence[str], dry_run: bool
) -> list[Result]:
    """The caller holds the state's lock."""
    waiting = recoveries
    while waiting:
        waiting = _Steps(context, endings, dry_run).run(waiting)
    return [Result(e.path, e.receipt, e.error, () if e.error else e.proofs) for e in recoveries]


def prove(context: Context, evidence: FailedStart) -> None:
    """Look at the pane and run every checker. Raises with all that is wrong."""
    try:
        executor.prove(context.herdr, _request(evidence, BY_NAME))
    except HerdrError as fault:
        raise _most_telling(fault, evidence) from fault


def _request(evidence: FailedStart, terms: Terms) -> Request[FailedStart]:
    if not (subject := evidence.subject).pane_id:
        raise Refused(FAILED_START.check_files(evidence))
    pids = recorded_pids(evidence)
    return Request(FAILED_START, subject, terms, lambda _: evidence, pids, _retry_seconds)


def _retry_seconds(look: Observation, refusals: Sequence[Refusal]) -> float:
    """A shell wakes for a moment whenever it draws its prompt again."""
    return _REDRAW_SECONDS if all(each.rule is rules.SHELL_BUSY for each in refusals) else 0


def _most_telling(error: PaneproofError, evidence: FailedStart) -> PaneproofError:
    """Trying again cannot mend a refusal of the files, so that comes before a fault of Herdr's."""
    verdicts = FAILED_START.check_files(evidence) if isinstance(error, HerdrError) else []
    return Refused(verdicts) if refusals_in(verdicts) else error


class _Steps:
    """Takes a batch of recoveries through every step."""

    bootstrap_receipt: Json  # how supervision cites the bootstrap file, as `_record` wrote it

    def __init__(self, context: Context, endings: Sequence[str], dry_run: bool) -> None:
        self.context, self.endings, self.dry_run = context, endings, dry_run
        self.state = LiveState(context.paths.state)
        self.bootstrap_path = self.state.path + BOOTSTRAP_SUFFIX
        self.open: list[Recovery] = []  # those that have neither failed nor finished

    def run(self, recoveries: list[Recovery]) -> list[Recovery]:
        """Returns the records that must wait, because an earlier one has the same dispatch."""
        self.open = recoveries
        self._each(self._read)
        first = {each.record["dispatch"]: each for each in reversed(self.open)}
        later = [each for each in self.open if first[each.record["dispatch"]] is not each]
        self.open = list(reversed(first.values()))
        self._each(self._replay)
        self._each(self._prepare)
        herdr, requests = self.context.herdr, [each.request for each in self.open]
        if self.dry_run:
            report = executor.prove_all(herdr, requests)
        else:
            report = executor.run(herdr, CLOSE, requests, self.context.shelf, self._record)
        self._each(lambda each: self._take(each, report[each.request]))
        self._all(self._resolve_members)
        self._all(self._record_closures)
        return later

    def _each(self, step: Callable[[Recovery], None]) -> None:
        for recovery in self.open:
            try:
                step(recovery)
            except PaneproofError as error:
                self._fail(recovery, error)
        self._drop_finished()

    def _all(self, step: Callable[[], None]) -> None:
        try:
            if self.open:
                step()
        except PaneproofError as error:
            for recovery in self.open:
                self._fail(recovery, error.copy())
        self._drop_finished()

    def _drop_finished(self) -> None:
        self.open = [each for each in self.open if not (each.error or each.receipt)]

    def _fail(self, recovery: Recovery, error: PaneproofError) -> None:
        if recovery.done and not self.dry_run:
            error.details["done"] = recovery.done
            error.message += f" So far: {'; '.join(recovery.done)}."
            record = os.path.abspath(recovery.path)
            error.finish_with(advice.reconcile(self.context, [record], self.endings))
        if recovery.record:
            name = recovery.record["dispatch"]
            if row := self.state.dispatches.get(name):
                error.details |= {"dispatch": name, "pane_id": rows.pane_id_of(row) or None}
            advice.for_dispatch(error, self.context, name, is_ours=self.state.is_ours)
        recovery.error = error

    def _read(self, recovery: Recovery) -> None:
        recovery.record = recovery.record or self.state.load_record(recovery.path)
        recovery.dispatch = self.state.dispatch(recovery.record["dispatch"])

    def _replay(self, recovery: Recovery) -> None:
        outcome = self.state.outcome(recovery.dispatch)
        if not (outcome and outcome["closure"]):
            return
        if outcome["input"] != recovery.record:
            raise Refused([Refusal(rules.RECORD_CHANGED, "Another record made this recovery.")])
        if outcome["closure"]["agent"] != recovery.dispatch["agent"]:
            message = f"{self.bootstrap_path}: the closure names another agent than the dispatch."
            refusal = Refusal(rules.FILE_INCONSISTENT, message, Place(self.bootstrap_path))
            raise Refused([refusal], "state_error")
        recovery.finish(outcome)

    def _prepare(self, recovery: Recovery) -> None:
        read = partial(gather, self.state, recovery.record, self.endings)
        recovery.evidence = evidence = read()
        for path in (self.bootstrap_path, self.state.path + SUPERVISION_SUFFIX):
            writer.refuse_link(path)
        if evidence.outcome and evidence.outcome.record_sha256 == evidence.record.sha256:
            recovery.done.append("an earlier run recorded the outcome")
        request = _request(evidence, recovery.terms)
        extra = partial(self._outcome_to_archive, recovery)
        recovery.request = replace(request, evidence=lambda _: read(), extra_archive_fields=extra)

    def _outcome_to_archive(self, recovery: Recovery, clearance: Clearance[FailedStart]) -> Json:
        """The archive keeps the outcome as it is first written, for `lint` to compare."""
        recorded = self.state.outcome(recovery.dispatch)
        recovery.outcome = recorded or self._new_outcome(recovery, clearance.evidence)
        if not recovery.done:
            recovery.done.append("the proofs passed")  # Even a write that fails may leave its file.
        return {"outcome": {k: v for k, v in recovery.outcome.items() if k != "paneproof"}}

    def _new_outcome(self, recovery: Recovery, evidence: FailedStart) -> Json:
        """Its origin is the recorded one, or else is built from the origin archive."""
        assert isinstance(evidence.snapshot, File), "it was proved"
        row, now = recovery.dispatch, self.context.now
        if not (origin := self.state.origin(row)):
            archive = evidence.origin_archive
            assert isinstance(archive, OriginArchive), "it was proved"
            origin = rows.origin(row["id"], now, archive.shell_pid, rows.verified_of(row))
            origin["evidence"] = to_builtins(archive.file)
        return {
            "schema_version": 1,
            "dispatch": row["id"],
            "at": now,
            "input": recovery.record,
            "evidence": to_builtins(evidence.snapshot.digest),
            "origin": origin,
            "historical_status": row["status"],
            "pane_sha256": self._foremans_digest(evidence),
            "closure": None,
        }

    def _foremans_digest(self, evidence: FailedStart) -> str:
        """The digest of the visible text, which the foreman needs if it is the one to finish."""
        try:
            return sha256(strip(self.context.herdr.visible_text(evidence.subject.pane_id)).encode())
        except UnknownEscape as error:
            raise HerdrError(f"Herdr's plain text of the screen holds {error}.") from None

    def _record(self, archived: Report[FailedStart]) -> None:
        """The bookkeeping between the two proofs: each outcome, and then `not_sent`."""
        recoveries = [each for each in self.open if each.request in archived]
        fresh = [each for each in recoveries if not self.state.outcome(each.dispatch)]
        for each in recoveries:
            _name_the_archive(each.outcome, archived[each.request])
        for each in fresh:
            if not self.state.origin(each.dispatch):
                self.state.add_origin(each.outcome["origin"])
            self.state.add_outcome(each.outcome)
        content = writer.write_json(self.bootstrap_path, self.state.bootstrap)
        self.bootstrap_receipt = rows.supervision_receipt(File(self.bootstrap_path, content, 0))
        _note(fresh, "the outcome is recorded")
        if pending := [each for each in recoveries if each.dispatch["status"] in rows.PENDING]:
            document, now = self.state.document, self.context.now
            for each in pending:
                rows.mark_not_sent(document, each.dispatch, each.outcome, now)
            writer.write_json(self.state.path, document)
            _note(pending, "the dispatch is marked not_sent")

    def _take(self, recovery: Recovery, progress: Progress[FailedStart]) -> None:
        """Take over what the executor made of one request."""
        if progress.error and not progress.clearance:
            raise _most_telling(progress.error, recovery.evidence)
        clearance = progress.cleared()
        recovery.evidence, recovery.proofs = clearance.evidence, clearance.proofs
        recovery.closed_now = progress.acted
        recovery.done.append(PANE_IS_CLOSED)
        if self.dry_run:
            recovery.receipt = {"dispatch": recovery.dispatch["id"], **preview(clearance)}

    def _resolve_members(self) -> None:
        with locks.exclusive(self.state.path + SUPERVISION_SUFFIX):
            supervision = Supervision.load(self.state.path)
            active = {name for name, member in supervision.members.items() if member["active"]}
            self._each(lambda recovery: self._resolve(recovery, supervision))
            if any(each.record["dispatch"] in active for each in self.open):
                writer.write_json(supervision.path, supervision.document)
        _note(self.open, "its supervision member is resolved")

    def _resolve(self, recovery: Recovery, supervision: Supervision) -> None:
        name, snapshot = recovery.record["dispatch"], recovery.evidence.snapshot
        if name not in supervision.members:
            raise Refused([Refusal(rules.NOT_ENROLLED, "Supervision has lost the member.")])
        if not supervision.members[name]["active"]:
            return
        if refusal := pending_events(supervision.unacknowledged(name)):
            raise Refused([refusal])
        assert isinstance(snapshot, File), "it was proved"
        evidence = [self.bootstrap_receipt, rows.supervision_receipt(snapshot)]
        words = rows.RESOLUTION + recovery.record["reason"]
        rows.resolve(supervision.members[name], self.context.now, words, evidence)

    def _record_closures(self) -> None:
        for each in self.open:
            each.outcome["closure"] = rows.closure(each.evidence.subject, each.closed_now)
            if "paneproof" in each.outcome:
                seal(each.outcome)
        writer.write_json(self.bootstrap_path, self.state.bootstrap)
        for each in self.open:
            each.finish(each.outcome)


def _name_the_archive(outcome: Json, progress: Progress[FailedStart]) -> None:
    """A receipt names the first archive that shows the pane, and no later one."""
    clearance = progress.cleared()
    if "paneproof" in outcome or not isinstance(clearance.look, Look):
        return
    facts = {proof.obligation: proof.facts for proof in clearance.proofs}
    outcome["paneproof"] = {
        "schema_version": 1,
        "screen_sha256": facts["screen_is_the_snapshots"]["screen_sha256"],
        "shell": to_builtins(clearance.look.root),
        "archive": to_builtins(progress.archives[0]),
    }
    seal(outcome)


def _note(recoveries: list[Recovery], done: str) -> None:
    for recovery in recoveries:
        recovery.done.append(done)
