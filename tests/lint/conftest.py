import json
from itertools import count

import pytest

from corpus import Fixture
from scene import run

ENDING = "--prompt-ending=Repeat these values at the top of your report."


class Copy(Fixture):
    """A golden fixture to change and lint, from within its folder."""

    def arguments(self, *words):
        return ["lint", "--root", self.root, ENDING, *(words or ["."])]

    def lint(self, *words):
        return run(*self.arguments(*words))

    def report(self, *words):
        done = run("--format", "json", *self.arguments(*words))
        report = json.loads(done.stdout)
        assert (done.status, done.stderr) == (bool(report["findings"]), "")
        return report

    def codes(self, *words):
        return sorted(finding["code"] for finding in self.report(*words)["findings"])


@pytest.fixture
def copy(tmp_path, monkeypatch):
    numbers = count()

    def copy(name="bootstrap/valid"):
        made = Copy(name, tmp_path.resolve() / f"root{next(numbers)}")
        monkeypatch.chdir(made.folder)
        return made

    return copy
