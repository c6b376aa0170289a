"""A user with Herdr alone: a state of our own, two files to dispatch, and the commands."""

import json
import shlex
from pathlib import Path

from paneproof import schema
from paneproof.observe import processes
from paneproof.sandbox import install_agent
from rig import Pane
from scene import MODEL, SIDECARS, load, run

WORDS = ("--reason", "Codex died", "--source", "the ticket", "--quote", "Go ahead.")
FILLED = {"WHO_DECIDED": "the ticket", "THEIR_WORDS": "Go ahead."}


def printed(done, kind):
    """What a run printed on stdout, whatever its exit status, held to its schema."""
    document = json.loads(done.stdout)
    assert schema.mismatches(kind, document, "stdout") == []
    return document


def follow(command):
    """Runs a suggested command, with its placeholders filled in."""
    program, *words = shlex.split(command)
    assert program == "paneproof"
    return run(*(FILLED.get(word, word) for word in words))


def summary(item):
    return item["verdict"], *sorted(refusal["code"] for refusal in item["refusals"])


class OpenPane(Pane):
    """A pane that `apply` made."""

    def __init__(self, server, pane_id):
        self.server, self.id = server, pane_id

    def close(self):
        shell = self.processes()["shell_pid"]
        pids = [each.pid for each in processes.table(shell)]
        self.call("pane.close")
        self.server.wait_for(lambda: processes.table(None, pids) == ())

    def await_exit(self):
        self.await_text("Error: ")
        self.await_prompt()
        self.server.wait_for(lambda: self.agent() is None)


class Desk:
    """The commands that work on any state."""

    def __init__(self, server, tap, state):
        self.server, self.tap, self.state = server, tap, state

    def run(self, command, *words):
        return run(command, "--state", self.state, *words)

    def status(self, *words):
        """Also asserts that it changed no file, and only looked at Herdr."""
        before = self.files(), self.tap.inputs, self.tap.closes
        done = self.run("status", *words)
        assert done.status == 0, done.stderr
        assert (self.files(), self.tap.inputs, self.tap.closes) == before
        return printed(done, "status")

    def item(self, *words):
        [item] = self.status(*words)
        return item

    def capture(self, *words):
        return self.run("capture", *WORDS, *words)

    def dismiss(self, name):
        return self.run("dismiss", name, "--reason", "Closed by hand")

    def obey(self):
        """Run what `status` advises until nothing waits. Returns the verdicts on the way."""
        verdicts = []
        while items := self.status():
            verdicts.append(items[0]["verdict"])
            assert len(verdicts) < 5, items
            assert follow(items[0]["next"]).result
        return verdicts

    def files(self):
        paths = self.state.parent.rglob("*")
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def document(self, kind):
        document = load(Path(f"{self.state}{SIDECARS[kind]}"))
        assert schema.mismatches(kind, document, kind) == []
        return document

    @property
    def rows(self):
        return self.document("state")["recovery"]["dispatches"]

    @property
    def panes(self):
        return [pane["pane_id"] for pane in self.server.call("pane.list")["panes"]]

    def pane(self, pane_id):
        return OpenPane(self.server, pane_id)


class Fleet(Desk):
    def __init__(self, server, tap, root):
        super().__init__(server, tap, root / "state" / "state.json")
        self.folder = root / "task"
        self.folder.mkdir()
        self.common, self.brief = self.folder / "COMMON.md", self.folder / "brief.md"
        self.common.write_text("Work on a branch.\n")
        self.brief.write_text("Round invoice totals half-up.\n")

    def codex(self, **behaviour):
        install_agent(self.server.bin, "codex", **behaviour)

    def arguments(self, *more, role="developer"):
        return [
            *("apply", "--state", self.state, "--task", "billing", "--role", role),
            *("--common", self.common, "--brief", self.brief, "--model", MODEL),
            *("--effort", "medium", "--report", self.folder / f"{role}.report"),
            *("--cwd", getattr(self.server, "project", self.folder), *more),
        ]

    def apply(self, *more, role="developer"):
        return run(*self.arguments(*more, role=role))

    def fail(self, role="developer"):
        """Dispatch to a Codex that dies with the prompt in its composer. Returns the result."""
        self.codex(start="fail")
        done = self.apply(role=role)
        assert done.error["error"] == "sent_but_not_started", done.stderr
        return printed(done, "apply")

    @property
    def received(self):
        """What the stand-in Codex got, as (screen, data)."""
        return self.pane(None).inputs("codex")

    @property
    def sent(self):
        return [call.method for call in self.tap.inputs]
