"""What the benchmarks share: the two programs, a private real Herdr, and a stopwatch."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

import rig  # noqa: E402

OURS = [str(Path(sys.executable).with_name("paneproof"))]
BASELINE = [sys.executable, str(HERE / "baseline.py")]

# A child inherits its parent's peak memory, so a small parent stands between.
_STOPWATCH = """
import json, os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(json.dumps([status, time.perf_counter() - start, usage.ru_maxrss]))
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


@contextlib.contextmanager
def private(kind, **options):
    """A server of this class, and no way to any other. Its parent reaps orphans at once."""
    with (
        tempfile.TemporaryDirectory() as folder,
        rig.isolated(folder),
        kind(Path(folder, "server").resolve(), **options) as server,
    ):
        yield server


def real_herdr(**options):
    if not rig.herdr_binary():
        sys.exit("Put `herdr` on PATH, or name it in PANEPROOF_TEST_HERDR.")
    return private(rig.RealHerdr, **options)


def environment(server, socket=None):
    """Nothing of the user's: an empty home, and no way to any server but this one."""
    path = f"{Path(server.binary).parent}{os.pathsep}{os.environ['PATH']}"
    found_by = {"TMUX_TMPDIR": str(server.sockets), **server.environment}
    through = {"HERDR_SOCKET_PATH": str(socket)} if socket else {}
    return {"PATH": path, "HOME": str(server.root), "LANG": "C.UTF-8", **found_by, **through}


def cost(server, command, socket=None):
    """Run a whole process, which must succeed."""
    stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
    env = environment(server, socket)
    done = subprocess.run(stopwatch, env=env, cwd=server.project, capture_output=True, check=True)
    status, seconds, peak = json.loads(done.stdout)
    assert status == 0, done.stderr.decode()
    return Cost(seconds, peak / (1 << (20 if sys.platform == "darwin" else 10)))


@contextlib.contextmanager
def children(command, count):
    started = []
    try:
        started += (subprocess.Popen(command) for _ in range(count))
        yield
    finally:
        for child in started:
            child.kill()
            child.wait()


def side_by_side(measure, runs, rival=BASELINE):
    """Alternate the two programs, so that a drift in the machine's speed hits both."""
    pairs = [(measure(OURS), measure(rival)) for _ in range(runs)]
    return zip(*pairs, strict=True)


def row(name, ours, baseline, target):
    a, b = median(ours), median(baseline)
    digits = 2 if b < 0.02 else 0
    return (
        name,
        f"{a * 1e3:,.{digits}f} ms",
        f"{b * 1e3:,.{digits}f} ms",
        f"{b / a:.2f}x ({target})",
    )


def floor(name, seconds):
    return f"Floor: {name}", f"{median(seconds) * 1e3:.0f} ms", "", ""


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
