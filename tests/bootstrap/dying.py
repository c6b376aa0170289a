"""`python dying.py STEP NUMBER WHEN ARGS...` runs paneproof, and kills it at one moment."""

import os
import signal
import sys
from itertools import count

from paneproof.cli import main
from paneproof.herdr import Herdr

STEPS = {"call": (Herdr, "call"), "rename": (os, "replace"), "sync": (os, "fsync")}


def arm(step, number, when):
    owner, name = STEPS[step]
    function, numbers = getattr(owner, name), count(1)

    def fatal(*args, **kwargs):
        if next(numbers) != int(number):
            return function(*args, **kwargs)
        try:
            return function(*args, **kwargs) if when == "after" else None
        finally:
            os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, fatal)


if __name__ == "__main__":
    arm(*sys.argv[1:4])
    del sys.argv[1:4]
    main()
