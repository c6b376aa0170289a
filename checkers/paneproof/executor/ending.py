"""Ends an agent that runs under a shell. A sleep always does so, and a close sometimes.

1. Mark the terminal, so that any key that is read from now on shows.
2. Send the shell SIGINT, so that it drops the rest of its command list, as after Ctrl+C.
3. Send the agent SIGTERM. Once it has exited, put the terminal's modes right.
4. Prove that the same shell is alone and waits for a command, and that no key has come.

Until the caller has acted on that proof, a key would reach the shell. So nothing here sleeps for
longer than a millisecond, and each pane goes on as soon as it can.
"""

import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.commands import read_command
from paneproof.checks.agent import job_of, kind_in, shell_above, summary_of
from paneproof.checks.occupant import chain, shell_in
from paneproof.checks.pane import text_of
from paneproof.checks.processes import describe, nothing_else_is_alive
from paneproof.checks.shell import command_line_is_empty, shell_is_waiting
from paneproof.checks.waiting import waiting_command, waiting_command_after_exit
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Look, Role, Screen, Terminal, Unknown, known_processes
from paneproof.core.verdict import Proof, Refusal
from paneproof.executor.acts import Ready
from paneproof.executor.archive import Revealed, revealed_path
from paneproof.executor.sleeper import PLAIN_MODES
from paneproof.host import processes, terminals, writer
from paneproof.mux.base import Multiplexer

EXIT_SECONDS = 15.0
PROMPT_SECONDS = 10.0
_NO_SCREEN = Unknown("The pane has gone.")
_STALE_SECONDS = 2.0
_SLOW_SECONDS = 0.5  # A pane that takes longer than this is looked at less often.


class Ending:
    """One agent. Only an act may make this, right after the last glance."""

    def __init__(self, ready: Ready) -> None:
        self.ready, look = ready, ready.look
        shell, terminal = shell_above(look), look.terminal
        assert shell, "its act saw to that"
        assert isinstance(terminal, Terminal), "it was proved"
        self._shell, self._agent, self._device = shell, chain(look)[-1], terminal.device
        self._mark = terminals.set_mark(terminal)
        self.error: PaneproofError | None = None
        self.kind, self._since = kind_in(look) or "", time.monotonic()
        self._has_exited, self._next_look = False, 0.0

    def signal(self) -> bool:
        """False means that the pane has had a key or a new process, and nothing was done."""
        [is_as_it_was] = processes.have_no_new_process([self.ready.look])
        terminal = self._terminal()
        if not (is_as_it_was and terminal) or terminal.has_unread or self._has_had_a_key():
            return False
        processes.send_signal(self._shell, signal.SIGINT)
        processes.send_signal(self._agent, signal.SIGTERM)
        return True

    def is_worth_a_look(self) -> bool:
        """Cheap enough to ask a thousand times a second. It notes an agent that will not exit."""
        now, title = time.monotonic(), agents.get(self.kind).title
        if not self._has_exited:
            if processes.may_be_alive(self._agent):
                if now - self._since > EXIT_SECONDS:
                    dropped = "Its shell has dropped any command that waited behind it."
                    self.fail(f"{title} has not exited {EXIT_SECONDS:g} s after SIGTERM. {dropped}")
                return False
            self._has_exited, self._since = True, now
            _write_to(self._device, PLAIN_MODES)
            # Its prompt may have been drawn on the screen that has just been left.
            processes.send_signal(self._shell, signal.SIGWINCH)
        if now - self._since > _SLOW_SECONDS:
            is_due = now >= self._next_look
            if is_due:
                self._next_look = now + 0.1
            return is_due
        return self.is_at_prompt()

    def is_at_prompt(self) -> bool:
        """Whether the shell's line editor has the terminal, and has read all its keys."""
        groups, terminal = terminals.foreground_groups([self._shell.pid]), self._terminal()
        is_editing = terminal is not None and not (terminal.line_mode or terminal.has_unread)
        return is_editing and groups.get(self._shell.pid) == self._shell.group

    def proved_look(self, screen: Screen | None) -> Look | None:
        """The pane now, if its shell is free. It notes a failure that will not pass, or is late.

        All but the screen comes from the kernel, which is asked last and answers at once.
        """
        was, ended = self.ready.look, f"{agents.get(self.kind).title} has ended, but"
        [table] = processes.tables([was.pane.root_pid], [()], read_command)
        group = terminals.foreground_groups([self._shell.pid]).get(self._shell.pid)
        pane, terminal = replace(was.pane, foreground_group=group), terminals.read(self._device)
        look = Look(was.subject, (), table, was.caller, pane, screen or _NO_SCREEN, terminal)
        if not screen or look.root != was.root:
            self.fail(f"{ended} its pane has gone.")
        elif self._has_had_a_key() and self._shell.name != "fish":
            self.fail(f"{ended} a key came meanwhile, so its shell was left alone.")
        elif not (obstacle := self._obstacle(look)):
            return look
        elif self._is_late():
            self.fail(f"{ended} its shell did not come to an empty prompt. {obstacle}")
        return None

    def note_change(self) -> None:
        """The pane has changed since the look that proved it."""
        if self._is_late():
            self.fail(f"{agents.get(self.kind).title} has ended, but its pane keeps changing.")

    def fail(self, message: str) -> None:
        self.error = failure(self.ready, message)

    def may_be_stale(self, look: Look) -> bool:
        """Whether the server may not have taken in the exit yet: half the agent's rows still show.

        An agent that drew among the shell's rows leaves them for good, so this runs out.
        """
        was, text = self.ready.look, text_of(look)
        rows = {row.strip() for row in text_of(was).split("\n")[-was.pane.rows :]} - {""}
        still_shown = sum(row in text for row in rows)
        return 2 * still_shown >= len(rows) and time.monotonic() - self._since < _STALE_SECONDS

    def revealed(self, look: Look) -> Revealed:
        """What this look, taken after the exit, shows."""
        assert isinstance(look.screen, Screen), "it was proved"
        text, cursor, summary = text_of(look), look.screen.cursor, summary_of(self.ready.look)
        named = agents.resumer(self.kind).named_at_exit(text)
        # What an earlier agent left can be on the screen too. A sleeper had nothing behind it.
        ids = [each.id for each in summary.conversations] if summary else []
        was_woken = any(each.command.role is Role.SLEEPER for each in chain(self.ready.look))
        # The new prompt is missing if the shell drew it on the agent's screen.
        where = text, self.kind, cursor.width if cursor else None
        dropped = waiting_command_after_exit(*where) or waiting_command(*where)
        return Revealed(
            look.screen.text,
            None if was_woken else dropped,
            named if len(ids) > 1 or named in ids else None,
        )

    def save(self, revealed: Revealed) -> None:
        writer.write(revealed_path(self.ready.archive), msgspec.json.encode(revealed) + b"\n")

    def _obstacle(self, look: Look) -> str | None:
        job = job_of(self.ready.look)
        leftovers = {each.pid for each in job} - {e.pid for e in chain(look)}
        others = tuple(each for each in known_processes(look) if each.pid not in leftovers)
        look = replace(look, processes=others)
        # A launcher such as `sh -c 'claude; exec bash'` goes on to a shell of its own.
        launchers = {each.pid for each in job if each.command.role is Role.LAUNCHER}
        shell = shell_in(look)
        if not (shell and (shell.pid == self._shell.pid or launchers & {shell.pid, shell.parent})):
            return f"It is running {describe(look.foreground) or 'a job'}."
        checkers = [nothing_else_is_alive, shell_is_waiting]
        # fish asks the terminal questions at its prompt, and the answers move the mark.
        if self._mark is None or self._has_had_a_key():
            checkers.append(command_line_is_empty)
        for verdict in (checker(look) for checker in checkers):
            if not isinstance(verdict, Proof):
                return verdict.message if isinstance(verdict, Refusal) else "It cannot be read."
        return None

    def _terminal(self) -> Terminal | None:
        return terminal if isinstance(terminal := terminals.read(self._device), Terminal) else None

    def _has_had_a_key(self) -> bool:
        terminal = self._terminal()
        return self._mark is not None and not (terminal and terminal.read_at == self._mark)

    def _is_late(self) -> bool:
        return time.monotonic() - self._since > PROMPT_SECONDS


def follow(
    mux: Multiplexer, endings: Sequence[Ending], go_on: Callable[[Ending, Look], bool]
) -> None:
    """Call `go_on` with each look that proves a shell free, until it returns True for that pane."""
    while endings := [each for each in endings if not each.error]:
        due = [each for each in endings if each.is_worth_a_look()]
        try:
            screens = mux.screens([each.ready.look.pane.id for each in due]) if due else {}
        except PaneproofError as error:
            for each in due:
                each.error = failure(each.ready, error)
            continue
        for ending in due:
            try:
                if look := ending.proved_look(screens.get(ending.ready.look.pane.id)):
                    if go_on(ending, look):
                        endings.remove(ending)
                    else:
                        ending.note_change()
            except PaneproofError as error:
                ending.error = failure(ending.ready, error)
        time.sleep(0.001)


def failure(ready: Ready, cause: PaneproofError | str) -> PaneproofError:
    """An error that came after the agent was signalled, so it must name the way back."""
    error = PaneproofError("state_error", cause) if isinstance(cause, str) else cause.copy()
    error.details["receipt"] = ready.receipt
    error.message += f" Once the agent has ended, `paneproof restore {ready.receipt}` resumes it."
    return error


def _write_to(device: str, content: bytes) -> None:
    with suppress(OSError):
        descriptor = os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            os.write(descriptor, content)
        finally:
            os.close(descriptor)
