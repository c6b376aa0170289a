"""`capture`: write the record of a failed dispatch. It never replaces a snapshot."""

import os
import time
from collections.abc import Sequence

from paneproof.errors import PaneproofError, Refused
from paneproof.jobs import waiting
from paneproof.jobs.context import Context
from paneproof.observe import documents, files
from paneproof.observe.ledger import Ledger
from paneproof.observe.pane import look_at
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, File, Json, Look
from paneproof.proof.policy import BOOTSTRAP
from paneproof.proof.verdict import Refusal, refusals_in
from paneproof.store import locks, own, writer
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
    origin_evidence: str | None = None,
    prompt_endings: Sequence[str] = (),
) -> list[Json]:
    """Capture one dispatch, or with None all that wait.

    Returns for each its `dispatch`, and either the path of its `record` or an error's keys.
    """
    context = context or Context()
    words: Json = {"reason": reason.strip()}
    words["authorization"] = {"source": source.strip(), "quote": quote.strip()}
    extra = {"origin_evidence": os.path.abspath(origin_evidence)} if origin_evidence else {}
    documents.validated("record", {"dispatch": "-", **words, "evidence": "/"}, "the record")
    with locks.transaction(context.paths, create=os.path.exists(context.paths.state)):
        ledger = Ledger(context.paths.state)
        rows = waiting.waiting(ledger)
        if dispatch is not None and ledger.dispatch(dispatch) not in rows:
            raise PaneproofError("usage_error", f"The dispatch {quoted(dispatch)} does not wait.")
        results: list[Json] = []
        for row in rows if dispatch is None else [ledger.dispatch(dispatch)]:
            record = {
                "dispatch": row["id"],
                **words,
                "evidence": waiting.snapshot_path(ledger, row),
            }
            try:
                path = _capture(context, ledger, record | extra, untouched, prompt_endings)
                results.append({"dispatch": row["id"], "record": path})
            except PaneproofError as error:
                if dispatch is not None:
                    raise
                results.append({"dispatch": row["id"], **error.as_json()})
        return results


def _capture(
    context: Context, ledger: Ledger, record: Json, untouched: bool, endings: Sequence[str]
) -> str:
    row = ledger.dispatch(record["dispatch"])
    outcome = ledger.outcome(row)
    if outcome is not ABSENT:
        record = outcome["input"]  # Only the record that began a recovery can finish it.
    elif not waiting.has_snapshot(ledger, row):
        if not untouched:
            message = f"No snapshot was saved when {quoted(row['id'])} failed."
            raise Refused([Refusal(rules.SNAPSHOT_UNVOUCHED, message)])
        _take_snapshot(context, ledger, record, endings)
    else:
        files.require(record["evidence"], files.SNAPSHOT_LIMIT)
    writer.write_json(path := waiting.record_path(ledger, row), record)
    return path


def _take_snapshot(context: Context, ledger: Ledger, record: Json, endings: Sequence[str]) -> None:
    case = ledger.case(record, endings)
    look = look_at(context.herdr, case.subject)
    if not isinstance(look, Look):
        raise Refused([Refusal(rules.PANE_MISSING, f"Herdr has no pane for {record['dispatch']}.")])
    case = waiting.with_screen_as_snapshot(case, look, time.time())
    verdicts = BOOTSTRAP.check(case, look)
    if any(refusal.rule not in _FOR_LATER for refusal in refusals_in(verdicts)):
        raise Refused(verdicts)
    assert isinstance(case.snapshot, File)
    word = {"schema_version": 1, "at": context.now, "dispatch": record["dispatch"]}
    word |= {"untouched": True, "authorization": record["authorization"]}
    path = own.evidence_path(ledger.path, record["dispatch"], "untouched.json")
    writer.write_json(path, word | {"snapshot": case.snapshot.receipt})
    writer.write(case.snapshot.path, case.snapshot.content)
