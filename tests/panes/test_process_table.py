"""Work that only the process table shows, and processes that merely look like work."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from paneproof.executor import protocol
from paneproof.host import linux, processes
from rig import DONE, Tmux, lives, use
from rig.marks import CLAUDE, needs_claude
from scene import editing, printed, run, summary

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It stages with Linux's tools")
HERE = Path(__file__).parent


@contextmanager
def outsider(pane, *command, stream="stdout", **options):
    """A process in a session of its own, with the pane's terminal as one standard stream."""
    terminal = os.open(f"/proc/{pane.pid}/fd/0", os.O_RDWR | os.O_NOCTTY)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | {stream: terminal}
    with subprocess.Popen(command, start_new_session=True, **streams, **options) as process:
        os.close(terminal)
        try:
            yield process
        finally:
            process.kill()


def test_a_job_that_left_the_session_with_the_terminal_keeps_that_pane_only(desk):
    detach = "setsid -f sleep 600"
    writes, silent = desk.shell(detach), desk.shell(f"{detach} <&- >&- 2>&-")
    codes, reasons = desk.pane_preserved(writes)
    assert (codes, "(pid " in reasons) == (["PP515"], True)
    desk.pane_closed(silent)


@pytest.mark.parametrize("stream", ["stdin", "stdout", "stderr"])
def test_any_standard_stream_ties_a_process_to_the_pane(tmux, stream):
    pane = tmux.shell()
    with outsider(pane, "sleep", "600", stream=stream) as job:
        assert tmux.pane_preserved(pane) == (["PP515"], f"It also holds sleep (pid {job.pid}).")
    tmux.pane_closed(pane)


def test_the_last_glance_sees_a_new_user_of_the_terminal(desk, monkeypatch, request):
    pane, glance, jobs = desk.shell(), protocol.are_unchanged, []

    def start_a_job_first(looks):
        if not jobs:
            jobs.append(staging := outsider(pane, "sleep", "600"))
            staging.__enter__()
            request.addfinalizer(lambda: staging.__exit__(None, None, None))
        return glance(looks)

    monkeypatch.setattr(protocol, "are_unchanged", start_a_job_first)
    [result] = printed(run("close", pane.id), "panes")
    assert (summary(result), len(jobs), pane.is_open) == (("preserved", "PP515"), 1, True)


def test_an_agents_daemon_may_have_the_terminal_open(tmux):
    pane = tmux.shell()
    (tmux.server.project / "app-server").write_text("import time; time.sleep(600)")
    daemon = "codex", "app-server", "--listen", "--managed-daemon"
    with outsider(pane, *daemon, stream="stderr", executable=sys.executable) as process:
        assert process.pid in [each.pid for each in processes.table(pane.pid)]
        tmux.pane_closed(pane)
        assert lives(process.pid)


def test_neither_we_nor_the_multiplexer_are_tied_by_the_terminal(tmux, monkeypatch):
    pane, real = tmux.shell(), linux.open_terminals
    ours = dict.fromkeys((os.getpid(), psutil.Process(pane.pid).ppid()), real([pane.pid])[pane.pid])
    monkeypatch.setattr(linux, "open_terminals", lambda pids: real(pids) | ours)
    assert [each.pid for each in processes.table(pane.pid)] == [pane.pid]


def test_a_kernel_that_lists_no_children_still_shows_a_detached_one(tmux, monkeypatch):
    pane = tmux.shell("(setsid sleep 600 <&- >&- 2>&-; :) &")
    job = tmux.await_process(pane, "sleep")
    monkeypatch.setattr(linux, "_lists_children", lambda: False)
    monkeypatch.setattr(processes, "_CENSUS_SECONDS", 0)
    assert f"sleep (pid {job.pid})" in tmux.pane_preserved(pane)[1]


@pytest.mark.parametrize("hidepid", [1, 2])
def test_a_job_that_proc_hides_keeps_its_own_pane_and_no_other(hidepid):
    private = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("Only root can stage another user's /proc")
    # The user may read any file, so that it can run this Python. That shows it no process.
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    user += " --inh-caps +dac_read_search --ambient-caps +dac_read_search"
    script = (
        f'mount -t tmpfs none /mnt && mount -o remount,hidepid={hidepid} /proc && exec {user} "$@"'
    )
    command = [*private, "sh", "-c", script, "sh", sys.executable, HERE / "hidden_jobs.py", "/mnt"]
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(HERE.parent), "TMPDIR": "/mnt"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert {name: summary(each) for name, each in results.items()} == {
        "idle": ("closable",),
        "child": ("preserved", "PP515"),
        "orphan": ("preserved", "PP515"),
    }
    assert "a process that cannot be read (pid" in results["orphan"]["refusals"][0]["message"]


@pytest.mark.parametrize("shows_all", [True, False])
def test_once_ids_have_wrapped_every_hidden_process_is_still_found(
    tmp_path, monkeypatch, shows_all
):
    job = subprocess.Popen(["sleep", "600"])
    (tmp_path / "user").mkdir()
    (tmp_path / "cgroup.procs").write_text("1\n" if shows_all else "")
    (tmp_path / "user/cgroup.procs").write_text(f"{os.getpid()}\n")
    exists, hidden = os.path.exists, linux._Hidden()
    ours = {f"/proc/{os.getpid()}", f"/proc/{job.pid}"}
    monkeypatch.setattr(linux, "_CONTROL_GROUPS", str(tmp_path))
    monkeypatch.setattr(os.path, "exists", lambda path: path not in ours and exists(path))
    hidden._last_id = 1 << 22
    found = hidden.beside(set())
    job.kill()
    job.wait()
    # Only the trial of every id can find the job, which these groups leave out.
    assert (os.getpid() in found, job.pid in found) == (True, not shows_all)


def test_another_agent_is_preserved_under_its_own_name_with_its_memory(tmux):
    (gemini := tmux.server.bin / "gemini").write_text(f"#!{sys.executable}\ninput('ready')")
    gemini.chmod(0o755)
    pane = tmux.shell()
    pane.submit("gemini --api-key hunter2")
    pane.await_text("ready")
    result, process = tmux.checked(pane), tmux.await_process(pane, "gemini")
    reason = f"It is running an agent that paneproof does not know, gemini (pid {process.pid})."
    assert (result["occupant"], tmux.pane_preserved(pane)) == ("gemini", (["PP513"], reason))
    assert result["memory_bytes"] > process.memory_info().rss / 2


def test_a_shim_is_looked_through_unless_it_has_more_to_run_or_has_changed(tmux):
    real, panes = shlex.quote(shutil.which("bash")), {}
    for name, rest in {"plain": "", "more": "make deploy\n", "edited": "make deploy\n"}.items():
        (shim := tmux.server.home / name / "claude").parent.mkdir()
        shim.write_text(f'#!/bin/sh\nexport A=1\n{real} "$@"\n{rest}')
        shim.chmod(0o755)
        panes[name] = tmux.shell()
    time.sleep(0.05)  # A script that is written in the tick of its start counts as changed.
    for name, pane in panes.items():
        pane.run(f"{name}/claude")
    shim.write_text(f'#!/bin/sh\n{real} "$@"\n')
    assert tmux.pane_preserved(panes["more"])[0] == ["PP513"]
    assert tmux.pane_preserved(panes["edited"])[0] == ["PP513"]
    tmux.pane_closed(panes["plain"])


@pytest.mark.real
@needs_claude
def test_an_mcp_servers_job_is_work_but_its_worker_and_a_shim_are_not(stage):
    desk = stage(Tmux, claude=CLAUDE)
    server, line = desk.server, shlex.join([sys.executable, "-IS", str(HERE / "job_server.py")])
    with editing(server.home / ".claude.json") as config:
        config["mcpServers"] = {"jobs": {"command": "npx", "args": ["--offline", "-c", line]}}
    (shim := server.bin / "claude").unlink()
    shim.write_text(f'#!/bin/sh\n{shlex.quote(str(CLAUDE))} "$@"\n')
    shim.chmod(0o755)
    pane = server.open(cwd=server.project)
    pane.launch("claude", "--permission-mode", "manual", "--allowedTools", "mcp__jobs__build")
    worker = desk.await_process(pane, "cat")
    pane.ask("Are you there?")
    pane.await_text(DONE)
    server.backend.script("Build it", use("mcp__jobs__build"))
    server.wait_for(lambda: time.time() - worker.create_time() > 7)
    pane.ask("Build it")
    job = desk.await_process(pane, "sleep")
    server.wait_for(lambda: set(summary(desk.checked(pane))[1:]) <= {"PP515"})
    assert desk.pane_preserved(pane) == (["PP515"], f"It also holds sleep (pid {job.pid}).")
    job.kill()
    server.await_end(job)
    desk.pane_closed(pane)
    assert not lives(worker.pid)
