"""A tiny multiplexer: real shells on real terminals, whose screens only log their output."""

import os
import re
import shlex
import signal
import subprocess
import sys
import termios
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from paneproof.core.errors import HerdrError, MultiplexerError
from paneproof.core.model import Mode, Pane, Registration, Screen, Unknown
from paneproof.executor.new_pane import polls
from paneproof.host import processes
from paneproof.mux.base import CloseResult, Listed
from paneproof.mux.layout import Place
from paneproof.screen.escapes import strip

_ROWS, _COLUMNS = 40, 200
_ALTERNATE_SCREEN = r"(?s)\x1b\[\?1049h.*?\x1b\[\?1049l"


class _Shell:
    def __init__(self, name: str, folder: str, env: Mapping[str, str]) -> None:
        self.name, self.folder, self._output = name, folder, b""
        self.agent: str | None = None
        self.terminal, far_end = os.openpty()
        os.set_blocking(self.terminal, False)
        termios.tcsetwinsize(self.terminal, (_ROWS, _COLUMNS))
        self.process = subprocess.Popen(
            ["bash", "--norc"], cwd=folder, env=env, stdin=far_end, preexec_fn=_log_in
        )
        os.close(far_end)

    def text(self) -> str:
        with suppress(OSError):
            while chunk := os.read(self.terminal, 1 << 16):
                self._output += chunk
        text = re.sub(_ALTERNATE_SCREEN, "", self._output.decode(errors="replace"))
        return text.rpartition("\x1b[?1049h")[2].replace("\x1b>", "").replace("\r\r", "\r")

    def end(self) -> None:
        table = processes.table(self.process.pid)
        for process in () if isinstance(table, Unknown) else table:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        os.close(self.terminal)
        self.process.wait()


def _log_in() -> None:
    os.login_tty(0)


class Sandbox:
    """Implements `AgentHost`, which describes the methods. Its agents are played."""

    name, address, is_named = "herdr", "", True
    panes_per_call = 1
    hosts_dispatches = True
    ends_with_its_last_pane = False
    closes_conditionally = False
    gives_covered_rows = False
    fault: type[MultiplexerError] = HerdrError

    def __init__(self, home: Path) -> None:
        self._shells: dict[str, _Shell] = {}
        self._opened = 0
        script = shlex.join(
            [sys.executable, "-IS", str(Path(__file__).parent / "played_agents.py")]
        )
        # Claude's script stays as its launcher, since only that could start it again.
        for kind, verb in (("codex", "exec "), ("claude", "")):
            (home / kind).write_text(f'#!/bin/sh\n{verb}{script} {kind} "$@"\nexit\n')
            (home / kind).chmod(0o755)
        self._env = {"HOME": str(home), "PATH": f"{home}{os.pathsep}{os.defpath}", "PS1": "$ "}
        self._env |= {"TERM": "dumb", "BASH_SILENCE_DEPRECATION_WARNING": "1"}

    def shut_down(self) -> None:
        while self._shells:
            self._shells.popitem()[1].end()

    def pane_ids(self) -> list[str]:
        return list(self._shells)

    def listing(self) -> list[Listed]:
        return [Listed(key, each.name, (), key, False) for key, each in self._shells.items()]

    def older_rows(self, screen: Screen) -> str:
        return ""

    def panes(self, ids: Sequence[str]) -> dict[str, Pane]:
        return {pane_id: self._pane(pane_id) for pane_id in ids if pane_id in self._shells}

    def screens(self, ids: Sequence[str]) -> dict[str, Screen]:
        return {each: Screen(each, self._shells[each].text(), False) for each in self.panes(ids)}

    def agents(self) -> tuple[Registration, ...]:
        return tuple(filter(None, (self._pane(pane_id).agent for pane_id in self._shells)))

    def caller(self) -> tuple[str | None, str]:
        return None, ""

    def close(self, seen: Sequence[tuple[Pane, Screen]]) -> list[CloseResult]:
        for pane, _ in seen:
            self._shells.pop(pane.id).end()
        return [CloseResult.CLOSED] * len(seen)

    def respawn(self, seen: Sequence[tuple[Pane, Screen, Sequence[str]]]) -> list[CloseResult]:
        raise HerdrError("The sandbox cannot give a pane another root process.")

    def badge_of(self, pane: Pane) -> dict[str, str]:
        return {}

    def name_agent(self, pane_id: str, name: str) -> bool:
        return False

    def new_pane(
        self, name: str, folder: str, env: Mapping[str, str], workspace: str = ""
    ) -> tuple[str, str]:
        self._opened += 1
        self._shells[pane_id := f"w{self._opened}:p1"] = _Shell(name, folder, {**self._env, **env})
        return pane_id, pane_id

    def places(self) -> dict[str, Place]:
        return {}  # Its panes lie in no layout.

    def reopen(self, place: Place, folder: str, successors: Mapping[str, str]) -> tuple[str, str]:
        return self.new_pane(place.session.name, folder, {})

    def pane_named(self, name: str) -> str | None:
        return next((key for key, each in self._shells.items() if each.name.endswith(name)), None)

    def start_agent(self, pane_id: str, name: str, kind: str, arguments: Sequence[str]) -> bool:
        self._shells[pane_id].agent = name
        self.send_text(pane_id, f"{shlex.join([kind, *arguments])}\n", typed=True)
        return True

    def send_text(self, pane_id: str, text: str, *, typed: bool) -> None:
        os.write(self._shells[pane_id].terminal, text.encode())

    def send_keys(self, pane_id: str, keys: Sequence[str]) -> None:
        codes = {"enter": "\r", "esc": "\x1b"}
        self.send_text(pane_id, "".join(codes.get(key, key) for key in keys), typed=True)

    def act(self, pane_id: str, keys: str, effect: str) -> None:
        """Type at the pane's prompt as a person would, and wait until `effect` shows."""
        any(self.visible_text(pane_id).endswith("$ ") for _ in polls(10))
        self.send_text(pane_id, keys, typed=True)
        any(effect in self.visible_text(pane_id) for _ in polls(10))

    def visible_text(self, pane_id: str) -> str:
        return strip(self._shells[pane_id].text())

    def _pane(self, pane_id: str) -> Pane:
        shell = self._shells[pane_id]
        root, group = shell.process.pid, os.tcgetpgrp(shell.terminal)
        runs_agent = shell.agent and processes.arguments(group)[:1] == ["codex"]
        return Pane(
            id=pane_id,
            terminal_id=pane_id,
            workspace=pane_id,
            name=shell.name,
            folder=shell.folder,
            title="",
            rows=_ROWS,
            root_pid=root,
            foreground_group=group,
            takes_others=False,
            place=shell.name,
            in_view=False,
            mode=Mode.LIVE,
            dead=False,
            active_at=None,
            server_panes=None,
            agent=Registration(pane_id, shell.agent, "codex", "idle") if runs_agent else None,
        )
