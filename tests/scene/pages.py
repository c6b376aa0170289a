"""Runs the commands that a page shows, as a reader would: in order, in a shell."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from .commands import Run

ROOT = Path(__file__).parents[2]


def block(path, language):
    """The one block of a page that is in this language."""
    [text] = _blocks(path, language)
    return text


def _blocks(path, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / path).read_text())


class Page:
    """A context manager. Leaving it asserts that every `sh` block has run."""

    def __init__(self, path, folder, herdr=None):
        self._blocks = _blocks(path, "sh")
        self._folder = folder
        self._programs = f'paneproof() {{ {shlex.quote(sys.executable)} -m paneproof "$@"; }}\n'
        if herdr:
            self._programs += f'herdr() {{ {shlex.quote(str(herdr))} "$@"; }}\n'

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        assert failure or self._blocks == []

    def skip(self, words):
        """Pass over the next block, which has these words, because another test runs it."""
        assert words in self._blocks.pop(0)

    def next(self, **variables):
        done = subprocess.run(
            ["bash", "-euc", self._programs + self._blocks.pop(0)],
            cwd=self._folder,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=120,
        )
        return Run(done.returncode, done.stdout, done.stderr)
