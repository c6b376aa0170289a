"""Drives a Herdr, real or not, through its socket."""

import json
import re
import shlex

from . import processes
from .pane import Pane
from .server import Server
from .tap import Tap
from .wire import CallFailed, exchange

_SGR = re.compile(r"\x1b\[[0-9;:]*m")


class Herdr(Server):
    """Each pane gets a workspace of its own, whose label is the pane's name."""

    @property
    def socket(self):
        return self.sockets / "herdr.sock"

    @property
    def environment(self):
        return {"HERDR_SOCKET_PATH": str(self.socket)}

    @property
    def panes(self):
        return [pane["pane_id"] for pane in self.call("pane.list")["panes"]]

    def call(self, method, **params):
        """Return the reply's `result`, or raise `CallFailed`."""
        request = json.dumps({"id": "rig", "method": method, "params": params})
        reply = json.loads(exchange(self.socket, request.encode() + b"\n"))
        if "error" in reply:
            raise CallFailed(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]

    def tap(self):
        return Tap(self.socket, self.sockets / "tap.sock")

    def screen(self, pane_id):
        how = {"source": "recent_unwrapped", "format": "ansi", "lines": 1000}
        text = _SGR.sub("", self.call("pane.read", pane_id=pane_id, **how)["read"]["text"])
        return "\n".join(line.rstrip(" ") for line in text.split("\r\n")).rstrip("\n")

    def pid(self, pane_id):
        return self.call("pane.process_info", pane_id=pane_id)["process_info"]["shell_pid"]

    def type(self, pane_id, text):
        self.call("pane.send_text", pane_id=pane_id, text=text)

    def paste(self, pane_id, text, *keys):
        self.call("pane.send_input", pane_id=pane_id, text=text, keys=keys)

    def press(self, pane_id, *keys):
        self.call("pane.send_keys", pane_id=pane_id, keys=keys)

    def close(self, pane_id):
        session = processes.in_session(self.pid(pane_id))
        self.call("pane.close", pane_id=pane_id)
        self.await_end(*session)

    def _open(self, cwd, name, command, env):
        created = self.call("workspace.create", cwd=cwd, label=name, env=env)
        pane = Pane(self, created["root_pane"]["pane_id"])
        if command:
            # A new workspace always has a shell, so the command takes that shell's place.
            pane.await_screen(bool)
            pane.submit(f"clear; exec {shlex.join(command)}")
        return pane.id

    def _answers(self):
        try:
            return self.call("pane.list")
        except OSError:
            return False
