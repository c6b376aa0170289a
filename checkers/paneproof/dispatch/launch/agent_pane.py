"""Has Herdr start an agent in a workspace of its own, and clears that away if it goes unused."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from paneproof import agents
from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import Json, Root
from paneproof.dispatch.context import Context
from paneproof.dispatch.launch.binding import Binding
from paneproof.dispatch.launch.policy import Launch
from paneproof.dispatch.launch.requests import agent_request, launch_request
from paneproof.dispatch.launch.unused import UNUSED_AGENT
from paneproof.executor import protocol as executor
from paneproof.executor.new_pane import NewPane, polls
from paneproof.executor.protocol import Progress
from paneproof.host import processes

_BUSY_SECONDS = 2.0  # how long Herdr may call a shell busy that we saw at its prompt
_STARTUP_SECONDS = 15.0


class TierChanged(PaneproofError):
    """The shell ran the agent with other arguments than ours, and they change its tier."""

    def __init__(self, kind: str) -> None:
        cause = (
            f"An alias or a function named {kind} in your shell changes the model or the effort."
        )
        super().__init__("usage_error", f"{cause} Take that option out of it.")


class AgentPane(NewPane):
    """Call `find_shell`, `await_prompt` and `start` in order, and record what each one learns."""

    def __init__(
        self,
        context: Context,
        name: str,
        kind: str,
        folder: str,
        env: Mapping[str, str],
        task: str | None = None,
    ) -> None:
        """A dispatch has a `task`. The pane's label ends in `name`, so that it can be found."""
        self._herdr, self._shelf = context.herdr, context.shelf
        made = self._herdr.new_pane(f"{task} · {name}" if task else name, folder, env)
        super().__init__(self._herdr, *made, name)
        self.launch = Launch(self.subject, kind, None, None, True, dispatched=task is not None)
        self._off_tier: Binding | None = None

    def find_shell(self) -> Root:
        self.launch = replace(self.launch, shell=(shell := super().find_shell()))
        return shell

    def await_prompt(self, seconds: float) -> str:
        self.launch = replace(self.launch, idle_screen=(digest := super().await_prompt(seconds)))
        return digest

    def start(self, tier: Json, arguments: list[str], seconds: float) -> Json:
        """Returns the record of the verified process. Raises `AgentExited` or `TierChanged`."""
        kind = self.launch.kind
        self._type_command(arguments)
        pid = self.await_agent(kind, seconds).pid
        argv = processes.arguments(pid)
        process = {"model": tier["model"], "effort": tier["effort"], "argv": argv}
        process |= {"source": "process_argv", "pid": pid, "pane_id": self.id}
        # With no arguments to read it has only just exited, which the next look will find.
        if argv and not agents.usage(kind).keeps_tier(argv[1:], arguments):
            self._off_tier = binding_of(self.launch, process, argv[1:])
            raise TierChanged(kind)
        return process | {"argv": argv or [kind, *arguments]}

    def discard(self) -> Progress[Any]:
        """Close the pane, if it is proved unused. Raises `Refused` otherwise."""
        try:
            if self._off_tier:
                request = agent_request(UNUSED_AGENT, self._off_tier, _STARTUP_SECONDS)
                return executor.close(self.mux, request, self._shelf)
            return executor.close(self.mux, launch_request(self.launch), self._shelf)
        except Refused:  # The exit may be too fresh.
            if self._off_tier and self.look().agent_process:
                raise
            self.await_quiet()
            return executor.close(self.mux, launch_request(self.launch), self._shelf)

    def _type_command(self, arguments: list[str]) -> None:
        name, kind = self.subject.agent, self.launch.kind
        for _ in polls(_BUSY_SECONDS):
            if self._herdr.start_agent(self.id, name, kind, arguments):
                return
            if self.look().agents:
                break
        raise HerdrError(f"Herdr would not start {kind}, because pane {self.id} is busy.")


def binding_of(launch: Launch, process: Json, arguments: list[str]) -> Binding:
    """Bind the verified process of a launch. `arguments` are those of its tier."""
    return Binding(
        subject=launch.subject,
        kind=launch.kind,
        model=process["model"],
        pid=process["pid"],
        argv=tuple(process["argv"]),
        tier_arguments=(tuple(arguments),),
        shell=launch.shell,
        session=None,
        markers=agents.usage(launch.kind).composer.markers,
        watched=launch.watched,
        transcript=None,
        dispatched=launch.dispatched,
    )
