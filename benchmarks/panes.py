"""Times `check`, `sweep` and `closed` on the real tmux, against a bare loop and as inputs grow."""

import shutil

from harness import OURS, SWEEP, cost, growth, private, rig, row, side_by_side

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
    open_shells(server, count, rows)
    spent = cost(server, SWEEP if program is OURS else program)
    assert not server.panes
    return spent


def checks(server, count, runs):
    open_shells(server, count)
    seconds = [cost(server, [*OURS, "check"]).seconds for _ in range(runs)]
    server.restart()
    return seconds


def listing(server, count):
    """`closed`, with copies of one receipt."""
    folder = server.home / ".local/state/paneproof/closed"
    archive = next(folder.glob("*.json")).read_bytes()
    shutil.rmtree(folder)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:016x}.json").write_bytes(archive)
        (folder / f"{number:016x}.closed").touch()
    return [cost(server, [*OURS, "closed"]) for _ in range(3)]


def run():
    with private(rig.Tmux, config="set -g history-limit 100000") as server:
        one, hundred = checks(server, 1, 15), checks(server, 100, 15)
        yield row("`check` of one pane, against that of 100", one, hundred, "under 3x")
        timed = side_by_side(lambda program: sweep(server, program).seconds, 7, LOOP)
        yield row("`sweep` of 100 idle shells, against a bare loop", *timed, "1x")
        for count in (1000, 10_000):
            yield growth(f"`closed` with {count:,} receipts", listing(server, count))
        costs = [sweep(server, OURS) for _ in range(3)]
        yield growth("`sweep` of 100 shells beside those receipts", costs)
        ours, loop = side_by_side(lambda program: sweep(server, program, 1000), 3, LOOP)
        yield growth("`sweep` of 1,000 shells", ours, loop)
        for rows in (5000, 50_000):
            costs = [sweep(server, OURS, 1, rows) for _ in range(3)]
            yield growth(f"`sweep` of one pane with {rows:,} rows", costs)
