"""What an earlier `apply` left that bears on this one: a report in use, or a Codex to carry on."""

from msgspec import convert

from paneproof.agents.composer import Shows
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Root, Subject
from paneproof.core.verdict import Refusal
from paneproof.dispatch.context import Context
from paneproof.dispatch.foreman import rows, running
from paneproof.dispatch.foreman.state import State
from paneproof.dispatch.launch.agent_pane import binding_of
from paneproof.dispatch.launch.driver import Driver
from paneproof.dispatch.launch.policy import Launch
from paneproof.dispatch.launch.unused import records_show_no_use, shown_use
from paneproof.executor.new_pane import NewPane
from paneproof.host import processes


def require_free_report(state: State, report: str, status_command: str) -> None:
    """A second worker would overwrite a live one's report, or spoil a failed one's recovery."""
    waiting = {row["id"] for row in state.unsettled() if row["status"] != "reserved"}
    for name, row in state.dispatches.items():
        if row["paneproof"]["report"] == report and (
            name in waiting or running.is_running(state.path, name) or _is_alive(row)
        ):
            message = f"The report {report} belongs to {name}, which still waits or runs."
            message += " Only the very same order, with the same brief, can carry it on."
            message += " Settle that dispatch or end its worker, or choose another report."
            raise PaneproofError("usage_error", message, next=status_command)


def stopped_attempt(state: State, planned: Json) -> Json | None:
    """The row of the same order, if it stopped before its turn and its Codex is still alive."""
    for row in state.unsettled():
        is_same = _order_in(row) == _order_in(planned) and state.outcome(row) is None
        if is_same and _is_alive(row) and not running.is_running(state.path, row["id"]):
            return row
    return None


def driver_of(context: Context, row: Json, arguments: list[str]) -> Driver:
    """Bind the Codex of a stopped attempt again. Nobody has watched it in the meantime."""
    shell, subject = (
        convert(row["paneproof"]["shell"], Root),
        Subject(row["agent"], rows.pane_id_of(row)),
    )
    launch = Launch(subject, "codex", shell, None, watched=False, dispatched=True)
    pane = NewPane(context.herdr, subject.pane_id, shell.terminal_id, subject.agent)
    return Driver(pane, binding_of(launch, rows.verified_of(row), arguments))


def prove_unused(driver: Driver, prompt: str, seconds: float) -> bool:
    """Raises `Refused` if anyone has given it a turn. Returns whether it holds the prompt."""
    for sight in driver.steady(seconds):
        if sight.at_dialog or (sight.rest and not sight.screen.starting):
            break
    holds_prompt = sight.screen.shows is Shows.DRAFT and sight.can_submit(prompt)
    if not (holds_prompt or sight.can_take_text(starting=False)):
        raise driver.refusal(sight)
    look = driver.pane.look(in_full=True)
    for verdict in (
        shown_use(look, driver.bound, sight.screen),
        records_show_no_use(look, driver.bound),
    ):
        if isinstance(verdict, Refusal):
            raise Refused([verdict])
    return holds_prompt


def _order_in(row: Json) -> object:
    """The prompt's hash covers the role, the report, COMMON and the brief."""
    tier = rows.tier_of(row)
    launch = [tier.get(key) for key in ("prompt_hash", "model", "effort", "launch_args")]
    return row["task"], row["paneproof"].get("cwd"), launch


def _is_alive(row: Json) -> bool:
    worker = row["paneproof"].get("process")
    return bool(worker and worker["birth"] and processes.birth_of(worker["pid"]) == worker["birth"])
