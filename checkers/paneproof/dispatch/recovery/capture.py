"""`capture`: write the record of a failed dispatch. It never replaces a snapshot."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import to_builtins

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import ABSENT, File, Json, Look
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal, refusals_in
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import ownership, running
from paneproof.dispatch.foreman.paths import canonical
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.recovery import folder, next_steps, unsettled
from paneproof.dispatch.recovery.case import Case
from paneproof.dispatch.recovery.gather import gather
from paneproof.dispatch.recovery.words import checked_authorization, checked_reason
from paneproof.executor.desk import StrPath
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
        return [job.one(unsettled.require(job.state, dispatch))]


class _Capture:
    def __init__(
        self, context: Context, words: Json, untouched: bool, endings: Sequence[str]
    ) -> None:
        self.context, self.words, self.untouched, self.endings = context, words, untouched, endings
        self.state = LiveState(context.paths.state)

    def every(self) -> list[Json]:
        results, silence = [], SilenceGuard()
        for row in self.state.unsettled():
            if running.is_running(self.state.path, row["id"]):
                continue
            try:
                with silence.step(needs_server=not unsettled.saved_snapshot(self.state, row)):
                    results.append(self.one(row))
            except PaneproofError as error:
                results.append({"dispatch": row["id"], **error.as_json()})
        return results

    def one(self, row: Json) -> Json:
        try:
            return self._write_record(row)
        except Refused as error:
            next_steps.tailor(error, self.context, row["id"], is_ours=ownership.is_ours(self.state))
            raise

    def _write_record(self, row: Json) -> Json:
        path = folder.path(self.state.path, row["id"], folder.RECORD)
        outcome = self.state.outcome(row)
        # Only the record that began a recovery can finish it.
        writer.write_json(path, outcome["input"] if outcome else self._sign(row, path))
        return {"dispatch": row["id"], "record": path}

    def _sign(self, row: Json, path: str) -> Json:
        record = unsettled.unsigned_record(self.state, row)
        with suppress(Refused, KeyError):  # A later capture keeps the archive of an earlier one.
            earlier = self.state.load_record(path)
            record["origin_evidence"] = earlier["origin_evidence"]
        record |= self.words
        if receipt := unsettled.saved_snapshot(self.state, row):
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
        case = self._rehearse(before).case
        assert isinstance(case.snapshot, File), "it was proved"
        if before.snapshot is ABSENT:
            writer.write(case.snapshot.path, case.snapshot.content)
        word = {"schema_version": 1, "at": self.context.now, "dispatch": name, "untouched": True}
        word["authorization"] = record["authorization"]
        word["snapshot"] = to_builtins(case.snapshot.digest)
        word |= {"shell": to_builtins(look.root)} | ({"mark": mark} if mark else {})
        writer.write_json(folder.path(self.state.path, name, folder.ATTESTATION), word)

    def _rehearse(self, case: Case) -> unsettled.Rehearsal:
        rehearsal = unsettled.rehearse(self.context, case)
        if any(refusal.rule not in _FOR_LATER for refusal in refusals_in(rehearsal.verdicts)):
            raise Refused(rehearsal.verdicts)
        return rehearsal
