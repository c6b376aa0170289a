"""`python dying.py MOMENT ARGS...` runs paneproof, and kills it at that moment.

A moment is a Herdr method, once its first call is answered, or `write N`, just before the Nth
file is put in place.
"""

import os
import signal
import sys
from itertools import count

from paneproof.cli import main
from paneproof.herdr import Herdr


def arm(moment):
    call, replace, writes = Herdr.call, os.replace, count(1)

    def reach(now):
        if now == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def fatal_call(self, method, *args, **params):
        result = call(self, method, *args, **params)
        reach(method)
        return result

    def fatal_replace(*paths):
        reach(f"write {next(writes)}")
        replace(*paths)

    Herdr.call, os.replace = fatal_call, fatal_replace


if __name__ == "__main__":
    arm(sys.argv.pop(1))
    main()
