"""The act of a sleep: the agent ends, and a sleeper takes its place."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.commands import read_command
from paneproof.agents.launch import Launch
from paneproof.checks.agent import job_of, shell_above, summary_of
from paneproof.checks.occupant import chain
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Conversation, Look, Process, Role, Unknown
from paneproof.core.text import inert, quoted
from paneproof.executor import notes
from paneproof.executor.acts import Ready, end_leftovers
from paneproof.executor.archive import Revealed
from paneproof.executor.ending import Ending, failure, follow
from paneproof.executor.handover import Handover, as_bytes, without_our_line
from paneproof.executor.launch import read_launch
from paneproof.host import processes
from paneproof.mux.base import CloseResult, Multiplexer

_NAME_SECONDS = 10.0
# What `paneproof wake` needs in order to find our files, tmux and itself.
_FOR_THE_WAKER = ("HOME", "PATH", "LANG", "LC_", "XDG_", "PYTHONPATH", "PYTHONUSERBASE")


class _Falling(NamedTuple):
    ready: Ready
    launch: Launch
    handover: Handover


class Sleep:
    """`begin` goes on until each sleeper has its launch, since until then only we have it."""

    def __init__(self) -> None:
        self._errors: dict[str, PaneproofError] = {}  # by archive
        self._names: dict[str, str | None] = {}  # those that the server had for the agents

    def begins_at_once(self, mux: Multiplexer, look: Look) -> bool:
        return True

    def begin(self, mux: Multiplexer, ready: Sequence[Ready]) -> list[CloseResult]:
        endings = {each.archive: Ending(each) for each in ready if shell_above(each.look)}
        if any(each.look.pane.agent for each in ready):
            names = {each.pane_id: each.name for each in mux.agents()}
            self._names |= {each.archive: names.get(each.look.pane.id) for each in ready}
        with ExitStack() as opened:
            batch = [
                _Falling(each, launch, opened.enter_context(Handover(each.receipt)))
                for each in ready
                # If it cannot be read any more, the pane is proved again, and that says why.
                if not isinstance(launch := read_launch(each.look), Unknown)
            ]
            roots = self._respawn(mux, [e for e in batch if e.ready.archive not in endings])
            pairs = [(endings[e.ready.archive], e) for e in batch if e.ready.archive in endings]
            signalled = {ending: falling for ending, falling in pairs if ending.signal()}
            self._follow(mux, signalled)
        done = {each.ready.archive for each in (*roots, *signalled.values())}
        return [CloseResult.CLOSED if e.archive in done else CloseResult.CHANGED for e in ready]

    def _respawn(self, mux: Multiplexer, roots: Sequence[_Falling]) -> list[_Falling]:
        """Returns those that had not changed."""
        seen = [(each.ready.look.pane, each.ready.screen, _as_root(each)) for each in roots]
        results = mux.respawn(seen) if seen else []
        done = [e for e, result in zip(roots, results, strict=True) if result is CloseResult.CLOSED]
        for falling in done:
            self._hand_over(mux, falling, None, lambda: False)
        return done

    def _follow(self, mux: Multiplexer, signalled: Mapping[Ending, _Falling]) -> None:
        at_prompt = {}

        def type_command(ending: Ending, look: Look) -> bool:
            pane, shell, at_prompt[ending] = look.pane, chain(look)[-1].name, look
            signalled[ending].handover.type_into(mux, pane.id, mux.badge_of(pane), shell)
            return True

        follow(mux, list(signalled), type_command)
        for ending, falling in signalled.items():
            if ending.error:
                self._errors[falling.ready.archive] = ending.error
                continue
            revealed = ending.revealed(_settled(mux, ending, at_prompt[ending]))
            self._hand_over(mux, falling, revealed, ending.is_at_prompt)
            with suppress(PaneproofError):  # The pane itself still has all of it.
                ending.save(revealed)

    def finish(self, mux: Multiplexer, begun: Sequence[Ready]) -> list[PaneproofError | None]:
        errors = [self._errors.pop(each.archive, None) for each in begun]
        asleep = [each.look for each, error in zip(begun, errors, strict=True) if not error]
        # A launcher exits by itself, unless it has become the sleeper's shell.
        left = [each for look in asleep for each in job_of(look) if not _is_launcher(each, look)]
        end_leftovers(left)
        return [
            error or _keep_name(mux, each.look.pane.id, self._names.pop(each.archive, None))
            for each, error in zip(begun, errors, strict=True)
        ]

    def _hand_over(
        self,
        mux: Multiplexer,
        falling: _Falling,
        revealed: Revealed | None,
        is_at_prompt: Callable[[], bool],
    ) -> None:
        try:
            falling.handover.accept(is_at_prompt)
            falling.handover.fall_asleep(_plan(mux, falling.ready, falling.launch, revealed))
        except PaneproofError as error:
            self._errors[falling.ready.archive] = failure(falling.ready, error)


def _settled(mux: Multiplexer, ending: Ending, look: Look) -> Look:
    """With a later screen if that one was stale. The sleeper draws nothing before its plan."""
    with suppress(PaneproofError):
        while not mux.gives_covered_rows and ending.may_be_stale(look):
            time.sleep(0.01)
            if screen := mux.screens([look.pane.id]).get(look.pane.id):
                look = replace(look, screen=replace(screen, text=without_our_line(screen.text)))
    return look


def _is_launcher(process: Process, look: Look) -> bool:
    return process.command.role is Role.LAUNCHER and process in chain(look)


def _as_root(falling: _Falling) -> list[str]:
    """A pane that ran `claude; exec bash` must still give its user that shell in the end."""
    root, command = chain(falling.ready.look)[0], falling.handover.command
    with suppress(OSError, ValueError):
        *_, option, script = processes.argv(root.pid)
        last = re.split(r";|&&", script.rstrip("; "))[-1]
        words = [word.replace("$SHELL", "sh") for word in shlex.split(last) if word != "exec"]
        is_a_script = root.command.role is Role.LAUNCHER and re.fullmatch(r"-\w*c\w*", option)
        if is_a_script and read_command(words).role is Role.SHELL:
            return [processes.executable(root.pid), "-c", f"{shlex.join(command)};{last}"]
    return command


def _keep_name(mux: Multiplexer, pane_id: str, name: str | None) -> PaneproofError | None:
    """Herdr forgets an agent's name if it happens to see the shell between it and its sleeper."""
    if not name:
        return None
    deadline = time.monotonic() + _NAME_SECONDS
    reason = "The server sees no agent there."
    try:
        while time.monotonic() < deadline:
            if mux.name_agent(pane_id, name):
                return None
            time.sleep(0.02)
    except PaneproofError as error:
        reason = error.message
    return mux.fault(f"The agent sleeps, but may have lost its name, {quoted(name)}. {reason}")


def _waker(mux: Multiplexer, pane_id: str) -> tuple[list[str], dict[str, str]]:
    """The command that wakes it, and its variables. Any later release will know this command."""
    argv = [sys.executable, "-Pm", "paneproof", "wake", pane_id]
    ours = {name: value for name, value in os.environ.items() if name.startswith(_FOR_THE_WAKER)}
    if mux.name == "tmux":
        return [*argv, "--tmux-socket", mux.address], ours
    return argv, ours | {"HERDR_SOCKET_PATH": mux.address}


def _plan(
    mux: Multiplexer, ready: Ready, launch: Launch, revealed: Revealed | None
) -> dict[str, Any]:
    """All that the sleeper holds, as plain values."""
    look, title, summary = ready.look, agents.get(launch.kind).title, summary_of(ready.look)
    assert summary, "it was proved"
    conversations = {each.id: each.path for each in summary.conversations}
    if revealed and (named := revealed.conversation):
        conversations = {named: conversations.get(named, summary.conversations[0].path)}
    dropped = revealed and revealed.dropped_command
    rows = ready.screen.text.replace("\r", "").rstrip().split("\n")[-look.pane.rows :]
    memory = sum(each.memory for each in job_of(look))
    subject = ""
    with suppress(OSError, ValueError):  # Also if it may hold several.
        [only] = conversations.items()
        subject = agents.reader(launch.kind).topic(Conversation(*only)).words
    waking = f"{title} is waking. It will get what you type."
    return {
        "command": as_bytes(launch.command(list(conversations)), launch.variables, launch.folder),
        "waker": as_bytes(*_waker(mux, look.pane.id), "/"),
        "about": {
            "receipt": ready.receipt,
            "agent": launch.kind,
            "memory": memory,
            "subject": subject,
        },
        "for_waker": {
            "agent": launch.kind,
            "variables": dict(launch.variables),
            "folder": launch.folder,
            "conversations": conversations,
            "archive": ready.archive,
            "first_line": waking,
        },
        "unsent": os.fsencode(notes.unsent_path(look.pane)),
        "title": f"\x1b]2;{inert(look.pane.title)}\a".encode() if look.pane.title else b"",
        "screen": "\r\n".join(row.rstrip() for row in rows).encode(),
        "asleep": f"{title} is asleep. Type to wake it, or press Ctrl+C twice to leave.".encode(),
        "waking": waking.encode(),
        "note": f"Its shell was told to drop: {quoted(dropped)}.".encode() if dropped else b"",
        "no_waker": f"paneproof could not be run. Try: paneproof wake {look.pane.id}",
    }
