"""Watches a pane that we made: its shell coming to a prompt, and an agent starting in it."""

import os
import re
import time
from collections.abc import Iterator

from paneproof.agents.last_words import exit_message
from paneproof.checks.occupant import agent_process
from paneproof.checks.pane import text_of
from paneproof.checks.processes import describe, is_bare_shell
from paneproof.checks.shell import busy_shell
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Process, Root, Subject, Vacancy
from paneproof.core.text import quoted
from paneproof.executor.observer import look_at
from paneproof.mux.base import Multiplexer
from paneproof.screen.flat import idle_digest
from paneproof.screen.launch_line import find_launch

POLL = 0.05
_SHELL_SECONDS = 15.0
_QUIET_SECONDS = 0.5  # A prompt theme can take a few tenths to draw.
# How a last row ends when it asks something, such as a framework's offer to update.
_QUESTION = (
    r"(?i)([\[(]y(es)?/no?[\])]\W{0,4}"
    r"|\b(press|hit) (any |a |the )?\W?(key|enter|return|space)\b.*"
    r"|^[a-z]+\?|(^| )[a-z]+ [a-z]+[?:]"
    r"|\bpass(word|phrase)\b.*:)$"
)


class AgentExited(PaneproofError):
    """The agent ended while it was starting. The message quotes its last words."""

    def __init__(self, kind: str, screen: str) -> None:
        words = f": {said}" if (said := exit_message(kind, screen)) else ""
        message = f"{kind.capitalize()} exited while starting{words}."
        if "cannot be used multiple times" in words:
            message += f" An alias or a function named {kind} in your shell may add that option."
        super().__init__("herdr_error", message)


def polls(seconds: float, pause: float = POLL) -> Iterator[float]:
    """Yield the time spent, at once and then after each pause, until `seconds` have passed."""
    start = time.monotonic()
    while True:
        yield (spent := time.monotonic() - start)
        if spent >= seconds:
            return
        time.sleep(pause)


def agent_name(stem: str) -> str:
    """A name that no other agent has. Herdr takes up to 32 characters, starting with a letter."""
    slug = re.sub(r"[^a-z0-9-]+", "-", stem.lower()).strip("-")
    return f"{(slug if slug[:1].isalpha() else f'a{slug}')[:21]}-{os.urandom(5).hex()}"


class NewPane:
    """A pane that we made, known by the id and the terminal that `new_pane` returned."""

    def __init__(self, mux: Multiplexer, pane_id: str, terminal_id: str, agent: str = "") -> None:
        self.mux, self.id, self._terminal_id = mux, pane_id, terminal_id
        self.subject = Subject(agent, pane_id)

    def look(self, *, in_full: bool = False) -> Look:
        look = look_at(self.mux, self.subject, in_full=in_full)
        if isinstance(look, Vacancy) or look.pane.terminal_id != self._terminal_id:
            raise self.mux.fault(f"Pane {self.id} was closed or replaced by someone else.")
        return look

    def find_shell(self) -> Root:
        """Returns the shell's identity, which is known long before a slow shell is idle."""
        for _ in polls(_SHELL_SECONDS):
            if shell := self.look().root:
                return shell
        raise self.mux.fault(f"The shell of pane {self.id} is not in the process table.")

    def await_prompt(self, seconds: float) -> str:
        """Wait until the shell has drawn its prompt and is alone. Returns that screen's digest."""
        before, seconds = None, max(seconds, _SHELL_SECONDS)
        for _ in polls(seconds):
            look = self.look()
            obstacle = _why_not_idle(look)
            now = None if obstacle else idle_digest(text_of(look))
            if now and now == before:
                return now
            before = now
        message = f"The shell of pane {self.id} was not idle within {seconds:g} s."
        raise self.mux.fault(f"{message} {obstacle or 'Its screen keeps changing.'}")

    def await_agent(self, kind: str, seconds: float) -> Process:
        """Once its command is typed, wait for the agent's process. Raises `AgentExited`."""
        before, quiet_since = None, 0.0
        for spent in polls(seconds):
            look = self.look()
            process = agent_process(look, kind)
            if (
                process
                and before
                and (process.pid, process.command) == (before.pid, before.command)
            ):
                return process
            before = process
            if not (is_bare_shell(look) and _has_run(kind, text_of(look))):
                quiet_since = spent
            elif spent - quiet_since > _QUIET_SECONDS:
                raise AgentExited(kind, text_of(look))
        raise self.mux.fault(f"No {kind} was running in pane {self.id} after {seconds:g} s.")

    def await_quiet(self) -> Look:
        """After the agent's exit, wait for Herdr to notice and for the shell to draw its prompt."""
        before, quiet_since = None, 0.0
        for spent in polls(_SHELL_SECONDS):
            look = self.look()
            now = idle_digest(text_of(look))
            if now != before or not is_bare_shell(look) or look.pane.agent:
                before, quiet_since = now, spent
            elif spent - quiet_since > _QUIET_SECONDS:
                break
        return look


def _has_run(kind: str, text: str) -> bool:
    line = find_launch(text, kind)
    return line is not None and "\n" in text[line.end :].strip()


def _why_not_idle(look: Look) -> str | None:
    """A start-up file can run a job or ask a question, which the launch line would answer."""
    if jobs := [each for each in look.foreground if each.pid != look.pane.root_pid]:
        return f"It is running {describe(jobs)}."
    last, shell = text_of(look).rstrip().rpartition("\n")[2], look.root_process
    if not (shell and is_bare_shell(look) and last):
        return "It has drawn no prompt."
    if busy_shell(look, shell) or re.search(_QUESTION, last):
        return f"It has not come to its prompt, and shows {quoted(last)}."
    return None
