"""`reconcile-bootstrap`: prove, record, close, and record again.

Each step runs for all records before the next begins, so a batch rewrites each file once. Each
step also skips what an earlier run has done, so the same records finish the job after a crash.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from paneproof import executor
from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.jobs import commands
from paneproof.jobs.context import Context, StrPath, clear, preview
from paneproof.jobs.deadline import OneDeadline
from paneproof.observe import files
from paneproof.observe.ledger import BOOTSTRAP as BOOTSTRAP_FILE
from paneproof.observe.ledger import SUPERVISION, Ledger, Supervision
from paneproof.observe.pane import look_at
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, PENDING, Case, File, Json, Look, sha256
from paneproof.proof.origin import recorded_pids
from paneproof.proof.policy import BOOTSTRAP, Clearance
from paneproof.proof.processes import identity_of_shell
from paneproof.proof.supervision import pending_events
from paneproof.proof.verdict import Place, Proof, Refusal, refusals_in
from paneproof.store import archive, locks, rows, writer
from paneproof.text.escapes import UnknownEscape, strip


class Result(NamedTuple):
    """What became of one record: a `receipt` or an `error`, never both."""

    record: str
    receipt: Json | None
    error: PaneproofError | None
    proofs: tuple[Proof, ...]  # empty after an error, and for a replay

    def as_json(self) -> Json:
        return self.error.as_json() | {"record": self.record} if self.error else self.receipt or {}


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
    context = context or Context()
    paths = [records] if isinstance(records, str | os.PathLike) else records
    recoveries = [_Recovery(os.fspath(path)) for path in paths]
    with locks.transaction(context.paths, dry_run=dry_run):
        waiting = recoveries
        while waiting:
            waiting = _Batch(context, prompt_endings, dry_run).run(waiting)
    return [recovery.result() for recovery in recoveries]


def prove(context: Context, case: Case) -> Clearance:
    """Look at the pane and run every checker, or raise with all that is wrong."""
    if not case.subject.pane_id:
        raise Refused(BOOTSTRAP.check_files(case))
    try:
        look = look_at(context.herdr, case.subject, recorded_pids(case))
    except HerdrError as fault:
        verdicts = BOOTSTRAP.check_files(case)
        if refusals_in(verdicts):
            raise Refused(verdicts) from fault
        raise
    return clear(BOOTSTRAP, case, look)


class _Recovery:
    """One record on its way through the steps."""

    record: Json
    case: Case
    clearance: Clearance
    outcome: Json
    closed_now = False

    def __init__(self, path: str) -> None:
        self.path = path
        self.receipt: Json | None = None
        self.error: PaneproofError | None = None
        self.proofs: tuple[Proof, ...] = ()
        self.done: list[str] = []  # what is recorded so far, for the error message

    def result(self) -> Result:
        return Result(self.path, self.receipt, self.error, () if self.error else self.proofs)

    def finish(self, outcome: Json) -> None:
        stated = {"outcome": "not_sent", "retry_authorized": False, "history_preserved": True}
        self.receipt = outcome | stated


class _Batch:
    def __init__(self, context: Context, endings: Sequence[str], dry_run: bool) -> None:
        self.context, self.endings, self.dry_run = context, endings, dry_run
        self.ledger = Ledger(context.paths.state)
        self.bootstrap_path = self.ledger.path + BOOTSTRAP_FILE
        self.open: list[_Recovery] = []

    def run(self, recoveries: list[_Recovery]) -> list[_Recovery]:
        """Returns the records that must wait, because an earlier one has the same dispatch."""
        self.open = recoveries
        self._each(self._read)
        first = {each.record["dispatch"]: each for each in reversed(self.open)}
        later = [each for each in self.open if first[each.record["dispatch"]] is not each]
        self.open = list(reversed(first.values()))
        self._each(self._replay)
        self._each(self._prove)
        self._each(self._archive)
        self._all(self._record_outcomes)
        self._all(self._record_not_sent)
        self._each(self._close)
        self._all(self._resolve_members)
        self._all(self._record_closures)
        return later

    def _each(self, step: Callable[[_Recovery], None]) -> None:
        deadline = OneDeadline()
        for recovery in self.open:
            try:
                with deadline.step():
                    step(recovery)
            except PaneproofError as error:
                self._fail(recovery, error)
        self._drop_finished()

    def _all(self, step: Callable[[], None]) -> None:
        try:
            if self.open:
                step()
        except PaneproofError as error:
            self._drop_finished()
            for recovery in self.open:
                self._fail(recovery, PaneproofError(error.code, error.message, **error.details))
        self._drop_finished()

    def _drop_finished(self) -> None:
        self.open = [each for each in self.open if not (each.error or each.receipt)]

    def _fail(self, recovery: _Recovery, error: PaneproofError) -> None:
        if recovery.done and not self.dry_run:
            error.details["done"] = recovery.done
            error.message += f" So far: {'; '.join(recovery.done)}."
            record = os.path.abspath(recovery.path)
            error.finish_with(commands.reconcile(self.context, [record], self.endings))
        recovery.error = error

    def _read(self, recovery: _Recovery) -> None:
        recovery.record = self.ledger.record(files.require(recovery.path, files.SMALL_LIMIT))

    def _replay(self, recovery: _Recovery) -> None:
        dispatch = self.ledger.dispatch(recovery.record["dispatch"])
        outcome = self.ledger.outcome(dispatch)
        if outcome is ABSENT or not outcome["closure"]:
            return
        if outcome["input"] != recovery.record:
            raise Refused([Refusal(rules.RECORD_CHANGED, "Another record made this recovery.")])
        if outcome["closure"]["agent"] != dispatch["agent"]:
            message = f"{self.bootstrap_path}: the closure names another agent than the dispatch."
            refusal = Refusal(rules.FILE_INCONSISTENT, message, Place(self.bootstrap_path))
            raise Refused([refusal], "state_error")
        recovery.finish(outcome)

    def _prove(self, recovery: _Recovery) -> None:
        recovery.case = case = self.ledger.case(recovery.record, self.endings)
        for path in (self.bootstrap_path, self.ledger.path + SUPERVISION):
            writer.refuse_link(path)
        if case.outcome is not ABSENT and case.outcome["input"] == case.record:
            recovery.done.append("an earlier run recorded the outcome")
        recovery.clearance = clearance = prove(self.context, case)
        recovery.proofs = clearance.proofs
        if self.dry_run:
            recovery.receipt = {"dispatch": case.dispatch["id"], **preview(clearance)}

    def _archive(self, recovery: _Recovery) -> None:
        case, clearance, now = recovery.case, recovery.clearance, self.context.now
        if case.outcome is ABSENT:
            recovery.outcome = rows.outcome(case, now, self._foremans_digest(case))
        else:
            recovery.outcome = case.outcome
        if "paneproof" in recovery.outcome or not isinstance(clearance.look, Look):
            return
        recovery.done.append("the proofs passed")  # Even a write that fails may leave its file.
        facts = {proof.obligation: proof.facts for proof in clearance.proofs}
        recovery.outcome["paneproof"] = {
            "schema_version": 1,
            "screen_sha256": facts["screen_is_the_snapshots"]["screen_sha256"],
            "shell": identity_of_shell(clearance.look),
            "archive": archive.save(
                self.ledger.path, now, case, clearance, outcome=recovery.outcome
            ),
        }
        archive.seal(recovery.outcome)

    def _foremans_digest(self, case: Case) -> str:
        """The digest of the visible text, which the foreman needs if it is the one to finish."""
        how = {"source": "visible", "format": "text", "lines": 1000}
        read = self.context.herdr.call("pane.read", "read", pane_id=case.subject.pane_id, **how)
        try:
            return sha256(strip(read["text"]).encode(errors="replace"))
        except UnknownEscape as error:
            raise HerdrError(f"Herdr's plain text of the screen holds {error}.") from None

    def _record_outcomes(self) -> None:
        fresh = [each for each in self.open if each.case.outcome is ABSENT]
        for each in fresh:
            if each.case.origin is ABSENT:
                self.ledger.add_origin(each.outcome["origin"])
            self.ledger.add_outcome(each.outcome)
        content = writer.write_json(self.bootstrap_path, self.ledger.bootstrap)
        self.bootstrap_receipt = rows.supervision_receipt(File(self.bootstrap_path, content, 0))
        _note(fresh, "the outcome is recorded")

    def _record_not_sent(self) -> None:
        pending = [each for each in self.open if each.case.dispatch["status"] in PENDING]
        for each in pending:
            rows.mark_not_sent(
                self.ledger.state, each.case.dispatch, each.outcome, self.context.now
            )
        if pending:
            writer.write_json(self.ledger.path, self.ledger.state)
        _note(pending, "the dispatch is marked not_sent")

    def _close(self, recovery: _Recovery) -> None:
        def prove_again() -> Clearance:
            return prove(self.context, self.ledger.case(recovery.record, self.endings))

        recovery.closed_now = executor.close(self.context.herdr, recovery.clearance, prove_again)
        recovery.done.append("the pane is closed")

    def _resolve_members(self) -> None:
        with locks.supervision(self.ledger.path + SUPERVISION):
            supervision = Supervision(self.ledger.path)
            active = {name for name, member in supervision.members.items() if member["active"]}
            self._each(lambda recovery: self._resolve(recovery, supervision))
            if any(each.record["dispatch"] in active for each in self.open):
                writer.write_json(supervision.path, supervision.document)
        _note(self.open, "its supervision member is resolved")

    def _resolve(self, recovery: _Recovery, supervision: Supervision) -> None:
        name, snapshot = recovery.record["dispatch"], recovery.case.snapshot
        if name not in supervision.members:
            raise Refused([Refusal(rules.NOT_ENROLLED, "Supervision has lost the member.")])
        if not supervision.members[name]["active"]:
            return
        if refusal := pending_events(supervision.events(name), supervision.acknowledged(name)):
            raise Refused([refusal])
        assert isinstance(snapshot, File), "it was proved"
        evidence = [self.bootstrap_receipt, rows.supervision_receipt(snapshot)]
        words = rows.RESOLUTION + recovery.record["reason"]
        rows.resolve(supervision.members[name], self.context.now, words, evidence)

    def _record_closures(self) -> None:
        for each in self.open:
            each.outcome["closure"] = rows.closure(each.case.subject, each.closed_now)
            if "paneproof" in each.outcome:
                archive.seal(each.outcome)
        writer.write_json(self.bootstrap_path, self.ledger.bootstrap)
        for each in self.open:
            each.finish(each.outcome)


def _note(recoveries: list[_Recovery], done: str) -> None:
    for recovery in recoveries:
        recovery.done.append(done)
