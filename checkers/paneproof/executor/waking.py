"""Sees a sleeper's agent through its start, and gives it the text that was typed meanwhile.

The sleeper has the terminal until a look shows the conversation open. Only then is the text
pasted, and Enter follows only once a later look shows that text in the composer.
"""

import os
import re
import socket
import threading
from contextlib import suppress
from typing import Any

from msgspec import DecodeError
from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.last_words import dialog_question
from paneproof.agents.launch import Launch
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Conversation, Look, Process, Unknown
from paneproof.core.text import inert, quoted
from paneproof.executor import conversations, sleepers
from paneproof.executor.launch import START_SECONDS, NotResumed, state_of
from paneproof.executor.new_pane import polls
from paneproof.executor.observer import completed, look_at
from paneproof.executor.sleeper import receive, send
from paneproof.host import processes
from paneproof.mux.base import Multiplexer
from paneproof.screen.escapes import UnknownEscape

_STEADY_SECONDS = 0.25  # An agent can show its composer for a moment before a dialog.
_SHOW_SECONDS = 15.0
_LAST_WORDS = 60
_PLACEHOLDER = r"(?i)\[paste[^\]]*\]"


def wake(mux: Multiplexer, look: Look, process: Process) -> list[str] | None:
    """Returns notices for its user, or None if another is waking it. Raises unless it is awake."""
    try:
        with sleepers.call(process) as sleeper:
            told = None
            with suppress(ConnectionError, EOFError):  # Another wake has ended just now.
                told = sleeper.ask("wake")
            if told is None:
                return None
            try:
                notices = _Waking(mux, look, process, sleeper, told).run()
            except PaneproofError as error:
                sleeper.ask(("end", inert(error.message)))
                raise
            sleeper.ask(("end", ""))
            return notices
    except (OSError, EOFError) as error:
        is_deaf = isinstance(error, FileNotFoundError | ConnectionRefusedError)
        if is_deaf and processes.children(process.pid):  # Its agent has woken since the look.
            return None
        raise PaneproofError("state_error", sleepers.unanswered(error)) from None


class _Waking:
    def __init__(
        self, mux: Multiplexer, look: Look, process: Process, sleeper: sleepers.Call, told: Any
    ) -> None:
        self._mux, self._asleep, self._process, self._sleeper = mux, look, process, sleeper
        self._kind, self._archive = told["agent"], told["archive"]
        self._first_line = told["first_line"]  # All that follows it on the screen is the agent's.
        self._launch = Launch(self._kind, (), (), told["variables"], told["folder"])
        self._conversations = [Conversation(*each) for each in told["conversations"].items()]
        self._title, self._group = agents.get(self._kind).title, 0

    def run(self) -> list[str]:
        copies = {}
        with suppress(PaneproofError, DecodeError):  # With no sound receipt, its own log must do.
            copies = conversations.copies_of(self._archive)
        notices = conversations.make_ready(self._launch, self._conversations, copies)
        with sleepers.call(self._process) as echo:
            echo.ask("echo")
            threading.Thread(target=self._echo, args=[echo.channel], daemon=True).start()
            self._group = self._sleeper.ask(("start", None))
            text, is_submitted = self._await_conversation()
            echo.channel.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):  # Then `restore --last` will not count this sleeper as lost.
            os.close(os.open(self._archive.removesuffix(".json") + ".woken", os.O_CREAT, 0o600))
        if len(self._conversations) > 1:
            return [*notices, f"{self._title} offers a choice of conversations."]
        if text.strip():
            self._deliver(text, is_submitted)
        self._sleeper.ask(("delivered", None))
        return notices

    def _echo(self, channel: socket.socket) -> None:
        """Type the terminal's answers again, after the sleeper has taken them out of the keys."""
        with suppress(OSError, EOFError):
            channel.settimeout(None)
            while answers := receive(channel):
                with suppress(PaneproofError):
                    self._type(answers.decode(errors="replace"))
                send(channel, None)

    def _await_conversation(self) -> tuple[str, bool]:
        """Returns the text that the sleeper holds, and whether it ended in Enter."""
        ids, state, since = [each.id for each in self._conversations], "", 0.0
        for spent in polls(START_SECONDS, 0.02):
            has_exited, has_text, is_quiet = self._sleeper.ask(("watch", None))
            if has_exited:
                said = self._composer().text.rpartition(self._first_line)[2].split()[-_LAST_WORDS:]
                raise self._failure(
                    "exited while starting", quoted(" ".join(said), 600) if said else None
                )
            # A whole look takes processor time, which the agent needs more.
            screen = self._composer()
            is_blank = len(ids) < 2 and (screen.shows is Shows.NOTHING or screen.starting)
            now = "starting" if is_blank else state_of(self._look(), self._kind, ids)
            if now != state:
                state, since = now, spent
            is_steady = spent - since >= _STEADY_SECONDS
            if state == "dialog" and is_steady and is_quiet:
                raise self._failure("waits at a dialog", dialog_question(screen.text))
            is_ready = state == "open" and (is_steady or not has_text)
            if is_ready and (held := self._sleeper.ask(("give way", None))):
                return held[0], held[1]
        raise self._failure(f"did not have its conversation open after {START_SECONDS:g} s")

    def _deliver(self, text: str, is_submitted: bool) -> None:
        self._mux.send_text(self._asleep.pane.id, text, typed=False)
        for _ in polls(_SHOW_SECONDS, 0.01):
            screen = self._composer()
            # With no Enter to press, its user may have typed on.
            is_seen = screen.shows is Shows.DRAFT and (
                not is_submitted or self._holds(screen, text)
            )
            if is_seen or screen.shows is Shows.DIALOG:
                break
        if not is_seen:
            raise self._failure("is awake, but did not show the text that was typed for it")
        if is_submitted:
            self._type("\r")
            if all(self._composer().draft == screen.draft for _ in polls(_SHOW_SECONDS, 0.01)):
                raise self._failure("is awake, but did not take the prompt in its composer")

    def _holds(self, screen: AgentScreen, text: str) -> bool:
        """A long paste is folded, a tall one scrolls, and a terminal can lose part of an emoji."""
        shown, whole = (re.sub(r"\W", "", each) for each in (screen.draft, text))
        return bool(
            agents.prover(self._kind).composer.holds(screen, text)
            or re.fullmatch(_PLACEHOLDER, screen.draft)
            or (shown and whole.endswith(shown))
        )

    def _type(self, keys: str) -> None:
        self._mux.send_text(self._asleep.pane.id, keys, typed=True)

    def _look(self) -> Look:
        """The pane as it will be once the agent has the terminal."""
        look = look_at(self._mux, self._asleep.subject)
        if not isinstance(look, Look) or look.root != self._asleep.root:
            raise self._failure("has lost its pane")
        pane = replace(look.pane, foreground_group=self._group)
        # Given the time, a reader would wait for a new log to settle. Only a proof needs that.
        return completed(replace(look, pane=pane, at=Unknown("This look proves nothing.")))

    def _composer(self) -> AgentScreen:
        screen = self._mux.screens([pane_id := self._asleep.pane.id]).get(pane_id)
        with suppress(UnknownEscape):
            return agents.prover(self._kind).composer.read(screen.text if screen else "")
        return AgentScreen(Shows.NOTHING, "")

    def _failure(self, what: str, words: str | None = None) -> NotResumed:
        return NotResumed(
            self._mux.fault.CODE, f"{self._title} {what}{f': {words}' if words else ''}."
        )
