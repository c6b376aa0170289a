"""Reads the mode of a process's terminal, which says who would get our input."""

import os
import sys
import termios

import psutil


def is_line_buffered(pid: int) -> bool:
    """True for a shell outside its line editor, or an agent that has handed the terminal back.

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
