"""Opens an agent's usage view, reads it, and dismisses it."""

from collections.abc import Callable

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.probed import NoLimits, Usage, UsageError
from paneproof.core.errors import HerdrError, PaneproofError
from paneproof.core.model import Json
from paneproof.core.text import quoted
from paneproof.dispatch.launch.driver import Driver, Sight
from paneproof.executor.new_pane import polls

_ECHO_SECONDS = 5.0
_OPENING_SECONDS = 1.0
_MAX_NUDGES = 3


class UsageView:
    """The usage view of the agent that `driver` drives, as its worker kind describes it."""

    def __init__(self, driver: Driver, worker: Json) -> None:
        self.driver, self.worker = driver, worker
        self._command, self._marker = worker["usage_prompt"], worker["usage_marker"]
        self._agent = agents.usage(worker["kind"])
        self._pressed_on = ""  # the screen that got our last key

    def read(
        self, seconds: float, patience: float, checkpoint: Callable[[], None]
    ) -> tuple[Usage, AgentScreen]:
        """Wait up to `seconds`, with a nudge after each `patience` in which no marker shows.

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
            elif not self._has_answered(text) and spent - since >= patience:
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
        if sight.can_submit(self._command):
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
