"""`capture`: write the record of a failed dispatch. It never replaces a snapshot."""

import os
from collections.abc import Sequence
from contextlib import suppress

from paneproof.errors import PaneproofError, Refused
from paneproof.jobs import commands, waiting
from paneproof.jobs.context import Context, StrPath, checked_reason
from paneproof.jobs.deadline import OneDeadline
from paneproof.observe import dossier, files
from paneproof.observe.ledger import Ledger
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, File, Json
from paneproof.proof.verdict import Place, Refusal, refusals_in
from paneproof.store import flight, locks, writer
from paneproof.store.paths import canonical
from paneproof.text.safe import quoted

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
    context = context or Context()
    words = _words(reason, source, quote)
    if origin_evidence and dispatch is None:
        raise PaneproofError("usage_error", "--origin-evidence is of one dispatch. Name it.")
    if origin_evidence:
        path = canonical(os.fspath(origin_evidence))
        words["origin_evidence"] = files.require(path, files.SMALL_LIMIT).path
    with locks.transaction(context.paths):
        job = _Capture(context, words, untouched, prompt_endings)
        if dispatch is None:
            return job.every()
        return [job.one(waiting.require_waiting(job.ledger, dispatch))]


def _words(reason: str, source: str, quote: str) -> Json:
    reason, source, quote = checked_reason(reason), source.strip(), quote.strip()
    for flag, text in (("--source", source), ("--quote", quote)):
        if not text or text.encode(errors="replace").decode() != text:
            raise PaneproofError("usage_error", f"{flag} must be UTF-8 text that is not blank.")
        if text in commands.BLANKS.values():
            message = f"{flag} is still the placeholder {text}. {commands.FILL_IN}"
            raise PaneproofError("usage_error", message)
    return {"reason": reason, "authorization": {"source": source, "quote": quote}}


class _Capture:
    def __init__(
        self, context: Context, words: Json, untouched: bool, endings: Sequence[str]
    ) -> None:
        self.context, self.words, self.untouched, self.endings = context, words, untouched, endings
        self.ledger = Ledger(context.paths.state)

    def every(self) -> list[Json]:
        results, deadline = [], OneDeadline()
        for row in waiting.waiting(self.ledger):
            if flight.is_marked(self.ledger.path, row["id"]):
                continue
            try:
                with deadline.step(needs_herdr=not waiting.saved_snapshot(self.ledger, row)):
                    results.append(self.one(row))
            except PaneproofError as error:
                results.append({"dispatch": row["id"], **error.as_json()})
        return results

    def one(self, row: Json) -> Json:
        path = dossier.path(self.ledger.path, row["id"], dossier.RECORD)
        outcome = self.ledger.outcome(row)
        # Only the record that began a recovery can finish it.
        writer.write_json(path, self._sign(row, path) if outcome is ABSENT else outcome["input"])
        return {"dispatch": row["id"], "record": path}

    def _sign(self, row: Json, path: str) -> Json:
        record = waiting.unsigned_record(self.ledger, row)
        with suppress(Refused, KeyError):  # A later capture keeps the archive of an earlier one.
            earlier = self.ledger.record(files.require(path, files.SMALL_LIMIT))
            record["origin_evidence"] = earlier["origin_evidence"]
        record |= self.words
        if receipt := waiting.saved_snapshot(self.ledger, row):
            snapshot = files.read(record["evidence"], files.SNAPSHOT_LIMIT)
            if snapshot is ABSENT or snapshot.receipt["sha256"] != receipt["sha256"]:
                message = f"{record['evidence']} no longer holds the snapshot that was saved."
                raise Refused(
                    [Refusal(rules.SNAPSHOT_REPLACED, message, Place(record["evidence"]))]
                )
        else:
            self._take_snapshot(record)
        return record

    def _take_snapshot(self, record: Json) -> None:
        """A file that a killed run left without its digest is vouched for as it is."""
        name, before = record["dispatch"], self.ledger.case(record, self.endings)
        case, verdicts = waiting.rehearse(self.context, before)
        if any(refusal.rule not in _FOR_LATER for refusal in refusals_in(verdicts)):
            raise Refused(verdicts)
        if not self.untouched:
            message = f"No snapshot was recorded when {quoted(name)} failed."
            raise Refused([Refusal(rules.SNAPSHOT_UNVOUCHED, message)])
        assert isinstance(case.snapshot, File), "it was proved"
        if before.snapshot is ABSENT:
            writer.write(case.snapshot.path, case.snapshot.content)
        word = {"schema_version": 1, "at": self.context.now, "dispatch": name, "untouched": True}
        word |= {"authorization": record["authorization"], "snapshot": case.snapshot.receipt}
        writer.write_json(dossier.path(self.ledger.path, name, dossier.ATTESTATION), word)
