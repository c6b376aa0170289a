"""Runs paneproof's command line, and reads what it printed."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from .product import command_line, valid

_FILLED = {"WHO_DECIDED": "the ticket", "THEIR_WORDS": "Go ahead."}


class Run(NamedTuple):
    """How a command ended."""

    status: int
    stdout: str
    stderr: str

    @property
    def result(self):
        """What a successful run printed."""
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)

    @property
    def error(self):
        """The error object of a failed run."""
        assert self.status == 1, self.stdout + self.stderr
        return valid("error", json.loads(self.stderr))

    @property
    def codes(self):
        return sorted(refusal["code"] for refusal in self.error["details"].get("refusals", []))


def run(*args):
    """Run the command line in this process."""
    done = CliRunner().invoke(command_line, list(map(str, args)), catch_exceptions=False)
    return Run(done.exit_code, done.stdout, done.stderr)


def spawn(*args, launcher=("-m", "paneproof"), **options):
    """Run the command line as a process of its own."""
    command = [sys.executable, *launcher, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    return Run(done.returncode, done.stdout, done.stderr)


def killed(point, *args):
    """Run the command line, which gets SIGKILL at a point of `crash`. Says if it got that far."""
    launcher = "-P", Path(__file__).with_name("crash.py"), point
    done = spawn(*args, launcher=launcher)
    assert "Traceback" not in done.stderr, done.stderr
    return done.status == -signal.SIGKILL


def printed(done, kind):
    """What a run printed on stdout, whatever its exit status, held to its schema."""
    return valid(kind, json.loads(done.stdout))


def follow(command):
    """Runs a suggested command, with its placeholders filled in."""
    program, *words = shlex.split(command)
    assert program == "paneproof"
    return run(*(_FILLED.get(word, word) for word in words))


def summary(item):
    """An item's verdict, followed by the codes of its refusals."""
    return item["verdict"], *sorted(refusal["code"] for refusal in item["refusals"])
