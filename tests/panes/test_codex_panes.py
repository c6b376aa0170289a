"""`check`, `close` and `restore` on the real Codex, in its own process and through its daemon.

Each kind of work is staged in `releases/codex.py`.
"""

import json
import os
import shutil
import time
from pathlib import Path

import psutil
import pytest

from paneproof.host import processes
from releases.codex import command, home_of, logs_of
from rig import DONE, Pane, RealHerdr, Tmux, hang, in_background, lives, say, use
from rig.marks import CODEXES, needs_codex
from rig.mock.backend import URL
from scene import run

pytestmark = [pytest.mark.real, needs_codex]
OLDEST, NEWEST = (pick(CODEXES, default=None) for pick in (min, max))
HERDR_SAYS_BUSY = "PP608"


@pytest.fixture
def start(stage):
    """Starts a server with this release or program. `config` is added to Codex's own."""

    def start(version, server=Tmux, config="", **options):
        scene = stage(server, codex=CODEXES.get(version, version), sign_in="api", **options)
        scene.may_type = True
        with (home_of(scene.server) / "config.toml").open("a") as file:
            file.write(config)
        return scene.server

    return start


def daemon_of(server):
    return json.loads((home_of(server) / "app-server-daemon/daemon.pid").read_text())["pid"]


def launch(server, *arguments, cwd=None):
    pane = server.open(cwd=cwd or server.project)
    pane.launch("codex", *arguments)
    return pane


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
    linted = run("lint", Path(os.environ["HOME"], ".local/state/paneproof/closed"))
    assert linted.status == 0, linted.stdout
    return result["receipt"]


def restore(server, receipt, *more):
    restored = run("restore", receipt, *more).result
    return restored, Pane(server, restored["pane_id"])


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
    settles(second, "PP811", "PP812 running in the background")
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


@pytest.mark.parametrize("server", [Tmux, RealHerdr], ids=["tmux", "herdr"])
def test_a_codex_of_the_daemon_comes_back_as_it_was(start, server):
    server = start(NEWEST, server, project="my_app $(é)")
    arguments = ["-m", "gpt-6-luna", "-a", "on-request", "-s", "workspace-write"]
    pane = server.open(cwd=server.project, command=["codex", *arguments])
    pane.await_composer("codex")
    before = pane.ask("Review the ledger.")
    pane.await_text(DONE)
    receipt = close(pane)
    # The daemon would remember the settings by itself.
    psutil.Process(daemon := daemon_of(server)).kill()
    server.await_end(daemon)
    restored, pane = restore(server, receipt)
    assert restored["conversation"] == logs_of(server)[0].stem[-36:]
    assert "open already" in run("restore", receipt).error["message"]

    _, pane = restore(server, close(pane))  # It was resumed, and has had no turn since.
    pane.await_composer("codex")
    after = pane.ask("Go on.")
    assert after["prompts"] == ["Review the ledger.", "Go on."]
    assert (before["model"], "workspace-write" in before["permissions"]) == ("gpt-6-luna", True)
    for setting in ("model", "effort", "permissions"):
        assert after[setting] == before[setting]
    assert str(logs_of(server)[0]) in processes.open_files(daemon_of(server))


def test_a_provider_on_the_command_line_must_be_given_again(start):
    server = start(NEWEST)
    relay = f'model_providers.relay={{name="Relay",base_url="{URL}/relay/v1",wire_api="responses"}}'
    pane = launch(server, "-c", "model_provider=relay", "-c", relay)
    assert pane.ask("Review the ledger.")["gateway"] == "/relay"
    receipt = close(pane)
    refused = run("restore", receipt)
    assert (refused.status, "model_providers.relay" in refused.stdout + refused.stderr) == (1, True)

    _, pane = restore(server, receipt, "--", "-c", relay)
    pane.await_composer("codex")
    request = pane.ask("Go on.")
    assert (request["gateway"], request["prompts"]) == ("/relay", ["Review the ledger.", "Go on."])


def test_a_command_whose_environment_is_hidden_keeps_a_narrow_pane(start, monkeypatch):
    """macOS hides that of /bin/zsh. Here the pane is too narrow for the notice as well."""
    server = start(NEWEST)
    pane, environment = launch(server), processes.environment
    server.backend.script("Serve", in_background("codex", "sleep 600"))
    pane.ask("Serve the site.")
    pane.await_text("1 background terminal running")
    server.resize(16, server.rows)
    pane.await_screen(lambda screen: "terminal" not in screen and "1 back" in screen)

    def hidden(pid):
        if "CODEX_THREAD_ID" in (variables := environment(pid)):
            raise PermissionError(pid)
        return variables

    monkeypatch.setattr(processes, "environment", hidden)
    [result] = json.loads(run("check", pane.id).stdout)
    assert "PP812" in [each["code"] for each in result["refusals"]]


def later_release(folder, **rewordings):
    """The newest program as release 0.200.0, with some of its words changed."""
    [manifest] = Path(CODEXES[NEWEST]).resolve().parents[2].glob("**/codex-package.json")
    shutil.copytree(manifest.parent, folder, copy_function=os.symlink)
    described = json.loads(manifest.read_text()) | {"version": "0.200.0"}
    program = (manifest.parent / "bin/codex").read_bytes()
    for old, new in rewordings.items():
        program = program.replace(old.encode(), new.encode())
    for name, content in ("bin/codex", program), (manifest.name, json.dumps(described).encode()):
        (folder / name).unlink()
        (folder / name).write_bytes(content)
    (folder / "bin/codex").chmod(0o755)
    return folder / "bin/codex"


def test_a_later_release_closes_until_it_shows_something_new(start, tmp_path):
    server = start(later_release(tmp_path / "later", list_agent_models="list_agent_timers"))
    pane = launch(server, "--no-daemon")
    pane.ask("Review the ledger.")
    settles(pane)
    [log] = logs_of(server)
    whole = log.read_bytes()
    log.write_bytes(whole.replace(b'"task_started"', b'"turn_started"'))
    settles(pane, "PP810 task_started")
    log.write_bytes(whole)
    close(pane)

    pane = launch(server, "--no-daemon")
    server.backend.script("Remind", use("list_agent_timers"))
    pane.ask("Remind me.")
    settles(pane, "PP809 list_agent_timers")
    shutil.rmtree(tmp_path / "later")


def test_a_later_release_with_a_reworded_notice_is_preserved(start, tmp_path):
    reworded = {" background terminal": " background sessions"}
    server = start(later_release(tmp_path / "later", **reworded))
    settles(launch(server, "--no-daemon"), "PP819 background terminal")
    shutil.rmtree(tmp_path / "later")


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


def test_plan_mode_keeps_a_codex_until_a_prompt_has_saved_it(start):
    pane = launch(start(NEWEST))
    settles(pane)
    pane.press("shift+tab")
    pane.await_text("Plan mode")
    settles(pane, "PP817 settings were changed")
    pane.ask("Plan it")
    settles(pane)
