"""Drives one pane of any server, in the few words that a test needs."""

import os
import re
import shlex
import signal

from .wire import CallFailed

PROMPT = r"(^|\n)\$"
# What each agent shows once it has started and its composer takes a prompt.
_STARTED = {
    "codex": r"\n  \S+ (\w+ )+· [~/]",
    "claude": "❯\u00a0",
    "grok": "│ ❯",
    "opencode": r"┃  \w+ .*· .*\n *╹▀",
    "copilot": r"\n[❯┃].*\n(─+|╹▀+)\n.*(help|sidebar|commands)",
}


class Pane:
    """`prompt` is a pattern for the end of its shell's prompt."""

    def __init__(self, server, pane_id, prompt=PROMPT):
        self.server, self.id = server, pane_id
        self._prompt = re.compile(rf"(?:{prompt})\Z")

    @property
    def is_open(self):
        return self.id in self.server.panes

    @property
    def pid(self):
        """The pid of its root process."""
        return self.server.pid(self.id)

    def screen(self):
        """Its unwrapped text, scrollback included, without trailing blanks."""
        return self.server.screen(self.id)

    def type(self, text):
        """Send text as keys."""
        self.server.type(self.id, text)

    def paste(self, text):
        """Send text as a paste, which is bracketed if the program has asked for that."""
        self.server.paste(self.id, text)

    def press(self, *keys):
        """Send keys by Herdr's names for them, such as `enter`, `esc`, `down` and `ctrl+u`."""
        self.server.press(self.id, *keys)

    def submit(self, line):
        """Paste a line and press Enter, without waiting."""
        self.server.paste(self.id, line, "enter")

    def draft(self, text):
        """Paste text, and wait until it shows."""
        self.paste(text)
        self.await_text(text)

    def run(self, line):
        """Run a shell command to its end."""
        before = self.screen()
        self.submit(line)
        self.await_screen(lambda screen: screen != before and self._prompt.search(screen))

    def launch(self, kind, *args):
        """Start an agent from the shell as a person does, and wait for its composer."""
        self.submit(shlex.join([kind, *args]))
        self.await_composer(kind)

    def ask(self, prompt):
        """Give a real agent a prompt, and return its request once the model has got it."""
        backend = self.server.backend
        earlier, shown = len(backend.requests), self.screen().count(prompt)
        self.paste(prompt)
        self.await_screen(lambda screen: screen.count(prompt) > shown)
        self.press("enter")

        def request():
            later = backend.requests[earlier:]
            return next((each for each in later if prompt in each["prompts"][-1]), None)

        return self._await(request)

    def close(self):
        """Close it as a person would, and wait for the end of what that kills."""
        self.server.close(self.id)

    def await_screen(self, test):
        """Return the first screen that passes the test."""
        return self._await(lambda: test(screen := self.screen()) and screen)

    def await_text(self, text):
        return self.await_screen(lambda screen: text in screen)

    def await_prompt(self):
        return self.await_screen(self._prompt.search)

    def await_composer(self, kind):
        return self.await_screen(re.compile(_STARTED[kind]).search)

    def _await(self, predicate):
        try:
            return self.server.wait_for(predicate, 40)
        except TimeoutError as error:
            error.add_note(self.screen())
            raise

    # The remaining words need a Herdr.

    def call(self, method, **params):
        return self.server.call(method, pane_id=self.id, **params)

    def get(self):
        return self.call("pane.get")["pane"]

    def processes(self):
        return self.call("pane.process_info")["process_info"]

    def read(self, source="visible", format="text", **params):
        return self.call("pane.read", source=source, format=format, **params)["read"]

    def agent(self):
        """Herdr's record of its agent, if it has one."""
        try:
            return self.server.call("agent.get", target=self.id)["agent"]
        except CallFailed as failure:
            if failure.code != "agent_not_found":
                raise
            return None

    def start(self, kind, *args, name="worker"):
        """Have Herdr start an agent, and return its record once it is ready or blocked."""
        self.call("agent.start", name=name, kind=kind, args=args)

        def settled():
            agent = self.agent() or {}
            return (
                agent.get("interactive_ready") or agent.get("agent_status") == "blocked"
            ) and agent

        return self._await(settled)

    def report_session(self, value, kind="codex"):
        """Tell Herdr the agent's conversation, as its integration does."""
        how = {"source": f"herdr:{kind}", "agent": kind, "agent_session_id": value}
        self.call("pane.report_agent_session", **how)

    def await_failure(self):
        """Wait until an agent has exited with an error, and Herdr has forgotten it."""
        self.await_screen(lambda screen: "Error: " in screen and self._prompt.search(screen))
        self._await(lambda: self.agent() is None)

    def end_agent(self):
        """Kill the agent. Returns its record and its process as they were."""
        agent, [process] = self.agent(), self.processes()["foreground_processes"]
        os.kill(process["pid"], signal.SIGKILL)
        self._await(lambda: self.agent() is None)
        return agent, process

    def replace_agent(self):
        """Put another stand-in in the agent's place, with the same name and arguments."""
        agent, process = self.end_agent()
        self.server.install(agent["agent"])
        self.start(agent["agent"], *process["argv"][1:], name=agent["name"])
