"""The steps of a user of the foreman's, whose workers fail and are recovered."""

import os
import signal
from contextlib import contextmanager

from rig.pane import PROMPT

from .base import Base
from .commands import run
from .files import SIDECARS, editing, save
from .product import OUR_ENDING, valid
from .worker import ARGS, WORDING, Worker

NOW = "2026-11-03T09:16:45.660341+00:00"  # the time of the recovery in the samples
_ERROR = "Error: account/read failed: workspace routing discovery failed (code -32603)"


class ForemanSteps(Base):
    """`workers` are those that the foreman's files hold, and `worker` is the first."""

    def __init__(self, *args):
        super().__init__(*args)
        self.workers = []

    @property
    def worker(self):
        return self.workers[0]

    def fail(self, *, wording=WORDING, ending=OUR_ENDING, args=(), prompt=PROMPT, **behaviour):
        """Dispatch to a Codex that dies while starting. `behaviour` is the stand-in agent's."""
        if backend := self.server.backend:
            backend.set("500", hold=True)
        else:
            self.install(**{"start": "fail", **behaviour})
        worker = Worker(self, prompt)
        worker.compose(wording, ending)
        worker.start_codex(args)
        worker.paste(worker.text)
        if backend:
            worker.await_text("prompt_hash")
            backend.release()
        worker.await_failure()
        return self.enrol(worker)

    def fail_quickly(self):
        """As `fail`, in milliseconds: a script notes its pid and prints a dying Codex's words."""
        worker, folder = Worker(self), self.server.bin
        worker.compose()
        (folder / "last-words").write_text(f"\nUnsent draft:\n{worker.text}\n\n{_ERROR}\n")
        (script := folder / "codex").unlink()  # It may link to the real Codex.
        script.write_text('#!/bin/sh\ncd "${0%/*}" && echo $$ >pid && cat last-words\n')
        script.chmod(0o755)
        worker.submit(" ".join(["codex", *ARGS]))
        worker.await_failure()
        worker.shell_pid = worker.pid
        worker.codex = {"pid": int((folder / "pid").read_text()), "argv": ["codex", *ARGS]}
        return self.enrol(worker)

    def enrol(self, worker):
        """Save the worker's snapshot and record, and add its rows to the foreman's files."""
        worker.save_snapshot()
        after = worker.sample("state.json.bootstrap.json.after", self.state)
        save(worker.record, after["outcomes"][0]["input"])
        for kind, suffix in SIDECARS.items():
            path, sample = self.path(kind), worker.sample(f"state.json{suffix}", self.state)
            if self.workers:
                with editing(path) as document:
                    _MERGE[kind](document, sample)
            else:
                save(path, sample)
        self.workers.append(worker)
        return worker

    def reconcile_arguments(self, *more, workers=None):
        records = [word for each in workers or self.workers for word in ("--record", each.record)]
        return self.arguments("reconcile-bootstrap", "--now", NOW, *records, *more)

    def reconcile(self, *more, workers=None):
        return run(*self.reconcile_arguments(*more, workers=workers))

    @contextmanager
    def editing_dispatch(self):
        with editing(self.state) as state:
            yield state["recovery"]["dispatches"][0]

    @contextmanager
    def editing_member(self):
        with editing(self.supervision) as supervision:
            yield supervision["members"][0]

    def preserved(self, *more):
        """Reconcile, assert that it failed and changed nothing, and return the run."""
        return self.refused(lambda: self.reconcile(*more), self.files)

    def closed(self, *more):
        """Reconcile, assert that it finished the job, and return the receipt."""
        receipt = valid("receipt", self.reconcile(*more).result)
        assert receipt["closure"]["closed"]
        self.assert_finished()
        return receipt

    def assert_finished(self, workers=None):
        """The files are valid, and each worker has no pane, one outcome and at most one event."""
        state, supervision, bootstrap = map(self.document, SIDECARS)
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
        """Reconcile with a close that never reaches Herdr, and return the run."""
        self.tap.before = lambda call: b"" if call.method == "pane.close" else None
        done = self.reconcile(*more)
        self.tap.before = None
        assert "hung up on pane.close" in done.error["message"]
        return done

    def signal_shell(self):
        """Set off the shell's TRAPUSR1, which acts without any typing."""
        os.kill(self.worker.shell_pid, signal.SIGUSR1)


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
