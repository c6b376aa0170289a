"""However a run ends, each probe is closed on proof or has a name that `status` gives."""

import signal
import subprocess
import sys

import pytest

from paneproof.agents.probed import Probed
from scene import killed
from scene.base import refusal
from scene.probes import entry

LOOK = [
    "after herdr pane.get",
    "after herdr agent.list",
    "after herdr pane.process_info",
    "after herdr pane.read",
]


def named_by_status(lab):
    return [item["id"] for item in lab.run("status").result]


# What `resolve-probe` says afterwards: nothing is left to resolve, it closes, or it refuses.
@pytest.mark.parametrize(
    ("moment", "shows", "then"),
    [
        *((each, None, None) for each in ("before write 1", "before write 2")),
        ("after herdr ping", None, []),
        *(
            (each, "$", ["PP620"])
            for each in ("after herdr workspace.create", *LOOK, "before write 3", "before write 4")
        ),
        *(
            (each, "Ask Codex", ["PP506", "PP513", "PP620"])
            for each in ("after herdr agent.start", "before write 5")
        ),
        ("before write 6", "Ask Codex", []),
        ("after herdr pane.send_input", "/statusline", ["PP613"]),
        ("after herdr pane.send_keys", "esc close", ["PP612"]),
        ("before write 7", "Ask Codex", []),
        ("after herdr pane.close", None, []),
        ("before write 8", None, None),
    ],
)
def test_a_killed_measure_leaves_no_probe_without_a_name(lab, impatient, moment, shows, then):
    assert killed(moment, *lab.arguments("measure", *lab.measure_flags))
    if then is None:
        lab.assert_nothing_left()
        return
    if shows:
        lab.probe.await_text(shows)
        lab.server.wait_for(lambda: shows == "$" or lab.probe.get().get("agent"))
    [name] = named_by_status(lab)
    assert lab.reading()["error"]["details"]["agent"] == name
    done = lab.resolve(agent=name)
    if then:
        assert (done.codes, lab.tap.closes) == (then, [])
        lab.probe.close()
        done = lab.resolve(agent=name)
    assert done.result["status"] == "closed"
    assert (lab.panes, named_by_status(lab)) == ([], [])


@pytest.mark.parametrize("moment", ["before write 6", "before write 7"], ids=["gate", "state"])
def test_a_measure_killed_while_it_retains_loses_no_gate(lab, moment):
    lab.install(dialog="trust")
    assert killed(moment, *lab.arguments("measure", *lab.measure_flags))
    [name] = named_by_status(lab)
    assert lab.resolve(agent=name).codes == ["PP611"]
    lab.assert_retained("startup")


@pytest.mark.parametrize(
    "moment",
    [*LOOK, "before write 1", "before write 2", "after herdr pane.close", "before write 3"],
)
def test_a_killed_resolve_keeps_the_gate_and_the_next_run_finishes(retained, moment):
    retained.probe.report_session("first")
    shell = retained.probe.processes()["shell_pid"]
    assert killed(
        moment, *retained.arguments("resolve-probe", "--agent", retained.gate_row["agent"])
    )
    assert retained.gate_row["status"] == "pending"
    if retained.tap.closes:
        retained.server.await_end(shell, retained.gate_row["process"]["pid"])
    assert retained.probe_closed()["startup_native"]["value"] == "first"
    assert (len(retained.tap.closes), retained.tap.inputs) == (1, [])


def interrupt(lab, number, when, close_fails=False):
    """Signal a `measure` twice, at the first call that meets `when`. Returns its stderr."""
    command = [
        sys.executable,
        "-m",
        "paneproof",
        *map(str, lab.arguments("measure", *lab.measure_flags)),
    ]
    signals = [number, number]

    def hook(call):
        if signals and when(call):
            child.send_signal(signals.pop())
        return refusal() if close_fails and call.method == "pane.close" else None

    lab.tap.before = hook
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT, and under nohup SIGHUP too.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as child:
        stdout, stderr = child.communicate(timeout=120)
    assert (child.returncode, stdout, lab.state.exists()) == (130, "", False), stderr
    assert "Traceback" not in stderr
    return stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("after", ["workspace.create", "agent.start", "pane.send_input"])
def test_an_interrupt_closes_each_probe_first(lab, number, after):
    lab.configure(entry("codex"), entry("claude"))
    interrupt(lab, number, lambda call: lab.calls(after))
    lab.assert_nothing_left()


def test_an_interrupt_with_a_failed_close_writes_the_gate_and_names_the_probe(lab):
    stderr = interrupt(lab, signal.SIGINT, lab.is_after_enter, close_fails=True)
    lab.assert_retained("cleanup")
    assert f"--agent {lab.gate_row['agent']}" in stderr


def test_an_interrupt_goes_on_when_no_gate_can_be_written_and_says_so(lab):
    lab.block_the_gate()
    stderr = interrupt(lab, signal.SIGINT, lab.is_after_enter, close_fails=True)
    assert "No gate was saved" in stderr
    assert len(lab.panes) == 1


@pytest.mark.parametrize("close_fails", [False, True])
def test_a_bug_in_a_worker_thread_goes_on_once_its_pane_is_seen_to(lab, monkeypatch, close_fails):
    monkeypatch.setattr(Probed, "read_usage", lambda agent, text: 1 / 0)
    lab.refuse("pane.close" if close_fails else None)
    with pytest.raises(ZeroDivisionError):
        lab.measure()
    if close_fails:
        lab.assert_retained("cleanup")
    else:
        lab.assert_nothing_left()
