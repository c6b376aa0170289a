"""What the benchmarks share: the two programs, a private real Herdr, and a stopwatch."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from paneproof.mux.herdr_socket import HerdrSocket

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

import rig  # noqa: E402

OURS = [str(Path(sys.executable).with_name("paneproof"))]
SLEEP = [*OURS, "sweep", "--idle", "0", "--yes"]
SWEEP = [*SLEEP, "--close"]
BASELINE = [sys.executable, str(HERE / "baseline.py")]

# A child inherits its parent's peak memory, so a small parent stands between.
_STOPWATCH = """
import json, os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - start
print(json.dumps([status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss]))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


@contextlib.contextmanager
def private(kind, **options):
    """A server of this class, and no way to any other. Its parent reaps orphans at once."""
    # attic-herdr finds no conversation in a folder with "_" in its path, as mkdtemp's can have.
    (folder := Path(tempfile.gettempdir(), f"paneproof-{os.urandom(6).hex()}")).mkdir(0o700)
    try:
        with rig.isolated(folder), kind(folder.resolve() / "server", **options) as server:
            yield server
    finally:
        shutil.rmtree(folder)


def real_herdr(**options):
    if not rig.herdr_binary():
        sys.exit("Put `herdr` on PATH, or name it in PANEPROOF_TEST_HERDR.")
    return private(rig.RealHerdr, **options)


def environment(server, socket=None):
    """Nothing of the user's: the server's home, and no way to any server but this one."""
    path = f"{Path(server.binary).parent}{os.pathsep}{os.environ['PATH']}"
    found_by = {"TMUX_TMPDIR": str(server.sockets), **server.environment}
    through = {"HERDR_SOCKET_PATH": str(socket)} if socket else {}
    return {"PATH": path, "HOME": str(server.home), "LANG": "C.UTF-8", **found_by, **through}


def cost(server, command, socket=None):
    """Run a whole process, which must succeed."""
    stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
    env = environment(server, socket)
    done = subprocess.run(stopwatch, env=env, cwd=server.project, capture_output=True, check=True)
    status, seconds, cpu_seconds, peak = json.loads(done.stdout)
    assert status == 0, done.stderr.decode()
    return Cost(seconds, cpu_seconds, peak / (1 << (20 if sys.platform == "darwin" else 10)))


def bare_closes(server, panes):
    """The seconds that Herdr takes to close these panes, which it does one at a time."""
    herdr, start = HerdrSocket(str(server.socket), None, None), time.perf_counter()
    for pane in panes:
        herdr.call("pane.close", pane_id=pane.id)
    return time.perf_counter() - start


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
    digits = 2 if min(a, b) < 0.01 else 0
    return (
        name,
        f"{a * 1e3:,.{digits}f} ms",
        f"{b * 1e3:,.{digits}f} ms",
        f"{b / a:.2f}x ({target})",
    )


def growth(name, *sides):
    """The median costs of each program. The processor time is its own and its children's."""
    medians = (map(median, zip(*costs, strict=True)) for costs in sides)
    cells = [
        f"{t * 1e3:,.0f} ms ({cpu * 1e3:,.0f} of CPU), {peak:.0f} MiB" for t, cpu, peak in medians
    ]
    return name, *[*cells, ""][:2], "(linear)"


def floor(name, seconds):
    return f"Floor: {name}", f"{median(seconds) * 1e3:.0f} ms", "", ""


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
