"""A mock of the services that Codex and Claude Code call. It serves no model replies.

The mock lives in a network namespace and the test does not, so orders reach it through a file.
"""

import contextlib
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8471  # Always free, since the namespace is new.
URL = f"http://127.0.0.1:{PORT}"
ACCOUNT = "made-up-account"
HOUR = 3600


class Backend:
    """Decides how the mock answers the account look-up on which Codex's start depends."""

    def __init__(self, orders):
        self.orders = orders
        self.set()

    def set(self, answer="ok", delay=0.0, hold=False):
        """Answer after `delay` seconds and, with `hold`, not before `release`."""
        if answer not in ("ok", "500", "401", "hang"):
            raise ValueError(f"unknown answer {answer!r}")
        draft = self.orders.with_suffix(".new")
        draft.write_text(json.dumps({"answer": answer, "delay": delay, "hold": hold}))
        draft.replace(self.orders)

    def release(self):
        self.set(json.loads(self.orders.read_text())["answer"])


class Mock(ThreadingHTTPServer):
    def __init__(self, orders):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self._orders = orders

    def reply(self, path):
        if path.endswith("/wham/usage"):
            windows = {
                "primary_window": _window(used=37, hours=5),
                "secondary_window": _window(used=62, hours=7 * 24),
            }
            limit = {"allowed": True, "limit_reached": False, **windows}
            return 200, {"plan_type": "plus", "rate_limit": limit}
        if not path.endswith("/accounts/check"):
            return 404, {}
        if (answer := self._await_answer()) != "ok":
            return int(answer), {}
        routing = {
            "workspace_backend_origin": URL.replace("http:", "https:"),
            "account_routing_override": "NO_CONSTRAINT",
        }
        return 200, {"accounts": [{"id": ACCOUNT, "plan_type": "plus", **routing}]}

    def _await_answer(self):
        asked = time.monotonic()
        while True:
            orders = json.loads(self._orders.read_text())
            due = time.monotonic() >= asked + orders["delay"]
            if due and not orders["hold"] and orders["answer"] != "hang":
                return orders["answer"]
            time.sleep(0.02)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.do_GET()

    def do_GET(self):
        status, document = self.server.reply(self.path.split("?")[0])
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())


def _window(used, hours):
    half = hours * HOUR // 2
    return {
        "used_percent": used,
        "limit_window_seconds": hours * HOUR,
        "reset_after_seconds": half,
        "reset_at": int(time.time()) + half,
    }
