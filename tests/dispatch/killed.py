"""`python killed.py POINT ARGS...` runs paneproof, which gets SIGKILL at that point.

A point is `NAME:N`, just before the Nth write of the file of that name takes effect, or a
method of Herdr's, just after its first reply. The in-flight mark goes by `mark`.
"""

import os
import signal
import sys

from paneproof.cli import main
from paneproof.herdr import Herdr

point, _, count = sys.argv.pop(1).partition(":")
replace, call, written = os.replace, Herdr.call, []


def replace_or_die(draft, path):
    written.append("mark" if path.endswith(".lock") else os.path.basename(path))
    if count and written.count(point) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(draft, path)


def call_and_die(herdr, method, *args, **params):
    reply = call(herdr, method, *args, **params)
    if method == point:
        os.kill(os.getpid(), signal.SIGKILL)
    return reply


os.replace, Herdr.call = replace_or_die, call_and_die
main()
