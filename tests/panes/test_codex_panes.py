"""`check`, `close` and `restore` on the real Codex, in its own process and through its daemon.

Starting Codex is slow, so each test walks one through several states.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

from rig import DONE, Pane, RealHerdr, Tmux, fail, hang, in_background, lives, say, use
from rig.marks import CODEXES, needs_codex
from scene import run

pytestmark = [pytest.mark.real, needs_codex]
OLDEST, NEWEST = (pick(CODEXES, default=None) for pick in (min, max))
HERDR_SAYS_BUSY = "PP608"
OWN_PROCESS = ["-c", "model_reasoning_effort=high"]
MCP_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    version = request.get("params", {}).get("protocolVersion")
    about = {"protocolVersion": version, "serverInfo": {"name": "notes", "version": "1"}}
    answers = {"initialize": about | {"capabilities": {"tools": {}}}, "tools/list": {"tools": []}}
    answer = answers.get(request["method"])
    body = {"result": answer} if answer else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""


@pytest.fixture
def start(stage):
    """Starts a server with this release of Codex. `config` is added to Codex's own."""

    def start(version, server=Tmux, config="", **options):
        scene = stage(server, codex=CODEXES[version], sign_in="api", **options)
        scene.may_type = True
        with (home_of(scene.server) / "config.toml").open("a") as file:
            file.write(config)
        return scene.server

    return start


def home_of(server):
    return Path(server.env["CODEX_HOME"])


def logs_of(server):
    return sorted(home_of(server).glob("sessions/*/*/*/*.jsonl"), key=lambda log: log.name[-42:])


def daemon_of(server):
    return json.loads((home_of(server) / "app-server-daemon/daemon.pid").read_text())["pid"]


def launch(server, *arguments, cwd=None):
    pane = server.open(cwd=cwd or server.project)
    pane.launch("codex", *arguments)
    return pane


def command(pane, line):
    pane.draft(line)
    pane.press("enter")


def settles(pane, *reasons):
    """Wait until `check` gives exactly these reasons, and return its result.

    A reason is a code, and perhaps some words of a message.
    """
    deadline = time.monotonic() + 20
    while True:
        [result] = json.loads(run("check", pane.id).stdout)
        given = sorted({each["code"] for each in result["refusals"]} - {HERDR_SAYS_BUSY})
        words = " ".join(each["message"] for each in result["refusals"])
        codes = sorted({reason[:5] for reason in reasons})
        verdict = "preserved" if reasons else "closable"
        if (result["verdict"], given) == (verdict, codes) and all(r[6:] in words for r in reasons):
            return result
        assert time.monotonic() < deadline, f"{result}\n{pane.screen()}"
        time.sleep(0.05)


def close(pane):
    settles(pane)
    [result] = run("close", pane.id).result
    assert (result["verdict"], pane.is_open) == ("closed", False)
    return result["receipt"]


def restore(server, receipt):
    restored = run("restore", receipt).result
    return restored, Pane(server, restored["pane_id"])


@pytest.mark.parametrize(
    ("version", "arguments"), [(NEWEST, []), (OLDEST, OWN_PROCESS)], ids=["daemon", "own-process"]
)
def test_each_kind_of_work_has_its_own_reason(start, version, arguments):
    server = start(version)
    model, pane = server.backend, launch(server, *arguments)
    settles(pane)

    model.script("Think", hang())
    pane.ask("Think hard.")
    settles(pane, "PP811 in the middle of a turn")
    pane.draft("And then this.")
    pane.press("tab")
    settles(pane, "PP811 a prompt that waits to be sent")
    pane.press("esc")  # The interruption puts the queued prompt back into the composer.
    settles(pane, "PP613 a draft")
    pane.press("ctrl+u")
    settles(pane)

    model.script("Break", fail(400))
    pane.ask("Break down.")
    pane.await_text("told to fail")
    settles(pane)

    stop = server.root / "stop"
    model.script("Serve", in_background("codex", f"until [ -e {stop} ]; do sleep 0.1; done"))
    pane.ask("Serve the site.")
    # In Codex's own process the command is also one of the pane's.
    settles(pane, "PP812 running in the background", *(["PP515"] if arguments else []))
    pane.press("ctrl+l")
    pane.await_screen(lambda screen: "Serve the site." not in screen)
    ended = time.time()
    stop.touch()
    settles(pane)
    [log] = logs_of(server)
    assert log.stat().st_mtime > ended  # Its idle time counts from the log's last change.

    model.script("Delegate", use("collaboration.spawn_agent", task_name="kid", message="Think on."))
    pane.ask("Delegate it.")
    settles(pane, "PP812 a subagent")
    model.script("Think", say("I have thought."))
    settles(pane)

    model.script("Continue working toward", hang())
    command(pane, "/goal mend the ledger")
    settles(pane, "PP811 a goal")
    pane.press("esc")
    settles(pane, "PP814 a goal")
    command(pane, "/goal clear")
    settles(pane)

    log.rename(aside := log.with_name("aside"))
    settles(pane, "PP817 not on disk")
    aside.rename(log)

    command(pane, "/side What is a ledger?")
    settles(pane, "PP812 a side conversation")
    pane.press("ctrl+_")
    pane.await_text("for side")
    settles(pane, "PP812 a side conversation")


def test_a_conversation_whose_files_were_all_deleted_is_not_taken_for_none(start):
    server = start(NEWEST)
    pane = launch(server)
    pane.ask("Review the ledger.")
    settles(pane)
    for name in ("sessions", "thread-writer-locks"):
        shutil.rmtree(home_of(server) / name)
    assert (run("close", pane.id).status, pane.is_open) == (1, True)


def test_a_codex_that_is_only_an_alias_comes_back(start):
    server = start(NEWEST)
    pane = launch(server)
    pane.ask("Review the ledger.")
    receipt = close(pane)
    with (server.home / ".bashrc").open("a") as rc:
        rc.write("\nalias codex=$(command -v codex); PATH=/usr/bin:/bin\n")
    _, again = restore(server, receipt)
    again.await_composer("codex")
    assert again.ask("Go on.")["prompts"] == ["Review the ledger.", "Go on."]
    settles(again)


def test_a_pane_is_judged_by_its_own_conversation_and_the_daemon_outlives_it(start):
    """Neither the title nor the status row names a conversation here."""
    server = start(OLDEST, config="[tui]\nterminal_title = []\n")
    model, first = server.backend, launch(server)
    first.ask("Review the ledger.")
    second = launch(server)
    model.script("Serve", serve := in_background("codex", "sleep 600"), hang())
    second.ask("Serve the site.")
    settles(second, "PP811 running in the background")
    unused = launch(server)
    daemon = psutil.Process(daemon_of(server))
    below = daemon.children(recursive=True)
    own = set(psutil.Process(first.pid).children(recursive=True)) - {daemon, *below}
    time.sleep(2)  # What the daemon runs for a Codex that is starting ends by itself.
    shared = [daemon, *filter(lives, below)]
    assert daemon.parent() in own
    assert ["sleep", "600"] in [each.cmdline() for each in shared]

    receipts = close(first), close(unused)
    assert not any(map(lives, own))
    assert all(map(lives, shared))
    model.script("Serve", serve, say("It is up."))
    second.await_text("It is up.")

    (_, again), (restored, fresh) = (restore(server, receipt) for receipt in receipts)
    again.await_composer("codex")
    assert again.ask("Go on.")["prompts"] == ["Review the ledger.", "Go on."]
    assert (restored["agent"], restored["conversation"]) == ("codex", None)
    fresh.await_composer("codex")
    assert fresh.ask("Begin.")["prompts"] == ["Begin."]


@pytest.mark.parametrize(
    ("server", "arguments"),
    [(Tmux, [*OWN_PROCESS, "--no-alt-screen"]), (Tmux, []), (RealHerdr, [])],
    ids=["own-process", "daemon", "herdr"],
)
def test_a_closed_codex_comes_back_as_it_was(start, server, arguments):
    config = f"[mcp_servers.notes]\ncommand = {json.dumps(sys.executable)}\n"
    config += f"args = {json.dumps(['-c', MCP_SERVER])}\n"
    server = start(NEWEST, server, config, project="my_app $(é)")
    arguments = ["-m", "gpt-6-luna", "-a", "on-request", "-s", "workspace-write", *arguments]
    pane = server.open(cwd=server.project, command=["codex", *arguments])
    pane.await_composer("codex")
    before = pane.ask("Review the ledger.")
    pane.await_text(DONE)
    below = psutil.Process(pane.pid).children(recursive=True)
    assert any(MCP_SERVER in each.cmdline() for each in below)

    receipt = close(pane)
    if "-c" in arguments:
        assert not any(map(lives, below))
    else:  # The daemon would remember the settings by itself.
        psutil.Process(daemon_of(server)).kill()
    restored, pane = restore(server, receipt)
    assert restored["conversation"] == logs_of(server)[0].stem[-36:]
    assert "open already" in run("restore", receipt).error["message"]

    _, pane = restore(server, close(pane))  # It was resumed, and has had no turn since.
    pane.await_composer("codex")
    escalation = '{cmd: "true", sandbox_permissions: "require_escalated", justification: "Why?"}'
    server.backend.script("Go on", use("exec", f"await tools.exec_command({escalation})"))
    after = pane.ask("Go on.")
    assert after["prompts"] == ["Review the ledger.", "Go on."]
    assert (before["model"], "workspace-write" in before["permissions"]) == ("gpt-6-luna", True)
    for setting in ("model", "effort", "permissions"):
        assert after[setting] == before[setting]
    settles(pane, "PP611 Would you like to run the following command?", "PP811")


def test_a_fork_with_no_prompt_comes_back_and_needs_the_log_of_its_origin(start):
    server = start(NEWEST)
    pane = launch(server, "--no-daemon", "--yolo")
    pane.ask("Review the ledger.")
    close(pane)
    [origin] = logs_of(server)
    pane = launch(server, "fork", "--no-daemon", "--yolo", origin.stem[-36:])
    origin.rename(aside := origin.with_name("aside"))
    settles(pane, "PP817 not on disk")
    aside.rename(origin)

    command(pane, "/permissions")
    pane.await_text("4. Read Only")
    pane.press("4")
    pane.await_text("requested: Read Only")
    restored, pane = restore(server, close(pane))
    assert restored["conversation"] == logs_of(server)[1].stem[-36:]
    pane.await_composer("codex")
    request = pane.ask("Go on.")
    assert request["prompts"] == ["Review the ledger.", "Go on."]
    assert "`sandbox_mode` is `read-only`" in request["permissions"]
