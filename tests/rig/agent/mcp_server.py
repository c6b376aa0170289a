"""An MCP server with no tools, as a script. It ignores its arguments and outlasts a hang-up."""

import json
import signal
import sys
import time

_GREETING = {
    "protocolVersion": "2024-11-05",
    "capabilities": {},
    "serverInfo": {"name": "idle", "version": "1"},
}

if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = _GREETING if request["method"] == "initialize" else {}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
    time.sleep(600)
