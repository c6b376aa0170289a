"""A Herdr with agents to probe, and the words that a test needs to act on a probe's pane."""

import json
import os
import signal
from pathlib import Path

from paneproof import schema
from paneproof.jobs.starters import STARTERS
from paneproof.observe import processes
from paneproof.sandbox import Tap, install_agent
from rig import Pane
from scene import editing, load, run, save

DATA = Path(__file__).parent / "data"
KINDS = list(STARTERS)


def screen(name):
    """A recording of a real agent."""
    return (DATA / "screens" / f"{name}.ansi").read_bytes().decode()


def entry(kind, **changes):
    return STARTERS[kind] | changes


def codes(reading):
    return sorted(each["code"] for each in reading["error"]["details"].get("refusals", []))


def refusal(code="internal_error"):
    """What Herdr sends when it turns a call down."""
    return json.dumps({"id": "", "error": {"code": code, "message": "no"}}).encode() + b"\n"


class ProbePane(Pane):
    """A pane that the command made."""

    def __init__(self, server, pane_id):
        self.server, self.id = server, pane_id

    def type(self, text):
        self.paste(text)
        self.await_text(text)

    def report_session(self, value, kind="codex"):
        how = {"source": f"herdr:{kind}", "agent": kind, "agent_session_id": value}
        self.call("pane.report_agent_session", **how)

    def end_agent(self):
        """Returns the agent's record and process as they were."""
        agent, [process] = self.agent(), self.processes()["foreground_processes"]
        os.kill(process["pid"], signal.SIGKILL)
        self.server.wait_for(lambda: self.agent() is None)
        return agent, process

    def replace_agent(self):
        """Another process, with the same name and arguments."""
        agent, process = self.end_agent()
        install_agent(self.server.bin, agent["agent"])
        self.start(agent["agent"], *process["argv"][1:], name=agent["name"])


class Lab:
    """When a lab closes, its files must be valid and no dialog may have got a key of ours."""

    def __init__(self, server, root):
        self.server, self.root = server, root
        self.config, self.state = root / "config.json", root / "state" / "state.json"
        self.gate = Path(f"{self.state}.probes.json")
        self.tap = Tap(server.socket, server.socket.with_name("tap"))
        self.is_real = getattr(server, "backend", None) is not None
        self.flags = [] if self.is_real else ["--composer-settle", "0.05"]
        self._answers = 0
        for kind in () if self.is_real else KINDS:
            self.install(kind)
        self.configure(entry("codex"))

    def __enter__(self):
        self.tap.__enter__()
        return self

    def __exit__(self, *_):
        self.tap.__exit__()
        at_dialogs = [each for kind in KINDS for each in self.received(kind) if each[0] == "dialog"]
        assert len(at_dialogs) == self._answers, at_dialogs
        assert all(schema.is_valid("launch", note) for note in self.notes)

    def install(self, kind="codex", **behaviour):
        install_agent(self.server.bin, kind, **behaviour)

    def configure(self, *entries):
        save(self.config, {"schema_version": 7, "worker_kinds": entries})

    def arguments(self, command, *more):
        return [command, "--state", self.state, "--config", self.config, *more]

    def run(self, command, *more):
        return run(*self.arguments(command, *more))

    def measure(self, *more):
        """The readings, by worker kind. The exit status and stderr must agree with them."""
        done = self.run("measure", *self.flags, *more)
        assert done.stdout, done.stderr
        snapshot = json.loads(done.stdout)
        assert schema.is_valid("usage", snapshot), snapshot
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
            lambda: self.server.wait_for(lambda: self.pane.get().get("agent")),
        )
        return ["--startup-timeout", "0"]

    def finish_starting(self):
        os.kill(self.pane.processes()["foreground_processes"][0]["pid"], signal.SIGUSR1)

    def answer(self):
        """Trust the folder, as the user would."""
        kind, pane = self.row["kind"], self.pane
        keys = ["down", "enter"] if kind == "claude" else ["enter"]
        self._answers += len(keys)
        pane.press(*keys)
        self.server.wait_for(lambda: "Trust this" not in pane.screen())
        self.server.wait_for(lambda: pane.agent()["agent_status"] in ("idle", "done"))
        self.tap.calls.clear()

    def resolve(self, *more, agent=None):
        """Run `resolve-probe`, which must send nothing."""
        sent = self.tap.inputs
        done = self.run("resolve-probe", "--agent", agent or self.row["agent"], *more)
        assert self.tap.inputs == sent
        return done

    def preserved(self, *more):
        """Run `resolve-probe`, assert that it failed and changed nothing, and return the run."""
        gate, closes = self.gate.read_bytes(), self.tap.closes
        done = self.resolve(*more)
        assert done.error
        assert (done.stdout, self.gate.read_bytes(), self.tap.closes) == ("", gate, closes)
        return done

    def closed(self):
        """Run `resolve-probe`, assert that it finished the job, and return the receipt."""
        receipt = self.resolve().result
        assert (receipt["status"], self.panes, self.notes) == ("closed", [], [])
        assert receipt == self.row
        return receipt

    def once(self, condition, action):
        """Act before the first call that meets the condition."""

        def hook(call):
            if condition(call):
                self.tap.before = None
                action()

        self.tap.before = hook

    def refuse(self, method):
        self.tap.before = lambda call: refusal() if call.method == method else None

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

    def close_by_hand(self):
        info = self.pane.processes()
        self.pane.call("pane.close")
        self.await_end(info["shell_pid"], *(each["pid"] for each in info["foreground_processes"]))

    def await_end(self, *pids):
        self.server.wait_for(lambda: processes.table(None, pids) == ())

    def editing_gate(self):
        return editing(self.gate)

    def received(self, kind="codex"):
        """What the stand-in agents got, as (screen, data)."""
        return ProbePane(self.server, None).inputs(kind)

    @property
    def sent(self):
        """The text and keys that the command sent to agents."""
        calls = [call for call in self.tap.inputs if call.method != "agent.start"]
        return [call.params.get("text") or " ".join(call.params["keys"]) for call in calls]

    def calls(self, method):
        return [call.params for call in self.tap.calls if call.method == method]

    @property
    def panes(self):
        return [pane["pane_id"] for pane in self.server.call("pane.list")["panes"]]

    @property
    def pane(self):
        [pane_id] = self.panes
        return ProbePane(self.server, pane_id)

    @property
    def rows(self):
        gate = load(self.gate) if self.gate.exists() else {"schema_version": 3, "records": []}
        assert schema.is_valid("probes", gate), gate
        return gate["records"]

    @property
    def row(self):
        return self.rows[-1]

    @property
    def notes(self):
        return [load(path) for path in Path(f"{self.state}.paneproof/probes").glob("*.json")]

    def assert_nothing_left(self):
        assert (self.panes, self.rows, self.notes) == ([], [], [])
        assert self.server.call("agent.list")["agents"] == []

    def assert_retained(self, phase):
        assert (self.row["status"], self.row["phase"]) == ("pending", phase)
        assert (self.panes, self.notes) == ([self.row["pane_id"]], [])
