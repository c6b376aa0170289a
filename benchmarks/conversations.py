"""`python benchmarks/conversations.py`: does a full database slow down a check of OpenCode?

Two real OpenCodes are checked in turn. One has 10,000 older conversations beside its own, each
with two messages, four parts and 15 lines of the log.
"""

import sqlite3
import sys
from contextlib import closing
from statistics import median

from harness import OURS, cost, private, rig

from rig.marks import AGENTS

CONVERSATIONS, RUNS = 10_000, 21
_OLD_LINE = "timestamp=2026-01-01T00:00:00.000Z level=INFO run=0 message=loop session.id=ses_{} "


def with_a_turn(server, older):
    folder = server.home / ".local/share/opencode"
    (folder / "log").mkdir(parents=True)
    lines = ((_OLD_LINE.format(n).ljust(200, "x") + "\n") * 15 for n in range(older))
    (folder / "log/opencode.log").write_text("".join(lines))
    pane = server.open(cwd=server.project)
    pane.launch("opencode")
    pane.ask("Hello there")
    pane.await_text(rig.DONE)
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        for table in ("session", "message", "part"):
            copy_rows(database, table, older)
    server.wait_for(lambda: server.show(pane.id, "#{pane_title}") == f"OC | {rig.DONE}")
    return [*OURS, "check", pane.id]


def copy_rows(database, table, count):
    columns = [row[1] for row in database.execute(f"pragma table_info({table})")]
    numbered = {"id", "session_id", "message_id", "title"}
    values = [f"{c} || n" if c in numbered else "1" if c == "time_created" else c for c in columns]
    numbers = f"select 0 union all select n + 1 from numbers limit {count}"
    copies = f"select {', '.join(values)} from {table}, numbers"
    database.execute(f"with recursive numbers(n) as ({numbers}) insert into {table} {copies}")


if __name__ == "__main__":
    options = AGENTS["opencode"]
    if not options["opencode"]:
        sys.exit("Name OpenCode in PANEPROOF_TEST_OPENCODE.")
    with private(rig.Tmux, **options) as small, private(rig.Tmux, **options) as large:
        checks = [(small, with_a_turn(small, 0)), (large, with_a_turn(large, CONVERSATIONS))]
        costs = zip(*([cost(*each) for each in checks] for _ in range(RUNS)), strict=True)
        for count, runs in zip((1, CONVERSATIONS + 1), costs, strict=True):
            wall, processor, _ = (median(each) * 1000 for each in zip(*runs, strict=True))
            print(f"{count:,} in the database: {wall:.0f} ms, {processor:.0f} ms of processor time")
