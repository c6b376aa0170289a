"""Both ends of Herdr's framing: one line of JSON each way, on a connection of its own."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class CallFailed(Exception):
    """An error reply."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


def exchange(path: Path, request: bytes) -> bytes:
    """Send one line and return the reply, which is empty if the server hung up."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(str(path))
        connection.sendall(request)
        with connection.makefile("rb") as replies:
            return replies.readline()


@contextlib.contextmanager
def listen(path: Path, answer: Callable[[bytes], bytes]) -> Iterator[None]:
    """Answer each request on a thread of its own."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):
                request = self.rfile.readline()
                if request.strip() and request.endswith(b"\n"):
                    self.wfile.write(answer(request))

    class Listener(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128

    with Listener(str(path), Handler) as listener:
        path.chmod(0o600)
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown()
            path.unlink(missing_ok=True)
