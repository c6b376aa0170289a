"""The only way to a close or a sleep. It runs the whole protocol, and no caller can skip a step.

1. Look at the pane, and prove the policy of that look. A failure here changes nothing.
2. Read the rest of its scrollback, and archive the look, the caller's evidence and the proofs.
3. Let the caller do its bookkeeping.
4. Look again, with the evidence read afresh, and prove it all again, of the same root process.
5. Glance at the pane. If it differs from the look that was just proved, go back to step 4.
6. Begin the act at once.
7. Finish the act, and confirm it.

A caller hands in a `Request`, which holds no look and no proof. Each step runs for a whole batch
before the next begins, and one pane's failure does not stop the rest.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Generic

from msgspec import Struct
from msgspec.structs import replace

from paneproof.checks.agent import summary_of
from paneproof.core.errors import PaneproofError, Refused, SilenceGuard
from paneproof.core.model import (
    Json,
    Look,
    Observation,
    Screen,
    Subject,
    Terms,
    Unknown,
    Vacancy,
)
from paneproof.core.policy import Clearance, E, Policy
from paneproof.core.verdict import Refusal
from paneproof.executor.acts import CLOSE, Act, Ready
from paneproof.executor.archive import ArchiveName, Shelf
from paneproof.executor.observer import are_unchanged, look_at_all
from paneproof.mux.base import CloseResult, Multiplexer
from paneproof.screen.escapes import content_of

ATTEMPTS = 8  # A prompt's clock or an agent's animation can move between two reads.
_PAUSE = 0.05  # between two looks at a pane that may yet come to rest


class Request(Struct, Generic[E], frozen=True, eq=False):
    """Asks for one pane to be proved, and perhaps closed or put to sleep."""

    policy: Policy[E]
    subject: Subject
    terms: Terms
    evidence: Callable[[Observation], E]  # reads the caller's files, afresh for each look
    recorded: tuple[int, ...] = ()  # the ids of processes to report on, wherever they are
    # For how many seconds to keep looking, in case these refusals pass by themselves.
    retry_seconds: Callable[[Observation, Sequence[Refusal]], float] = lambda look, refusals: 0
    extra_archive_fields: Callable[[Clearance[E]], Json] = lambda clearance: {}


class Progress(Struct, Generic[E], frozen=True):
    """How far one request has come. It has a `clearance` or an `error`, and can have both."""

    look: Observation | None = None  # the latest
    clearance: Clearance[E] | None = None  # the latest
    archives: tuple[ArchiveName, ...] = ()  # If the screen changed, the last one has it.
    acted: bool = False  # False also if the pane was gone already
    error: PaneproofError | None = None

    def cleared(self) -> Clearance[E]:
        """The clearance. Raises the error if there is one."""
        if self.error:
            raise self.error
        assert self.clearance
        return self.clearance


Report = dict[Request[E], Progress[E]]


def prove(mux: Multiplexer, request: Request[E]) -> Clearance[E]:
    """Step 1 alone, for one pane. Raises `Refused`, or a fault."""
    return prove_all(mux, [request])[request].cleared()


def prove_all(mux: Multiplexer, requests: Sequence[Request[E]]) -> Report[E]:
    """Step 1 alone. It changes nothing."""
    batch = _Batch(mux, CLOSE, requests)
    batch.prove_first()
    return batch.report


def close(mux: Multiplexer, request: Request[E], shelf: Shelf) -> Progress[E]:
    """Every step of a close, for one pane. Raises `Refused`, or a fault."""
    progress = run(mux, CLOSE, [request], shelf)[request]
    progress.cleared()
    return progress


def run(
    mux: Multiplexer,
    act: Act,
    requests: Sequence[Request[E]],
    shelf: Shelf,
    bookkeeping: Callable[[Report[E]], None] = lambda archived: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report[E]:
    """Every step. `bookkeeping` gets the archived panes; if it raises, none is touched."""
    batch = _Batch(mux, act, requests)
    batch.prove_first()
    batch.archive(batch.not_failed(requests), shelf)
    if archived := batch.not_failed(requests):
        with batch.failing(archived):
            bookkeeping({request: batch.report[request] for request in archived})
    cleared, done = batch.not_failed(requests), 0
    for group in batch.groups_to_act_on(cleared):
        batch.prove_again_and_act(group, shelf)
        on_progress(done := done + len(group), len(cleared))
    batch.finish()
    return batch.report


class _Batch(Generic[E]):
    def __init__(self, mux: Multiplexer, act: Act, requests: Sequence[Request[E]]) -> None:
        self.mux, self.act = mux, act
        self.report: Report[E] = {request: Progress() for request in requests}
        self._archived: dict[Request[E], Observation] = {}
        self._begun: dict[Request[E], Ready] = {}
        self._silence = SilenceGuard()

    def not_failed(self, requests: Sequence[Request[E]]) -> list[Request[E]]:
        return [request for request in requests if not self.report[request].error]

    def groups(self, requests: Sequence[Request[E]]) -> Iterator[Sequence[Request[E]]]:
        size = self.mux.panes_per_call
        return (requests[start : start + size] for start in range(0, len(requests), size))

    def groups_to_act_on(self, requests: Sequence[Request[E]]) -> list[Sequence[Request[E]]]:
        """An act that takes the server time would make the last look at the next pane stale."""
        looks = {each: self._look(each) for each in requests}
        slow = [
            request
            for request, look in looks.items()
            if isinstance(look, Look) and not self.act.begins_at_once(self.mux, look)
        ]
        at_once = [request for request in requests if request not in slow]
        return [*self.groups(at_once), *([request] for request in slow)]

    @contextmanager
    def failing(self, requests: Sequence[Request[E]]) -> Iterator[None]:
        """An error in this block ends these requests, and no others."""
        try:
            yield
        except PaneproofError as error:
            for request in self.not_failed(requests):
                self._note(request, error=error.copy())

    def prove_first(self) -> None:
        requests = list(self.report)
        self._prove(requests)
        if watched := [
            each
            for each in self.not_failed(requests)
            if each.policy.steady_seconds and isinstance(self._look(each), Look)
        ]:
            time.sleep(max(each.policy.steady_seconds for each in watched))
            self._prove(watched)

    def archive(self, requests: Sequence[Request[E]], shelf: Shelf) -> None:
        """Panes with a long scrollback go one at a time, so that only one is ever in memory."""
        long = [each for each in requests if _skipped_rows(self._look(each))]
        for group in [[each for each in requests if each not in long], *([each] for each in long)]:
            entries = {}
            for request in group:
                with self.failing([request]), self._silence.step():
                    clearance = self._with_older_rows(self.report[request].cleared())
                    entries[request] = clearance, request.extra_archive_fields(clearance)
            with self.failing(group):
                for request, name in zip(entries, shelf.save(list(entries.values())), strict=True):
                    self._archived[request] = self._look(request)
                    self._note(request, archives=(*self.report[request].archives, name))

    def _with_older_rows(self, clearance: Clearance[E]) -> Clearance[E]:
        """Older rows can show a command that waits, so the look is proved once more with them."""
        look = clearance.look
        if not (isinstance(look, Look) and isinstance(look.screen, Screen) and _skipped_rows(look)):
            return clearance
        whole = replace(look.screen, older=self.mux.older_rows(look.screen), skipped_rows=0)
        return Clearance(clearance.policy, clearance.evidence, replace(look, screen=whole))

    def prove_again_and_act(self, group: Sequence[Request[E]], shelf: Shelf) -> None:
        attempts = 0
        while group := self.not_failed(group):
            if attempts == ATTEMPTS:
                for request in group:
                    message = f"The screen of pane {request.subject.pane_id} keeps changing."
                    self._note(request, error=self.mux.fault(message))
                return
            self._prove(group)
            group = [each for each in self.not_failed(group) if self._is_still_there(each)]
            # What a pane shows must be in an archive before it closes. Saving takes time, so
            # such a pane is proved once more afterwards.
            unsaved = [each for each in group if not self._is_archived(each)]
            self.archive(unsaved, shelf)
            done: list[Request[E]] = []
            with self.failing(group), self._silence.step():
                done = self._begin([each for each in group if each not in unsaved], shelf)
            # Closing a pane resizes its neighbours, so a round that closed one is not counted.
            attempts += not done
            group = [each for each in group if each not in done]

    def finish(self) -> None:
        if begun := {each: self._begun[each] for each in self.not_failed(list(self._begun))}:
            with self.failing(list(begun)), self._silence.step():
                errors = self.act.finish(self.mux, list(begun.values()))
                for request, error in zip(begun, errors, strict=True):
                    self._note(request, error=error)

    def _prove(self, requests: Sequence[Request[E]]) -> None:
        """Give each request a fresh clearance or an error, looking again for as long as it asks."""
        start, cleared = time.monotonic(), 0
        while requests:
            again = []
            for group in self.groups(requests):
                with self.failing(group), self._silence.step():
                    wanted = [(each.subject, each.recorded) for each in group]
                    looks = look_at_all(self.mux, wanted, in_full=True)
                    for request, look in zip(group, looks, strict=True):
                        if isinstance(look, Look):
                            look = replace(
                                look, terms=replace(request.terms, closing_first=cleared)
                            )
                        with self.failing([request]):
                            if self._clear(request, look, time.monotonic() - start):
                                cleared += 1
                            else:
                                again.append(request)
            if requests := again:
                time.sleep(_PAUSE)

    def _clear(self, request: Request[E], look: Observation, waited: float) -> bool:
        """False means that the refusals may yet pass. Otherwise they are raised."""
        self._note(request, look=look)
        try:
            self._note(request, clearance=Clearance(request.policy, request.evidence(look), look))
        except Refused as error:
            if waited >= request.retry_seconds(look, error.refusals):
                raise
            return False
        return True

    def _is_still_there(self, request: Request[E]) -> bool:
        """Whether there is a pane to close. It must be the very one that was archived."""
        first, look = self._archived[request], self._look(request)
        if isinstance(look, Vacancy):
            return False
        if isinstance(first, Look) and _identity(first) == _identity(look):
            return True
        message = f"Pane {request.subject.pane_id} was replaced after the first proof."
        self._note(request, error=self.mux.fault(message))
        return False

    def _is_archived(self, request: Request[E]) -> bool:
        return _content(self._archived[request]) == _content(self._look(request))

    def _begin(self, requests: Sequence[Request[E]], shelf: Shelf) -> list[Request[E]]:
        """Returns those that are done with. The others have changed since they were proved.

        Checking takes time, so the last glance checks nothing: it only compares. The screen is
        read last, unless the server compares that as it acts, or several screens are read. Then
        the processes and the keys are.
        """
        looks = {each: look for each in requests if isinstance(look := self._look(each), Look)}
        paths = {e: os.path.join(shelf.folder, self.report[e].archives[-1].name) for e in looks}
        screen_is_last = len(looks) == 1 and not self.mux.closes_conditionally
        if screen_is_last:
            looks = _unchanged(looks)
        if not looks:
            return []
        screens = self.mux.screens([each.subject.pane_id for each in looks])
        looks = {
            request: look
            for request, look in looks.items()
            if _shows_the_same(screens.get(look.pane.id), look.screen)
        }
        if not screen_is_last:
            looks = _unchanged(looks)
        ready = {
            each: Ready(look, screens[look.pane.id], paths[each]) for each, look in looks.items()
        }
        results = dict(zip(ready, self.act.begin(self.mux, list(ready.values())), strict=True))
        for request, result in results.items():
            self._note(request, acted=result is CloseResult.CLOSED)
            if result is not CloseResult.CHANGED:
                self._begun[request] = ready[request]
        return [each for each, result in results.items() if result is not CloseResult.CHANGED]

    def _look(self, request: Request[E]) -> Observation:
        return self.report[request].cleared().look

    def _note(self, request: Request[E], **changes: object) -> None:
        self.report[request] = replace(self.report[request], **changes)


def _identity(look: Look) -> object:
    return look.pane.terminal_id, look.root


def _unchanged(looks: dict[Request[E], Look]) -> dict[Request[E], Look]:
    """Those of the panes that have had no new process and no key since their look."""
    return dict(compress(looks.items(), are_unchanged(list(looks.values()))))


def _shows_the_same(now: Screen | None, then: Screen | Unknown) -> bool:
    """The stamp also moves with the output of a pane's neighbours."""
    return now is not None and isinstance(then, Screen) and replace(now, stamp=then.stamp) == then


def _skipped_rows(look: Observation) -> int:
    screen = look.screen if isinstance(look, Look) else None
    return screen.skipped_rows if isinstance(screen, Screen) else 0


def _content(look: Observation) -> object:
    """What an archive must hold of a pane: its text, and where its agent's conversations stand."""
    if not isinstance(look, Look):
        return None
    summary = summary_of(look)
    text = content_of(look.screen.text) if isinstance(look.screen, Screen) else ""
    return text, summary and (summary.conversations, summary.active_at)
