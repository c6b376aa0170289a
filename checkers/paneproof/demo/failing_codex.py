"""A script that plays a Codex which takes a draft, and then fails to start."""

import ctypes
import os
import sys
import termios
import time
import tty


def main() -> None:
    _pose_as(["codex", *sys.argv[1:]])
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
    main()
