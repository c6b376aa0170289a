"""One probe's life: start it, read its usage view, and then close it or retain it."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from msgspec import to_builtins

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.probed import NoLimits, Usage, UsageError
from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, PaneUncertain, Refused
from paneproof.core.model import Json, digest
from paneproof.core.text import quoted
from paneproof.dispatch.advice import use_foremans_code
from paneproof.dispatch.checks.started import PROBE, Probe, transcript_digest
from paneproof.dispatch.context import Context
from paneproof.dispatch.driver import AgentPane, Driver, Sight, agent_request
from paneproof.dispatch.foreman.config import our_arguments
from paneproof.dispatch.foreman.gate import Gate, probe_of
from paneproof.dispatch.foreman.transaction import announced
from paneproof.dispatch.resolve import FAILURE_KINDS, add_recovery
from paneproof.executor.new_pane import AgentExited, agent_name, polls
from paneproof.executor.protocol import Request

_AT_STARTUP = {rules.DIALOG_OPEN, rules.STILL_STARTING, rules.COMPOSER_HIDDEN}
# The least wait for a probe's process. A probe with no bound process must be closed by hand.
_LAUNCH_SECONDS = 15.0
_CLEANUP_SECONDS = 5.0
_ECHO_SECONDS = 5.0  # for the usage command to show in the composer
_OPENING_SECONDS = 1.0  # for the usage view to be drawn
_MAX_NUDGES = 3


class Timing(NamedTuple):
    """In seconds. `startup` and `marker` are time limits. `nudge` and `settle` are pauses."""

    startup: float = 30.0
    marker: float = 20.0
    nudge: float = 1.0  # before another Enter, or the key for the view's next tab
    settle: float = 0.15  # how long a screen must stand before it is acted on


class ProbeRun:
    """One probe of one `measure`. `usage` and `error` say how it went, and both can be set."""

    def __init__(
        self, context: Context, gate: Gate, worker: Json, timing: Timing, stop: threading.Event
    ) -> None:
        self.context, self.gate, self.worker, self.timing = context, gate, worker, timing
        self.usage: Usage | None = None
        self.state: Json | None = None
        self.error: PaneproofError | None = None
        self.started = threading.Event()
        self.to_close: Request[Probe] | None = None
        self._stop = stop
        self._gate_failed = False
        self._pane: AgentPane | None = None
        self._driver: Driver | None = None
        self._row: Json = {
            "schema_version": 3,
            "at": context.now,
            "phase": "startup",
            "agent": agent_name(f"probe-{worker['name']}"),
            "worker_kind": worker["name"],
            "kind": worker["kind"],
            "config_path": context.paths.config,
            "config_sha256": digest(worker),
            "window_group": worker["window_group"],
            "tier": worker["tiers"]["coordination"],
            "native": None,
            "paneproof": {},
        }

    def run(self, cwd: str, held: ExitStack) -> None:
        """Raises only for a bug, and even then the pane is closed or retained.

        A probe that has started is left open, with `to_close` set. `held` keeps it in flight.
        """
        try:
            held.enter_context(announced(self.context.paths.state, self._row["agent"]))
            self._read_usage(self._start(cwd))
        except PaneproofError as error:
            use_foremans_code(error)
            self.error = error
            if not self._sent_input:
                error.details["failure_kind"] = "probe_startup_unproved"
        finally:
            self.started.set()
            self._clean_up()

    def finish(self, failure: PaneproofError | None) -> None:
        """Record how the close went."""
        if failure is None:
            self.gate.forget(self._row)
        elif not self._gate_failed:  # Otherwise the error already says what to do.
            self._add(failure, "The probe was kept: ")
            self._retain("startup" if self._is_at_startup(failure) else "cleanup")

    @property
    def _sent_input(self) -> bool:
        return self._driver is not None and self._driver.sent_input

    def _checkpoint(self) -> None:
        if self._stop.is_set():
            raise PaneproofError("herdr_error", "The measurement was stopped.")

    def _start(self, cwd: str) -> Driver:
        """Each step is noted before the next, so that a killed run leaves a named probe."""
        row, kind = self._row, self.worker["kind"]
        self._checkpoint()
        self._note()
        env = agents.usage(kind).probe_env
        self._pane = pane = AgentPane(self.context, row["agent"], kind, cwd, env)
        row["pane_id"] = pane.id
        row["paneproof"]["shell"] = to_builtins(pane.find_shell())
        self._note()
        row["paneproof"]["idle_screen"] = pane.await_prompt(self.timing.startup)
        self._note()
        self._checkpoint()
        arguments = our_arguments(self.worker, row["tier"])
        seconds = max(self.timing.startup, _LAUNCH_SECONDS)
        row["process"] = pane.start(row["tier"], arguments, seconds)
        self._driver = driver = Driver(pane, self._probe(), self.timing.settle)
        self._note()
        self.state = driver.await_composer(self.timing.startup, watch=self._watch_start).rest
        row["phase"] = "cleanup"
        self._note()
        return driver

    def _watch_start(self, sight: Sight) -> None:
        self._checkpoint()
        if sight.screen.shows is not Shows.NOTHING and not sight.screen.starting:
            self.started.set()

    def _read_usage(self, driver: Driver) -> None:
        view, timing = UsageView(driver, self.worker), self.timing
        self.usage, screen = view.read(timing.marker, timing.nudge, self._checkpoint)
        if screen.above:  # The answer is in the transcript, and may have pushed its start away.
            self._row["paneproof"]["transcript"] = transcript_digest(screen)
            self._note()

    def _clean_up(self) -> None:
        pane, driver = self._pane, self._driver
        if self._is_at_startup(self.error):
            if self._retain("startup"):
                return
            self._gate_failed = True
        try:
            if isinstance(self.error, PaneUncertain):
                raise self.error
            if driver and not isinstance(self.error, AgentExited):
                if driver.sent_input:
                    UsageView(driver, self.worker).dismiss()
                self.to_close = agent_request(PROBE, self._probe(), _CLEANUP_SECONDS)
                return
            if pane:
                pane.discard()
        except PaneproofError as failure:
            self.finish(failure)
        else:
            self.finish(None)

    def _probe(self) -> Probe:
        return probe_of(self._bound_row(), self._row["config_path"], self.worker, watched=True)

    def _bound_row(self) -> Json:
        """The row, with the session that the agent reported as it started."""
        session = self._driver.bound.session if self._driver else None
        return self._row | {"native": to_builtins(session)}

    def _note(self) -> None:
        self.gate.note(self._bound_row())

    def _is_at_startup(self, error: PaneproofError | None) -> bool:
        refusals = error.refusals if isinstance(error, Refused) else []
        return not self._sent_input and any(each.rule in _AT_STARTUP for each in refusals)

    def _retain(self, phase: str) -> bool:
        """A probe with no bound process cannot have a row in the gate. Its note gates instead."""
        row = self._bound_row() | {"phase": phase}
        save = self.gate.retain if "process" in row else self.gate.note
        try:
            save(row)
        except PaneproofError as failure:
            error = self._add(failure, f"No gate was saved for the probe {row['agent']}: ")
            error.code = failure.code
            error.message += " If its pane is still open, `paneproof status` names it."
            error.details |= {"agent": row["agent"], "pane_id": row.get("pane_id")}
            return False
        assert self.error
        add_recovery(self.error, self.context, row, FAILURE_KINDS[phase])
        return True

    def _add(self, later: PaneproofError, lead: str) -> PaneproofError:
        """Report a later failure after the first cause, and never in its place."""
        use_foremans_code(later)
        first = self.error or later
        said = later.message in first.message
        message = first.message if said else f"{first.message} {lead}{later.message}"
        details = later.details | first.details
        refusals = [*first.details.get("refusals", []), *later.details.get("refusals", [])]
        if refusals:
            details["refusals"] = list({each["code"]: each for each in refusals}.values())
        self.error = PaneproofError(first.code, message, **details)
        return self.error


class UsageView:
    """The usage view of the agent that `driver` drives, as its worker kind describes it."""

    def __init__(self, driver: Driver, worker: Json) -> None:
        self.driver, self.worker = driver, worker
        self._command, self._marker = worker["usage_prompt"], worker["usage_marker"]
        self._agent = agents.usage(worker["kind"])
        self._pressed_on = ""  # the screen that got our last key

    def read(
        self, seconds: float, nudge_seconds: float, checkpoint: Callable[[], None]
    ) -> tuple[Usage, AgentScreen]:
        """Wait up to `seconds`, with a nudge after each `nudge_seconds` in which no marker shows.

        `checkpoint` may raise. It is not called while that would leave a step half done.
        """
        self.driver.put(self._command, typed=self.worker["slash_delivery"] == "type")
        self._pressed_on = self.driver.submit(self._command, _ECHO_SECONDS).screen.text
        failure: PaneproofError = HerdrError(f"The usage view never showed {quoted(self._marker)}.")
        usage, since, nudges = None, 0.0, 0
        for spent in polls(max(seconds, 2 * self.driver.settle)):
            sight, before = self.driver.see(), usage
            text = sight.screen.text
            if sight.screen.shows is Shows.DIALOG:
                raise self.driver.refusal(sight)
            try:
                usage = self._agent.read_usage(text) if self._has_answered(text) else None
            except UsageError as error:
                usage, failure = None, PaneproofError("parse_error", str(error))
                # A view that is only half drawn has no limits either.
                if isinstance(error, NoLimits) and spent > _OPENING_SECONDS:
                    break
            if usage != before:
                since = spent
            elif usage and spent - since >= self.driver.settle:  # It is drawn bit by bit.
                return usage, sight.screen
            elif not self._has_answered(text) and spent - since >= nudge_seconds:
                since = spent
                if nudges < _MAX_NUDGES and self._nudge():
                    nudges += 1
            if spent > _OPENING_SECONDS:
                checkpoint()
        raise failure

    def _has_answered(self, text: str) -> bool:
        """The config's marker names one limit, and not every plan has that one."""
        return self._marker in text or self._agent.opens_limits(text)

    def _nudge(self) -> bool:
        """A completion menu can swallow an Enter, and the limits can be on a later tab."""
        sight, tab = self.driver.see(), self.worker["dialog_next_tab_keys"]
        if sight.screen.text == self._pressed_on:
            return False  # The last key may be unread, and another would follow it blind.
        if self.driver.can_submit(sight, self._command):
            keys = ["enter"]
        elif tab and self._is_open(sight) and not self._has_answered(sight.screen.text):
            keys = tab
        else:
            return False
        self.driver.press(sight, keys)
        self._pressed_on = sight.screen.text
        return True

    def dismiss(self) -> None:
        if self._is_open(sight := self.driver.see()):
            self.driver.press(sight, self.worker["close_keys"] or ["esc"])

    def _is_open(self, sight: Sight) -> bool:
        marked = self._has_answered(sight.screen.text)
        match sight.screen.shows:
            case Shows.VIEW:
                return marked or not sight.at_dialog
            case Shows.NOTHING:
                return marked and not sight.at_dialog
            case Shows.EMPTY:  # Only the config can say that a view leaves the composer in sight.
                return marked and bool(sight.rest and self.worker["close_keys"])
        return False
