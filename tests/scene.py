"""One valid scene: a Herdr, a pane whose Codex failed, the foreman's files and a record.

A test changes one thing and runs the command. When a scene ends, its call log must show no input
and no second close.
"""

import hashlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from paneproof import schema
from paneproof.cli import paneproof
from paneproof.observe import processes
from paneproof.proof.prompt import OUR_ENDING
from paneproof.sandbox import Tap, install_agent
from rig import Pane

DATA = Path(__file__).parent / "data"
SIDECARS = {"state": "", "supervision": ".supervision.json", "bootstrap": ".bootstrap.json"}
NOW = "2026-11-03T09:16:45.660341+00:00"  # the time of the recovery in the samples
WORDING = "Sample job for DEVELOPER. Open {common} and {brief} now."
MODEL = "gpt-6-sol"
ARGS = ("-m", MODEL, "-c", "model_reasoning_effort=medium")


def load(path):
    return json.loads(path.read_text())


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n")


@contextmanager
def editing(path):
    """Yields a file's JSON document, and writes it back."""
    document = load(path)
    yield document
    save(path, document)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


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
        error = json.loads(self.stderr)
        assert schema.is_valid("error", error), error
        return error

    @property
    def codes(self):
        return sorted(refusal["code"] for refusal in self.error["details"].get("refusals", []))


def run(*args):
    """Run the command line in this process."""
    done = CliRunner().invoke(paneproof, list(map(str, args)), catch_exceptions=False)
    return Run(done.exit_code, done.stdout, done.stderr)


def spawn(*args, launcher=("-m", "paneproof"), **options):
    """Run the command line as a process of its own."""
    command = [sys.executable, *launcher, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    return Run(done.returncode, done.stdout, done.stderr)


class Worker(Pane):
    """A pane, and the files of the dispatch to it. `prompt` is a pattern for the prompt's end."""

    def __init__(self, scene, number, prompt):
        self._prompt = re.compile(rf"(?:{prompt})\Z")
        self.dispatch = f"billing-{41 + number}-build:developer"
        self.task = f"acme/billing#{41 + number}"
        self.name = f"developer-{number:010x}"
        self.folder = scene.root / f"task{number}"
        self.record = self.folder / "record.json"
        self.snapshot = self.folder / "pane.txt"
        self.report = self.folder / "report.md"
        self.common = self._freeze("COMMON", b"Shared rules for the billing team.\n")
        self.brief = self._freeze("developer", b"Round invoice totals half-up.\n")
        super().__init__(scene.server, cwd=str(getattr(scene.server, "project", self.folder)))

    @property
    def is_open(self):
        return self.id in [pane["pane_id"] for pane in self.server.call("pane.list")["panes"]]

    @property
    def snapshot_digest(self):
        return sha256(self.snapshot.read_bytes())

    def await_prompt(self):
        return self._await(self._prompt.search)

    def run(self, line):
        before = self.screen()
        self.submit(line)
        self._await(lambda screen: screen != before and self._prompt.search(screen))

    def save_snapshot(self, source="visible"):
        how = {} if source == "visible" else {"format": "ansi", "lines": 1000}
        self.snapshot.write_bytes(self.read(source, **how)["text"].encode())

    def launch(self, args=()):
        """Start Codex, and note its process as a dispatcher does."""
        self.server.wait_for(lambda: len(self.processes().get("foreground_processes", [])) == 1)
        self.call("agent.start", name=self.name, kind="codex", args=[*ARGS, *args])
        self.await_text("Ask Codex")
        # Herdr keeps the name of an agent that it never saw until the start times out.
        self.server.wait_for(lambda: self.get().get("agent"))
        self.process_info = self.server.wait_for(self._codex_alone)
        self.shell_pid = self.process_info["shell_pid"]
        self.codex = max(self.process_info["foreground_processes"], key=_is_codex)

    def _codex_alone(self):
        """While it starts, Codex forks short-lived children into the foreground."""
        info = self.processes()
        return sum(map(_is_codex, info.get("foreground_processes", []))) == 1 and info

    def compose(self, wording, ending):
        text = wording.format(common=self.common, brief=self.brief)
        parts = text.encode(), self.common.read_bytes(), self.brief.read_bytes()
        self.hash = sha256(b"".join(len(part).to_bytes(8, "big") + part for part in parts))
        metadata = f"Launch metadata: model={MODEL}, effort=medium, prompt_hash={self.hash}."
        self.draft = f"{text} {metadata} {ending}"

    def await_exit(self):
        self._await(lambda screen: "Error: " in screen and self._prompt.search(screen))
        self.server.wait_for(lambda: self.agent() is None)

    def sample(self, name, state):
        """One of the foreman's sample files, as it would be for this worker."""
        text = (DATA / "foreman" / name).read_text()
        task = "/srv/team/tasks/billing-42"
        for pattern, value in {
            "/srv/team/state/state.json": state,
            rf"{task}/\.dispatched/developer\.\w+\.md": self.brief,
            rf"{task}/\.dispatched/COMMON\.\w+\.md": self.common,
            f"{task}/evidence/pane.txt": self.snapshot,
            f"{task}/developer-report.md": self.report,
            "billing-42-build:developer": self.dispatch,
            "acme/billing#42": self.task,
            "developer-3fa91c07be": self.name,
            "example-model-1": MODEL,
            "w7:p1": self.id,
            r"0b29ee0d\w{56}": self.hash,
        }.items():
            text = re.sub(f'(?<="){pattern}', str(value), text)

        def with_processes(row):
            if "argv" in row:
                row |= {"argv": self.codex["argv"], "pid": self.codex["pid"]}
            if "shell_pid" in row:
                row["shell_pid"] = self.shell_pid
            return row

        return json.loads(text, object_hook=with_processes)

    def _freeze(self, stem, content):
        path = self.folder / ".dispatched" / f"{stem}.{sha256(content)[:16]}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path


class Scene:
    """`tap` sees each call of the command and can interfere. `reached` sees what Herdr got."""

    def __init__(self, server, root, state=None):
        self.server, self.root = server, root
        self.state = state or root / "state" / "state.json"
        self.supervision = Path(f"{self.state}.supervision.json")
        self.bootstrap = Path(f"{self.state}.bootstrap.json")
        self.reached = Tap(server.socket, server.socket.with_name("reached"))
        self.tap = Tap(self.reached.socket, server.socket.with_name("tap"))
        self.workers = []
        self._taps = ExitStack()

    def __enter__(self):
        self._taps.enter_context(self.reached)
        self._taps.enter_context(self.tap)
        return self

    def __exit__(self, *_):
        self._taps.close()
        assert self.tap.inputs == []
        assert len(self.reached.closes) == len(set(self.reached.closes))

    @property
    def worker(self):
        return self.workers[0]

    def fail(self, *, wording=WORDING, ending=OUR_ENDING, args=(), prompt=r"(^|\n)\$", **behaviour):
        """Dispatch to a Codex that dies while starting. `behaviour` is the stand-in agent's."""
        backend = getattr(self.server, "backend", None)
        if backend:
            backend.set("500", hold=True)
        else:
            install_agent(self.server.bin, "codex", **{"start": "fail", **behaviour})
        worker = Worker(self, len(self.workers) + 1, prompt)
        worker.compose(wording, ending)
        worker.launch(args)
        worker.paste(worker.draft)
        if backend:
            worker.await_text("prompt_hash")
            backend.release()
        worker.await_exit()
        return self.enrol(worker)

    def enrol(self, worker):
        """Save the worker's snapshot and record, and add its rows to the foreman's files."""
        worker.save_snapshot()
        after = worker.sample("state.json.bootstrap.json.after", self.state)
        save(worker.record, after["outcomes"][0]["input"])
        for kind, suffix in SIDECARS.items():
            path, sample = getattr(self, kind), worker.sample(f"state.json{suffix}", self.state)
            if self.workers:
                with editing(path) as document:
                    _MERGE[kind](document, sample)
            else:
                save(path, sample)
        self.workers.append(worker)
        return worker

    def arguments(self, *more, workers=None):
        records = [word for each in workers or self.workers for word in ("--record", each.record)]
        return ["reconcile-bootstrap", "--state", self.state, "--now", NOW, *records, *more]

    def reconcile(self, *more, workers=None):
        return run(*self.arguments(*more, workers=workers))

    def files(self):
        """The bytes of the state and of all beside it, the empty lock files apart."""
        paths = [path for path in self.state.parent.rglob("*") if path.suffix != ".lock"]
        return {path.name: path.read_bytes() for path in paths if path.is_file()}

    @contextmanager
    def editing_dispatch(self):
        with editing(self.state) as state:
            yield state["recovery"]["dispatches"][0]

    @contextmanager
    def editing_member(self):
        with editing(self.supervision) as supervision:
            yield supervision["members"][0]

    def preserved(self, *more):
        """Run the command, assert that it failed and changed nothing, and return the run."""
        files, closes = self.files(), self.tap.closes
        done = self.reconcile(*more)
        assert done.error
        assert done.stdout == ""
        assert (self.files(), self.tap.closes) == (files, closes)
        return done

    def closed(self, *more):
        """Run the command, assert that it finished the job, and return the receipt."""
        receipt = self.reconcile(*more).result
        assert schema.is_valid("receipt", receipt), receipt
        assert receipt["closure"]["closed"]
        self.assert_finished()
        return receipt

    def assert_finished(self, workers=None):
        """The files are valid, and each worker has no pane, one outcome and at most one event."""
        state, supervision, bootstrap = files = [load(getattr(self, kind)) for kind in SIDECARS]
        assert all(map(schema.is_valid, SIDECARS, files))
        for worker in workers or self.workers:
            name, recovery = worker.dispatch, state["recovery"]
            [outcome] = [row for row in bootstrap["outcomes"] if row["dispatch"] == name]
            [member] = [row for row in supervision["members"] if row["id"] == name]
            [dispatch] = [row for row in recovery["dispatches"] if row["id"] == name]
            events = [row for row in recovery["events"] if row["kind"] == "dispatch_reconciled"]
            settled = dispatch["status"], [row["details"]["dispatch"] for row in events].count(name)
            legacy = outcome["historical_status"] == "applied"
            assert settled == (("applied", 0) if legacy else ("not_sent", 1))
            assert outcome["closure"]["pane_id"] == worker.id
            assert not member["active"]
            assert not worker.is_open

    def begin(self, *more):
        """Run the command with a close that never reaches Herdr, and return the run."""
        self.tap.before = lambda call: b"" if call.method == "pane.close" else None
        done = self.reconcile(*more)
        self.tap.before = None
        assert "hung up on pane.close" in done.error["message"]
        return done

    def vanish(self):
        """Close the pane behind the command's back."""
        self.worker.call("pane.close")
        self.await_end_of_shell()

    def await_end_of_shell(self):
        self.server.wait_for(lambda: processes.table(None, [self.worker.shell_pid]) == ())

    def signal_shell(self):
        """Set off the shell's TRAPUSR1, which acts without any typing."""
        os.kill(self.worker.shell_pid, signal.SIGUSR1)

    def follow(self, done):
        """Run the command that an error gives as the way to finish."""
        return run(*shlex.split(done.error["details"]["next"])[1:])


def _is_codex(process):
    return os.path.basename((process.get("argv") or [""])[0]) == "codex"


def _merge_state(state, sample):
    recovery, added = state["recovery"], sample["recovery"]
    added["dispatches"][0]["assignment_index"] = len(state["assignments"])
    state["assignments"] += sample["assignments"]
    recovery["tasks"] |= added["tasks"]
    recovery["dispatches"] += added["dispatches"]
    for event in added["events"]:
        recovery["events"].append(event | {"sequence": len(recovery["events"]) + 1})


_MERGE = {
    "state": _merge_state,
    "supervision": lambda document, sample: document["members"].extend(sample["members"]),
    "bootstrap": lambda document, sample: document["origins"].extend(sample["origins"]),
}
