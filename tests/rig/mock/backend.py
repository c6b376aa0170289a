"""The test's side of the mock: what it is to answer, and what it was asked.

The mock lives in a network namespace and the test does not, so the two talk through files.
"""

import json
import time

PORT = 8471  # Always free, since the namespace is new.
URL = f"http://127.0.0.1:{PORT}"
ACCOUNT = "made-up-account"
HOUR = 3600
DONE = "All done."


def say(text):
    """A step in which the model answers with this text, which ends the turn."""
    return {"say": text}


def use(tool, text=None, /, **arguments):
    """A step in which the model calls a tool of the agent's, by its name in `Backend.requests`.

    Some of Codex's tools take `text` in the place of arguments. Its `exec` takes JavaScript.
    """
    return {"tool": tool, "text": text, "arguments": arguments}


def in_background(kind, command):
    """A step in which the model has this agent start a shell command and leave it running."""
    if kind == "claude":
        return use("Bash", command=command, run_in_background=True)
    if kind == "copilot":
        return use("bash", command=command, description="Run it", mode="async")
    if kind == "opencode":
        return use("bash", command=f"{command} >/dev/null 2>&1 &")
    arguments = json.dumps({"cmd": command, "yield_time_ms": 250})
    return use("exec", f"await tools.exec_command({arguments})")


def fail(status):
    """A step in which the model's service answers with this HTTP status."""
    return {"status": status}


def hang():
    """A step in which the model does not answer until the script is replaced."""
    return {"hang": True}


class Orders:
    """The two files: the orders for the mock, and its log of the model's requests."""

    def __init__(self, folder):
        self._orders, self._log = folder / "orders.json", folder / "requests.jsonl"

    def read(self):
        return json.loads(self._orders.read_text())

    def write(self, orders):
        draft = self._orders.with_suffix(".new")
        draft.write_text(json.dumps(orders))
        draft.replace(self._orders)

    def log(self, request):
        with self._log.open("ab", buffering=0) as log:
            log.write(json.dumps(request).encode() + b"\n")

    def logged(self):
        text = self._log.read_text() if self._log.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]


class Backend:
    """Gives the mock its orders."""

    def __init__(self, folder):
        self._files = Orders(folder)
        self._orders = {"scripts": {}}
        self.limits((5, 37), (7 * 24, 62))
        self.set()

    def set(self, answer="ok", delay=0.0, hold=False):
        """Decide the account look-up on which the start of a Codex with ChatGPT depends.

        It is answered after `delay` seconds and, with `hold`, not before `release`.
        """
        if answer not in ("ok", "500", "401", "hang"):
            raise ValueError(f"unknown answer {answer!r}")
        self._orders["account"] = {"answer": answer, "delay": delay, "hold": hold}
        self._files.write(self._orders)

    def limits(self, *windows, delay=0.0, **others):
        """Decide Codex's limits, which are told after `delay` seconds. With none, that fails.

        A window is (hours, percent used). `others` gives the windows of further limits, by name.
        """
        more = [
            {"limit_name": name, "metered_feature": name.lower(), "rate_limit": _limit(own)}
            for name, own in others.items()
        ]
        told = {"plan_type": "plus", "rate_limit": _limit(windows), "additional_rate_limits": more}
        self._orders["limits"] = {"delay": delay, "answer": [200, told] if windows else [500, {}]}
        self._files.write(self._orders)

    def release(self):
        self.set(self._orders["account"]["answer"])

    def script(self, cue, *steps):
        """Have the model take these steps in each turn whose prompt contains `cue`.

        Each result of a tool leads to the next step. After the last step, and in a turn with no
        script, the model says "All done." A later script for the same cue replaces this one.
        """
        self._orders["scripts"][cue] = steps
        self._files.write(self._orders)

    @property
    def requests(self):
        """What the model was asked so far, oldest first.

        Each has the `model`, its `effort`, the `system` prompt, the names of the `tools` on offer,
        the `prompts` of the whole conversation, and the `results` of tools since the last prompt.
        Codex's also have the `permissions` as it words them.

        Each also has the `key` that it was sent with, and its `gateway`: the mock answers under any
        path, and an agent whose base URL is `f"{URL}/relay"` has the gateway "/relay".
        """
        return self._files.logged()


def _limit(windows):
    limit = {"allowed": True, "limit_reached": False}
    for name, (hours, used) in zip(("primary_window", "secondary_window"), windows, strict=False):
        half = hours * HOUR // 2
        limit[name] = {
            "used_percent": used,
            "limit_window_seconds": hours * HOUR,
            "reset_after_seconds": half,
            "reset_at": int(time.time()) + half,
        }
    return limit
