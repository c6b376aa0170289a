"""One probe's life: start it, read its usage view, and then close it or retain it."""

import os
import threading
from typing import NamedTuple

from paneproof import executor
from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.jobs.context import Context
from paneproof.jobs.driver import Driver, Sight, holds
from paneproof.jobs.launch import AgentExited, NewPane, PaneUncertain, agent_name, polls
from paneproof.jobs.resolve import add_recovery, await_proof, prove_probe
from paneproof.proof import rules
from paneproof.proof.evidence import Json, digest
from paneproof.proof.workers import our_arguments
from paneproof.store.gate import Gate
from paneproof.text.composer import AgentScreen, Shows
from paneproof.text.usage import Usage, UsageError, parse_usage

# Claude would otherwise draw a predicted prompt in its composer.
_ENV = {"claude": {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}}
_AT_STARTUP = (rules.DIALOG_OPEN, rules.STILL_STARTING, rules.COMPOSER_HIDDEN)
FAILURE_KINDS = {"startup": "startup_dialog_pending", "cleanup": "probe_cleanup_unproved"}
_ECHO_SECONDS = 5.0
_MAX_NUDGES = 3


class Timing(NamedTuple):
    """In seconds. Each is a bound, except `settle`: nothing else is waited out."""

    startup: float = 30.0
    marker: float = 20.0
    nudge: float = 1.0  # before another Enter, or the key for the view's next tab
    settle: float = 0.15  # how long a screen must stand before it is acted on


class Interrupted(PaneproofError):
    def __init__(self) -> None:
        super().__init__("herdr_error", "The measurement was interrupted.")


class Probing:
    """After `run`, `usage` and `error` say how it went. Both can be set."""

    def __init__(
        self, context: Context, gate: Gate, worker: Json, timing: Timing, stop: threading.Event
    ) -> None:
        self.context, self.gate, self.worker, self.timing = context, gate, worker, timing
        self.usage: Usage | None = None
        self.state: Json | None = None
        self.error: PaneproofError | None = None
        self.started = threading.Event()
        self._stop = stop
        self._pane: NewPane | None = None
        self._driver: Driver | None = None
        self._cleaning = False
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

    def run(self) -> None:
        """Raises only if a file cannot be written, or for a bug. The pane is seen to first."""
        self.gate.note(self._row)
        try:
            self._read_usage(self._start())
        except PaneproofError as error:
            if error.code == "state_error":
                raise
            self.error = error
        finally:
            self.started.set()
            self._cleaning = True
            self._clean_up()

    def _checkpoint(self) -> None:
        if self._stop.is_set() and not self._cleaning:
            raise Interrupted

    def _start(self) -> Driver:
        row, kind = self._row, self.worker["kind"]
        self._checkpoint()
        self._pane = pane = NewPane(
            self.context.herdr, row["agent"], kind, os.getcwd(), _ENV.get(kind, {})
        )
        row["pane_id"] = pane.id
        row["paneproof"] = {"shell": pane.await_shell(), "idle_screen": pane.launch.idle_screen}
        self.gate.note(row)
        self._checkpoint()
        arguments = our_arguments(self.worker, row["tier"])
        row["process"] = pane.start(row["tier"], arguments, self.timing.startup)
        self._driver = driver = Driver(pane, row, self.worker, self.timing.settle, self._checkpoint)
        self.gate.note(row)
        self.state = driver.await_composer(self.timing.startup, seen=self.started.set).rest
        row["phase"] = "cleanup"
        self.gate.note(row)
        return driver

    def _read_usage(self, driver: Driver) -> None:
        command = self.worker["usage_prompt"]
        driver.put(command, typed=self.worker["slash_delivery"] == "type")
        driver.submit(command, _ECHO_SECONDS)
        try:
            self.usage = self._await_usage(driver)
        finally:
            self._cleaning = True
            driver.press(self.worker["close_keys"] or ["esc"], self._is_usage_view)

    def _is_usage_view(self, screen: AgentScreen) -> bool:
        if screen.shows is Shows.EMPTY:  # Only the config can say that a view leaves it in sight.
            return bool(self.worker["close_keys"]) and self.worker["usage_marker"] in screen.text
        return screen.shows is Shows.VIEW or self.worker["usage_marker"] in screen.text

    def _await_usage(self, driver: Driver) -> Usage:
        marker, timing = self.worker["usage_marker"], self.timing
        failure: PaneproofError = HerdrError(f"The usage view never showed {marker!r}.")
        usage, since, nudges = None, 0.0, 0
        for spent in polls(max(timing.marker, 2 * timing.settle)):
            sight, before = driver.see(), usage
            if sight.screen.shows is Shows.DIALOG:
                raise driver.refusal(sight)
            try:
                shown = marker in sight.screen.text
                usage = parse_usage(self.worker["kind"], sight.screen.text) if shown else None
            except UsageError as error:
                usage, failure = None, PaneproofError("parse_error", str(error))
            if usage != before:
                since = spent
            elif usage and spent - since >= timing.settle:  # A view is drawn bit by bit.
                return usage
            elif not shown and spent - since >= timing.nudge and nudges < _MAX_NUDGES:
                since, nudges = spent, nudges + self._nudge(driver, sight)
        raise failure

    def _nudge(self, driver: Driver, sight: Sight) -> bool:
        """A completion menu can swallow an Enter, and the limits can be on a later tab."""
        command, keys = self.worker["usage_prompt"], self.worker["dialog_next_tab_keys"]
        if holds(sight.screen, command):
            driver.submit(command, _ECHO_SECONDS)
            return True
        return bool(keys) and driver.press(keys, lambda screen: screen.shows is Shows.VIEW)

    def _clean_up(self) -> None:
        row, cause = self._row, self.error
        if cause and row["phase"] == "startup":
            cause.details["failure_kind"] = "probe_startup_unproved"
        at_startup = isinstance(cause, Refused) and cause.refusals[0].rule in _AT_STARTUP
        if at_startup and self._driver and row["phase"] == "startup":
            self._retain()
            return
        try:
            self._close()
        except PaneproofError as error:
            if cause and error.message not in cause.message:
                cause.message += f" The probe was kept: {error.message}"
                cause.details |= error.details
            self.error = cause or error
            if not isinstance(cause, Interrupted):
                row["phase"] = "cleanup"
            self._retain()
        else:
            self.gate.forget(row)

    def _close(self) -> None:
        pane, driver = self._pane, self._driver
        if pane is None:
            if isinstance(self.error, PaneUncertain):
                raise self.error
        elif driver is None or (isinstance(self.error, AgentExited) and not driver.sent_input):
            pane.discard()
        else:
            probe = driver.probe
            first = await_proof(self.context, probe, None, _ECHO_SECONDS)
            executor.close(self.context.herdr, first, lambda: prove_probe(self.context, probe))

    def _retain(self) -> None:
        """A probe with no bound process cannot have a row in the gate. Its note gates instead."""
        assert self.error
        row = self._row
        try:
            self.gate.retain(row) if "process" in row else self.gate.note(row)
        except PaneproofError as error:
            error.message += f" No gate was saved; the probe {row['agent']} is left as it is."
            raise
        add_recovery(self.error, self.context, row, FAILURE_KINDS[row["phase"]])
