"""Supervises a server beside the mock, in a network namespace that has loopback alone."""

import socket
import subprocess
import sys
import threading
from pathlib import Path

from .mock.backend import Orders
from .mock.service import Service
from .supervisor import supervise


def main(folder, *command):
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    if others:
        sys.exit(f"refusing to run an agent within reach of {', '.join(others)}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    threading.Thread(target=Service(Orders(Path(folder))).serve_forever, daemon=True).start()
    sys.exit(supervise(command))
