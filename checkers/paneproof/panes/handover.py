"""Sends a pane that a failed dispatch or a retained probe of ours claims to that recovery."""

from collections import defaultdict
from collections.abc import Sequence

from paneproof.context import Context
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json
from paneproof.panes.judge import Judge
from paneproof.panes.policy import BEFORE_A_RECOVERY
from paneproof.panes.result import PaneResult, PaneVerdict
from paneproof.panes.terms import Claim, Claimant


def recoverable(judge: Judge, result: PaneResult) -> Claim | None:
    """The one claim on the pane, if a recovery of ours can settle it."""
    claims = judge.claims.get(result.pane_id, ()) if result.verdict is PaneVerdict.PRESERVED else ()
    is_ours = len(claims) == 1 and claims[0].claimant in (Claimant.DISPATCH, Claimant.PROBE)
    return claims[0] if is_ours else None


def hand_over(judge: Judge, results: Sequence[PaneResult], *, dry_run: bool) -> list[PaneResult]:
    """The same results, but with its recovery's verdict for each pane that has one."""
    final = {result.pane_id: result for result in results}
    failed: dict[str, dict[str, PaneResult]] = defaultdict(dict)  # by state, then by dispatch
    for result in results:
        if not (claim := recoverable(judge, result)):
            continue
        codes = [rule.code for rule in BEFORE_A_RECOVERY]
        if reasons := [each for each in result.refusals if each.rule.code in codes]:
            final[result.pane_id] = result.ended(Refused(reasons), None)
        elif claim.claimant is Claimant.DISPATCH:
            failed[claim.state][claim.name] = result
        else:
            final[result.pane_id] = _probe(judge.context, claim, result, dry_run)
    for state, by_name in failed.items():
        final |= _dispatches(judge.context.with_files(state), by_name, dry_run)
    return list(final.values())


def _dispatches(
    context: Context, by_name: dict[str, PaneResult], dry_run: bool
) -> dict[str, PaneResult]:
    from paneproof.recovery.automatic import recover  # Most panes need none of this.

    try:
        ends = recover(context, list(by_name), dry_run=dry_run)
    except PaneproofError as error:
        return {each.pane_id: each.ended(error, None) for each in by_name.values()}
    return {
        result.pane_id: result.ended(ends[name].error, _archive_of(ends[name].receipt))
        for name, result in by_name.items()
    }


def _probe(context: Context, claim: Claim, result: PaneResult, dry_run: bool) -> PaneResult:
    from paneproof.usage.resolve import resolve  # Most panes need none of this.

    try:
        receipt = resolve(claim.name, context.with_files(claim.state, claim.config), dry_run, None)
    except PaneproofError as error:
        return result.ended(error, None)
    return result.ended(None, _archive_of(receipt))


def _archive_of(receipt: Json | None) -> str | None:
    """None for a dry run."""
    name: str | None = (receipt or {}).get("paneproof", {}).get("archive", {}).get("name")
    return name
