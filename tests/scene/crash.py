"""Stops paneproof dead at one point. `python crash.py POINT ARGS...` does it with SIGKILL.

A point is `WHEN STEP [NAME] [NUMBER]`, such as `before write 3` or `after herdr pane.close`.
WHEN is `before` or `after`. NAME is a glob, and NUMBER counts from 1 the steps that match it.

| STEP  | What it is                | Its names                  |
| write | a file is put in place    | the file's name            |
| sync  | a file or folder is saved | none                       |
| herdr | a call to Herdr           | the method                 |
| tmux  | a run of tmux, to its end | each word of its arguments |

The hooks are on the standard library, so they do not depend on how paneproof is laid out.
"""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count


class Crash(BaseException):
    """Nothing in paneproof handles this, so it stops where it stands."""


@contextmanager
def crashing(point):
    """Abandon the block at the point, in this process. Yields a list that then holds the point.

    Only this thread's steps count, since the rig's servers run on the others.
    """
    reached, thread = [], threading.current_thread()

    def crash():
        reached.append(point)
        raise Crash

    with _Trap(point, crash, lambda: threading.current_thread() is thread), suppress(Crash):
        yield reached


class _Trap(ExitStack):
    def __init__(self, point, crash, counts=lambda: True):
        super().__init__()
        self._when, step, *rest = point.split()
        self._number = int(rest.pop()) if rest and rest[-1].isdigit() else 1
        if self._when not in ("before", "after") or step not in _STEPS or len(rest) > 1:
            raise ValueError(f"{point!r} is not a point")
        self._glob = rest[0] if rest else "*"
        self._crash, self._counts, self._numbers = crash, counts, count(1)
        _STEPS[step](self)

    def wrap(self, owner, name, wrapper):
        original = getattr(owner, name)
        self.callback(setattr, owner, name, original)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    def begin(self, *names):
        """Note that a step with these names begins. Returns what to call once it has ended."""
        matches = self._counts() and any(fnmatchcase(name, self._glob) for name in names)
        if not matches or next(self._numbers) != self._number:
            return None
        if self._when == "before":
            self._crash()
        return self._crash


def _write(trap):
    def replace(original, draft, path, **options):
        crash = trap.begin(os.path.basename(path))
        original(draft, path, **options)
        if crash:
            crash()

    trap.wrap(os, "replace", replace)


def _sync(trap):
    def fsync(original, descriptor):
        crash = trap.begin("")
        original(descriptor)
        if crash:
            crash()

    trap.wrap(os, "fsync", fsync)


def _herdr(trap):
    def sendall(original, connection, request):
        is_call = b'"method"' in request and request.endswith(b"\n")
        crash = is_call and trap.begin(json.loads(request)["method"])
        original(connection, request)
        if crash:
            connection.recv(1)  # Herdr has acted once it answers.
            crash()

    trap.wrap(socket.socket, "sendall", sendall)


def _tmux(trap):
    crashes = {}

    def start(original, process, args, *more, **options):
        program, *words = map(os.fsdecode, args if isinstance(args, list | tuple) else [args])
        if os.path.basename(program) == "tmux":
            crashes[process] = trap.begin(*" ".join(words).split())
        original(process, args, *more, **options)

    def wait(original, process, *args, **options):
        status = original(process, *args, **options)
        if crash := crashes.pop(process, None):
            crash()
        return status

    trap.wrap(subprocess.Popen, "__init__", start)
    trap.wrap(subprocess.Popen, "wait", wait)


_STEPS = {"write": _write, "sync": _sync, "herdr": _herdr, "tmux": _tmux}

if __name__ == "__main__":
    with _Trap(sys.argv.pop(1), lambda: os.kill(os.getpid(), signal.SIGKILL)):
        runpy.run_module("paneproof", run_name="__main__")
