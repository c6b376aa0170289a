"""`apply`: send one assignment to a new Codex, with its origin on record before any input."""

from msgspec import to_builtins

from paneproof.agents.codex.failure import FLAT_HEADING, Failure, read_failure
from paneproof.agents.composer import Shows
from paneproof.checks.pane import text_of
from paneproof.checks.processes import is_bare_shell
from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, PaneUncertain, Refused
from paneproof.core.model import Json, Look
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import ownership, rows, running
from paneproof.dispatch.foreman.config import tier_arguments
from paneproof.dispatch.foreman.state import LiveState
from paneproof.dispatch.foreman.transaction import transaction
from paneproof.dispatch.launch.agent_pane import AgentPane, TierChanged, binding_of
from paneproof.dispatch.launch.binding import agent_screen, registration_of
from paneproof.dispatch.launch.driver import Driver
from paneproof.dispatch.recovery import earlier, next_steps
from paneproof.dispatch.recovery.dispatch_rows import PATIENCE, DispatchRows, freeze
from paneproof.dispatch.recovery.order import Order, Plan, plan
from paneproof.dispatch.recovery.snapshot import take_snapshot
from paneproof.executor.new_pane import AgentExited, NewPane, polls
from paneproof.host import processes
from paneproof.screen.flat import flat

_CARRY_ON = (
    "Settle what the pane shows, and run the same `apply` again: it carries on in that pane. "
    "To give up, quit Codex there and run `{}`."
)
_IN_USE = "This Codex cannot take the assignment any more. Once it is idle, run `{}`."


def apply(order: Order, context: Context | None = None, *, startup_seconds: float = 60) -> Json:
    """Send the order to a new Codex. If the result's `started` is false, its `message` and `next`
    say what to do.

    It raises only for a bad order, a bad state, or a fault of Herdr's.
    """
    dispatch = Dispatcher(order, Context.for_one_job(context), startup_seconds)
    try:
        return dispatch.run()
    except (AgentExited, TierChanged, Refused) as error:
        if "dispatch" not in error.details or error.code == "state_error":
            raise
        refusals = {"refusals": error.details.get("refusals", [])}
        return dispatch.result(error.message, error.details.get("next")) | refusals


class Dispatcher:
    """One run of `apply`. Unlike that function, `run` raises if the prompt never went in."""

    def __init__(self, order: Order, context: Context, seconds: float) -> None:
        state = LiveState(context.paths.state)
        ownership.require_ours(state, "Use the foreman's `apply`, or give --state another path.")
        self.plan: Plan = plan(order)
        self.context, self.seconds = context, seconds
        self._stopped = earlier.stopped_attempt(state, self.plan.row)
        self.rows = DispatchRows(context.paths, context.now, self._stopped or self.plan.row)
        self.name, self.tier = self.rows.row["id"], rows.tier_of(self.rows.row)
        self._arguments = [*self.tier["launch_args"], *tier_arguments("codex", self.tier)]
        self._new_pane: AgentPane | None = None

    def run(self) -> Json:
        with running.announced(self.context.paths.state, self.name):
            if not self._stopped:
                self._reserve()
            try:
                return self._send()
            except PaneproofError as error:
                error.details |= {"dispatch": self.name, "pane_id": self._pane_id}
                if self.rows.row["status"] != "not_sent" or error.code == "state_error":
                    error.finish_with(self._status())
                raise

    def result(self, message: str, command: str | None) -> Json:
        row = self.rows.row
        return {
            "dispatch": self.name,
            **{key: row[key] for key in ("agent", "task", "role", "status", "common", "brief")},
            "pane_id": self._pane_id,
            "started": row["status"] == "applied",
            "prompt_hash": self.tier["prompt_hash"],
            "report": row["paneproof"]["report"],
            "snapshot": row["paneproof"].get("snapshot", {}).get("path"),
            "message": message,
            "refusals": [],
            "next": command,
        }

    @property
    def _pane_id(self) -> str | None:
        return self._new_pane.id if self._new_pane else rows.pane_id_of(self.rows.row) or None

    def _reserve(self) -> None:
        with transaction(self.context.paths, begins=True, patience=PATIENCE):
            state = LiveState(self.context.paths.state)
            earlier.require_free_report(state, self.plan.row["paneproof"]["report"], self._status())
            for copy in self.plan.frozen:
                freeze(copy)
            self.rows.reserve(state)

    def _send(self) -> Json:
        try:
            driver, is_pasted = self._carry_on() if self._stopped else (self._start(), False)
            if not is_pasted:
                self._await_room(driver)
        except (AgentExited, TierChanged, HerdrError) as error:
            self._abort(error)
            raise
        except Refused as error:
            raise self._with_advice(error) from None
        try:
            # Text is safe in a starting composer, and Codex prints it back if it dies. Enter is
            # not: it could land on a dialog. So Enter waits until Codex has started.
            if not is_pasted:
                driver.put(self.plan.prompt, starting=True)
            driver.submit(self.plan.prompt, self.seconds)
            return self._await_turn(driver)
        except AgentExited as error:
            if not (driver.sent_input or is_pasted):
                self._abort(error)
                raise
            return self._died(driver.pane, error.message)
        except Refused as error:
            if not (driver.sent_input or is_pasted):
                raise self._with_advice(error) from None
            self.rows.sent(False, None)
            result = self.result(f"{error.message} Enter was not pressed.", self._status())
            return result | self._with_advice(error).details

    def _start(self) -> Driver:
        task = self.plan.row["task"]
        self._new_pane = pane = AgentPane(self.context, self.name, "codex", self.plan.cwd, {}, task)
        self.rows.opened(pane.id, pane.find_shell())
        pane.await_prompt(self.seconds)
        process = pane.start(self.tier, self._arguments, self.seconds)
        self.rows.launched(process, processes.birth_of(process["pid"]))
        return Driver(pane, binding_of(pane.launch, process, self._arguments))

    def _carry_on(self) -> tuple[Driver, bool]:
        """Returns the driver of the earlier attempt's Codex, and whether it holds the prompt."""
        driver = earlier.driver_of(self.context, self.rows.row, self._arguments)
        is_pasted = earlier.prove_unused(driver, self.plan.prompt, self.seconds)
        if is_pasted:
            self.rows.sending({}, driver.bound.session)
        return driver, is_pasted

    def _await_room(self, driver: Driver) -> None:
        sight = driver.await_composer(self.seconds, starting=True)
        if not sight.screen.has_room_for(self.plan.prompt, sight.look.pane.rows):
            # Only the footer tells that Codex has started, and the prompt would hide it.
            sight = driver.await_composer(self.seconds)
        assert sight.rest
        self.rows.sending(sight.rest, driver.bound.session)

    def _with_advice(self, error: Refused) -> Refused:
        give_up = next_steps.dismiss(self.context, self.name, "--close")
        is_used = any(each.rule.code == rules.PROBE_USED.code for each in error.refusals)
        error.rewrite_help(lambda _: (_IN_USE if is_used else _CARRY_ON).format(give_up))
        return error

    def _abort(self, cause: PaneproofError) -> None:
        """Nothing was sent. Close the pane if that can be proved harmless; else leave it."""
        ours: dict[str, Json] = {}
        if isinstance(cause, PaneUncertain) or self._stopped:
            return
        if pane := self._new_pane:
            try:
                closed = pane.discard()
            except (Refused, HerdrError) as error:
                cause.message += f" Pane {pane.id} was kept: {error.message}"
                return
            ours["archive"] = to_builtins(closed.archives[-1])
            ours["closure"] = rows.closure(pane.subject, closed.acted)
        self.rows.aborted(cause.message, **ours)
        cause.message += " Nothing was sent, and no pane is left."

    def _await_turn(self, driver: Driver) -> Json:
        """From here on the turn may have begun, and with it a session, so no binding is asked."""
        for _ in polls(self.seconds):
            look = driver.pane.look()
            if is_bare_shell(look):
                raise AgentExited("codex", text_of(driver.pane.await_quiet()))
            if started := self._shows_turn(driver, look):
                break
        self.rows.sent(started, agent.session if (agent := registration_of(look)) else None)
        if started:
            return self.result("The turn has started.", None)
        message = f"Enter was pressed, but no turn showed within {self.seconds:g} s."
        return self.result(message, self._status())

    def _shows_turn(self, driver: Driver, look: Look) -> bool:
        """A short turn can end before Herdr calls it working, but its prompt stays in view."""
        agent, screen = registration_of(look), agent_screen(look, driver.bound)
        if agent and agent.status == "working":
            return True
        above = flat("".join(screen.above)) if screen and screen.shows is Shows.EMPTY else ""
        return bool(agent) and self.tier["prompt_hash"] in above and FLAT_HEADING not in above

    def _died(self, pane: NewPane, message: str) -> Json:
        text, mark = take_snapshot(pane)
        ours: Json = {"snapshot": self.rows.save_snapshot(f"{text}\n")} if text else {}
        self.rows.sent(False, None, **ours, **({"mark": mark} if text and mark else {}))
        if not isinstance(read_failure(text), Failure):
            return self.result(message, self._status())
        close = self.context.command("close", pane.id)
        message += f" Its screen is saved, so type nothing there: `{close}` recovers it."
        return self.result(message, next_steps.capture(self.context, self.name))

    def _status(self) -> str:
        return self.context.command("status")
