"""The only place that sends input to an agent.

Herdr calls an agent ready while it starts and at its dialogs, and its own `agent.prompt` presses
Enter without looking. So each input here follows a fresh proof of the binding and a fresh look.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from paneproof.errors import HerdrError, Refused
from paneproof.jobs.launch import AgentExited, NewPane, is_bare_shell, polls, text_of
from paneproof.observe.terminal import is_line_buffered
from paneproof.proof import rules
from paneproof.proof.consistency import is_session_of
from paneproof.proof.evidence import Json, Look, Probe
from paneproof.proof.pane import pane_id_is_canonical
from paneproof.proof.policy import BINDING
from paneproof.proof.probe import agent_is_at_rest, agent_of, agent_screen, composer_refusal
from paneproof.proof.verdict import Proof, Refusal, refusals_in
from paneproof.text.composer import AgentScreen, Shows
from paneproof.text.flat import flat


class Sight(NamedTuple):
    """One look at the bound agent."""

    look: Look
    screen: AgentScreen
    rest: Json | None  # Herdr's status and ours, if the agent is idle

    @property
    def status(self) -> str | None:
        return (agent_of(self.look) or {}).get("agent_status")


class Driver:
    """Drives the agent that `row` binds. `checkpoint` runs before each look, and may raise."""

    def __init__(
        self,
        pane: NewPane,
        row: Json,
        worker: Json,
        settle: float = 0.15,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        self.pane, self.row, self.settle, self._checkpoint = pane, row, settle, checkpoint
        self.probe = Probe(row, row.get("config_path", ""), worker, watched=True)
        self.sent_input = False
        self._bound = False

    def see(self) -> Sight:
        """Raises `AgentExited`, or `Refused` if the agent is not the one that was bound."""
        self._checkpoint()
        look = self.pane.look()
        if is_bare_shell(look):
            raise AgentExited(self.row["kind"], text_of(self.pane.settle()))
        session = (agent_of(look) or {}).get("agent_session")
        # An agent reports its first session as it starts. Input to a started one binds it.
        if not (self._bound or self.row["native"]) and is_session_of(
            self.row["kind"], session or {}
        ):
            self.row["native"] = session
        verdicts = [pane_id_is_canonical(look), *(each(look, self.probe) for each in BINDING)]
        if not all(isinstance(verdict, Proof) for verdict in verdicts):
            return self._unbound(look, refusals_in(verdicts))
        if is_line_buffered(self.row["process"]["pid"]):
            return _blind(look)
        rest = agent_is_at_rest(look, self.probe)
        screen = agent_screen(look, self.probe) or AgentScreen(Shows.NOTHING, "")
        return Sight(look, screen, rest.facts if isinstance(rest, Proof) else None)

    def _unbound(self, look: Look, refusals: list[Refusal]) -> Sight:
        agent = agent_of(look)
        undetected = not self._bound and agent is not None and not agent.get("agent")
        if refusals and not undetected:
            # An agent that is exiting looks replaced for a moment.
            time.sleep(self.settle)
            if is_bare_shell(self.pane.look()):
                raise AgentExited(self.row["kind"], text_of(self.pane.settle()))
            raise Refused(refusals)
        return _blind(look)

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
        self, seconds: float, *, starting: bool = False, seen: Callable[[], None] = lambda: None
    ) -> Sight:
        """Wait for an idle agent with an empty composer, which may be still `starting`.

        `seen` is called once the agent is past its own start-up.
        """
        for sight in self.steady(seconds):
            screen = sight.screen
            if screen.shows is not Shows.NOTHING and not screen.starting:
                seen()
            if sight.rest and screen.shows is Shows.EMPTY and (starting or not screen.starting):
                return sight
            draft = sight.rest and screen.shows is Shows.DRAFT and not screen.starting
            if draft or screen.shows is Shows.DIALOG or sight.status == "blocked":
                break
        raise self.refusal(sight)

    def refusal(self, sight: Sight) -> Refused:
        if sight.status == "blocked":
            return Refused(
                [Refusal(rules.DIALOG_OPEN, f"Pane {self.pane.id} waits for an answer.")]
            )
        busy = Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {sight.status}.")
        return Refused([composer_refusal(sight.screen, self.pane.id) or busy])

    def put(self, text: str, *, typed: bool = False, starting: bool = False) -> None:
        """Put text in the empty composer. It holds no control character, so it submits nothing."""
        sight = self.see()
        screen = sight.screen
        if not sight.rest or screen.shows is not Shows.EMPTY or (screen.starting and not starting):
            raise self.refusal(sight)
        self._send("pane.send_text" if typed else "pane.send_input", text=text)
        self._bound = not starting

    def submit(self, text: str, seconds: float) -> None:
        """Press Enter once the agent has started and its composer shows `text` and nothing else."""
        for sight in self.steady(seconds):
            if sight.screen.shows is Shows.DIALOG or sight.status == "blocked":
                break
            if sight.rest and holds(sight.screen, text) and not sight.screen.starting:
                return self._send("pane.send_keys", keys=["enter"])
        if sight.screen.shows is Shows.EMPTY and not sight.screen.starting:
            raise HerdrError(f"The text never showed in the composer of pane {self.pane.id}.")
        raise self.refusal(sight)

    def press(self, keys: list[str], is_ours: Callable[[AgentScreen], bool]) -> bool:
        """Send keys to a view that we opened. False means that no such view is showing."""
        screen = self.see().screen
        if screen.shows in (Shows.DIALOG, Shows.DRAFT) or screen.starting or not is_ours(screen):
            return False
        self._send("pane.send_keys", keys=keys)
        return True

    def _send(self, method: str, **params: object) -> None:
        self.sent_input = True
        self.pane.herdr.call(method, pane_id=self.pane.id, **params)


def _blind(look: Look) -> Sight:
    """A look that proves nothing shows nothing, so no input can follow from it."""
    return Sight(look, AgentScreen(Shows.NOTHING, ""), None)


def holds(screen: AgentScreen, text: str) -> bool:
    """Whether the composer shows `text`. Codex folds a long paste into its length."""
    shown = flat(screen.draft)
    return shown in (flat(text), flat(f"[Pasted Content {len(text)} chars]"))
