"""Takes the panes of one server through the executor, under the policy for any pane."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from paneproof.context import Context
from paneproof.core import executor, rules
from paneproof.core.executor import Progress, Report, Request
from paneproof.core.model import Look, Observation, Subject, Unknown
from paneproof.core.verdict import Refusal
from paneproof.mux.base import Multiplexer
from paneproof.panes import pins
from paneproof.panes.claims import Claims
from paneproof.panes.idleness import last_activity
from paneproof.panes.occupant import agent_in
from paneproof.panes.policy import ANY_PANE
from paneproof.panes.receipts import ReceiptWriter
from paneproof.panes.result import PaneResult
from paneproof.panes.terms import Claim, Claimant, Due, Terms

# A prompt's hook, an agent's hook and a status line each run for a moment and end by themselves.
_BRIEF_SECONDS = 1.0
_REDRAW_SECONDS = 0.25
_OF_A_PROCESS = {rules.BACKGROUND_PROCESS, rules.FOREGROUND_BUSY, rules.SHELL_BUSY}


class Judge:
    """Checks or closes the panes of one server. With `idle`, a sweep's obligations apply too.

    `terminals` are those that the caller means, by pane id.
    `dismissing` names the dispatches whose claims are set aside, each with its prompt's hash.
    """

    def __init__(
        self,
        context: Context,
        mux: Multiplexer,
        idle: float | None = None,
        terminals: Mapping[str, str | None] | None = None,
        dismissing: Mapping[str, str | None] | None = None,
    ) -> None:
        self.context, self.mux, self._idle = context, mux, idle
        self._terminals, self._dismissing = terminals or {}, dismissing or {}
        self._claims = Claims(context.paths) if mux.name == "herdr" else None
        self._first_activity: dict[str, float | None] = {}
        self.looks: dict[str, Observation] = {}  # the latest of each pane
        self.claims: dict[str, tuple[Claim, ...]] = {}

    def check(self, pane_ids: Sequence[str]) -> list[PaneResult]:
        report = executor.prove_all(self.mux, [self._request(each) for each in pane_ids])
        return [self._result(request, progress, None) for request, progress in report.items()]

    def close(
        self, pane_ids: Sequence[str], on_progress: Callable[[int, int], None] = lambda *_: None
    ) -> list[PaneResult]:
        """The caller holds the lock of the receipts."""
        receipts = ReceiptWriter(self.context.now)
        requests = [replace(self._request(each), annex=receipts.annex) for each in pane_ids]
        report = executor.close_all(self.mux, requests, receipts.shelf, self._remember, on_progress)
        kept = receipts.confirm_and_tidy(report)
        return [self._result(request, each, kept.get(request)) for request, each in report.items()]

    def _request(self, pane_id: str) -> Request[Terms]:
        return Request(ANY_PANE, Subject("", pane_id), self._terms, patience=_patience)

    def _terms(self, look: Observation) -> Terms:
        pane_id = look.subject.pane_id
        terms = partial(Terms, look.subject, self.mux.name, self.mux.address)
        self.looks[pane_id] = look
        if not isinstance(look, Look):
            return terms()
        claims, prompt = self._claims.on(look.pane) if self._claims else (), None
        self.claims.pop(pane_id, None)
        if not isinstance(claims, Unknown):
            set_aside = list(filter(self._is_dismissed, claims))
            prompt = self._dismissing[set_aside[0].name] if set_aside else None
            self.claims[pane_id] = claims = tuple(each for each in claims if each not in set_aside)
        activity = self._first_activity.get(pane_id)
        due = None if self._idle is None else Due(time.time(), self._idle, activity)
        return terms(pins.is_pinned(look), claims, self._terminals.get(pane_id), prompt, due)

    def _is_dismissed(self, claim: Claim) -> bool:
        is_named = claim.claimant is Claimant.DISPATCH and claim.name in self._dismissing
        return is_named and claim.state == self.context.paths.state

    def _remember(self, archived: Report[Terms]) -> None:
        for progress in archived.values():
            if isinstance(look := progress.look, Look):
                self._first_activity[look.subject.pane_id] = last_activity(look)

    def _result(
        self, request: Request[Terms], progress: Progress[Terms], archive: str | None
    ) -> PaneResult:
        result = PaneResult(request.subject.pane_id, self.mux.name)
        return result.seen(progress.look, time.time()).ended(progress.error, archive)


def _patience(look: Observation, refusals: Sequence[Refusal]) -> float:
    """Wait only for a process so young that it may be a hook, or a shell that is drawing."""
    broken = {refusal.rule for refusal in refusals}
    if not isinstance(look, Look) or not broken <= _OF_A_PROCESS:
        return 0
    newest = max((each.started for each in look.at_stake), default=0)
    # A process's start time can be a second early, since the boot time is kept in whole seconds.
    if time.time() - newest < 3 * _BRIEF_SECONDS:
        return _BRIEF_SECONDS if agent_in(look) else _REDRAW_SECONDS
    is_awake = any(each.state != "sleeping" for each in look.foreground)
    return _REDRAW_SECONDS if broken == {rules.SHELL_BUSY} and is_awake else 0
