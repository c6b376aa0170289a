"""A script that plays the agent which its first argument names."""

import ctypes
import json
import os
import sys
import termios
import time
import tty
from pathlib import Path


def claude(arguments: list[str]) -> None:
    """It has had one turn, and waits. It keeps the two records that prove this."""
    config, now = Path.home() / ".claude", int(time.time() * 1000)
    conversation = "0de30000-0000-4000-8000-000000000000"
    log = config / "projects/demo" / f"{conversation}.jsonl"
    if conversation not in arguments:
        log.parent.mkdir(parents=True)
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
        for role, words in (("user", "Round the totals"), ("assistant", "Done.")):
            message = {"role": role, "content": words, "stop_reason": "end_turn"}
            with log.open("a") as file:
                print(json.dumps({"type": role, "timestamp": at, "message": message}), file=file)
    record = {"pid": os.getpid(), "procStart": _own_start(), "sessionId": conversation}
    record |= {"cwd": os.getcwd(), "kind": "interactive", "version": "2.1.358", "status": "idle"}
    (config / "sessions").mkdir(exist_ok=True)
    times = {"startedAt": now, "statusUpdatedAt": now}
    (config / f"sessions/{os.getpid()}.json").write_text(json.dumps(record | times))
    tty.setcbreak(0)
    rule, footer = "─" * 60, "  ⏵⏵ auto mode on (shift+tab to cycle)"
    print(
        f"\x1b[?1049h❯ Round the totals\n\n● Done.\n\n{rule}\n❯\u00a0\n{rule}\n{footer}", flush=True
    )
    while os.read(0, 1):
        pass


def _own_start() -> str:
    if sys.platform == "linux":
        return Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    with os.popen(f"LC_ALL=C TZ=UTC ps -o lstart= -p {os.getpid()}") as ps:
        return ps.read().strip()


def codex(arguments: list[str]) -> None:
    """It takes a draft, and then fails to start."""
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    composer = "› \x1b[2mAsk Codex to do anything\x1b[0m\n\n  ? for shortcuts"
    print(f"\x1b[?1049h{composer}", flush=True)
    draft = os.read(0, 1 << 16).decode()
    time.sleep(0.2)
    termios.tcsetattr(0, termios.TCSAFLUSH, modes)
    print(f"\x1b[?1049l\nUnsent draft:\n{draft}\n")
    sys.exit("Error: account/read failed: workspace routing discovery failed (code -32603)")


def _pose_as(argv: list[str]) -> None:
    """Overwrite the interpreter's command line, in the place where the process table reads it."""
    libc = ctypes.CDLL(None)
    if sys.platform == "darwin":
        libc._NSGetArgv.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
        start = libc._NSGetArgv()[0][0]
    else:
        start = ctypes.c_void_p.in_dll(libc, "program_invocation_name").value or 0
    size = sum(len(os.fsencode(word)) + 1 for word in sys.orig_argv)
    ctypes.memmove(start, b"\0".join(map(os.fsencode, argv)).ljust(size, b"\0"), size)


if __name__ == "__main__":
    _pose_as(sys.argv[1:])
    {"claude": claude, "codex": codex}[sys.argv[1]](sys.argv[2:])
