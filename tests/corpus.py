"""Finds the golden fixtures, lays one out under a root, and gathers its evidence."""

import json
import os
from functools import cache
from pathlib import Path

from paneproof.lint.state import State
from paneproof.lint.tree import Rooted
from paneproof.observe.probes import load_gate, load_workers
from paneproof.proof import codec
from paneproof.proof.evidence import ABSENT, Launch, Probe
from paneproof.proof.policy import POLICIES

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = "/srv/team/lab/task-2"  # where a case's files lie, unless it says otherwise
NAMES = sorted(
    path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob("*/*/case.json")
)
_OWN = ("set", "delete", "pad", "codes")


@cache
def load(name):
    """A case's settings and files, each on top of those of its base."""
    own = json.loads((FIXTURES / name / "case.json").read_text())
    settings, files = load(own["base"]) if "base" in own else ({}, {})
    paths = [path for path in (FIXTURES / name).rglob("*") if path.is_file()]
    files = files | {
        path.relative_to(FIXTURES / name).as_posix(): path.read_bytes() for path in paths
    }
    del files["case.json"]
    for place, value in own.get("set", {}).items():
        _edit(files, place, value)
    for place in own.get("delete", []):
        _edit(files, place, ABSENT)
    for path, size in own.get("pad", {}).items():
        files[path] = files[path].ljust(size)
    return {key: value for key, value in settings.items() if key not in _OWN} | own, files


def _edit(files, place, value):
    path, _, pointer = place.partition("#")
    if not pointer:
        assert value is ABSENT
        del files[path]
        return
    document = parent = json.loads(files[path])
    *steps, last = (step.replace("~1", "/") for step in pointer.split("/")[1:])
    for step in steps:
        parent = parent[int(step) if isinstance(parent, list) else step]
    if last == "-":
        parent.append(value)
    elif value is ABSENT:
        del parent[int(last) if isinstance(parent, list) else last]
    else:
        parent[int(last) if isinstance(parent, list) else last] = value
    files[path] = json.dumps(document, indent=2).encode() + b"\n"


def named(*jobs):
    return [name for name in NAMES if load(name)[0]["job"] in jobs]


class Fixture:
    """A case, laid out under `root`."""

    def __init__(self, name, root):
        self.settings, self.files = load(name)
        self.at = self.settings.get("folder", FOLDER)
        self.root, self.folder = root, root / self.at[1:]
        self.tree = Rooted(str(root))
        self.folder.mkdir(parents=True)
        for path, content in self.files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)
            os.utime(self.folder / path, (0, self.settings.get("saved_at", 0)))

    @property
    def policy(self):
        return POLICIES[self.settings["job"]]

    def look(self):
        look = json.loads(self.files["look.json"])
        if "text" in look.get("screen", ()) and (screen := self.settings.get("screen")):
            look["screen"]["text"] = self.files[screen].decode()
        return codec.decode_look(look)

    def case(self):
        job, state = self.settings["job"], f"{self.at}/state.json"
        if job == "launch":
            return codec.decode(Launch, json.loads(self.files["launch.json"]))
        if job == "probe":
            row = load_gate(state, self.tree.locate)[0]["records"][0]
            workers = load_workers(config := f"{self.at}/config.json", self.tree.locate)
            worker = workers.get(row["worker_kind"], ABSENT)
            return Probe(row, config, worker, self.settings.get("watched", False))
        loaded = State(state, self.tree.locate)
        assert not loaded.section.refused
        record = loaded.books.record_in(json.loads(self.files["record.json"]), "record.json")
        return loaded.books.case(record, self.settings.get("prompt_endings", ()))
