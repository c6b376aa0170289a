"""What several tests of OpenCode and Copilot share: steps with the real ones, and made-up looks."""

import json
import re
import sys

from paneproof.core.model import Caller, Look, Mode, Pane, Screen, Subject, Unknown
from paneproof.core.verdict import refusals_in
from rig import use

from .files import editing

SECRET = "hunter2"
# It has one tool, which the agents call idle_ping and idle-ping.
_SERVER = """\
import json, sys
hello = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}}
results = {
    "initialize": hello | {"serverInfo": {"name": "idle", "version": "1"}},
    "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "pong"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def add_mcp_server(server, kind):
    """Its process is named python3, and has a secret among its arguments."""
    (program := server.bin / "python3").symlink_to(sys.executable)
    (script := server.bin / "idle.py").write_text(_SERVER)
    command, *arguments = str(program), "-IS", str(script), SECRET
    if kind == "opencode":
        with editing(server.home / ".config/opencode/opencode.json") as config:
            config["mcp"] = {"idle": {"type": "local", "command": [command, *arguments]}}
    else:
        idle = {"type": "local", "command": command, "args": arguments, "tools": ["*"]}
        config = json.dumps({"mcpServers": {"idle": idle}})
        (server.home / ".copilot/mcp-config.json").write_text(config)


def command(pane, *parts):
    """Type each part once the one before it shows, and press Enter."""
    for part in parts:
        before = pane.screen()
        pane.type(part)
        shown = "Shell" if part == "!" else part
        pane.await_screen(lambda screen, was=before, new=shown: screen.count(new) > was.count(new))
    pane.press("enter")


def interrupt(pane, kind):
    pane.await_screen(is_working := re.compile("esc (esc )?(interrupt|edit prompt)").search)
    if kind == "copilot":
        pane.press("ctrl+c")
    else:
        pane.press("esc")
        pane.await_text("again to interrupt")  # Two that come together would be read as one key.
        pane.press("esc")
    pane.await_screen(lambda screen: not is_working(screen) and "again to" not in screen)


def question():
    """A step in which the model has OpenCode ask its user something."""
    options = [{"label": each, "description": each} for each in ("This", "That")]
    return use("question", questions=[{"question": "Which?", "header": "Pick", "options": options}])


def look_at(screen, title="", processes=(), **more):
    """A look, at the time 2000, at a pane whose root has the pid 1. `screen` may be None."""
    where = "p", "t", "w", "", "", "/app", title, 24, 1, 1
    pane = Pane(*where, False, False, Mode.LIVE, False, None, None, None)
    shown = Unknown("It was not read.") if screen is None else Screen("p", screen, False)
    head = Subject("", "p"), (), tuple(processes), Caller((), None, ""), pane, shown
    return Look(*head, **{"at": 2000.0} | more)


def refused(prover, look, facts):
    """The code and the message of each of the agent's own obligations that refuses."""
    verdicts = (each(look, facts) for each in prover.obligations)
    return [f"{each.rule.code} {each.message}" for each in refusals_in(verdicts)]
