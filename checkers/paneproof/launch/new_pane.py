"""Starts an agent in a workspace of its own, and clears the pane away if it dies unused."""

import os
import re
import time
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from paneproof.checks.pane import text_of
from paneproof.checks.processes import is_bare_shell, shell_is_alone_in_foreground
from paneproof.context import Context
from paneproof.core import executor
from paneproof.core.errors import HerdrError, PaneproofError, Refused
from paneproof.core.executor import Progress, Request
from paneproof.core.model import Json, Look, Root, Subject, Vacancy
from paneproof.core.observer import look_at
from paneproof.core.verdict import Refusal
from paneproof.host import processes
from paneproof.host.terminals import is_line_buffered
from paneproof.launch.binding import agent_process
from paneproof.launch.policy import LAUNCH, Launch, idle_digest
from paneproof.screen.launch_line import find_launch
from paneproof.screen.safe import quoted

POLL = 0.05
_SHELL_SECONDS = 15.0
_BUSY_SECONDS = 2.0  # how long Herdr may call a shell busy that we saw at its prompt
_QUIET_SECONDS = 0.5  # A prompt theme can take a few tenths to draw.
_LINE_EDITORS = {"bash", "zsh", "fish", "mksh", "tcsh", "elvish", "xonsh", "nu", "pwsh"}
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
        errors = re.findall(r"(?im)^.{0,80}(?:error|not found|unknown command).*", screen)
        words = f": {quoted(errors[-1].strip(), 400)}" if errors else ""
        super().__init__("herdr_error", f"{kind.capitalize()} exited while starting{words}.")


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


def launch_request(launch: Launch) -> Request[Launch]:
    """Ask the executor about a pane whose agent never got any input."""
    recorded = (launch.shell.pid,) if launch.shell else ()
    return Request(LAUNCH, launch.subject, lambda _: launch, recorded)


class NewPane:
    """A pane that this run made. Call its methods in order, and record what each one learns."""

    def __init__(
        self,
        context: Context,
        name: str,
        kind: str,
        cwd: str,
        env: Mapping[str, str],
        *,
        dispatched: bool,
    ) -> None:
        self.herdr, self._shelf = context.herdr, context.shelf
        self.id, self._terminal_id = self.herdr.new_pane(name, cwd, env)
        self.launch = Launch(Subject(name, self.id), kind, None, None, True, dispatched)

    def look(self) -> Look:
        look = look_at(self.herdr, self.launch.subject)
        if isinstance(look, Vacancy) or look.pane.terminal_id != self._terminal_id:
            raise HerdrError(f"Pane {self.id} was closed or replaced by someone else.")
        return look

    def find_shell(self) -> Root:
        """Returns the shell's identity, which is known long before a slow shell is idle."""
        for _ in polls(_SHELL_SECONDS):
            if shell := self.look().root:
                self.launch = replace(self.launch, shell=shell)
                return shell
        raise HerdrError(f"The shell of pane {self.id} is not in the process table.")

    def await_prompt(self, seconds: float) -> None:
        """Wait until the shell has drawn its prompt and is alone."""
        before, seconds = None, max(seconds, _SHELL_SECONDS)
        for _ in polls(seconds):
            look = self.look()
            obstacle = _why_not_idle(look)
            now = None if obstacle else idle_digest(text_of(look))
            if now and now == before:
                self.launch = replace(self.launch, idle_screen=now)
                return
            before = now
        message = f"The shell of pane {self.id} was not idle within {seconds:g} s."
        raise HerdrError(f"{message} {obstacle or 'Its screen keeps changing.'}")

    def start(self, tier: Json, arguments: list[str], seconds: float) -> Json:
        """Start the agent and return the record of its verified process. Raises `AgentExited`."""
        self._send_start(arguments)
        kind, before, quiet_since = self.launch.kind, None, 0.0
        for spent in polls(seconds):
            look = self.look()
            process = agent_process(look, kind)
            now = process and (process.pid, processes.arguments(process.pid))
            if now and now == before and now[1][1:] == arguments:
                head = {"model": tier["model"], "effort": tier["effort"], "argv": now[1]}
                return head | {"source": "process_argv", "pid": now[0], "pane_id": self.id}
            before = now
            if not (is_bare_shell(look) and self._ran(text_of(look))):
                quiet_since = spent
            elif spent - quiet_since > _QUIET_SECONDS:
                raise AgentExited(kind, text_of(look))
        raise HerdrError(f"No {kind} with the given arguments ran in pane {self.id}.")

    def _send_start(self, arguments: list[str]) -> None:
        name, kind = self.launch.subject.agent, self.launch.kind
        for _ in polls(_BUSY_SECONDS):
            if self.herdr.start_agent(self.id, name, kind, arguments):
                return
            if self.look().agents:
                break
        raise HerdrError(f"Herdr would not start {kind}, because pane {self.id} is busy.")

    def _ran(self, text: str) -> bool:
        line = find_launch(text, self.launch.kind)
        return line is not None and "\n" in text[line.end :].strip()

    def settle(self) -> Look:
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

    def discard(self) -> Progress[Launch]:
        """Close the pane, if it is proved unused. Raises `Refused` otherwise."""
        try:
            return executor.close(self.herdr, launch_request(self.launch), self._shelf)
        except Refused:  # The exit may be too fresh.
            self.settle()
            return executor.close(self.herdr, launch_request(self.launch), self._shelf)


def _why_not_idle(look: Look) -> str | None:
    """A start-up file can run a job or ask a question, which the launch line would answer."""
    if isinstance(busy := shell_is_alone_in_foreground(look), Refusal):
        return busy.message
    last, shell = text_of(look).rstrip().rpartition("\n")[2], look.root_process
    if not (shell and is_bare_shell(look) and last):
        return "It has drawn no prompt."
    # A line editor takes the terminal out of line mode at its prompt, and `read` does not.
    reads = shell.name in _LINE_EDITORS and is_line_buffered(shell.pid)
    if reads or re.search(_QUESTION, last):
        return f"It has not come to its prompt, and shows {quoted(last)}."
    return None
