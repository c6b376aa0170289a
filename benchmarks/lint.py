"""The speed of `paneproof lint`. Run alone as `python benchmarks/lint.py [--cpu]`."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness import rig

import paneproof
from paneproof.dispatch.checks.prompt import prompt_hash

REPOSITORY = Path(__file__).resolve().parents[1]
CASE = REPOSITORY / "fixtures/bootstrap/valid"
FOLDER = "/srv/team/lab/task-2"
ENDING = "--prompt-ending=Repeat these values at the top of your report."
STATE_FILES = ("state.json", "state.json.supervision.json", "state.json.bootstrap.json")
BARE_LOAD = "import json, sys; kept = [json.load(open(path)) for path in sys.argv[1:]]"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def program(name: str) -> str:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return shutil.which(name, path=path) or sys.exit(f"This benchmark needs {name}.")


def once(command: list[object], cpu: bool) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def best(rounds: int, cpu: bool, *commands: list[object]) -> list[Cost]:
    """The commands take turns, so that a busy moment falls on them all."""
    costs = [[once(command, cpu) for command in commands] for _ in range(rounds)]
    return [min(each) for each in zip(*costs, strict=True)]


def make_folders(root: Path, count: int) -> None:
    """Whole cases, each with its own state, record, snapshot and frozen files."""
    ignored = shutil.ignore_patterns("case.json", "look.json", "screen.ansi")
    dispatch = json.loads((CASE / "state.json").read_text())["recovery"]["dispatches"][0]
    recorded = dispatch["context_before_send"]["tier"]["prompt_hash"]
    frozen = [(CASE / Path(dispatch[key]).relative_to(FOLDER)) for key in ("common", "brief")]
    for number in range(count):
        at = f"/srv/team/lab/task-{number}"
        folder = shutil.copytree(CASE, root / at[1:], ignore=ignored)
        screen = (CASE / "screen.ansi").read_text().replace(FOLDER, at)
        text = screen.split("\n")[3].partition(" Launch metadata:")[0]
        fresh = prompt_hash(text, *(path.read_bytes() for path in frozen))
        rows = [row.replace(recorded, fresh) for row in screen.split("\n")]
        wrapped = [row[i : i + 94].rstrip() for row in rows for i in range(0, len(row) or 1, 94)]
        (folder / "pane.txt").write_text("\n".join(wrapped) + "\n")
        for name in (*STATE_FILES, "record.json"):
            content = (CASE / name).read_text().replace(FOLDER, at).replace(recorded, fresh)
            (folder / name).write_text(content.replace("billing-2-", f"billing-{number}-"))


def make_state(root: Path, count: int) -> list[Path]:
    """Each dispatch has its task, assignment, events, member and origin, as the foreman's has."""
    texts = [(CASE / name).read_text() for name in STATE_FILES]
    state, supervision, bootstrap = documents = [json.loads(text) for text in texts]
    for number in range(3, count + 2):
        names = {"billing-2-": f"billing-{number}-", "billing#2": f"billing#{number}"}
        names |= {"developer-0000000002": f"developer-{number:010}"}
        names |= {'"event-1"': f'"event-{number - 1}"', '"seq": 1': f'"seq": {number - 1}'}
        more = texts
        for old, new in names.items():
            more = [text.replace(old, new) for text in more]
        added, watched, launched = map(json.loads, more)
        state["assignments"] += added["assignments"]
        state["recovery"]["tasks"] |= added["recovery"]["tasks"]
        for key in ("dispatches", "events"):
            state["recovery"][key] += added["recovery"][key]
        for key in ("members", "events", "acknowledgements"):
            supervision[key] += watched[key]
        bootstrap["origins"] += launched["origins"]
    for sequence, event in enumerate(state["recovery"]["events"], 1):
        event["sequence"] = sequence
    paths = [root / FOLDER[1:] / name for name in STATE_FILES]
    paths[0].parent.mkdir(parents=True)
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps(document, indent=2) + "\n")
    return paths


def row(measure: str, ours: Cost, baseline: Cost, target: int) -> tuple[str, str, str, str]:
    ratio = f"{ours.seconds / baseline.seconds:.2f}x (target: under {target}x)"
    return measure, f"{ours.seconds * 1000:,.0f} ms", f"{baseline.seconds * 1000:,.0f} ms", ratio


def run(cpu: bool = False) -> list[tuple[str, str, str, str]]:
    """Rows of (measure, ours, baseline, ratio and target). `cpu` is for a busy machine."""
    compileall.compile_dir(Path(paneproof.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch, rig.isolated(scratch):
        many, large = Path(scratch, "many"), Path(scratch, "large")
        make_folders(many, 1000)
        # A child starts with the peak memory of its parent, so the parent must stay small.
        with ProcessPoolExecutor(1) as pool:
            paths = pool.submit(make_state, large, 10_000).result()
        one, lint = many / FOLDER[1:], [program("paneproof"), "lint", ENDING, "--root"]
        schema = ["--schemafile", REPOSITORY / "schemas/record.schema.json"]
        record, click, checker = best(
            15,
            cpu,
            [*lint, many, one / "record.json", "--state", one / "state.json"],
            [sys.executable, "-c", "import click"],
            [program("check-jsonschema"), *schema, one / "record.json"],
        )
        thousand, single = best(5, cpu, [*lint, many, many], [*lint, many, one])
        bare = [sys.executable, "-c", BARE_LOAD, *paths]
        state, load = best(3, cpu, [*lint, large, paths[0]], bare)
    ratio = f"{state.megabytes / load.megabytes:.2f}x (target: under 3x)"
    memory = f"{state.megabytes:,.0f} MB", f"{load.megabytes:,.0f} MB", ratio
    return [
        row("Lint one record with its state, against `import click`", record, click, 3),
        row("The same, against check-jsonschema on the record alone", record, checker, 1),
        row("Lint 1,000 evidence folders, against one", thousand, single, 30),
        row("Lint a state of 10,000 dispatches, against `json.load`", state, load, 3),
        ("The same, peak memory", *memory),
    ]


if __name__ == "__main__":
    for each in run(cpu="--cpu" in sys.argv):
        print(" | ".join(each))
