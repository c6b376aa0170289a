"""Steps that the tests, the trials and the benchmarks of sleep share."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil

from .commands import printed, run

ASLEEP = "is asleep."


def install_claude(server, **behaviour):
    """A stand-in that can be started again: like the real one, it lies beside its executable."""
    python, own = Path(sys.executable).resolve(), server.bin / "interpreter"
    if not own.exists():
        shutil.copy(python, own)
        (server.root / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    server.install("claude", **behaviour)
    script = server.bin / "claude"
    script.write_text(script.read_text().replace(sys.executable, str(own), 1))


def prompts(server):
    """All that the stand-ins were asked, by their logs."""
    logs = sorted(server.home.glob(".claude/projects/*/*.jsonl"))
    lines = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    return [line["message"]["content"] for line in lines if line.get("type") == "user"]


def await_rest(pane):
    """Wait until nothing keeps its agent awake."""
    seen = []

    def is_at_rest():
        seen[:] = [run("sleep", "--dry-run", pane.id)]
        return seen[0].status == 0 and printed(seen[0], "panes")[0]["verdict"] == "closable"

    try:
        pane.server.wait_for(is_at_rest, 60)
    except TimeoutError as error:
        error.add_note(f"{seen}\n{pane.screen()}")
        raise


def act(command, pane):
    [result] = printed(run(command, pane.id), "panes")
    return result


def put_to_sleep(pane):
    await_rest(pane)
    result = act("sleep", pane)
    assert result["verdict"] == "asleep", f"{result}\n{pane.screen()}"
    pane.await_text(ASLEEP)
    return result


def processes_of(pane):
    root = psutil.Process(pane.pid)
    return [root, *root.children(recursive=True)]


def sleeper_of(pane):
    return next(p for p in processes_of(pane) if "sleeper_main.py" in " ".join(p.cmdline()))


def unsent_text():
    folder = Path(os.environ["HOME"], ".local/state/paneproof/unsent")
    return "".join(path.read_text() for path in folder.glob("*"))
