"""Starts an agent in a new pane. This is the only place that sends input to such an agent.

Herdr calls an agent ready while it starts and at its dialogs, and its own `agent.prompt` presses
Enter without looking. So each input here follows a fresh proof of the binding and a fresh look.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.checks.agent import composer_refusal, dialog_refusal
from paneproof.checks.pane import pane_id_is_canonical, text_of
from paneproof.checks.processes import is_bare_shell
from paneproof.core import rules
from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.model import Json, Look, Observation, Root, Terms, Unknown
from paneproof.core.policy import Policy
from paneproof.core.verdict import Proof, Refusal, refusals_in
from paneproof.dispatch.checks import started
from paneproof.dispatch.checks.started import UNUSED_AGENT, Binding, UnusedPane, registration_of
from paneproof.dispatch.context import OWN_CLOSE, Context
from paneproof.executor import protocol as executor
from paneproof.executor.new_pane import AgentExited, NewPane, polls
from paneproof.executor.protocol import Progress, Request
from paneproof.host import processes

B = TypeVar("B", bound=Binding)

# Refusals that clear by themselves after start-up.
_OF_START = {rules.STILL_STARTING, rules.COMPOSER_HIDDEN, rules.AGENT_BUSY, rules.SCREEN_UNREADABLE}
# Refusals that a stale frame, or a helper that is ending, can cause for a moment.
_OF_A_MOMENT = {rules.DIALOG_OPEN, rules.COMPOSER_OCCUPIED, rules.BACKGROUND_PROCESS}
_OF_A_MOMENT |= {rules.RECORDS_UNREADABLE, rules.TURN_OPEN}
_MOMENT_SECONDS = 0.5
_STARTUP_SECONDS = 15.0
_BUSY_SECONDS = 2.0  # how long Herdr may call a shell busy that we saw at its prompt
_EXIT_SECONDS = 1.0  # An agent that is exiting looks replaced until its launcher has gone too.
# An idle Codex spins its title for a moment, which Herdr calls working. A dying one takes seconds.
_LAPSE_SECONDS = 5.0
_BLIND = AgentScreen(Shows.NOTHING, "")  # A look that proves nothing allows no input.


class Sight(NamedTuple):
    """One look at the bound agent."""

    look: Look
    screen: AgentScreen
    rest: Json | None  # Herdr's status and ours, if the agent is idle

    @property
    def status(self) -> str | None:
        return agent.status if (agent := registration_of(self.look)) else None

    @property
    def at_dialog(self) -> bool:
        return self.screen.shows is Shows.DIALOG or self.status == "blocked"

    def can_take_text(self, starting: bool) -> bool:
        empty = self.rest is not None and self.screen.shows is Shows.EMPTY
        return empty and (starting or not self.screen.starting)


class Driver:
    """Drives the agent that `bound` describes. A screen must stand for `settle` seconds."""

    def __init__(self, pane: NewPane, bound: Binding, settle: float = 0.15) -> None:
        self.pane, self.bound, self.settle = pane, bound, settle
        self.sent_input = False
        # While the agent starts, it may still exit, or report its first session. That allowance
        # ends when it gets input that only a started agent may get.
        self._may_be_starting = True
        self._got_text_when_started = False
        self._unused_sight: Sight | None = None  # Each input needs a look of its own.

    def see(self) -> Sight:
        """Raises `AgentExited` for a failed start, or `Refused` if the binding no longer holds."""
        self._unused_sight = None
        look = self.pane.look()
        if self._may_be_starting:
            self._raise_if_exited(look)
            if self.bound.session is None:
                self.bound = replace(self.bound, session=started.own_session(look, self.bound))
            if (agent := registration_of(look)) and not agent.kind:  # Herdr has yet to detect it.
                return Sight(look, _BLIND, None)
        verdicts = [
            pane_id_is_canonical(look),
            *(each(look, self.bound) for each in started.BINDING),
        ]
        if refusals := refusals_in(verdicts):
            if self._may_be_starting:
                for _ in polls(_EXIT_SECONDS):
                    self._raise_if_exited(self.pane.look())
            raise Refused(refusals)
        proved = all(isinstance(verdict, Proof) for verdict in verdicts)
        # A dying Codex hands the terminal back seconds before it exits, with its composer in view.
        if not proved or isinstance(look.terminal, Unknown) or look.terminal.line_mode:
            return Sight(look, _BLIND, None)
        rest = started.agent_is_at_rest(look, self.bound)
        screen = started.agent_screen(look, self.bound) or _BLIND
        # A tall draft pushes away the status row, whose absence would mean a start-up.
        is_waiting = "Waiting for startup" in screen.footer
        if self._got_text_when_started and screen.draft and not is_waiting:
            screen = screen._replace(starting=False)
        self._unused_sight = Sight(look, screen, rest.facts if isinstance(rest, Proof) else None)
        return self._unused_sight

    def _raise_if_exited(self, look: Look) -> None:
        if is_bare_shell(look):
            raise AgentExited(self.bound.kind, text_of(self.pane.await_quiet()))

    def steady(self, seconds: float) -> Iterator[Sight]:
        """Yield each look whose screen has stood for the settling time. At the end, any look."""
        before, since = None, 0.0
        for spent in polls(seconds):
            sight = self.see()
            now = sight.screen.shows, sight.screen.draft, sight.screen.starting, bool(sight.rest)
            if now != before:
                before, since = now, spent
            elif spent - since >= self.settle:
                yield sight
        yield self.see()

    def await_composer(
        self,
        seconds: float,
        *,
        starting: bool = False,
        watch: Callable[[Sight], None] = lambda _: None,
    ) -> Sight:
        """Wait for an idle agent with an empty composer, which may be still `starting`."""
        for sight in self.steady(seconds):
            watch(sight)
            if sight.can_take_text(starting):
                return sight
            screen = sight.screen
            if sight.at_dialog or (sight.rest and screen.draft and not screen.starting):
                break
        raise self.refusal(sight)

    def can_submit(self, sight: Sight, text: str) -> bool:
        """Whether a started agent shows `text` and nothing else."""
        holds = agents.usage(self.bound.kind).composer.holds(sight.screen, text)
        return holds and sight.rest is not None and not sight.screen.starting

    def refusal(self, sight: Sight) -> Refused:
        """Why this look allows no input."""
        if isinstance(sight.look.terminal, Unknown):
            return Refused([Refusal(rules.TERMINAL_UNKNOWN, sight.look.terminal.reason)])
        if sight.status == "blocked":
            return Refused([dialog_refusal(sight.screen, self.pane.id)])
        busy = Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {sight.status}.")
        return Refused([composer_refusal(sight.screen, self.pane.id) or busy])

    def put(self, text: str, *, typed: bool = False, starting: bool = False) -> None:
        """Put text in the empty composer. It holds no control character, so it submits nothing."""
        if not (sight := self.see()).can_take_text(starting):
            sight = self.await_composer(_LAPSE_SECONDS, starting=starting)
        self._may_be_starting, self._got_text_when_started = starting, not sight.screen.starting
        self._spend(sight)
        self.pane.mux.send_text(self.pane.id, text, typed=typed)

    def submit(self, text: str, seconds: float) -> Sight:
        """Press Enter once the composer shows `text`, and return the look that allowed it."""
        for sight in self.steady(seconds):
            if sight.at_dialog:
                break
            if self.can_submit(sight, text):
                self.press(sight, ["enter"])
                return sight
        if sight.can_take_text(starting=False):
            raise HerdrError(f"The text never showed in the composer of pane {self.pane.id}.")
        raise self.refusal(sight)

    def press(self, sight: Sight, keys: list[str]) -> None:
        self._spend(sight)
        self.pane.mux.send_keys(self.pane.id, keys)

    def _spend(self, sight: Sight) -> None:
        """Each input uses up the latest look. It proved the binding, and shows no dialog."""
        if sight is not self._unused_sight or sight.screen.shows is Shows.DIALOG:
            raise ValueError("input needs a fresh look that allows it")
        self._unused_sight, self.sent_input = None, True


class TierChanged(PaneproofError):
    """The shell ran the agent with other arguments than ours, and they change its tier."""

    def __init__(self, kind: str) -> None:
        cause = f"An alias or a function named {kind} in your shell changes the model or the effort"
        super().__init__("usage_error", f"{cause}. Take that option out of it.")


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
        self.evidence = UnusedPane(
            self.subject, kind, None, None, True, dispatched=task is not None
        )
        self._off_tier: Binding | None = None

    def find_shell(self) -> Root:
        self.evidence = replace(self.evidence, shell=(shell := super().find_shell()))
        return shell

    def await_prompt(self, seconds: float) -> str:
        self.evidence = replace(
            self.evidence, idle_screen=(digest := super().await_prompt(seconds))
        )
        return digest

    def start(self, tier: Json, arguments: list[str], seconds: float) -> Json:
        """Returns the record of the verified process. Raises `AgentExited` or `TierChanged`."""
        kind = self.evidence.kind
        self._type_command(arguments)
        pid = self.await_agent(kind, seconds).pid
        argv = processes.arguments(pid)
        process = {"model": tier["model"], "effort": tier["effort"], "argv": argv}
        process |= {"source": "process_argv", "pid": pid, "pane_id": self.id}
        # With no arguments to read it has only just exited, which the next look will find.
        if argv and not agents.usage(kind).keeps_tier(argv[1:], arguments):
            self._off_tier = binding_of(self.evidence, process, argv[1:])
            raise TierChanged(kind)
        return process | {"argv": argv or [kind, *arguments]}

    def discard(self) -> Progress[Any]:
        """Close the pane, if it is proved unused. Raises `Refused` otherwise."""
        try:
            if self._off_tier:
                request = agent_request(UNUSED_AGENT, self._off_tier, _STARTUP_SECONDS)
                return executor.close(self.mux, request, self._shelf)
            return executor.close(self.mux, pane_request(self.evidence), self._shelf)
        except Refused:  # The agent may have only just exited.
            if self._off_tier and self.look().agent_process:
                raise
            self.await_quiet()
            return executor.close(self.mux, pane_request(self.evidence), self._shelf)

    def _type_command(self, arguments: list[str]) -> None:
        name, kind = self.subject.agent, self.evidence.kind
        for _ in polls(_BUSY_SECONDS):
            if self._herdr.start_agent(self.id, name, kind, arguments):
                return
            if self.look().agents:
                break
        raise HerdrError(f"Herdr would not start {kind}, because pane {self.id} is busy.")


def binding_of(pane: UnusedPane, process: Json, arguments: list[str]) -> Binding:
    """Bind the verified process of this pane. `arguments` are those of its tier."""
    return Binding(
        subject=pane.subject,
        kind=pane.kind,
        model=process["model"],
        pid=process["pid"],
        argv=tuple(process["argv"]),
        tier_arguments=(tuple(arguments),),
        shell=pane.shell,
        session=None,
        markers=agents.usage(pane.kind).composer.markers,
        watched=pane.watched,
        transcript=None,
        dispatched=pane.dispatched,
    )


def pane_request(pane: UnusedPane, terms: Terms = OWN_CLOSE) -> Request[UnusedPane]:
    """For a pane whose agent is dead, and never got any input."""
    recorded = (pane.shell.pid,) if pane.shell else ()
    return Request(started.UNUSED_PANE, pane.subject, terms, lambda _: pane, recorded)


def agent_request(
    policy: Policy[B],
    bound: B,
    seconds: float | None,
    evidence: Callable[[Observation], B] | None = None,
    terms: Terms = OWN_CLOSE,
) -> Request[B]:
    """For a live agent. Wait up to `seconds` while it starts; with None, take the first look."""

    def retry_seconds(look: Observation, refusals: Sequence[Refusal]) -> float:
        broken = {refusal.rule for refusal in refusals}
        agent = registration_of(look) if isinstance(look, Look) else None
        if bound.watched and agent and not agent.kind:  # Herdr has yet to recognise it.
            broken.discard(rules.AGENT_REPLACED)
        if seconds is None or not broken <= _OF_START | _OF_A_MOMENT:
            return 0
        return seconds if broken <= _OF_START else _MOMENT_SECONDS

    recorded = (bound.pid, *([bound.shell.pid] if bound.shell else []))
    read = evidence or (lambda _: bound)
    return Request(policy, bound.subject, terms, read, recorded, retry_seconds)
