"""`dismiss`: give up on dispatches whose panes are gone. Their work is recorded as unknown."""

from collections.abc import Iterable, Sequence

from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Root, Subject
from paneproof.core.verdict import Refusal
from paneproof.dispatch import advice
from paneproof.dispatch.capture import require_unsettled
from paneproof.dispatch.checks.origin import remains_of
from paneproof.dispatch.checks.shared import Trace
from paneproof.dispatch.claims import Claims
from paneproof.dispatch.context import Context
from paneproof.dispatch.dispatch_rows import settle_members
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.state import State, our_state
from paneproof.dispatch.foreman.transaction import is_running, transaction
from paneproof.dispatch.order import DEFAULT_REASON, checked_reason
from paneproof.executor.observer import look_at
from paneproof.host import writer
from paneproof.panes.judge import CLOSING, Judge
from paneproof.panes.receipts import one_closer
from paneproof.panes.result import PaneResult, PaneVerdict

Dismissal = Json | PaneproofError


def dismiss(
    dispatch: str,
    context: Context | None = None,
    *,
    reason: str = DEFAULT_REASON,
    close: bool = False,
) -> Json:
    """Give up on the dispatch with this id. A second call returns the first one's words.

    With `close`, its pane is closed first, if the policy for any pane allows that.
    """
    context, reason = Context.for_one_job(context), checked_reason(reason)
    name = _our_state(context).dispatch(dispatch)["id"]
    outcome = _dismiss(context, [name], reason, close)[name]
    if isinstance(outcome, PaneproofError):
        raise outcome
    return outcome


def dismiss_many(
    names: str | Sequence[str] | None,
    context: Context | None = None,
    *,
    reason: str = DEFAULT_REASON,
    close: bool = False,
) -> list[Json]:
    """As `dismiss`, for each id, task or pane. None means all that are gone, or with `close` all.

    Returns for each its `dispatch`, and either its dismissal or an error's keys.
    """
    context, reason = Context.for_one_job(context), checked_reason(reason)
    names = [names] if isinstance(names, str) else names
    outcomes = _dismiss(context, dispatches_named(context, names, close), reason, close)
    return [
        {"dispatch": name, **end.as_json()} if isinstance(end, PaneproofError) else end
        for name, end in outcomes.items()
    ]


def dispatches_named(context: Context, names: Sequence[str] | None, close: bool) -> list[str]:
    """The ids of the dispatches that these words name. Raises for a word that names none."""
    state = _our_state(context)
    waiting = _waiting(state)
    if names is None:
        return [row["id"] for row in waiting if close or not what_is_left(context, row)]
    found: list[str] = []
    for name in names:
        by_alias = _called(name, waiting)
        # If none of them waits, the latest says why it cannot be dismissed, or that it was.
        by_alias = by_alias or _called(name, state.dispatches.values())[-1:]
        is_alias = by_alias and name not in state.dispatches
        found += by_alias if is_alias else [state.dispatch(name)["id"]]
    return list(dict.fromkeys(found))


def _called(name: str, dispatches: Iterable[Json]) -> list[str]:
    """The ids of those that have this task or this pane."""
    return [row["id"] for row in dispatches if name in (row["task"], rows.pane_id_of(row))]


def _our_state(context: Context) -> State:
    return our_state(context.paths.state, "Settle its dispatches with the foreman.")


def _dismiss(context: Context, names: list[str], reason: str, close: bool) -> dict[str, Dismissal]:
    closes = _close_panes(context, names) if close else {}
    outcomes: dict[str, Dismissal] = {}
    with transaction(context.paths):
        state = _our_state(context)
        for name in names:
            try:
                _require_gone(context, state, name, closes.get(name))
            except PaneproofError as error:
                advice.for_dispatch(error, context, name, is_ours=True)
                outcomes[name] = error
        gone = [state.dispatch(name) for name in names if name not in outcomes]
        if fresh := [row for row in gone if "dismissal" not in row["paneproof"]]:
            now, words = context.now, f"Dismissed, work unknown: {reason}"
            settle_members(state.path, [row["id"] for row in fresh], now, words)
            for row in fresh:
                row["paneproof"]["dismissal"] = {"at": now, "reason": reason, "work": "unknown"}
                rows.add_event(state.document, now, "dispatch_dismissed", row, reason=reason)
            writer.write_json(state.path, state.document)
    for row in gone:
        said = {key: row["paneproof"]["dismissal"][key] for key in ("at", "reason", "work")}
        receipt = closes[row["id"]].receipt if row["id"] in closes else None
        head = {"dispatch": row["id"], "dismissed": True}
        outcomes[row["id"]] = head | said | ({"receipt": receipt} if receipt else {})
    return {name: outcomes[name] for name in names}


def _close_panes(context: Context, names: list[str]) -> dict[str, PaneResult]:
    """By dispatch. Only a pane that still has the dispatch's own terminal is looked at."""
    panes, prompts = {}, {}
    for row in (each for each in _waiting(_our_state(context)) if each["id"] in names):
        pane_id, shell = pane_of(context, row), row["paneproof"].get("shell")
        pane = context.herdr.panes([pane_id]).get(pane_id) if pane_id else None
        if pane and (not shell or shell["terminal_id"] == pane.terminal_id):
            panes[row["id"]], prompts[row["id"]] = pane, rows.tier_of(row).get("prompt_hash")
    terminals = {pane.id: pane.terminal_id for pane in panes.values()}
    with one_closer():
        results = Judge(context, context.herdr, Claims(context, prompts), CLOSING).act(terminals)
    by_pane = {result.pane_id: result for result in results}
    return {name: by_pane[pane.id] for name, pane in panes.items()}


def _waiting(state: State) -> list[Json]:
    return [row for row in state.unsettled() if not is_running(state.path, row["id"])]


def _require_gone(context: Context, state: State, name: str, close: PaneResult | None) -> None:
    if "dismissal" in state.dispatch(name)["paneproof"]:
        return
    row = require_unsettled(state, name)
    if close and close.verdict in (PaneVerdict.PRESERVED, PaneVerdict.UNKNOWN):
        raise close.error or Refused(close.refusals)
    if refusal := what_is_left(context, row):
        raise Refused([refusal])


def pane_of(context: Context, row: Json) -> str:
    """A killed `apply` may not have recorded its pane. "" means that Herdr has none either."""
    return rows.pane_id_of(row) or context.herdr.pane_named(row["agent"]) or ""


def what_is_left(context: Context, row: Json) -> Refusal | None:
    """Refuse if anything may be left of the pane or the Codex of a dispatch in our own state."""
    ours = row["paneproof"]
    shell = rows.optional(Root, ours.get("shell"))
    worker = rows.optional(Trace, ours.get("process"))
    recorded = [each.pid for each in (shell, worker) if each]
    look = look_at(context.herdr, Subject(row["agent"], pane_of(context, row)), recorded)
    return remains_of(look, shell, worker)
