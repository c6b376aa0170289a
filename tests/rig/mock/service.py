"""The HTTP server that stands for every service that the real agents call."""

import contextlib
import json
import ssl
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import model
from .accounts import CERTIFICATE, CLAUDE_PLANS
from .backend import ACCOUNT, PORT, URL


class Service(ThreadingHTTPServer):
    def __init__(self, orders):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self._orders = orders

    def reply(self, path, body, token):
        """The status, and either a JSON document or a list of events to stream."""
        gateway, _, endpoint = path.rpartition("/v1/")
        if dialect := model.DIALECTS.get(endpoint):
            route = {"gateway": gateway, "key": token.removeprefix("Bearer ")}
            return model.reply(dialect, json.loads(body), route, self._orders)
        if path.endswith("/oauth/usage"):
            resets = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
            plan = CLAUDE_PLANS[token.rpartition("-")[2]]
            windows = {name: {"utilization": plan[name], "resets_at": resets} for name in plan}
            return (200, windows) if windows else (429, {})
        if path.endswith("/wham/usage"):
            limits = self._orders.read()["limits"]
            time.sleep(limits["delay"])
            return limits["answer"]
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
            orders = self._orders.read()["account"]
            due = time.monotonic() >= asked + orders["delay"]
            if due and not orders["hold"] and orders["answer"] != "hang":
                return orders["answer"]
            time.sleep(0.02)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = self.path.split("?")[0]
        token = self.headers["Authorization"] or self.headers["X-Api-Key"] or ""
        status, content = self.server.reply(path, body, token)
        if isinstance(content, list):
            kind = "text/event-stream"
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in content)
        else:
            kind, text = "application/json", json.dumps(content)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", len(text.encode()))
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

    do_POST = do_GET

    def do_CONNECT(self):
        """As a proxy it forwards nothing. It answers the request in the tunnel itself."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(Path.home() / CERTIFICATE)
        with contextlib.suppress(OSError):
            self.send_response(200)
            self.end_headers()
            with context.wrap_socket(self.connection, server_side=True) as tunnel:
                _Handler(tunnel, self.client_address, self.server)
