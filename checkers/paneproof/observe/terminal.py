"""Reads the mode of an agent's terminal, which says whether the screen is still live."""

import os
import sys
import termios

import psutil


def is_line_buffered(pid: int) -> bool:
    """True once the agent has handed its terminal back, so that input would go to the shell.

    A dying Codex does that seconds before it exits, and with --no-alt-screen its composer stays
    in view all the while.
    """
    try:
        path = f"/proc/{pid}/fd/0" if sys.platform == "linux" else psutil.Process(pid).terminal()
        descriptor = os.open(path or "", os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return bool(termios.tcgetattr(descriptor)[3] & termios.ICANON)
        finally:
            os.close(descriptor)
    except (OSError, termios.error, psutil.Error):
        return False  # Nothing is known, so the screen's own word stands.
