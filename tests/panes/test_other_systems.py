"""macOS is played on Linux, as its sources describe it. A check that cannot run there refuses."""

import contextlib
import errno
import fcntl
import os
import shutil
import sys

import psutil
import pytest

from paneproof import PaneproofError
from paneproof.host import processes, terminals, writer
from rig import Tmux
from scene import summary

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("lsof"), reason="It needs Linux, and lsof"
)

# As Powerlevel10k's worker: an orphaned fork in the root folder, which answers through a pipe.
WORKER = "exec {answers}< <(cd /; exec </dev/null; (zmodload zsh/zselect; zselect -t 60000; :) &)"


class _System:
    """Stands in for `sys` in one module, so that the tests and their libraries keep Linux."""

    def __init__(self, platform):
        self.platform = platform


def play(monkeypatch, platform):
    monkeypatch.setattr(processes, "sys", _System(platform))


@pytest.fixture
def macos(monkeypatch):
    """There psutil calls a session leader sleeping, and any other sleeping process running."""
    status = psutil.Process.status

    def wrong_status(process):
        if (true := status(process)) not in (psutil.STATUS_SLEEPING, psutil.STATUS_RUNNING):
            return true
        is_leader = os.getsid(process.pid) == process.pid
        return psutil.STATUS_SLEEPING if is_leader else psutil.STATUS_RUNNING

    monkeypatch.setattr(psutil.Process, "status", wrong_status)
    monkeypatch.setattr(psutil.Process, "terminal", lambda _: None)  # Its map is out of date.
    play(monkeypatch, "darwin")


def without(program, tmux, monkeypatch):
    (folder := tmux.root / "broken").mkdir()
    (folder / program).write_text("#!/bin/sh\nexit 2\n")
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_a_shell_with_a_prompt_helper_closes(stage, macos, monkeypatch):
    tmux = stage(Tmux, shell="zsh", rc=WORKER)
    first, second = tmux.shell(), tmux.shell()
    assert len(processes.table(first.pid)) == 2
    tmux.pane_closed(first)
    without("lsof", tmux, monkeypatch)
    assert "PP510" in tmux.pane_preserved(second)[0]


@pytest.mark.parametrize(
    ("line", "code"),
    [("sleep 600 &", "PP515"), ("setsid -f sleep 600", "PP515"), ("read answer", "PP516")],
)
def test_work_is_still_seen(tmux, macos, line, code):
    pane = tmux.shell()
    pane.submit(line)
    tmux.server.wait_for(lambda: summary(tmux.checked(pane)) == ("preserved", code))


def test_a_busy_session_leader_is_not_taken_for_sleeping(tmux, macos):
    pane = tmux.shell()
    pane.submit("stty -icanon; printf '\\n$ '; while :; do :; done")
    pane.await_screen(lambda screen: screen.endswith("done\n\n$"))
    codes, reasons = tmux.pane_preserved(pane)
    assert (codes, "is not at rest" in reasons) == (["PP516"], True)


def test_lsof_is_found_outside_the_path_that_cron_gives(tmux, macos, monkeypatch):
    pane = tmux.shell()
    monkeypatch.setenv("PATH", str(tmux.server.bin))
    assert [each.pid for each in processes.table(pane.pid)] == [pane.pid]


def test_a_system_error_of_psutils_is_an_unreadable_process(tmux, macos, monkeypatch):
    idle, busy = tmux.shell(), tmux.shell("sleep 600 &")
    job = tmux.await_process(busy, "sleep")

    def failing_for_the_job(read):
        def failing(process):
            if process.pid == job.pid:
                raise SystemError("returned a result with an exception set")
            return read(process)

        return failing

    with monkeypatch.context() as patch:  # The rig reads environments as it cleans up.
        patch.setattr(psutil.Process, "cmdline", failing_for_the_job(psutil.Process.cmdline))
        patch.setattr(psutil.Process, "environ", failing_for_the_job(psutil.Process.environ))
        with pytest.raises(PermissionError):
            processes.environment(job.pid)
        assert tmux.sweep() == {idle.id: ("closed",), busy.id: ("preserved", "PP515")}


def test_a_hidden_environment_is_not_an_empty_one(macos, monkeypatch):
    assert "PATH" in processes.environment(os.getpid())
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    with pytest.raises(PermissionError):
        processes.environment(os.getpid())


def test_an_agent_is_known_by_its_command_line_whatever_its_name(tmux, macos, monkeypatch):
    pane = tmux.shell()
    pane.launch("codex")
    agent, name = tmux.await_process(pane, "codex"), psutil.Process.name
    cut = {agent.pid: "codex-aarch64-a"}
    monkeypatch.setattr(psutil.Process, "name", lambda self: cut.get(self.pid) or name(self))
    assert tmux.checked(pane)["occupant"] == "codex"


def test_without_ps_nothing_is_proved(tmux, macos, monkeypatch):
    pane = tmux.shell()
    without("ps", tmux, monkeypatch)
    assert "PP510" in tmux.pane_preserved(pane)[0]


def test_any_other_system_is_refused_by_name(tmux, monkeypatch):
    pane = tmux.shell()
    play(monkeypatch, "freebsd14")
    codes, reasons = tmux.pane_preserved(pane)
    assert (codes, "not freebsd14" in reasons) == (["PP510"], True)


def test_where_no_key_moves_a_terminals_time_nothing_is_due(tmux, monkeypatch):
    pane = tmux.shell()
    monkeypatch.setattr(terminals, "_shows_keys", lambda: False)
    assert tmux.sweep() == {pane.id: ("preserved", "PP821")}
    tmux.pane_closed(pane)


@pytest.mark.parametrize(("error", "is_written"), [(errno.ENOTSUP, True), (errno.EIO, False)])
def test_a_write_is_synced_to_the_disk_itself(tmp_path, monkeypatch, error, is_written):
    asked = []

    def full_sync(descriptor, command):
        asked.append(command)
        raise OSError(error, os.strerror(error))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    with contextlib.suppress(PaneproofError):
        writer.write(str(path := tmp_path / "file"), b"kept")
    assert (asked, path.exists()) == ([51, 51] if is_written else [51], is_written)
