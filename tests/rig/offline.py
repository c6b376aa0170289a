"""`python offline.py ORDERS COMMAND...` runs a command beside the mock backend.

It refuses unless its network namespace has loopback alone.
"""

import socket
import subprocess
import sys
import threading
from pathlib import Path

from backend import Mock


def main(orders, *command):
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    if others:
        sys.exit(f"refusing to run an agent within reach of {', '.join(others)}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    threading.Thread(target=Mock(Path(orders)).serve_forever, daemon=True).start()
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(*sys.argv[1:])
