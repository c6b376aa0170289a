"""Every command in the guides for everyday use and for orchestrators works as it is printed."""

import json
import os
import shlex
import subprocess
import sys
import time

import psutil
import pytest

from rig import RealHerdr, Tmux
from scene import printed, run
from scene.pages import ROOT, Page, block
from scene.product import valid

EVERYDAY, ORCHESTRATORS = "docs/everyday.md", "docs/orchestrators.md"


def install(home):
    """Put the program where pipx would, and return that folder."""
    (folder := home / ".local/bin").mkdir(parents=True, exist_ok=True)
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m paneproof "$@"\n'
    (folder / "paneproof").write_text(script)
    (folder / "paneproof").chmod(0o755)
    return folder


def test_the_everyday_guide(stage):
    tmux = stage(Tmux)
    idle, busy = tmux.shell("echo built"), tmux.shell("sleep 600 &")
    with Page(EVERYDAY, tmux.root) as page:
        assert [each["verdict"] for each in page.next().result] == ["closable", "preserved"]
        assert page.next(PANE=busy.id).codes == ["PP515"]
        assert [each["verdict"] for each in page.next().result] == ["preserved"] * 2
        receipt = page.next(PANE=idle.id).result[0]["receipt"]
        assert [each["receipt"] for each in page.next().result] == [receipt]
        assert "\nbuilt\n" in page.next(RECEIPT=receipt).stdout
        back = page.next(RECEIPT=receipt).result["pane_id"]
        assert [page.next(PANE=back).result["pinned"] for _ in range(2)] == [True, False]
        page.skip("herdr plugin link")


def test_the_tmux_key(stage):
    tmux = stage(Tmux, config=block(EVERYDAY, "tmux"))
    path = f"{install(tmux.server.home)}{os.pathsep}{tmux.server.env['PATH']}"
    tmux.server.tmux("set-environment", "-g", "PATH", path)
    busy, idle = tmux.shell("sleep 600 &", name="#(touch ran)"), tmux.shell()
    with tmux.server.attach(idle) as client:
        client.type("\x02Z")
        tmux.server.wait_for(lambda: b"PP830" in client.output)
        client.type("q")
        tmux.server.wait_for(lambda: tmux.server.show(idle.id, "#{pane_in_mode}") == "0")
        client.type("\x02X")
        tmux.server.wait_for(lambda: not idle.is_open)
        client.type("\x02X")
        tmux.server.wait_for(lambda: b"PP515" in client.output)
    assert (busy.is_open, list(tmux.root.rglob("ran"))) == (True, [])


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the terminal through /proc")
def test_the_timer(stage, home):
    tmux = stage(Tmux)
    install(home)
    old, fresh = tmux.shell(), tmux.shell()
    os.utime(f"/proc/{old.pid}/fd/0", (time.time() - 5 * 3600,) * 2)
    command = block(EVERYDAY, "cron").split(maxsplit=5)[5]
    crons = {"HOME": str(home), "PATH": f"{os.path.dirname(tmux.server.binary)}:/usr/bin:/bin"}
    how = {"env": crons | tmux.server.environment, "text": True}
    done = subprocess.run(["sh", "-c", command], capture_output=True, **how)
    seen = subprocess.check_output(["sh", "-c", command.replace(">/dev/null", "")], **how)
    assert (done.returncode, done.stdout + done.stderr, tmux.panes) == (0, "", [old.id, fresh.id])
    assert [each["refusals"][0]["code"] for each in json.loads(seen)] == ["PP830", "PP821"]


@pytest.mark.real
def test_the_herdr_plugin(stage):
    herdr = stage(RealHerdr, cols=160)
    server = herdr.server
    install(server.home)
    with (server.home / ".config/herdr/config.toml").open("a") as config:
        config.write(block(EVERYDAY, "toml"))
    server.call("server.reload_config")

    def command(*words):
        subprocess.run([server.binary, *words], env=server.env, check=True, capture_output=True)

    def popup(client, action, words):
        client.output = b""
        action()
        server.wait_for(lambda: b"Enter" in client.output and words in client.output)
        [script] = [
            each for each in psutil.Process(herdrs).children() if "popup.sh" in each.cmdline()
        ]
        client.type("\r")
        server.await_end(script)

    def invoking(name):
        return lambda: command("plugin", "action", "invoke", f"paneproof.{name}")

    focused, busy = herdr.shell(), herdr.shell("sleep 600 &")
    herdrs = psutil.Process(busy.pid).ppid()
    command("plugin", "link", ROOT / "plugins/herdr")
    with server.attach() as client:
        server.wait_for(lambda: b"$" in client.output)
        popup(client, invoking("check"), b"closable")
        popup(client, lambda: client.type("\x02Z"), b"PP830")
        popup(client, invoking("pin"), b"pinned")
        popup(client, lambda: client.type("\x02Q"), b"PP802")
        popup(client, invoking("unpin"), b"pinned")
        client.type("\x02Q")
        server.wait_for(lambda: herdr.panes == [busy.id])
        popup(client, invoking("close"), b"PP515")
    assert (focused.is_open, busy.is_open) == (False, True)


def test_the_guide_for_orchestrators(stage, capsys):
    tmux = stage(Tmux)
    first, second, busy = tmux.shell(), tmux.shell(), tmux.shell("sleep 600 &")
    [shown] = valid("panes", json.loads(block(ORCHESTRATORS, "json")))
    [real] = printed(run("close", busy.id), "panes")
    assert (list(shown), shown["refusals"][0]["help"]) == (list(real), real["refusals"][0]["help"])
    with Page(ORCHESTRATORS, tmux.root) as page:
        assert page.next(PANE=first.id).result[0]["verdict"] == "closed"
        assert page.next().status == 0
    names = {"SOCKET": tmux.server.socket, "PANES": [second.id, busy.id]}
    exec(block(ORCHESTRATORS, "python"), names)
    closed, kept = capsys.readouterr().out.splitlines()
    assert (closed.split()[:2], kept) == ([second.id, "closed:"], f"{busy.id} preserved ['PP515']")
