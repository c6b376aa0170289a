"""The small program that a pane runs for us. It needs only the standard library.

Its one argument is a socket, through which it is handed a command. So no secret is ever typed.
"""

import _socket
import marshal
import os
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def send(channel: _socket.socket, message: object) -> None:
    """Each message is a plain value, in a format that every Python reads, after its length."""
    content = marshal.dumps(message, 2)  # type: ignore[arg-type]
    channel.sendall(len(content).to_bytes(4) + content)


def receive(channel: _socket.socket) -> "Any":
    """Raises `EOFError` once the other side has gone."""
    return marshal.loads(_exactly(channel, int.from_bytes(_exactly(channel, 4))))


def _exactly(channel: _socket.socket, count: int) -> bytes:
    content = b""
    while len(content) < count:
        if not (part := channel.recv(count - len(content))):
            raise EOFError
        content += part
    return content


def become(argv: list[bytes], variables: dict[bytes, bytes], folder: bytes) -> str:
    """Replace this process. It returns only if that fails, and then with the reason."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and so would it.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(folder)
        os.execve(argv[0], argv, variables)
    except OSError as error:
        return f"{os.fsdecode(error.filename or argv[0])}: {error.strerror}"


def main(path: str) -> None:
    channel = _socket.socket(_socket.AF_UNIX)
    channel.connect(path)
    send(channel, (os.getpid(), dict(os.environb)))
    send(channel, become(*receive(channel)))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (OSError, EOFError):  # Whoever had it started has changed their mind, or has gone.
        sys.exit(1)
