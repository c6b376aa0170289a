"""A script that stages jobs which /proc hides from their own user, and prints each pane's verdict.

It runs as an unprivileged user, in mount and pid namespaces of its own.
"""

import json
import os
import sys
from pathlib import Path

from rig import Tmux
from scene import run

# A process that may not be dumped is hidden, as ssh-agent and anything under sudo are.
JOB = """
import ctypes, sys, time
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
open(sys.argv[1], "w").close()
time.sleep(600)
"""
LINES = {"child": "{} &", "orphan": "({} &)"}


def main(root):
    with Tmux(Path(root)) as server:
        os.environ.update(server.environment, HOME=str(server.home))
        (server.home / "job.py").write_text(JOB)
        panes = {name: server.open() for name in ("idle", *LINES)}
        run("check")  # Later looks must find what has begun since this one.
        for name, line in LINES.items():
            panes[name].run(line.format(f"{sys.executable} job.py {name}"))
            server.wait_for((server.home / name).exists)
        results = {each["pane_id"]: each for each in json.loads(run("check").stdout)}
        print(json.dumps({name: results[pane.id] for name, pane in panes.items()}), flush=True)
        os._exit(0)  # The end of a pid namespace's first process ends all the others.


if __name__ == "__main__":
    main(sys.argv[1])
