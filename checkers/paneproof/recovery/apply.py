"""`apply`: send one assignment to a new Codex, with its origin on record before any input."""

from msgspec import to_builtins

from paneproof import agents
from paneproof.agents.codex_failure import FLAT_HEADING, Failure, read_failure
from paneproof.agents.composer import Shows
from paneproof.checks.pane import text_of
from paneproof.checks.processes import is_bare_shell
from paneproof.context import Context
from paneproof.core.errors import HerdrError, PaneproofError, PaneUncertain, Refused
from paneproof.core.model import Json, Look, Unknown
from paneproof.foreman import ownership, rows, running
from paneproof.foreman.config import tier_arguments
from paneproof.foreman.state import LiveState, State
from paneproof.foreman.transaction import transaction
from paneproof.host import processes
from paneproof.launch.binding import Binding, agent_screen, registration_of
from paneproof.launch.driver import Driver
from paneproof.launch.new_pane import AgentExited, NewPane, polls
from paneproof.recovery import next_steps
from paneproof.recovery.dispatch_rows import PATIENCE, DispatchRows, freeze
from paneproof.recovery.order import Order, Plan, plan
from paneproof.screen.flat import flat

_PROMPT_SECONDS = 5.0
_UNSENT = (
    "Nothing was sent. Settle what the pane shows, close it in Herdr, and dismiss this dispatch. "
    "Then apply again."
)
_PASTED = (
    "Settle what the pane shows. If its composer then holds the prompt, you can press Enter "
    "yourself. Once you have closed the pane in Herdr, dismiss this dispatch."
)


def apply(order: Order, context: Context | None = None, *, startup_seconds: float = 60) -> Json:
    """Returns the result. If `started` is false, its `message` and `next` say what to do."""
    context = context or Context()
    instead = "Use the foreman's `apply`, or give --state another path."
    ownership.require_ours(LiveState(context.paths.state), instead)
    dispatch = _Dispatch(plan(order), context, startup_seconds)
    with running.announced(context.paths.state, dispatch.name):
        dispatch.reserve()
        return dispatch.run()


def _with_help(error: Refused, help: str) -> Refused:
    """The rules' own help says to run the command again, which would be a second dispatch."""
    return Refused([each.with_help(help) for each in error.refusals])


def _owner_of(report: str, state: State) -> str | None:
    """A second worker would overwrite a live one's report, or spoil a failed one's recovery."""
    waiting = {row["id"] for row in state.unsettled() if row["status"] != "reserved"}
    for name, row in state.dispatches.items():
        ours = row.get("paneproof", {})
        if ours.get("report") == report and (
            name in waiting or running.is_running(state.path, name) or _is_alive(ours)
        ):
            return name
    return None


def _is_alive(ours: Json) -> bool:
    worker = ours.get("process")
    return bool(worker and worker["birth"] and _birth(worker["pid"]) == worker["birth"])


def _birth(pid: int) -> float | None:
    table = processes.table(None, [pid])
    return table[0].birth if table and not isinstance(table, Unknown) else None


class _Dispatch:
    def __init__(self, plan: Plan, context: Context, seconds: float) -> None:
        self.plan, self.context, self.seconds = plan, context, seconds
        self.name, self.tier = plan.row["id"], rows.tier_of(plan.row)
        self.rows = DispatchRows(context.paths, context.now, plan.row)
        self.pane: NewPane | None = None

    def reserve(self) -> None:
        report = self.plan.row["paneproof"]["report"]
        with transaction(self.context.paths, begins=True, patience=PATIENCE):
            state = LiveState(self.context.paths.state)
            if owner := _owner_of(report, state):
                message = f"The report {report} belongs to {owner}, which still waits or runs."
                message += " Settle that dispatch or end its worker, or choose another report."
                raise PaneproofError("usage_error", message, next=self._status())
            for copy in self.plan.frozen:
                freeze(copy)
            self.rows.reserve(state)

    def run(self) -> Json:
        try:
            return self._send()
        except PaneproofError as error:
            error.details |= {"dispatch": self.name, "pane_id": self.pane and self.pane.id}
            if self.rows.row["status"] != "not_sent" or error.code == "state_error":
                error.finish_with(self._status())
            raise

    def _send(self) -> Json:
        try:
            driver = self._start()
            sight = driver.await_composer(self.seconds, starting=True)
            if not sight.screen.has_room_for(self.plan.prompt, sight.look.pane.rows):
                # Only the footer tells that Codex has started, and the prompt would hide it.
                sight = driver.await_composer(self.seconds)
        except (AgentExited, HerdrError) as error:
            self._abort(error)
            raise
        except Refused as error:
            raise _with_help(error, _UNSENT) from None
        assert sight.rest
        self.rows.sending(sight.rest, driver.bound.session)
        try:
            # Text is safe in a starting composer, and Codex prints it back if it dies. Enter is
            # not: it could land on a dialog. So Enter waits until Codex has started.
            driver.put(self.plan.prompt, starting=True)
            driver.submit(self.plan.prompt, self.seconds)
            return self._await_turn(driver)
        except AgentExited as error:
            if not driver.sent_input:
                self._abort(error)
                raise
            return self._died(driver.pane, error.message)
        except Refused as error:
            if not driver.sent_input:
                raise _with_help(error, _UNSENT) from None
            self.rows.sent(False, None)
            result = self._result(f"{error.message} Enter was not pressed.", self._status())
            return result | _with_help(error, _PASTED).details

    def _start(self) -> Driver:
        pane = NewPane(self.context, self.name, "codex", self.plan.cwd, {}, dispatched=True)
        self.pane, arguments = (
            pane,
            [*self.tier["launch_args"], *tier_arguments("codex", self.tier)],
        )
        self.rows.opened(pane.id, shell := pane.find_shell())
        pane.await_prompt(self.seconds)
        process = pane.start(self.tier, arguments, self.seconds)
        self.rows.launched(process, _birth(process["pid"]))
        bound = Binding(
            subject=pane.launch.subject,
            kind="codex",
            model=self.tier["model"],
            pid=process["pid"],
            argv=tuple(process["argv"]),
            tier_arguments=(tuple(arguments),),
            shell=shell,
            session=None,
            markers=agents.get("codex").markers,
            watched=True,
        )
        return Driver(pane, bound)

    def _abort(self, cause: PaneproofError) -> None:
        """Nothing was sent. Close the pane if that can be proved harmless; else leave it."""
        ours: dict[str, Json] = {}
        if isinstance(cause, PaneUncertain):
            return
        if self.pane:
            try:
                closed = self.pane.discard()
            except (Refused, HerdrError) as error:
                cause.message += f" Pane {self.pane.id} was kept: {error.message}"
                return
            ours["archive"] = to_builtins(closed.archives[-1])
            ours["closure"] = rows.closure(self.pane.launch.subject, closed.closed_now)
        self.rows.aborted(cause.message, **ours)
        cause.message += " Nothing was sent, and no pane is left."

    def _await_turn(self, driver: Driver) -> Json:
        """From here on the turn may have begun, and with it a session, so no binding is asked."""
        for _ in polls(self.seconds):
            look = driver.pane.look()
            if is_bare_shell(look):
                raise AgentExited("codex", text_of(driver.pane.settle()))
            if started := self._shows_turn(driver, look):
                break
        self.rows.sent(started, agent.session if (agent := registration_of(look)) else None)
        if started:
            return self._result("The turn has started.", None)
        message = f"Enter was pressed, but no turn showed within {self.seconds:g} s."
        return self._result(message, self._status())

    def _shows_turn(self, driver: Driver, look: Look) -> bool:
        """A short turn can end before Herdr calls it working, but its prompt stays in view."""
        agent, screen = registration_of(look), agent_screen(look, driver.bound)
        if agent and agent.status == "working":
            return True
        above = flat("".join(screen.above)) if screen and screen.shows is Shows.EMPTY else ""
        return bool(agent) and self.tier["prompt_hash"] in above and FLAT_HEADING not in above

    def _died(self, pane: NewPane, message: str) -> Json:
        # No snapshot may replace this one, so it waits out an empty read and a slow shell prompt.
        for _ in polls(_PROMPT_SECONDS):
            text = text_of(pane.look()).rstrip()
            failure = read_failure(text)
            if text[failure.error_end if isinstance(failure, Failure) else 0 :]:
                break
        ours = {"snapshot": self.rows.save_snapshot(f"{text}\n")} if text else {}
        self.rows.sent(False, None, **ours)
        if not isinstance(failure, Failure):
            return self._result(message, self._status())
        message += f" Its screen is saved; type nothing in the pane. {next_steps.FILL_IN}"
        return self._result(message, next_steps.capture(self.context, self.name))

    def _status(self) -> str:
        return self.context.command("status")

    def _result(self, message: str, command: str | None) -> Json:
        row = self.rows.row
        return {
            "dispatch": self.name,
            **{key: row[key] for key in ("agent", "task", "role", "status", "common", "brief")},
            "pane_id": row["observed_before"]["pane_id"],
            "started": row["result"]["started"],
            "prompt_hash": self.tier["prompt_hash"],
            "report": row["paneproof"]["report"],
            "snapshot": row["paneproof"].get("snapshot", {}).get("path"),
            "message": message,
            "refusals": [],
            "next": command,
        }
