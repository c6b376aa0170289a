"""Drives one pane of either server, in the few words that a test needs."""

import json

from paneproof.sandbox import CallFailed


class Pane:
    """A new workspace's pane, once its shell shows the default prompt."""

    def __init__(self, server, **params):
        self.server = server
        self.created = server.call("workspace.create", **params)
        self.id = self.created["root_pane"]["pane_id"]
        self.await_prompt()

    def call(self, method, **params):
        return self.server.call(method, pane_id=self.id, **params)

    def get(self):
        return self.call("pane.get")["pane"]

    def processes(self):
        return self.call("pane.process_info")["process_info"]

    def read(self, source="visible", format="text", **params):
        return self.call("pane.read", source=source, format=format, **params)["read"]

    def screen(self):
        return self.server.screen(self.id)

    def paste(self, text):
        self.call("pane.send_input", text=text)

    def press(self, *keys):
        self.call("pane.send_keys", keys=keys)

    def submit(self, line):
        self.call("pane.send_input", text=line, keys=["enter"])

    def run(self, line):
        """Run a shell command to its end."""
        before = self.screen()
        self.submit(line)
        self._await(lambda screen: screen != before and screen.endswith("\n$"))

    def start(self, kind, *args, name="worker"):
        """Start an agent, and return its record once Herdr calls it ready or blocked."""
        self.call("agent.start", name=name, kind=kind, args=args)

        def settled():
            agent = self.agent() or {}
            return (
                agent.get("interactive_ready") or agent.get("agent_status") == "blocked"
            ) and agent

        return self.server.wait_for(settled, 40)

    def agent(self):
        try:
            return self.server.call("agent.get", target=self.id)["agent"]
        except CallFailed as failure:
            if failure.code != "agent_not_found":
                raise
            return None

    def inputs(self, kind):
        """What the stand-in agents of this kind have received, as (screen, data)."""
        log = self.server.bin / f"{kind}.inputs"
        lines = log.read_text().splitlines() if log.exists() else []
        return [(entry["screen"], entry["data"]) for entry in map(json.loads, lines)]

    def await_text(self, text):
        return self._await(lambda screen: text in screen)

    def await_prompt(self):
        return self._await(lambda screen: screen.rpartition("\n")[2] == "$")

    def _await(self, test):
        try:
            return self.server.wait_for(lambda: test(screen := self.screen()) and screen, 40)
        except TimeoutError as error:
            error.add_note(self.screen())
            raise
