"""Finds the golden fixtures, lays one out under a root, and gathers its evidence."""

import json
import os
from functools import cache
from pathlib import Path

import jsonpatch
import msgspec

from paneproof.agents.commands import read_command
from paneproof.dispatch.archives import POLICIES
from paneproof.dispatch.foreman.config import load_workers
from paneproof.dispatch.foreman.gate import load_gate, probe_of
from paneproof.dispatch.gather import gather
from paneproof.executor.archive import read_look
from paneproof.lint.files import Rooted
from paneproof.lint.state import LintedState

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = "/srv/team/lab/task-2"  # where a case's files lie, unless it says otherwise
NAMES = sorted(
    path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob("*/*/case.json")
)
REPORT = "report.golden"
_OWN = ("patch", "remove", "pad", "codes")


@cache
def load(name):
    """A case's settings and files, each on top of those of its base."""
    own = json.loads((FIXTURES / name / "case.json").read_text())
    settings, files = load(own["base"]) if "base" in own else ({}, {})
    paths = [path for path in (FIXTURES / name).rglob("*") if path.is_file()]
    files = files | {
        path.relative_to(FIXTURES / name).as_posix(): path.read_bytes() for path in paths
    }
    for path in ("case.json", REPORT, *own.get("remove", [])):
        files.pop(path, None)
    for path, operations in own.get("patch", {}).items():
        document = jsonpatch.apply_patch(json.loads(files[path]), operations)
        files[path] = json.dumps(document, indent=2).encode() + b"\n"
    for path, size in own.get("pad", {}).items():
        files[path] = files[path].ljust(size)
    return {key: value for key, value in settings.items() if key not in _OWN} | own, files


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
        for process in look["processes"] if isinstance(look["processes"], list) else ():
            process["command"] = msgspec.to_builtins(read_command(process.pop("argv")))
        return read_look(look)

    def case(self):
        job, state = self.settings["job"], f"{self.at}/state.json"
        if job == "probe":
            row = load_gate(state, self.tree.locate)[0]["records"][0]
            workers = load_workers(config := f"{self.at}/config.json", self.tree.locate)
            worker = workers.get(row["worker_kind"])
            return probe_of(row, config, worker, watched=self.settings.get("watched", False))
        if job != "bootstrap":
            return msgspec.json.decode(self.files[f"{job}.json"], type=self.policy.evidence)
        loaded = LintedState(state, self.tree.locate)
        assert not loaded.section.refused
        record = loaded.content.checked_record(json.loads(self.files["record.json"]), "record.json")
        return gather(loaded.content, record, self.settings.get("prompt_endings", ()))
