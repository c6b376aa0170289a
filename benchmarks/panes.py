"""Times `check`, `sweep` and `closed` on the real tmux, against a bare loop and as inputs grow."""

import contextlib
import shutil
import sys
import threading
import time

from harness import OURS, SWEEP, cost, growth, private, rig, row, side_by_side

NONE_DUE = [*OURS, "sweep", "--close", "--yes"]
LOOP = [
    shutil.which("sh"),
    "-ec",
    """for pane in $(tmux list-panes -a -F '#{pane_id}'); do
         tmux capture-pane -p -J -S - -t "$pane" >"$HOME/pane-$pane.txt"
         tmux kill-pane -t "$pane"
       done""",
]


def open_shells(server, count, rows=30):
    """Each has a window of its own, and shows this many rows of output."""
    first = server.open()
    for start in range(1, count, 100):
        server.tmux(*["new-window", "-d", ";"] * min(100, count - start))
    panes = [first, *(rig.Pane(server, each) for each in server.panes if each != first.id)]
    for pane in panes:
        pane.await_prompt()
        pane.submit(f"seq -f 'tests/test_billing.py::test_case_%g PASSED' {rows}")
    for pane in panes:
        pane.await_text(f"test_case_{rows} PASSED\n$")


def sweep(server, program, count=100, rows=30):
    """A sweep leaves a server's last pane, so it gets one more, and both close as many."""
    spare = program is OURS
    open_shells(server, count + spare, rows)
    spent = cost(server, SWEEP if spare else program)
    assert len(server.panes) == spare
    server.restart()
    return spent


@contextlib.contextmanager
def longest_answer(server):
    """Yields a list that gets the seconds that each of a stream of trivial calls took."""
    seconds, done = [], threading.Event()

    def ask():
        while not done.wait(0.02):
            start = time.perf_counter()
            server.tmux("show-options", "-s", "exit-empty")
            seconds.append(time.perf_counter() - start)

    (thread := threading.Thread(target=ask)).start()
    try:
        yield seconds
    finally:
        done.set()
        thread.join()


def histories(server):
    costs = {}
    for count, rows, command in ((20, 49_000, [*OURS, "check"]), (30, 20_000, NONE_DUE)):
        for length in (1, rows):
            open_shells(server, count, length)
            costs[count, length] = [cost(server, command) for _ in range(7)]
            if length == 49_000:
                with longest_answer(server) as waits:
                    closing = cost(server, SWEEP)
                assert len(server.panes) == 1
            server.restart()
    empty, full = ([each.seconds for each in costs[20, rows]] for rows in (1, 49_000))
    yield row("`check` of 20 empty panes, against 49,000 rows each", empty, full, "under 3x")
    yield growth("`sweep --close` of 19 of those", [closing])
    yield "The longest that tmux took to answer meanwhile", f"{max(waits) * 1e3:.0f} ms", "", ""
    yield growth(
        "A sweep of 30 panes, none due: empty; 20,000 rows", costs[30, 1], costs[30, 20_000]
    )


def start_up(server):
    server.open()
    click = [sys.executable, "-c", "import click"]
    timed = side_by_side(
        lambda p: cost(server, [*p, "check"] if p is OURS else p).seconds, 41, click
    )
    ours, bare = timed
    server.restart()
    return row("`import click`, against `check` of one pane", bare, ours, "under 2x")


def checks(server, count, runs):
    open_shells(server, count)
    seconds = [cost(server, [*OURS, "check"]).seconds for _ in range(runs)]
    server.restart()
    return seconds


def listing(server, count):
    """`closed`, with copies of one receipt."""
    folder = server.home / ".local/state/paneproof/closed"
    mark = next(folder.glob("*.closed"))
    archive, summary = mark.with_suffix(".json").read_bytes(), mark.read_bytes()
    shutil.rmtree(folder)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:016x}.json").write_bytes(archive)
        (folder / f"{number:016x}.closed").write_bytes(summary)
    return [cost(server, [*OURS, "closed"]) for _ in range(3)]


def run():
    with private(rig.Tmux, config="set -g history-limit 100000") as server:
        yield start_up(server)
        yield from histories(server)
        one, hundred = checks(server, 1, 15), checks(server, 100, 15)
        yield row("`check` of one pane, against that of 100", one, hundred, "under 3x")
        timed = side_by_side(lambda program: sweep(server, program).seconds, 7, LOOP)
        yield row("`sweep --close` of 100 idle shells, against a bare loop", *timed, "1x")
        for count in (1000, 10_000):
            yield growth(f"`closed` with {count:,} receipts", listing(server, count))
        costs = [sweep(server, OURS) for _ in range(3)]
        yield growth("`sweep --close` of 100 shells beside those receipts", costs)
        ours, loop = side_by_side(lambda program: sweep(server, program, 1000), 3, LOOP)
        yield growth("`sweep --close` of 1,000 shells", ours, loop)
        for rows in (5000, 50_000):
            costs = [sweep(server, OURS, 1, rows) for _ in range(3)]
            yield growth(f"`sweep --close` of one pane with {rows:,} rows", costs)
