"""An MCP server, as a script. It has a worker of its own, and its one tool starts a job."""

import json
import subprocess
import sys

_RESULTS = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "jobs", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "build", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "started"}]},
}

if __name__ == "__main__":
    worker = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for request in map(json.loads, sys.stdin):
        if request.get("method") == "tools/call":
            subprocess.Popen(["sleep", "600"])  # It inherits the agent's pipes.
        if "id" in request:
            result = _RESULTS.get(request["method"], {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
