"""Starts an agent in a workspace of its own, and clears the pane away if it dies unused."""

import re
import secrets
import time
from collections.abc import Callable, Iterator

from paneproof import executor
from paneproof.errors import HerdrError, PaneproofError, Refused
from paneproof.herdr import Herdr
from paneproof.jobs.context import clear
from paneproof.observe.pane import look_at
from paneproof.observe.terminal import is_line_buffered
from paneproof.proof.evidence import Json, Launch, Look, Subject, Vacancy
from paneproof.proof.launch import idle_digest
from paneproof.proof.pane import visible_text
from paneproof.proof.policy import LAUNCH, Clearance
from paneproof.proof.processes import (
    foreground_of,
    foreground_pids,
    identity_of_shell,
    shell_is_alone_in_foreground,
)
from paneproof.proof.verdict import Refusal
from paneproof.proof.workers import agent_process
from paneproof.text.safe import quoted
from paneproof.text.shell import find_launch

POLL = 0.05
_SHELL_SECONDS = 15.0
_QUIET_SECONDS = 0.5  # A prompt theme can take a few tenths to draw.
_LINE_EDITORS = {"bash", "zsh", "fish", "mksh", "tcsh", "elvish", "xonsh", "nu", "pwsh"}
# How a last row ends when it asks something, such as a framework's offer to update.
_QUESTION = re.compile(
    r"(?i)([\[(]y(es)?/no?[\])]\W{0,4}"
    r"|\b(press|hit) (any |a |the )?\W?(key|enter|return|space)\b.*"
    r"|^[a-z]+\?|(^| )[a-z]+ [a-z]+[?:]"
    r"|\bpass(word|phrase)\b.*:)$"
)


class AgentExited(PaneproofError):
    def __init__(self, kind: str, screen: str) -> None:
        errors = re.findall(r"(?im)^.{0,80}(?:error|not found|unknown command).*", screen)
        words = f": {quoted(errors[-1].strip(), 400)}" if errors else ""
        super().__init__("herdr_error", f"{kind.capitalize()} exited while starting{words}.")


class PaneUncertain(HerdrError):
    """Herdr gave no clear answer, so it may have made the workspace after all."""


def polls(seconds: float, pause: float = POLL) -> Iterator[float]:
    """Yield the time spent, at once and then after each pause, until `seconds` have passed."""
    start = time.monotonic()
    while True:
        yield (spent := time.monotonic() - start)
        if spent >= seconds:
            return
        time.sleep(pause)


def agent_name(stem: str) -> str:
    """Herdr takes up to 32 characters, starting with a letter."""
    slug = re.sub(r"[^a-z0-9-]+", "-", stem.lower()).strip("-")
    return f"{(slug if slug[:1].isalpha() else f'a{slug}')[:21]}-{secrets.token_hex(5)}"


def labelled_pane(herdr: Herdr, name: str) -> str | None:
    """Find a pane whose id was never recorded, by the label that we gave its workspace."""
    session = herdr.call("session.snapshot", "snapshot")
    ids = [each["workspace_id"] for each in session["workspaces"] if each.get("label") == name]
    return next((each["pane_id"] for each in session["panes"] if each["workspace_id"] in ids), None)


def prove_unused(herdr: Herdr, launch: Launch) -> Clearance:
    recorded = [launch.shell["pid"]] if launch.shell else []
    return clear(LAUNCH, launch, look_at(herdr, launch.subject, recorded))


class NewPane:
    """A pane that this run made. Call its methods in order, and record what each one learns."""

    def __init__(self, herdr: Herdr, name: str, kind: str, cwd: str, env: Json) -> None:
        herdr.call("ping")  # If Herdr is down, it is certain that no pane was made.
        try:
            how = {"cwd": cwd, "label": name, "focus": False, "env": env}
            made = herdr.call("workspace.create", "root_pane", **how)
        except HerdrError as error:
            if "herdr_code" in error.details:
                raise
            raise PaneUncertain(error.message, **error.details) from None
        self.herdr = herdr
        self.launch = Launch(Subject(name, made["pane_id"]), kind, None, None, watched=True)
        self._terminal_id = made["terminal_id"]

    @property
    def id(self) -> str:
        return self.launch.subject.pane_id

    def look(self) -> Look:
        look = look_at(self.herdr, self.launch.subject)
        if isinstance(look, Vacancy) or look.pane["terminal_id"] != self._terminal_id:
            raise HerdrError(f"Pane {self.id} was closed or replaced by someone else.")
        return look

    def find_shell(self) -> Json:
        """Returns the shell's identity, which is known long before a slow shell is idle."""
        for _ in polls(_SHELL_SECONDS):
            if (look := self.look()).shell:
                self.launch = self.launch._replace(shell=(shell := identity_of_shell(look)))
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
                self.launch = self.launch._replace(idle_screen=now)
                return
            before = now
        message = f"The shell of pane {self.id} was not idle within {seconds:g} s."
        raise HerdrError(f"{message} {obstacle or 'Its screen keeps changing.'}")

    def start(self, tier: Json, arguments: list[str], seconds: float) -> Json:
        """Start the agent and return its verified process. Raises `AgentExited`."""
        self._send_start(arguments)
        kind, before, quiet_since = self.launch.kind, None, 0.0
        for spent in polls(seconds):
            look = self.look()
            process = agent_process(foreground_of(look), kind)
            if process and process["argv"][1:] == arguments and process == before:
                head = {"model": tier["model"], "effort": tier["effort"], "argv": process["argv"]}
                return head | {"source": "process_argv", "pid": process["pid"], "pane_id": self.id}
            before = process
            if not (is_bare_shell(look) and self._ran(text_of(look))):
                quiet_since = spent
            elif spent - quiet_since > _QUIET_SECONDS:
                raise AgentExited(kind, text_of(look))
        raise HerdrError(f"No {kind} with the given arguments ran in pane {self.id}.")

    def _send_start(self, arguments: list[str]) -> None:
        """Only `agent_pane_busy` is known to have typed nothing, so only it is tried again."""
        name, kind = self.launch.subject.agent, self.launch.kind
        for spent in polls(_SHELL_SECONDS):
            try:
                params = {"name": name, "kind": kind, "pane_id": self.id, "args": arguments}
                self.herdr.call("agent.start", **params, timeout_ms=300_000)
                return
            except HerdrError as error:
                busy = error.details.get("herdr_code") == "agent_pane_busy"
                if not busy or spent >= 2 or self.look().agents:
                    raise

    def _ran(self, text: str) -> bool:
        line = find_launch(text, self.launch.kind)
        return line is not None and "\n" in text[line.end :].strip()

    def settle(self) -> Look:
        """After the agent's exit, wait for Herdr to notice and for the shell to draw its prompt."""
        before, quiet_since = None, 0.0
        for spent in polls(_SHELL_SECONDS):
            look = self.look()
            now = idle_digest(text_of(look))
            if now != before or not is_bare_shell(look) or look.pane.get("agent"):
                before, quiet_since = now, spent
            elif spent - quiet_since > _QUIET_SECONDS:
                break
        return look

    def discard(self, archive: Callable[[Clearance], None] = lambda _: None) -> bool:
        """Close the pane, if it is proved unused. False means that it was gone already."""
        try:
            first = prove_unused(self.herdr, self.launch)
        except Refused:  # The exit may be too fresh.
            self.settle()
            first = prove_unused(self.herdr, self.launch)
        archive(first)
        return executor.close(self.herdr, first, lambda: prove_unused(self.herdr, self.launch))


def _why_not_idle(look: Look) -> str | None:
    """A start-up file can run a job or ask a question, which the launch line would answer."""
    if isinstance(busy := shell_is_alone_in_foreground(look), Refusal):
        return busy.message
    last = text_of(look).rstrip().rpartition("\n")[2]
    if not (look.shell and is_bare_shell(look) and last):
        return "It has drawn no prompt."
    # A line editor takes the terminal out of line mode at its prompt, and `read` does not.
    reads = look.shell.name in _LINE_EDITORS and is_line_buffered(look.shell.pid)
    if reads or _QUESTION.search(last):
        return f"It has not come to its prompt, and shows {quoted(last)}."
    return None


def is_bare_shell(look: Look) -> bool:
    return look.shell is not None and foreground_pids(look) == {look.shell.pid}


def text_of(look: Look) -> str:
    text = visible_text(look)
    return text if isinstance(text, str) else ""
