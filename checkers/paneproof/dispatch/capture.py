"""Writes the record of a failed dispatch: `capture` for a person, and `recover` for a sweep.

Neither ever replaces a snapshot.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import to_builtins
from msgspec.structs import replace

from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import ABSENT, File, Json, Look, Terms, Vacancy
from paneproof.core.rules import Rule
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal, refusals_in
from paneproof.dispatch import advice
from paneproof.dispatch.checks import recorded
from paneproof.dispatch.checks.evidence import AUTOMATIC_REASON, FailedStart
from paneproof.dispatch.checks.origin import pane_is_gone, recorded_pids
from paneproof.dispatch.context import BY_NAME, Context
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.foreman.state import LiveState, State
from paneproof.dispatch.foreman.transaction import is_running, transaction
from paneproof.dispatch.gather import (
    ATTESTATION,
    RECORD,
    SNAPSHOT,
    dispatch_file,
    gather,
    read_attestation,
)
from paneproof.dispatch.order import checked_authorization, checked_reason
from paneproof.dispatch.policy import FAILED_START
from paneproof.dispatch.reconcile import Recovery, Result, reconcile
from paneproof.executor.desk import StrPath
from paneproof.executor.observer import look_at
from paneproof.host import files, terminals, writer

# These refusals can clear later, and say nothing of the screen, so the snapshot need not wait.
_FOR_LATER = (rules.EVENTS_PENDING, rules.BACKGROUND_PROCESS, rules.GROUP_PARENT)
_SETTLED = (recorded.worker_is_disposable, recorded.no_turn_started, recorded.dispatch_is_open)


def capture(
    dispatch: str | None,
    context: Context | None = None,
    *,
    reason: str,
    source: str,
    quote: str,
    untouched: bool = False,
    origin_evidence: StrPath | None = None,
    prompt_endings: Sequence[str] = (),
) -> list[Json]:
    """Capture one dispatch, or with None all that wait and are not in flight.

    Returns for each its `dispatch`, and either the path of its `record` or an error's keys.
    """
    context = Context.for_one_job(context)
    words: Json = {"reason": checked_reason(reason)}
    words["authorization"] = checked_authorization(source, quote)
    if origin_evidence and dispatch is None:
        raise PaneproofError("usage_error", "--origin-evidence is for one dispatch. Name it.")
    if origin_evidence:
        path = canonical(os.fspath(origin_evidence))
        words["origin_evidence"] = files.require(path, files.SMALL_LIMIT).path
    with transaction(context.paths):
        job = _Capture(context, words, untouched, prompt_endings)
        if dispatch is None:
            return job.every()
        return [job.one(require_unsettled(job.state, dispatch))]


class _Capture:
    def __init__(
        self, context: Context, words: Json, untouched: bool, endings: Sequence[str]
    ) -> None:
        self.context, self.words, self.untouched, self.endings = context, words, untouched, endings
        self.state = LiveState(context.paths.state)

    def every(self) -> list[Json]:
        results, silence = [], SilenceGuard()
        for row in self.state.unsettled():
            if is_running(self.state.path, row["id"]):
                continue
            try:
                with silence.step(needs_server=not saved_snapshot(self.state, row)):
                    results.append(self.one(row))
            except PaneproofError as error:
                results.append({"dispatch": row["id"], **error.as_json()})
        return results

    def one(self, row: Json) -> Json:
        path, outcome = dispatch_file(self.state.path, row["id"], RECORD), self.state.outcome(row)
        try:
            # Only the record that began a recovery can finish it.
            writer.write_json(path, outcome["input"] if outcome else self._sign(row))
        except Refused as error:
            advice.for_dispatch(error, self.context, row["id"], is_ours=self.state.is_ours)
            raise
        return {"dispatch": row["id"], "record": path}

    def _sign(self, row: Json) -> Json:
        record, earlier = unsigned_record(self.state, row), saved_record(self.state, row) or {}
        if "origin_evidence" in earlier:  # A later capture keeps the archive of an earlier one.
            record["origin_evidence"] = earlier["origin_evidence"]
        record |= self.words
        if receipt := saved_snapshot(self.state, row):
            snapshot = files.read(path := record["evidence"], files.SNAPSHOT_LIMIT)
            if snapshot is ABSENT or snapshot.digest.sha256 != receipt["sha256"]:
                message = f"{path} no longer holds the snapshot that was saved."
                raise Refused([Refusal(rules.SNAPSHOT_REPLACED, message, Place(path))])
        else:
            self._take_snapshot(record)
        return record

    def _take_snapshot(self, record: Json) -> None:
        """If a killed run saved a snapshot but not its digest, that file is the one vouched for."""
        name, before = record["dispatch"], gather(self.state, record, self.endings)
        _, look = rehearse(self.context, before, _FOR_LATER)
        if not self.untouched:
            raise _unvouched(quoted(name))
        # The mark comes before the screen is read, so that no key can fall between the two.
        mark = terminals.set_mark(look.terminal)
        evidence, _ = rehearse(self.context, before, _FOR_LATER)
        assert isinstance(evidence.snapshot, File), "it was proved"
        if before.snapshot is ABSENT:
            writer.write(evidence.snapshot.path, evidence.snapshot.content)
        attestation = {"schema_version": 1, "at": self.context.now, "dispatch": name}
        attestation |= {"untouched": True, "authorization": record["authorization"]}
        attestation["snapshot"] = to_builtins(evidence.snapshot.digest)
        attestation |= {"shell": to_builtins(look.root)} | ({"mark": mark} if mark else {})
        writer.write_json(dispatch_file(self.state.path, name, ATTESTATION), attestation)


def require_unsettled(state: State, name: str) -> Json:
    """The dispatch's row. Raises with the reason if it is in flight or waits for nothing."""
    row = state.dispatch(name)
    if is_running(state.path, name):
        message = f"`apply` is still dispatching {quoted(name)}. Wait until it has finished."
        raise PaneproofError("usage_error", message)
    if state.is_unsettled(row):
        return row
    evidence = gather(state, unsigned_record(state, row))
    settled = Refusal(rules.ALREADY_SETTLED, f"The dispatch {quoted(name)} is settled.")
    raise Refused(refusals_in(checker(evidence) for checker in _SETTLED) or [settled])


def unsigned_record(state: State, row: Json) -> Json:
    """The dispatch's record, without the words that a person gives."""
    return {"dispatch": row["id"], "evidence": dispatch_file(state.path, row["id"], SNAPSHOT)}


def saved_record(state: State, row: Json) -> Json | None:
    """A damaged record is as good as none, since `capture` replaces it."""
    with suppress(Refused):
        record = state.load_record(dispatch_file(state.path, row["id"], RECORD))
        return record if record["dispatch"] == row["id"] else None
    return None


def saved_snapshot(state: State, row: Json) -> Json | None:
    """The snapshot's path and digest. They outlive the file, so no other can take its place."""
    ours = row.get("paneproof", {})
    witness = ours if "snapshot" in ours else read_attestation(state.path, row["id"])
    return witness and witness["snapshot"]


def rehearse(
    context: Context, evidence: FailedStart, ignored: Sequence[Rule] = ()
) -> tuple[FailedStart, Look]:
    """Run the checkers, with the live screen in the place of a snapshot that nobody saved.

    Only for a recovery that has not begun. Returns that evidence and the look, or raises
    `Refused`. Where there can be no failure to show, only the reason for that is given.
    """
    if evidence.dispatch.status == "reserved" or not evidence.subject.pane_id:
        message = "The dispatch stopped before its prompt was sent, so no draft can be shown."
        raise Refused([Refusal(rules.SEND_NOT_RECORDED, message)])
    look = look_at(context.herdr, evidence.subject, recorded_pids(evidence))
    if isinstance(look, Vacancy):
        raise Refused([pane_is_gone(look, evidence)])
    if look.agents:
        raise Refused([Refusal(rules.AGENT_PRESENT, "An agent is alive in the pane.")])
    if evidence.snapshot is ABSENT:
        content = f"{text}\n".encode() if (text := text_of(look).rstrip()) else b""
        evidence = replace(evidence, snapshot=File(evidence.record.snapshot, content, time.time()))
    verdicts = FAILED_START.check(evidence, replace(look, terms=BY_NAME))
    if any(refusal.rule not in ignored for refusal in refusals_in(verdicts)):
        raise Refused(verdicts)
    return evidence, look


def _unvouched(which: str) -> Refused:
    message = f"No snapshot was recorded when {which} failed."
    return Refused([Refusal(rules.SNAPSHOT_UNVOUCHED, message)])


def recover(context: Context, wanted: Mapping[str, Terms], *, dry_run: bool) -> dict[str, Result]:
    """The recovery that `close` and `sweep` run, by dispatch. It needs no record of a person's."""

    def path(name: str) -> str:
        return dispatch_file(context.paths.state, name, RECORD)

    def run(records: dict[str, Json], dry_run: bool) -> dict[str, Result]:
        recoveries = [Recovery(path(name), wanted[name], records[name]) for name in records]
        return dict(zip(records, reconcile(context, recoveries, (), dry_run), strict=True))

    with transaction(context.paths, dry_run=dry_run):
        state, results, records = LiveState(context.paths.state), {}, {}
        for name in wanted:
            try:
                records[name] = _record_for(context, state, require_unsettled(state, name))
            except PaneproofError as error:
                advice.for_dispatch(error, context, name, is_ours=True)
                results[name] = Result(path(name), None, error, ())
        results |= run(records, dry_run=True)
        if dry_run:
            return results
        # A record is saved only for a dispatch whose proofs hold.
        proved = {name: record for name, record in records.items() if not results[name].error}
        writer.write_all({path(name): writer.serialised(proved[name]) for name in proved})
        return results | run(proved, dry_run=False)


def _record_for(context: Context, state: State, row: Json) -> Json:
    """The record that began the recovery, or else a person's, or else one of our own."""
    if outcome := state.outcome(row):
        return dict(outcome["input"])
    if theirs := saved_record(state, row):
        return theirs
    record = unsigned_record(state, row)
    if not saved_snapshot(state, row):
        rehearse(context, gather(state, record))
        raise _unvouched("it")
    # Running `apply` was the decision, unless it was given the words of another.
    own_words = {
        "source": f"paneproof apply at {row['at']}",
        "quote": f"Dispatch the {row['role']} of the task {row['task']}.",
    }
    authorization = row["paneproof"].get("authorization", own_words)
    return record | {"reason": AUTOMATIC_REASON, "authorization": authorization}
