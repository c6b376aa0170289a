"""`apply`: send one assignment to a new Codex, with its origin on record before any input."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.jobs.context import Context, StrPath
from paneproof.jobs.driver import Driver
from paneproof.jobs.launch import AgentExited, NewPane, PaneUncertain, agent_name, polls, text_of
from paneproof.jobs.waiting import capture_command, waiting
from paneproof.observe import files
from paneproof.observe.ledger import Ledger
from paneproof.proof.evidence import ABSENT, Json, Look
from paneproof.proof.policy import Clearance
from paneproof.proof.probe import agent_of, agent_screen
from paneproof.proof.prompt import OUR_ENDING, prompt_hash
from paneproof.proof.workers import STARTERS, export, tier_arguments
from paneproof.store import archive, assignment, locks, own, rows
from paneproof.store.paths import canonical
from paneproof.text.composer import Shows
from paneproof.text.flat import flat
from paneproof.text.safe import quoted

EFFORTS = ("low", "medium", "high", "xhigh")
_TURN_SECONDS = 15.0


class Order(NamedTuple):
    """One assignment. `codex_args` go to Codex as they are; nothing is added to them."""

    task: str
    role: str
    common: StrPath
    brief: StrPath
    model: str
    effort: str | None
    report: StrPath
    cwd: StrPath = "."
    codex_args: Sequence[str] = ()


def apply(order: Order, context: Context | None = None, *, startup_seconds: float = 60) -> Json:
    """Returns the result. If `started` is false, its `message` and `next` say what to do."""
    context = context or Context()
    _check(order)
    with locks.transaction(context.paths):
        ledger = Ledger(context.paths.state)
        own.require_ours(ledger, "Use the foreman's `apply`, or give --state another path.")
        return _Dispatch(order, context, ledger, startup_seconds).run()


def _check(order: Order) -> None:
    words = order.task, *order.codex_args
    flaws = {
        "--task must be one line with no space at its ends": not order.task
        or order.task != order.task.strip(),
        "--task and Codex's arguments may hold no control character": not all(
            map(str.isprintable, words)
        ),
        "an argument for Codex may not be empty": "" in order.codex_args,
        "--role must be one word of letters, digits and -_#": not re.fullmatch(
            r"[A-Za-z][A-Za-z0-9_#-]{0,63}", order.role
        ),
        "--model must be letters, digits and ._/-": not re.fullmatch(
            r"[A-Za-z0-9][A-Za-z0-9._/-]{0,127}", order.model
        ),
        f"--effort must be one of {', '.join(EFFORTS)}": order.effort not in (*EFFORTS, None),
        f"--cwd {quoted(order.cwd)} is not a folder": not os.path.isdir(order.cwd),
    }
    if found := [flaw for flaw, present in flaws.items() if present]:
        raise PaneproofError("usage_error", f"{'; '.join(found)}.")


class _Dispatch:
    def __init__(self, order: Order, context: Context, ledger: Ledger, seconds: float) -> None:
        self.order, self.context, self.seconds = order, context, seconds
        report = canonical(os.fspath(order.report))
        sent = [row for row in waiting(ledger) if row["status"] != "reserved"]
        taken = any(row["paneproof"]["report"] == report for row in sent)
        if taken or files.presence(report) is not ABSENT:
            why = "belongs to a dispatch that still waits" if taken else "exists already"
            raise PaneproofError("usage_error", f"The report {report} {why}. Choose another.")
        common, brief = (
            assignment.frozen_copy(files.require(canonical(os.fspath(path)), files.FROZEN_LIMIT))
            for path in (order.common, order.brief)
        )
        text = (
            f"Your role is {order.role.upper()}. First read the shared rules in {common.path} "
            f"and then carry out the brief in {brief.path} in full. Put your report in {report} "
            "when you are done."
        )
        hashed = prompt_hash(text, common.content, brief.content)
        self.prompt = (
            f"{text} Launch metadata: model={order.model}, effort={order.effort or 'none'}, "
            f"prompt_hash={hashed}. {OUR_ENDING}"
        )
        assignment.freeze(common)
        assignment.freeze(brief)
        self.name = agent_name(order.role)
        tier: Json = {"kind": "codex", "model": order.model, "effort": order.effort}
        tier |= {"launch_args": list(order.codex_args), "prompt_hash": hashed}
        row = {"id": self.name, "role": order.role, "agent": self.name, "task": order.task}
        row |= {"provider": "codex", "worker_kind": "codex"}
        row |= {"common": common.path, "brief": brief.path}
        more = {"context_before_send": {"tier": tier}, "paneproof": {"report": report}}
        self.assignment = assignment.Assignment(ledger, context.now, row | more)
        self.pane: NewPane | None = None

    def run(self) -> Json:
        try:
            return self._send()
        except PaneproofError as error:
            error.details |= {"dispatch": self.name, "pane_id": self.pane and self.pane.id}
            if self.assignment.row["status"] != "not_sent" or error.code == "state_error":
                error.details["next"] = command = self.context.command("status")
                error.message += f" To finish, run: {command}"
            raise

    def _send(self) -> Json:
        try:
            driver = self._start()
            sight = driver.await_composer(self.seconds, starting=True)
            assert sight.rest
            self.assignment.sending(sight.rest, driver.row["native"])
        except (AgentExited, HerdrError) as error:
            self._abort(error)
            raise
        try:
            # Text is safe in a starting composer, and Codex prints it back if it dies. Enter is
            # not: it could land on a dialog. So Enter waits until Codex has started.
            driver.put(self.prompt, starting=True)
            driver.submit(self.prompt, self.seconds)
            return self._await_turn(driver)
        except AgentExited as error:
            if not driver.sent_input:
                self._abort(error)
                raise
            self.assignment.save_snapshot(text_of(driver.pane.look()).rstrip() + "\n")
            return self._result(False, error.message, capture_command(self.context, self.name))
        except Refused as error:
            if not driver.sent_input:
                raise
            advice = "Enter was not pressed. If the composer shows the prompt, you can send it."
            return self._result(False, f"{error.message} {advice}", self.context.command("status"))

    def _start(self) -> Driver:
        cwd, tier = canonical(os.fspath(self.order.cwd)), self.assignment.tier
        self.pane = pane = NewPane(self.context.herdr, self.name, "codex", cwd, {})
        shell = pane.await_shell()
        self.assignment.opened(pane.id, shell)
        arguments = [*self.order.codex_args, *tier_arguments("codex", tier)]
        process = pane.start(tier, arguments, self.seconds)
        self.assignment.launched(process)
        binding: Json = {"agent": self.name, "pane_id": pane.id, "kind": "codex", "tier": tier}
        binding |= {"process": process, "native": None, "paneproof": {"shell": shell}}
        worker = export(STARTERS["codex"] | {"launch_args": list(self.order.codex_args)})
        return Driver(pane, binding, worker)

    def _abort(self, cause: PaneproofError) -> None:
        """Nothing was sent. Close the pane if that can be proved harmless; else leave it."""
        ours: dict[str, Json] = {}

        def save(clearance: Clearance) -> None:
            assert self.pane
            state, now = self.context.paths.state, self.context.now
            ours["archive"] = archive.save(state, now, self.pane.launch, clearance)

        if isinstance(cause, PaneUncertain):
            return
        if self.pane:
            try:
                ours["closure"] = rows.closure(self.pane.launch.subject, self.pane.discard(save))
            except (Refused, HerdrError) as error:
                cause.message += f" Pane {self.pane.id} was kept: {error.message}"
                return
        self.assignment.aborted(cause.message, **ours)
        cause.message += " Nothing was sent, and no pane is left."

    def _await_turn(self, driver: Driver) -> Json:
        """From here on the turn may have begun, and with it a session, so no binding is asked."""
        for _ in polls(_TURN_SECONDS):
            look = driver.pane.look()
            if (agent_of(look) or {}).get("agent_status") == "working" or self._shows_turn(
                driver, look
            ):
                return self._result(True, "The turn has started.", None, look)
        message = f"Enter was pressed, but no turn showed within {_TURN_SECONDS:g} s."
        return self._result(False, message, self.context.command("status"), look)

    def _result(
        self, started: bool, message: str, command: str | None, look: Look | None = None
    ) -> Json:
        self.assignment.sent(started, ((look and agent_of(look)) or {}).get("agent_session"))
        row = self.assignment.row
        return {
            "dispatch": self.name,
            **{key: row[key] for key in ("agent", "task", "role", "status", "common", "brief")},
            "pane_id": row["observed_before"]["pane_id"],
            "started": started,
            "prompt_hash": self.assignment.tier["prompt_hash"],
            "report": row["paneproof"]["report"],
            "snapshot": row["paneproof"].get("snapshot", {}).get("path"),
            "message": message,
            "next": command,
        }

    def _shows_turn(self, driver: Driver, look: Look) -> bool:
        """A short turn can end before Herdr calls it working, but its prompt stays in view."""
        screen = agent_screen(look, driver.probe)
        sent = screen and agent_of(look) and screen.shows is Shows.EMPTY
        return bool(
            screen and sent and self.assignment.tier["prompt_hash"] in flat("".join(screen.above))
        )
