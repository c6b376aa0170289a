"""`apply`: send one assignment to a new Codex, with its origin on record before any input."""

from msgspec import convert, to_builtins

from paneproof.agents.codex.composer import COMPOSER
from paneproof.agents.codex.failure import FLAT_HEADING, Failure, read_failure
from paneproof.agents.composer import Shows
from paneproof.checks.pane import text_of
from paneproof.checks.processes import is_bare_shell
from paneproof.checks.shell import shell_is_waiting
from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, PaneUncertain, Refused
from paneproof.core.model import Json, Look, Root
from paneproof.core.verdict import Proof, Refusal
from paneproof.dispatch import advice
from paneproof.dispatch.checks.started import (
    UnusedPane,
    agent_screen,
    records_show_no_use,
    registration_of,
    shown_use,
)
from paneproof.dispatch.context import Context
from paneproof.dispatch.dispatch_rows import LOCK_SECONDS, DispatchRows, freeze
from paneproof.dispatch.driver import AgentPane, Driver, TierChanged, binding_of
from paneproof.dispatch.foreman import rows
from paneproof.dispatch.foreman.config import tier_arguments
from paneproof.dispatch.foreman.state import LiveState, State, our_state
from paneproof.dispatch.foreman.transaction import announced, is_running, transaction
from paneproof.dispatch.order import Order, Plan, plan
from paneproof.executor.new_pane import AgentExited, NewPane, polls
from paneproof.host import processes, terminals
from paneproof.screen.flat import flat, idle_digest

_PROMPT_SECONDS = 5.0  # for the shell to draw its prompt after Codex has died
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
    attempt = Attempt(order, Context.for_one_job(context), startup_seconds)
    try:
        return attempt.run()
    except (AgentExited, TierChanged, Refused) as error:
        if "dispatch" not in error.details or error.code == "state_error":
            raise
        refusals = {"refusals": error.details.get("refusals", [])}
        return attempt.result(error.message, error.details.get("next")) | refusals


class Attempt:
    """One run of `apply`. Unlike that function, `run` raises if the prompt never went in."""

    def __init__(self, order: Order, context: Context, seconds: float) -> None:
        instead = "Use the foreman's `apply`, or give --state another path."
        state = our_state(context.paths.state, instead)
        self.plan: Plan = plan(order)
        self.context, self.seconds = context, seconds
        self._stopped = _stopped_attempt(state, self.plan.row)
        self.rows = DispatchRows(context.paths, context.now, self._stopped or self.plan.row)
        self.name, self.tier = self.rows.row["id"], rows.tier_of(self.rows.row)
        self._arguments = [*self.tier["launch_args"], *tier_arguments("codex", self.tier)]
        self._new_pane: AgentPane | None = None

    def run(self) -> Json:
        with announced(self.context.paths.state, self.name):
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
        with transaction(self.context.paths, begins=True, wait_seconds=LOCK_SECONDS):
            state = LiveState(self.context.paths.state)
            _require_free_report(state, self.plan.row["paneproof"]["report"], self._status())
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
        return Driver(pane, binding_of(pane.evidence, process, self._arguments))

    def _carry_on(self) -> tuple[Driver, bool]:
        """Bind the Codex of the stopped attempt again, and prove that nobody has given it a turn.

        Returns its driver, and whether its composer holds the prompt already.
        """
        row, prompt = self.rows.row, self.plan.prompt
        shell, pane_id = convert(row["paneproof"]["shell"], Root), rows.pane_id_of(row)
        pane = NewPane(self.context.herdr, pane_id, shell.terminal_id, row["agent"])
        evidence = UnusedPane(pane.subject, "codex", shell, None, watched=False, dispatched=True)
        driver = Driver(pane, binding_of(evidence, rows.verified_of(row), self._arguments))
        for sight in driver.steady(self.seconds):
            if sight.at_dialog or (sight.rest and not sight.screen.starting):
                break
        is_pasted = sight.screen.shows is Shows.DRAFT and driver.can_submit(sight, prompt)
        if not (is_pasted or sight.can_take_text(starting=False)):
            raise driver.refusal(sight)
        look, bound = pane.look(in_full=True), driver.bound
        for verdict in (shown_use(look, bound, sight.screen), records_show_no_use(look, bound)):
            if isinstance(verdict, Refusal):
                raise Refused([verdict])
        if is_pasted:
            self.rows.sending({}, bound.session)
        return driver, is_pasted

    def _await_room(self, driver: Driver) -> None:
        sight = driver.await_composer(self.seconds, starting=True)
        if not COMPOSER.has_room_for(sight.screen, self.plan.prompt, sight.look.pane.rows):
            # Only the footer tells that Codex has started, and the prompt would hide it.
            sight = driver.await_composer(self.seconds)
        assert sight.rest
        self.rows.sending(sight.rest, driver.bound.session)

    def _with_advice(self, error: Refused) -> Refused:
        give_up = advice.dismiss(self.context, self.name, "--close")
        is_used = any(each.rule.code == rules.PROBE_USED.code for each in error.refusals)
        advice.use_foremans_code(error)
        advice.set_help(error, lambda _: (_IN_USE if is_used else _CARRY_ON).format(give_up))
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
        """From here on the turn may have begun a session, so the binding is no longer proved."""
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
        text, mark = _take_snapshot(pane)
        ours: Json = {"snapshot": self.rows.save_snapshot(f"{text}\n")} if text else {}
        self.rows.sent(False, None, **ours, **({"mark": mark} if text and mark else {}))
        if not isinstance(read_failure(text), Failure):
            return self.result(message, self._status())
        close = self.context.command("close", pane.id)
        message += f" Its screen is saved, so type nothing there: `{close}` recovers it."
        return self.result(message, advice.capture(self.context, self.name))

    def _status(self) -> str:
        return self.context.command("status")


def _require_free_report(state: State, report: str, status_command: str) -> None:
    """A second worker would overwrite a live one's report, or spoil a failed one's recovery."""
    waiting = {row["id"] for row in state.unsettled() if row["status"] != "reserved"}
    for name, row in state.dispatches.items():
        if row["paneproof"]["report"] == report and (
            name in waiting or is_running(state.path, name) or _is_alive(row)
        ):
            message = f"The report {report} belongs to {name}, which still waits or runs."
            message += " Only the very same order, with the same brief, can carry it on."
            message += " Settle that dispatch or end its worker, or choose another report."
            raise PaneproofError("usage_error", message, next=status_command)


def _stopped_attempt(state: State, planned: Json) -> Json | None:
    """The row of the same order, if it stopped before its turn and its Codex is still alive."""
    for row in state.unsettled():
        is_same = _order_in(row) == _order_in(planned) and state.outcome(row) is None
        if is_same and _is_alive(row) and not is_running(state.path, row["id"]):
            return row
    return None


def _order_in(row: Json) -> object:
    """The prompt's hash covers the role, the report, COMMON and the brief."""
    tier = rows.tier_of(row)
    launch = [tier.get(key) for key in ("prompt_hash", "model", "effort", "launch_args")]
    return row["task"], row["paneproof"].get("cwd"), launch


def _is_alive(row: Json) -> bool:
    worker = row["paneproof"].get("process")
    return bool(worker and worker["birth"] and processes.birth_of(worker["pid"]) == worker["birth"])


def _take_snapshot(pane: NewPane) -> tuple[str, int | None]:
    """The screen's text, and the mark if the terminal can carry one.

    No snapshot may replace this one, so it waits out an empty read and a slow prompt. A shell that
    asks its terminal a question reads the answer like a key, so the mark waits for that too.
    """
    before = None
    for _ in polls(_PROMPT_SECONDS):
        look = pane.look()
        failure = read_failure(text := text_of(look).rstrip())
        has_prompt = text[failure.error_end if isinstance(failure, Failure) else 0 :]
        is_ready = has_prompt and isinstance(shell_is_waiting(look), Proof)
        now = idle_digest(text) if is_ready else None
        if now and now == before:
            break
        before = now
    # The mark comes before the screen is read, so that no key can fall between the two.
    mark = terminals.set_mark(look.terminal)
    marked = text_of(pane.look()).rstrip()
    return (marked, mark) if marked else (text, None)
