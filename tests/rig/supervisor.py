"""`python supervisor.py COMMAND...` runs a server, and reaps every process that it orphans.

A container's init may take seconds to reap, and Herdr's close waits for that. A workstation's
does it at once, and so does this.
"""

import contextlib
import ctypes
import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36
# Python ignores some of these, and so does whoever runs the tests in the background.
_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGPIPE)


def supervise(command):
    """Return the command's exit status, once it and all that it started have ended."""
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("the kernel does not let this process adopt orphans")
    child = os.posix_spawn(command[0], command, os.environ, setsigdef=(*_SIGNALS, signal.SIGXFSZ))
    statuses = {}
    with contextlib.suppress(ChildProcessError):
        while True:
            statuses.setdefault(*os.wait())
    return os.waitstatus_to_exitcode(statuses[child])


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1:]))
