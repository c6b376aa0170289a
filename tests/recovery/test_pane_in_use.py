"""A pane that holds work, or that is not the dispatch's own, is preserved."""

import json
import os

import psutil
import pytest

from paneproof.host import processes
from rig.marks import either_herdr
from scene import editing, run
from scene.worker import WORDING, Worker


def await_process(scene, name):
    """Wait until the pane's shell is, or has in its session or below it, a process of this name."""
    shell = psutil.Process(scene.worker.shell_pid)

    def find():
        for each in psutil.process_iter(["name"]):
            if each.info["name"] == name and shell.pid in (each.ppid(), _session(each.pid)):
                return each
        return None

    return scene.server.wait_for(find)


def _session(pid):
    try:
        return os.getsid(pid)
    except ProcessLookupError:
        return None


@either_herdr
@pytest.mark.parametrize(
    "job",
    [
        "sleep 600 &",
        "nohup sleep 600 >/dev/null 2>&1 &",
        "sleep 600 & disown",
        "(sleep 600 &)",
        "set +m; perl -MPOSIX -e 'setsid; exec qw(sleep 600)' & set -m",
    ],
    ids=["background", "nohup", "disowned", "orphaned", "own-session"],
)
def test_a_job_that_neither_herdr_nor_the_screen_shows(stage, server, job):
    scene = stage(server, rc=f"set -m; {job}")
    scene.fail()
    process = await_process(scene, "sleep")
    done = scene.preserved()
    assert done.codes == ["PP515"]
    assert f"sleep (pid {process.pid})" in done.error["message"]
    process.kill()
    scene.server.wait_for(lambda: scene.reconcile("--dry-run").status == 0)


@pytest.mark.parametrize("job", ["(cd /; read -t 600 <> <(:)) &", "(cd /; while :; do :; done) &"])
def test_a_subshell_is_no_prompt_helper(stage, job):
    scene = stage(rc=f"set -m; {job}")
    scene.fail()
    assert scene.preserved().codes == ["PP515"]


def gitstatus(tmp_path, arguments):
    """Start-up text for a daemon under a second zsh that init has adopted."""
    os.mkfifo(requests := tmp_path / "requests")
    daemon = f"(exec -a /opt/gitstatusd-linux-x86_64 perl -e '<STDIN>' -- {arguments})"
    return f"( (cd /; {daemon} <>{requests}; :) &! )"


def test_gitstatusd_under_an_adopted_zsh_is_no_work(stage, tmp_path):
    scene = stage(shell="zsh", rc=gitstatus(tmp_path, "-G v1.5.4 -s -1 -t 4"))
    scene.fail()
    await_process(scene, "perl")
    proofs = scene.reconcile("--dry-run").result["proofs"]
    [facts] = [each["facts"] for each in proofs if each["obligation"] == "nothing_else_is_alive"]
    assert len(facts["helpers"]) == 2
    scene.closed()


def test_the_name_of_a_helper_is_not_enough(stage, tmp_path):
    scene = stage(shell="zsh", rc=gitstatus(tmp_path, "build"))
    scene.fail()
    await_process(scene, "perl")
    assert scene.preserved().codes == ["PP515"]


def started(scene):
    """A worker whose Codex is still starting, with the whole prompt in its composer."""
    scene.install("codex", start="hang")
    worker = Worker(scene)
    worker.compose(WORDING, "")
    worker.start_codex()
    worker.paste(worker.text)
    worker.await_text("prompt_hash")
    return worker


def test_a_codex_that_still_holds_the_prompt(stage):
    scene = stage()
    scene.enrol(started(scene))
    assert scene.preserved().codes == ["PP303", "PP506", "PP506", "PP513"]


def test_a_stopped_codex_that_herdr_has_forgotten(stage):
    scene = stage()
    worker = started(scene)
    worker.press("ctrl+z")
    worker.await_text("Stopped")
    scene.server.wait_for(lambda: worker.agent() is None)
    scene.enrol(worker)
    done = scene.preserved()
    assert done.codes == ["PP303", "PP506", "PP515"]
    assert f"codex (pid {worker.codex['pid']}, stopped)" in done.error["message"]


def test_a_verified_process_that_lives_on_elsewhere(scene):
    with scene.editing_dispatch() as dispatch, editing(scene.bootstrap) as bootstrap:
        dispatch["context_before_send"]["tier"]["verified"]["pid"] = os.getpid()
        bootstrap["origins"][0]["process"]["pid"] = os.getpid()
    assert scene.preserved().codes == ["PP506"]


def test_a_new_process_with_codexs_old_pid_is_no_obstacle(scene):
    later = scene.server.open().pid
    with scene.editing_dispatch() as dispatch, editing(scene.bootstrap) as bootstrap:
        dispatch["context_before_send"]["tier"]["verified"]["pid"] = later
        bootstrap["origins"][0]["process"]["pid"] = later
    # A snapshot from between the two starts; the allowance for a file's time is one second.
    starts = [each.started for each in processes.table(None, [scene.worker.shell_pid, later])]
    os.utime(scene.worker.snapshot, (sum(starts) / 2 - 1,) * 2)
    scene.closed()


def test_a_program_in_the_foreground(scene):
    scene.worker.submit("sleep 600")
    await_process(scene, "sleep")
    assert scene.preserved().codes == ["PP513", "PP521"]


@pytest.mark.parametrize("program", ["sleep 600", "bash wait.sh"])
def test_a_program_that_took_the_shells_place_without_a_trace(stage, program):
    scene = stage(shell="zsh", rc=f"TRAPUSR1() {{ exec {program} }}")
    worker = scene.fail()
    (scene.server.project / "wait.sh").write_text("read line\n")
    shell = psutil.Process(worker.shell_pid)
    scene.signal_shell()
    scene.server.wait_for(lambda: shell.cmdline() == program.split())
    assert scene.preserved().codes == ["PP514"]


@either_herdr
@pytest.mark.parametrize("text", ["git push", "7"])
def test_a_half_typed_command_until_it_is_erased(stage, server, text):
    scene = stage(server)
    worker = scene.fail()
    worker.paste(text)
    worker.await_text(f"$ {text}")
    assert scene.preserved().codes == ["PP521"]
    worker.press("ctrl+u")
    worker.await_prompt()
    scene.closed()


def test_a_command_run_after_the_snapshot(scene):
    scene.worker.run("true")
    assert scene.preserved().codes == ["PP521"]


def test_a_cleared_screen(scene):
    scene.worker.run("clear")
    assert scene.preserved().codes == ["PP521"]


def test_an_empty_read(scene):
    def emptied(call, reply):
        reply = json.loads(reply)
        reply["result"].get("read", {})["text"] = ""
        return json.dumps(reply).encode() + b"\n"

    scene.tap.after = emptied
    done = scene.preserved()
    assert (done.codes, done.error["error"]) == (["PP520"], "herdr_error")
    # The same rule can refuse a tmux pane, so the code is the recovery's and not the rule's.
    assert run("explain", "PP520", "--format=json").result["error"] == "usage_error"


def test_the_workers_name_in_another_pane(scene):
    scene.install("codex")
    scene.server.open().call("agent.start", name=scene.worker.name, kind="codex")
    assert scene.preserved().codes == ["PP506"]


def test_another_agents_session_in_the_pane(scene):
    session = {"source": "herdr:claude", "agent": "claude", "agent_session_id": "s-1"}
    scene.worker.call("pane.report_agent_session", **session)
    assert scene.preserved().codes == ["PP506"]


@either_herdr
def test_the_same_pane_id_after_a_restart(stage, server):
    scene = stage(server)
    worker = scene.fail()
    scene.server.restart()
    worker.await_prompt()
    assert scene.preserved().codes == ["PP511"]


def test_a_shell_that_is_younger_than_the_snapshot(scene):
    os.utime(scene.worker.snapshot, (1, 1))
    assert scene.preserved().codes == ["PP512"]


@either_herdr
def test_a_pane_that_was_moved(stage, server):
    scene = stage(server)
    scene.fail().call("pane.move", destination={"type": "new_workspace"})
    assert scene.preserved().codes == ["PP503"]


def test_the_callers_own_pane(scene, monkeypatch):
    monkeypatch.setenv("HERDR_PANE_ID", scene.worker.id)
    assert scene.preserved().codes == ["PP504"]


def test_the_last_pane_of_a_worktree_groups_parent(stage):
    scene = stage()
    workspace = scene.fail().get()["workspace_id"]
    scene.server.call("worktree.create", workspace_id=workspace, branch="side")
    assert scene.preserved().codes == ["PP505"]


def test_a_pane_that_vanished_before_the_first_proof(scene):
    scene.worker.close()
    assert scene.preserved().codes == ["PP501"]


@pytest.mark.parametrize("begun", [False, True], ids=["fresh", "begun"])
@pytest.mark.parametrize(("panes", "codes"), [(0, ["PP502"]), (1, ["PP511"])])
def test_another_herdr_session(scene, stage, begun, panes, codes):
    if begun:
        scene.begin()
    other = stage()
    for _ in range(panes):
        other.server.open()
    assert scene.preserved().codes == codes
    assert other.tap.closes == []
