"""`python tmux_shim.py TAP PATH TMUX WORDS...` reports to the tap, and runs tmux if it agrees."""

import json
import os
import signal
import socket
import sys


def main(tap, path, tmux, *words):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.connect(tap)
        connection.sendall(json.dumps(words).encode() + b"\n")
        reply = replies.read()
    if reply != b"+":
        sys.stderr.buffer.write(reply[1:])
        sys.exit(1)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and tmux would too.
        signal.signal(number, signal.SIG_DFL)
    os.execve(tmux, ["tmux", *words], os.environ | {"PATH": path})


if __name__ == "__main__":
    main(*sys.argv[1:])
