"""`capture`: write the record of a failed dispatch. It never replaces a snapshot."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import (
    ABSENT,
    File,
    Json,
    Look,
    Observation,
    Pane,
    Root,
    Subject,
    Terms,
    Vacancy,
)
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal, Verdict, refusals_in
from paneproof.dispatch import advice
from paneproof.dispatch.checks.evidence import AUTOMATIC_REASON, FailedStart
from paneproof.dispatch.checks.origin import pane_is_gone, recorded_pids, remains_of
from paneproof.dispatch.checks.recorded import (
    dispatch_is_open,
    no_turn_started,
    worker_is_disposable,
)
from paneproof.dispatch.checks.shared import Trace
from paneproof.dispatch.context import BY_NAME, Context
from paneproof.dispatch.foreman import rows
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
from paneproof.dispatch.reconcile import Result, reconcile_records
from paneproof.executor.desk import StrPath
from paneproof.executor.observer import look_at
from paneproof.host import files, terminals, writer

# These can pass, and say nothing against the screen. Waiting would only age the snapshot.
_FOR_LATER = (rules.EVENTS_PENDING, rules.BACKGROUND_PROCESS, rules.GROUP_PARENT)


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
        raise PaneproofError("usage_error", "--origin-evidence is of one dispatch. Name it.")
    if origin_evidence:
        path = canonical(os.fspath(origin_evidence))
        words["origin_evidence"] = files.require(path, files.SMALL_LIMIT).path
    with transaction(context.paths):
        job = _Capture(context, words, untouched, prompt_endings)
        if dispatch is None:
            return job.every()
        return [job.one(require(job.state, dispatch))]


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
        try:
            return self._write_record(row)
        except Refused as error:
            advice.for_dispatch(error, self.context, row["id"], is_ours=self.state.is_ours)
            raise

    def _write_record(self, row: Json) -> Json:
        path = dispatch_file(self.state.path, row["id"], RECORD)
        outcome = self.state.outcome(row)
        # Only the record that began a recovery can finish it.
        writer.write_json(path, outcome["input"] if outcome else self._sign(row, path))
        return {"dispatch": row["id"], "record": path}

    def _sign(self, row: Json, path: str) -> Json:
        record = unsigned_record(self.state, row)
        with suppress(Refused, KeyError):  # A later capture keeps the archive of an earlier one.
            earlier = self.state.load_record(path)
            record["origin_evidence"] = earlier["origin_evidence"]
        record |= self.words
        if receipt := saved_snapshot(self.state, row):
            snapshot = files.read(record["evidence"], files.SNAPSHOT_LIMIT)
            if snapshot is ABSENT or snapshot.digest.sha256 != receipt["sha256"]:
                message = f"{record['evidence']} no longer holds the snapshot that was saved."
                raise Refused(
                    [Refusal(rules.SNAPSHOT_REPLACED, message, Place(record["evidence"]))]
                )
        else:
            self._take_snapshot(record)
        return record

    def _take_snapshot(self, record: Json) -> None:
        """A file that a killed run left without its digest is vouched for as it is."""
        name, before = record["dispatch"], gather(self.state, record, self.endings)
        look = self._rehearse(before).look
        if not self.untouched:
            message = f"No snapshot was recorded when {quoted(name)} failed."
            raise Refused([Refusal(rules.SNAPSHOT_UNVOUCHED, message)])
        assert isinstance(look, Look), "it was proved"
        # The mark comes before the screen is read, so that no key can fall between the two.
        mark = terminals.set_mark(look.terminal)
        evidence = self._rehearse(before).evidence
        assert isinstance(evidence.snapshot, File), "it was proved"
        if before.snapshot is ABSENT:
            writer.write(evidence.snapshot.path, evidence.snapshot.content)
        word = {"schema_version": 1, "at": self.context.now, "dispatch": name, "untouched": True}
        word["authorization"] = record["authorization"]
        word["snapshot"] = to_builtins(evidence.snapshot.digest)
        word |= {"shell": to_builtins(look.root)} | ({"mark": mark} if mark else {})
        writer.write_json(dispatch_file(self.state.path, name, ATTESTATION), word)

    def _rehearse(self, evidence: FailedStart) -> "Rehearsal":
        rehearsal = rehearse(self.context, evidence)
        if any(refusal.rule not in _FOR_LATER for refusal in refusals_in(rehearsal.verdicts)):
            raise Refused(rehearsal.verdicts)
        return rehearsal


_SETTLED = (worker_is_disposable, no_turn_started, dispatch_is_open)


def require(state: State, name: str) -> Json:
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
    """The dispatch's record, less the words that a person gives."""
    return {"dispatch": row["id"], "evidence": dispatch_file(state.path, row["id"], SNAPSHOT)}


def saved_snapshot(state: State, row: Json) -> Json | None:
    """The snapshot's path and digest. They outlive the file, so no other can take its place."""
    ours = row.get("paneproof", {})
    witness = ours if "snapshot" in ours else read_attestation(state.path, row["id"])
    return witness and witness["snapshot"]


class Rehearsal(NamedTuple):
    evidence: FailedStart  # with the live screen as its snapshot, if it had none
    look: Observation | None
    verdicts: list[Verdict]


def rehearse(context: Context, evidence: FailedStart) -> Rehearsal:
    """Run the checkers with the live screen in the place of a snapshot that nobody saved.

    Where there can be no failure to show, only the reason for that is given.
    """
    if evidence.dispatch.status == "reserved" or not evidence.subject.pane_id:
        message = "The dispatch stopped before its prompt was sent, so no draft can be shown."
        return Rehearsal(evidence, None, [Refusal(rules.SEND_NOT_RECORDED, message)])
    look = look_at(context.herdr, evidence.subject, recorded_pids(evidence))
    if isinstance(look, Vacancy):
        return Rehearsal(evidence, look, [pane_is_gone(look, evidence)])
    if look.agents:
        return Rehearsal(
            evidence, look, [Refusal(rules.AGENT_PRESENT, "An agent is alive in the pane.")]
        )
    if evidence.snapshot is ABSENT:
        content = f"{text}\n".encode() if (text := text_of(look).rstrip()) else b""
        evidence = replace(evidence, snapshot=File(evidence.record.snapshot, content, time.time()))
    return Rehearsal(evidence, look, FAILED_START.check(evidence, replace(look, terms=BY_NAME)))


def pane_of(context: Context, row: Json) -> str:
    """A killed `apply` may not have recorded its pane. "" means that Herdr has none either."""
    return rows.pane_id_of(row) or context.herdr.pane_named(row["agent"]) or ""


def open_pane(context: Context, row: Json) -> Pane | None:
    """The pane of a dispatch in our own state, if Herdr has it and it has the same terminal."""
    pane_id, shell = pane_of(context, row), row["paneproof"].get("shell")
    pane = context.herdr.panes([pane_id]).get(pane_id) if pane_id else None
    return pane if pane and (not shell or shell["terminal_id"] == pane.terminal_id) else None


def what_is_left(context: Context, row: Json) -> Refusal | None:
    """Refuse if anything may be left of the pane or the Codex of a dispatch in our own state."""
    ours = row["paneproof"]
    shell, worker = (
        rows.optional(Root, ours.get("shell")),
        rows.optional(Trace, ours.get("process")),
    )
    recorded = [each.pid for each in (shell, worker) if each]
    look = look_at(context.herdr, Subject(row["agent"], pane_of(context, row)), recorded)
    return remains_of(look, shell, worker)


def recover(context: Context, names: Mapping[str, Terms], *, dry_run: bool) -> dict[str, Result]:
    """By dispatch. A record is saved only for one whose proofs hold."""
    with transaction(context.paths, dry_run=dry_run):
        state, results, records = LiveState(context.paths.state), {}, {}
        paths = {name: dispatch_file(state.path, name, RECORD) for name in names}
        terms = {paths[name]: each for name, each in names.items()}
        for name, path in paths.items():
            try:
                records[path] = _record(context, state, require(state, name), path)
            except PaneproofError as error:
                advice.for_dispatch(error, context, name, is_ours=True)
                results[path] = Result(path, None, error, ())
        results |= {
            each.record: each for each in reconcile_records(context, records, terms, dry_run=True)
        }
        if not dry_run:
            proved = {path: record for path, record in records.items() if not results[path].error}
            writer.write_all({path: writer.serialised(record) for path, record in proved.items()})
            results |= {
                each.record: each
                for each in reconcile_records(context, proved, terms, dry_run=False)
            }
    return {name: results[path] for name, path in paths.items()}


def _record(context: Context, state: State, row: Json, path: str) -> Json:
    """The record that began the recovery, or else a person's, or else one of our own."""
    if outcome := state.outcome(row):
        return dict(outcome["input"])
    with suppress(Refused):
        if (theirs := state.load_record(path))["dispatch"] == row["id"]:
            return theirs
    record = unsigned_record(state, row)
    if not saved_snapshot(state, row):
        unvouched = Refusal(rules.SNAPSHOT_UNVOUCHED, "No snapshot was recorded when it failed.")
        verdicts = rehearse(context, gather(state, record)).verdicts
        raise Refused(refusals_in(verdicts) or [unvouched])
    # Running `apply` was the decision, unless it was given the words of another.
    own_words = {
        "source": f"paneproof apply at {row['at']}",
        "quote": f"Dispatch the {row['role']} of the task {row['task']}.",
    }
    authorization = row["paneproof"].get("authorization", own_words)
    return record | {"reason": AUTOMATIC_REASON, "authorization": authorization}
