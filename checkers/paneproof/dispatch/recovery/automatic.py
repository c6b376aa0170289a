"""The recovery that `close` and `sweep` run for a failed dispatch of ours, with no record given."""

from collections.abc import Mapping
from contextlib import suppress

from paneproof.core import rules
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Terms
from paneproof.core.verdict import Refusal, refusals_in
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman.state import LiveState, State
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.recovery import folder, next_steps, unsettled
from paneproof.dispatch.recovery.case import AUTOMATIC_REASON
from paneproof.dispatch.recovery.gather import gather
from paneproof.dispatch.recovery.reconcile import Result, reconcile_records
from paneproof.host import writer


def recover(context: Context, names: Mapping[str, Terms], *, dry_run: bool) -> dict[str, Result]:
    """By dispatch. A record is saved only for one whose proofs hold."""
    with transaction(context.paths, dry_run=dry_run):
        state, results, records = LiveState(context.paths.state), {}, {}
        paths = {name: folder.path(state.path, name, folder.RECORD) for name in names}
        terms = {paths[name]: each for name, each in names.items()}
        for name, path in paths.items():
            try:
                records[path] = _record(context, state, unsettled.require(state, name), path)
            except PaneproofError as error:
                next_steps.tailor(error, context, name, is_ours=True)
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
    record = unsettled.unsigned_record(state, row)
    if not unsettled.saved_snapshot(state, row):
        unvouched = Refusal(rules.SNAPSHOT_UNVOUCHED, "No snapshot was recorded when it failed.")
        verdicts = unsettled.rehearse(context, gather(state, record)).verdicts
        raise Refused(refusals_in(verdicts) or [unvouched])
    # Running `apply` was the decision, unless it was given the words of another.
    own_words = {
        "source": f"paneproof apply at {row['at']}",
        "quote": f"Dispatch the {row['role']} of the task {row['task']}.",
    }
    authorization = row["paneproof"].get("authorization", own_words)
    return record | {"reason": AUTOMATIC_REASON, "authorization": authorization}
