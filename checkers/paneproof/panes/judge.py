"""Takes the ordinary panes of one server through the executor."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from paneproof.checks.occupant import agent_in
from paneproof.core import rules
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Observation, Pane, Subject, Terms, Unknown
from paneproof.core.policy import Policy
from paneproof.core.verdict import Refusal
from paneproof.executor import notes, protocol
from paneproof.executor.acts import Act
from paneproof.executor.close_act import RevealingClose
from paneproof.executor.desk import Desk
from paneproof.executor.protocol import Report, Request
from paneproof.mux.base import Multiplexer
from paneproof.panes.policy import ANY_PANE, Claim, PaneEvidence
from paneproof.panes.result import PaneResult, PaneVerdict

Meant = Mapping[str, str | None]  # pane ids, each with the terminal that was seen there, if any
Recovered = str | PaneproofError | None  # an archive's name, an error, or None after a dry run
OnProgress = Callable[[int, int], None]

# A prompt's hook, an agent's hook and a status line each run for a moment and end by themselves.
_HOOK_SECONDS = 1.0
_REDRAW_SECONDS = 0.25
_NO_CLAIMS: tuple[Claim, ...] | Unknown = ()
_OF_A_PROCESS = {rules.BACKGROUND_PROCESS, rules.FOREGROUND_BUSY, rules.SHELL_BUSY}


class Dispatcher(Protocol):
    """Whoever may have handed out work in these panes."""

    def claims_on(self, pane: Pane) -> tuple[tuple[Claim, ...] | Unknown, str | None]:
        """The claims on this pane, and the hash of a draft there that has been given up."""

    def recover(self, wanted: Mapping[Claim, Terms], dry_run: bool) -> dict[Claim, Recovered]:
        """Close each of these claims' panes under its own recovery's policy, and these terms."""


class Goal(NamedTuple):
    """A close or a sleep: what must be proved, and what is then done."""

    name: str
    policy: Policy[Any]
    act: Act
    done: PaneVerdict
    # Adds to the evidence whatever else the policy takes.
    evidence: Callable[[PaneEvidence, Observation], PaneEvidence] = lambda evidence, look: evidence


CLOSING = Goal("close", ANY_PANE, RevealingClose(), PaneVerdict.CLOSED)


class Judge:
    """Checks the panes of one server, or acts on them. With `idle`, a sweep's terms apply."""

    def __init__(
        self,
        desk: Desk,
        mux: Multiplexer,
        dispatcher: Dispatcher | None,  # None only for a server that hosts no dispatches
        goal: Goal,
        idle: float | None = None,
    ) -> None:
        self._desk, self._mux, self._dispatcher = desk, mux, dispatcher
        self._goal, self._idle = goal, idle
        self._recoverable: dict[str, Claim] = {}  # by pane id
        self.looks: dict[str, Observation] = {}  # the latest of each pane

    def check(self, meant: Meant) -> list[PaneResult]:
        report = protocol.prove_all(self._mux, self._requests(meant))
        return self._results(report, {}, dry_run=True)

    def act(self, meant: Meant, on_progress: OnProgress = lambda *_: None) -> list[PaneResult]:
        """The caller holds the lock of the receipts."""
        from paneproof.panes.receipts import ReceiptWriter  # `check` need not load it.

        receipts = ReceiptWriter(self._mux, self._desk.now)
        requests = self._requests(meant, extra_archive_fields=receipts.extra_archive_fields)
        mux, act, shelf = self._mux, self._goal.act, receipts.shelf
        report = protocol.run(mux, act, requests, shelf, self._expect_redraws, on_progress)
        archives = receipts.confirm_and_tidy(report)
        results = self._results(report, archives, dry_run=False)
        return [receipts.with_notices(result) for result in results]

    def _requests(self, meant: Meant, **more: Any) -> list[Request[Any]]:
        return [
            Request(
                self._goal.policy,
                Subject("", pane_id),
                Terms(heeds_pins=True, terminal_id=terminal_id, idle=self._idle),
                self._evidence,
                retry_seconds=_retry_seconds,
                **more,
            )
            for pane_id, terminal_id in meant.items()
        ]

    def _evidence(self, look: Observation) -> PaneEvidence:
        pane_id, claims, prompt = look.subject.pane_id, _NO_CLAIMS, None
        self.looks[pane_id] = look
        self._recoverable.pop(pane_id, None)
        if self._dispatcher and isinstance(look, Look):
            claims, prompt = self._dispatcher.claims_on(look.pane)
        if not isinstance(claims, Unknown) and len(claims) == 1 and claims[0].is_recoverable:
            self._recoverable[pane_id] = claims[0]
        evidence = PaneEvidence(look.subject, self._mux.name, self._mux.address, claims, prompt)
        return self._goal.evidence(evidence, look)

    def _expect_redraws(self, archived: Report[Any]) -> None:
        """A close gives a pane's space to its neighbours."""
        if self._goal is CLOSING:
            listed, ids = self._mux.listing(), {request.subject.pane_id for request in archived}
            sizes = Counter(each.window for each in listed)
            split = {each.window for each in listed if each.id in ids and sizes[each.window] > 1}
            neighbours = [each.id for each in listed if each.window in split]
            notes.expect_redraws(list(self._mux.panes(neighbours).values()))

    def _results(
        self, report: Report[Any], archives: Mapping[Request[Any], str], dry_run: bool
    ) -> list[PaneResult]:
        results: dict[str, PaneResult] = {}
        wanted: dict[Claim, Terms] = {}
        for request, progress in report.items():
            pane_id, goal = request.subject.pane_id, self._goal
            result = PaneResult(pane_id, self._mux.name, action=goal.name).seen(progress.look)
            result = result.ended(progress.error or archives.get(request), goal.done)
            results[pane_id] = result
            # Only `close` and `sweep` run recoveries. `sleep` leaves a claimed pane as it is.
            is_ours = result.verdict is PaneVerdict.PRESERVED and pane_id in self._recoverable
            if is_ours and (goal is CLOSING or self._idle is not None):
                wanted[self._recoverable[pane_id]] = Terms(True, result.terminal_id, self._idle)
        ends = self._dispatcher.recover(wanted, dry_run) if self._dispatcher and wanted else {}
        for pane_id, claim in self._recoverable.items():
            if claim in ends and pane_id in results:
                result = results[pane_id]._replace(action=CLOSING.name)
                results[pane_id] = result.ended(ends[claim], PaneVerdict.CLOSED)
        return list(results.values())


def _retry_seconds(look: Observation, refusals: Sequence[Refusal]) -> float:
    """Wait only for a process so young that it may be a hook, or a shell that is drawing."""
    broken = {refusal.rule for refusal in refusals}
    if not isinstance(look, Look) or isinstance(look.at, Unknown) or not broken <= _OF_A_PROCESS:
        return 0
    newest = max((each.started for each in look.at_stake), default=0)
    # A process's start time can be a second early, since the boot time is kept in whole seconds.
    if look.at - newest < 3 * _HOOK_SECONDS:
        return _HOOK_SECONDS if agent_in(look) else _REDRAW_SECONDS
    is_awake = any(each.state != "sleeping" for each in look.foreground)
    return _REDRAW_SECONDS if broken == {rules.SHELL_BUSY} and is_awake else 0
