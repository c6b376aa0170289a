"""The steps of a user who measures usage, and resolves the probes that were retained."""

import os
import signal
from pathlib import Path

from .base import Base
from .commands import printed
from .files import DATA, editing, load, save
from .product import STARTERS, valid

SAMPLES = DATA / "probes"
KINDS = list(STARTERS)


def screen(name):
    """A recording of a real agent."""
    return (SAMPLES / "screens" / f"{name}.ansi").read_bytes().decode()


def entry(kind, **changes):
    """A worker kind for the config."""
    return STARTERS[kind] | changes


def codes(reading):
    return sorted(each["code"] for each in reading["error"]["details"].get("refusals", []))


class ProbeSteps(Base):
    """When the scene ends, each of its `notes` must fit its schema."""

    def __exit__(self, *failure):
        super().__exit__(*failure)
        for note in self.notes:
            valid("launch", note)

    @property
    def gate(self):
        return Path(f"{self.state}.probes.json")

    @property
    def measure_flags(self):
        """A stand-in agent needs no time to settle."""
        return [] if self.server.backend else ["--composer-settle", "0.05"]

    def configure(self, *entries):
        """Write the config, with these worker kinds or else with one Codex."""
        save(self.config, {"schema_version": 7, "worker_kinds": entries or [entry("codex")]})

    def measure(self, *more):
        """The readings, by worker kind. The exit status and stderr must agree with them."""
        done = self.run("measure", *self.measure_flags, *more)
        assert done.stdout, done.stderr
        snapshot = printed(done, "usage")
        failed = [name for name, reading in snapshot["agents"].items() if "error" in reading]
        assert snapshot["failed_agents"] == failed
        if failed:
            assert done.error["error"] == "measure_incomplete"
            assert done.error["details"] == {"failed_agents": failed}
        else:
            assert (done.status, done.stderr) == (0, "")
        return snapshot["agents"]

    def reading(self, *more):
        [reading] = self.measure(*more).values()
        return reading

    def retain(self, kind="codex", **changes):
        """Have a probe retained at its trust dialog, and return the reading."""
        self.configure(entry(kind, **changes))
        self.install(kind, dialog="trust")
        reading = self.reading()
        self.install(kind)
        assert codes(reading) == ["PP611"]
        return reading

    def hang(self):
        """Have Codex stay at its first screen. Returns the flags that give up on it at once."""
        self.install(start="hang")
        self.once(
            lambda call: any("process" in note for note in self.notes),
            lambda: self.server.wait_for(lambda: self.probe.get().get("agent")),
        )
        return ["--startup-timeout", "0"]

    def finish_starting(self):
        os.kill(self.probe.processes()["foreground_processes"][0]["pid"], signal.SIGUSR1)

    def answer(self):
        """Trust the folder, as the user would."""
        kind, pane = self.gate_row["kind"], self.probe
        keys = ["down", "enter"] if kind == "claude" else ["enter"]
        self.press_at_dialog(pane, *keys)
        self.server.wait_for(lambda: "Trust this" not in pane.screen())
        self.server.wait_for(lambda: pane.agent()["agent_status"] in ("idle", "done"))
        self.tap.calls.clear()

    def resolve(self, *more, agent=None):
        """Run `resolve-probe`, which must send nothing."""
        sent = self.tap.inputs
        done = self.run("resolve-probe", "--agent", agent or self.gate_row["agent"], *more)
        assert self.tap.inputs == sent
        return done

    def probe_preserved(self, *more):
        """Run `resolve-probe`, assert that it failed and changed nothing, and return the run."""
        return self.refused(lambda: self.resolve(*more), self.gate.read_bytes)

    def probe_closed(self):
        """Run `resolve-probe`, assert that it finished the job, and return the receipt."""
        receipt = self.resolve().result
        assert (receipt["status"], self.panes, self.notes) == ("closed", [], [])
        assert receipt == self.gate_row
        return receipt

    def is_ready(self, call):
        """Whether the probe has started, and this call begins the last look before its input."""
        return [note["phase"] for note in self.notes] == ["cleanup"]

    def is_after_enter(self, call):
        return call.method == "pane.get" and "enter" in self.sent

    def is_after_escape(self, call):
        return call.method == "pane.get" and "esc" in self.sent

    def block_the_gate(self):
        """Put a folder where the writer makes its draft, and return it."""
        obstacle = Path(f"{self.gate}.paneproof.tmp")
        obstacle.mkdir(parents=True)
        return obstacle

    def editing_gate(self):
        return editing(self.gate)

    @property
    def probe(self):
        """The one open pane."""
        [pane_id] = self.panes
        return self.pane(pane_id)

    @property
    def gate_rows(self):
        gate = load(self.gate) if self.gate.exists() else {"schema_version": 3, "records": []}
        return valid("probes", gate)["records"]

    @property
    def gate_row(self):
        return self.gate_rows[-1]

    @property
    def notes(self):
        """What `measure` has noted of probes that it launched and that have no row yet."""
        return [load(path) for path in Path(f"{self.state}.paneproof/probes").glob("*.json")]

    def assert_nothing_left(self):
        assert (self.panes, self.gate_rows, self.notes) == ([], [], [])
        assert self.server.call("agent.list")["agents"] == []

    def assert_retained(self, phase):
        assert (self.gate_row["status"], self.gate_row["phase"]) == ("pending", phase)
        assert (self.panes, self.notes) == ([self.gate_row["pane_id"]], [])
