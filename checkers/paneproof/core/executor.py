"""The only way to a close. It runs the whole protocol, and a caller can skip no step of it.

1. Look at the pane, and prove the policy of that look. A failure here changes nothing.
2. Archive the look, the caller's evidence and the proofs.
3. Let the caller do its bookkeeping.
4. Look again, with the evidence read afresh, and prove it all again, of the same root process.
5. Glance at the pane. If it differs from the look that was just proved, go back to step 4.
6. Close it, and confirm that the pane and its root process are gone.
7. End what the close left of the processes that were proved to be no work.

A caller hands in a `Request`, which holds no look and no proof. Each step runs for a whole batch
before the next begins, and one pane's failure does not stop the rest.
"""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Generic

from msgspec import Struct
from msgspec.structs import replace

from paneproof.archive.write import ArchiveName, Shelf
from paneproof.core.errors import MultiplexerError, PaneproofError, Refused
from paneproof.core.model import (
    Json,
    Look,
    Observation,
    Process,
    Records,
    Role,
    Screen,
    Subject,
    Unknown,
    Vacancy,
)
from paneproof.core.observer import are_unchanged, look_at_all
from paneproof.core.policy import C, Clearance, Policy
from paneproof.core.silence import SilenceGuard
from paneproof.core.verdict import Refusal
from paneproof.host import processes
from paneproof.mux.base import CloseResult, Multiplexer
from paneproof.screen.escapes import content_of

ATTEMPTS = 8  # A prompt's clock or an agent's animation can move between two reads.
CONFIRM_SECONDS = 3.0
_GRACE_SECONDS = 2.0  # for a process to act on a signal, before it gets a firmer one
_PAUSE = 0.05  # between two looks at a pane that may yet come to rest


class Request(Struct, Generic[C], frozen=True, eq=False):
    """Asks for one pane to be proved, and perhaps closed."""

    policy: Policy[C]
    subject: Subject
    evidence: Callable[[Observation], C]  # reads the caller's files, afresh for each look
    recorded: tuple[int, ...] = ()  # the ids of processes to report on, wherever they are
    # For how many seconds to keep looking, in case these refusals pass by themselves.
    patience: Callable[[Observation, Sequence[Refusal]], float] = lambda look, refusals: 0
    # More keys for the archive.
    annex: Callable[[Clearance[C]], Json] = lambda clearance: {}


class Progress(Struct, Generic[C], frozen=True):
    """How far one request has come. It has a `clearance` or an `error`, and can have both."""

    look: Observation | None = None  # the latest
    clearance: Clearance[C] | None = None  # the latest
    archives: tuple[ArchiveName, ...] = ()  # If the screen changed, the last one has it.
    closed_now: bool = False  # False also if the pane was gone already
    error: PaneproofError | None = None

    def cleared(self) -> Clearance[C]:
        """The clearance. Raises the error if there is one."""
        if self.error:
            raise self.error
        assert self.clearance
        return self.clearance


Report = dict[Request[C], Progress[C]]


def prove(mux: Multiplexer, request: Request[C]) -> Clearance[C]:
    """Step 1 alone, for one pane. Raises `Refused`, or a fault."""
    return prove_all(mux, [request])[request].cleared()


def prove_all(mux: Multiplexer, requests: Sequence[Request[C]]) -> Report[C]:
    """Step 1 alone. It changes nothing."""
    batch = _Batch(mux, requests)
    batch.prove_first()
    return batch.report


def close(mux: Multiplexer, request: Request[C], shelf: Shelf) -> Progress[C]:
    """Every step, for one pane. Raises `Refused`, or a fault."""
    progress = close_all(mux, [request], shelf)[request]
    progress.cleared()
    return progress


def close_all(
    mux: Multiplexer,
    requests: Sequence[Request[C]],
    shelf: Shelf,
    bookkeeping: Callable[[Report[C]], None] = lambda archived: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report[C]:
    """Every step. `bookkeeping` gets the panes that were archived; if it raises, none is closed."""
    batch = _Batch(mux, requests)
    batch.prove_first()
    batch.archive(batch.not_failed(requests), shelf)
    if archived := batch.not_failed(requests):
        with batch.failing(archived):
            bookkeeping({request: batch.report[request] for request in archived})
    cleared, done = batch.not_failed(requests), 0
    for group in batch.groups(cleared):
        batch.prove_again_and_close(group, shelf)
        on_progress(done := done + len(group), len(cleared))
    batch.confirm(batch.not_failed(requests))
    closed = [each.look for each in batch.report.values() if each.closed_now and not each.error]
    _end_leftovers([each for look in closed if isinstance(look, Look) for each in look.at_stake])
    return batch.report


class _Batch(Generic[C]):
    def __init__(self, mux: Multiplexer, requests: Sequence[Request[C]]) -> None:
        self.mux = mux
        self.report: Report[C] = {request: Progress() for request in requests}
        self._archived: dict[Request[C], Observation] = {}
        self._silence = SilenceGuard()

    def not_failed(self, requests: Sequence[Request[C]]) -> list[Request[C]]:
        return [request for request in requests if not self.report[request].error]

    def groups(self, requests: Sequence[Request[C]]) -> Iterator[Sequence[Request[C]]]:
        size = self.mux.panes_per_call
        return (requests[start : start + size] for start in range(0, len(requests), size))

    @contextmanager
    def failing(self, requests: Sequence[Request[C]]) -> Iterator[None]:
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

    def archive(self, requests: Sequence[Request[C]], shelf: Shelf) -> None:
        entries = {}
        for request in requests:
            clearance = self.report[request].cleared()
            with self.failing([request]), self._silence.step():
                entries[request] = clearance, request.annex(clearance)
        with self.failing(requests):
            for request, name in zip(entries, shelf.save(list(entries.values())), strict=True):
                self._archived[request] = self._look(request)
                self._note(request, archives=(*self.report[request].archives, name))

    def prove_again_and_close(self, group: Sequence[Request[C]], shelf: Shelf) -> None:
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
            done: list[Request[C]] = []
            with self.failing(group), self._silence.step():
                done = self._close([each for each in group if each not in unsaved])
            # Closing a pane resizes its neighbours, so a round that closed one is not counted.
            attempts += not done
            group = [each for each in group if each not in done]

    def confirm(self, requests: Sequence[Request[C]]) -> None:
        """A server can answer a close with "ok" although processes survive it."""
        deadline = time.monotonic() + CONFIRM_SECONDS
        for group in self.groups(requests):
            looks = {each: look for each in group if isinstance(look := self._look(each), Look)}
            while looks:
                with self.failing(list(looks)), self._silence.step():
                    left = self._what_is_left(looks)
                    looks = {request: looks[request] for request in left}
                    for request in left if time.monotonic() > deadline else ():
                        pane_id = request.subject.pane_id
                        message = f"Pane {pane_id} was told to close, but {left[request]}"
                        self._note(request, error=self.mux.fault(f"{message} is still there."))
                if looks := {each: looks[each] for each in self.not_failed(list(looks))}:
                    time.sleep(0.002)

    def _prove(self, requests: Sequence[Request[C]]) -> None:
        """Give each request a fresh clearance or an error, looking again while it is patient."""
        start = time.monotonic()
        while requests:
            patient = []
            for group in self.groups(requests):
                with self.failing(group), self._silence.step():
                    looks = look_at_all(
                        self.mux, [(each.subject, each.recorded) for each in group], records=True
                    )
                    for request, look in zip(group, looks, strict=True):
                        with self.failing([request]):
                            if not self._clear(request, look, time.monotonic() - start):
                                patient.append(request)
            if requests := patient:
                time.sleep(_PAUSE)

    def _clear(self, request: Request[C], look: Observation, waited: float) -> bool:
        """False means that the refusals may yet pass. Otherwise they are raised."""
        self._note(request, look=look)
        try:
            self._note(request, clearance=Clearance(request.policy, request.evidence(look), look))
        except Refused as error:
            if waited >= request.patience(look, error.refusals):
                raise
            return False
        return True

    def _is_still_there(self, request: Request[C]) -> bool:
        """Whether there is a pane to close. It must be the very one that was archived."""
        first, look = self._archived[request], self._look(request)
        if isinstance(look, Vacancy):
            return False
        if isinstance(first, Look) and _identity(first) == _identity(look):
            return True
        message = f"Pane {request.subject.pane_id} was replaced after the first proof."
        self._note(request, error=self.mux.fault(message))
        return False

    def _is_archived(self, request: Request[C]) -> bool:
        return _content(self._archived[request]) == _content(self._look(request))

    def _close(self, requests: Sequence[Request[C]]) -> list[Request[C]]:
        """Returns those that are done with. The others have changed since they were proved.

        Checking takes time, so the last glance checks nothing: it only compares. The screen is
        read last, unless the server itself compares that as it closes. Then the processes are.
        """
        looks = {each: look for each in requests if isinstance(look := self._look(each), Look)}
        if not self.mux.closes_conditionally:
            looks = _unchanged(looks)
        if not looks:
            return []
        screens = self.mux.screens([each.subject.pane_id for each in looks])
        looks = {
            request: look
            for request, look in looks.items()
            if _shows_the_same(screens.get(look.pane.id), look.screen)
        }
        if self.mux.closes_conditionally:
            looks = _unchanged(looks)
        ready = {request: (look.pane, screens[look.pane.id]) for request, look in looks.items()}
        results = dict(zip(ready, self.mux.close(list(ready.values())), strict=True))
        for request, result in results.items():
            self._note(request, closed_now=result is CloseResult.CLOSED)
        return [each for each, result in results.items() if result is not CloseResult.CHANGED]

    def _what_is_left(self, looks: dict[Request[C], Look]) -> dict[Request[C], str]:
        try:
            panes = self.mux.panes([look.pane.id for look in looks.values()])
        except MultiplexerError as error:
            if not (error.down and self.mux.ends_with_its_last_pane):
                raise
            panes = {}
        left = {}
        for request, look in looks.items():
            pane, root = panes.get(look.pane.id), look.root
            if pane and pane.terminal_id == look.pane.terminal_id:
                left[request] = "it"
            elif root and processes.may_be_alive(root):
                left[request] = f"its shell, pid {root.pid},"
        return left

    def _look(self, request: Request[C]) -> Observation:
        return self.report[request].cleared().look

    def _note(self, request: Request[C], **changes: object) -> None:
        self.report[request] = replace(self.report[request], **changes)


def _identity(look: Look) -> object:
    return look.pane.terminal_id, look.root


def _unchanged(looks: dict[Request[C], Look]) -> dict[Request[C], Look]:
    """Those of the panes that have had no new process and no key since their look."""
    return dict(compress(looks.items(), are_unchanged(list(looks.values()))))


def _shows_the_same(now: Screen | None, then: Screen | Unknown) -> bool:
    """The stamp also moves with the output of a pane's neighbours."""
    return now is not None and isinstance(then, Screen) and replace(now, stamp=then.stamp) == then


def _content(look: Observation) -> object:
    """What an archive must hold of a pane: its text, and its agent's conversations."""
    shown = isinstance(look, Look) and look.screen
    text = content_of(shown.text) if isinstance(shown, Screen) else ""
    records = isinstance(look, Look) and look.records
    return text, records.conversations if isinstance(records, Records) else ()


def _end_leftovers(left: list[Process]) -> None:
    """tmux only hangs up, and neither server signals a helper that has a session of its own."""
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in left:
            # An agent has had its hang-up, and a second one could cut its last writes short.
            if number != signal.SIGHUP or process.command.role is not Role.AGENT:
                processes.send_signal(process, number)
        while left := list(filter(processes.may_be_alive, left)):
            if time.monotonic() > deadline:
                break
            time.sleep(0.005)
