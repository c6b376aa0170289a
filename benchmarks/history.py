"""What finished history costs each command. Run as `python benchmarks/history.py`."""

import compileall
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import OURS, cost, environment, print_table, real_herdr

import paneproof
from aged import age, name_of
from scene import Scene, load, sha256

SIZES = (0, 1000, 10_000)  # finished dispatches, and as many closed probes and closed panes
RUNS = 5
PARALLEL = 8


def shown(costs):
    seconds, _, peak = (median(each) for each in zip(*costs, strict=True))
    return f"{seconds:.2f} s, {peak:.0f} MiB"


class Trial:
    """One state, which starts as the first release would have left it."""

    def __init__(self, server, scene, size):
        self.server, self.scene, self.size = server, scene, size
        age(scene.state, size, probes=size)

    def cost(self, command, *more):
        return cost(self.server, [*OURS, *self.scene.arguments(command, *more)])

    def apply(self, role):
        return cost(self.server, [*OURS, *self.scene.apply_arguments(role=role)])

    def failed(self, role):
        """The result of a dispatch whose Codex dies as it starts."""
        self.scene.install(start="fail")
        command = [*OURS, *map(str, self.scene.apply_arguments(role=role))]
        done = subprocess.run(command, env=environment(self.server), capture_output=True)
        self.scene.install()
        return json.loads(done.stdout)

    def gone(self, role):
        """The id of a failed dispatch whose pane was closed by hand."""
        failed = self.failed(role)
        self.close_by_hand([failed["pane_id"]])
        return failed["dispatch"]

    def close_by_hand(self, pane_ids):
        for pane in map(self.scene.pane, pane_ids):
            shell = pane.pid
            pane.close()
            self.server.await_end(shell)

    def dismiss_among_applies(self, run):
        name = self.gone(f"crowded{run}")
        with ThreadPoolExecutor(PARALLEL) as pool:
            applies = [pool.submit(self.apply, f"p{run}-{n}") for n in range(PARALLEL)]
            self.server.wait_for(lambda: self.scene.panes, seconds=120)
            spent = self.cost("dismiss", name)
        assert all(each.result() for each in applies)
        self.close_by_hand(self.scene.panes)
        return spent

    def lint_closed_panes(self):
        """Copies of one real receipt, each with a time of its own."""
        source = next((self.server.home / ".local/state/paneproof/closed").glob("*.json"))
        (folder := self.scene.root / "closed").mkdir()
        for number in range(self.size):
            archive = load(source) | {"at": f"2027-01-02T09:30:00.{number:06}Z"}
            content = json.dumps(archive).encode()
            (path := folder / f"{sha256(content)[:16]}.json").write_bytes(content)
            path.with_suffix(".closed").touch()
        return cost(self.server, [*OURS, "lint", folder])

    def figures(self):
        runs = range(RUNS)
        yield "The first `apply`, which moves the history out", [self.apply("first")]
        yield "`apply`", [self.apply(f"a{n}") for n in runs]
        self.close_by_hand(self.scene.panes)
        yield "`status`", [self.cost("status") for _ in runs]
        yield "`dismiss`", [self.cost("dismiss", self.gone(f"d{n}")) for n in runs]
        oldest = name_of(1) if self.size else self.scene.dispatches[-1]["id"]
        yield "`dismiss` again, of the oldest", [self.cost("dismiss", oldest) for _ in runs]
        yield f"`dismiss` beside {PARALLEL} `apply`", list(map(self.dismiss_among_applies, runs))
        yield "`close` of a shell", [self.cost("close", self.server.open().id) for _ in runs]
        panes = (self.failed(f"c{n}")["pane_id"] for n in runs)
        yield "`close` of a failed dispatch", [self.cost("close", pane) for pane in panes]
        yield "`lint` of the state", [self.cost("lint")]
        yield "`lint` of as many closed panes", [self.lint_closed_panes()]


def column(size):
    with real_herdr() as server, Scene(server, server.root.parent / "scene") as scene:
        return {name: shown(costs) for name, costs in Trial(server, scene, size).figures()}


if __name__ == "__main__":
    compileall.compile_dir(Path(paneproof.__file__).parent, quiet=1)  # as an install does
    columns = list(map(column, SIZES))
    rows = ((name, *(each[name] for each in columns)) for name in columns[0])
    print_table(("Finished dispatches", *(f"{size:,}" for size in SIZES)), rows)
