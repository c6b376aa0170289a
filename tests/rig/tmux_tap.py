"""A `tmux` for a program's PATH that logs each call, and lets a test act before it."""

import contextlib
import json
import os
import re
import shlex
import sys
from pathlib import Path

from .tap import Call
from .wire import listen

_SENDS = re.compile(r"""(?:^|[\s;'"{])(?:send|send-keys|send-prefix|paste-buffer|pasteb)\s""")
_CLOSES = re.compile(r"""\b(?:kill-pane|killp)\s+-t\s*['"]?(%\d+)""")
_STARTS = re.compile(r"\b(?:new-session|start-server)\b")


class TmuxTap:
    """A context manager. Each of `calls` has the method "tmux" and the `words` of its command.

    `before` runs ahead of each call. If it returns bytes, tmux does not run, and the call fails
    with them on stderr. Commands that a program gives tmux on stdin are not seen.
    """

    def __init__(self, server):
        self.calls, self.before = [], None
        self.second_closes = []
        """The panes that were to be closed again after they had gone."""
        self._server, self._closed = server, set()
        self._folder = server.sockets / "tap"
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        self._folder.mkdir(exist_ok=True)
        socket, program = self._folder / "socket", self._folder / "tmux"
        shim = [sys.executable, "-IS", Path(__file__).with_name("tmux_shim.py")]
        # A new pane gets the PATH of the client that asked for it, and must find the agents.
        words = [*shim, socket, self._server.env["PATH"], self._server.binary]
        program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        program.chmod(0o755)
        self._cleanup.enter_context(listen(socket, self._answer))
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def environment(self):
        """The variables that lead a program to the server through this tap."""
        return self._server.environment | {
            "PATH": f"{self._folder}{os.pathsep}{os.environ['PATH']}"
        }

    @property
    def inputs(self):
        """The calls that send input to a pane."""
        return [call for call in self.calls if _SENDS.search(_line(call))]

    @property
    def closes(self):
        """The panes that a caller asked to close, on a condition or not."""
        return [pane_id for call in self.calls for pane_id in _CLOSES.findall(_line(call))]

    def _answer(self, request):
        call = Call("tmux", {"words": json.loads(request)})
        self.calls.append(call)
        if self.before and (failure := self.before(call)) is not None:
            return b"-" + failure
        for pane_id in _CLOSES.findall(_line(call)):
            # A close whose condition failed leaves the pane open, and may be tried again.
            if pane_id in self._closed and pane_id not in self._server.panes:
                self.second_closes.append(pane_id)
            self._closed.add(pane_id)
        if _STARTS.search(_line(call)):
            self._server.revive()
        return b"+"


def _line(call):
    return " ".join(call.params["words"])
