"""Tells whether a shell's command line is empty."""

from enum import Enum, auto

from paneproof.core.model import Cursor
from paneproof.screen.escapes import strip


class CommandLine(Enum):
    EMPTY = auto()
    TYPED = auto()
    UNCLEAR = auto()


def read_command_line(screen: str, cursor: Cursor | None = None) -> CommandLine:
    last = strip(screen).rstrip().rpartition("\n")[2]
    if "$ " in last:
        return CommandLine.TYPED
    return CommandLine.EMPTY if last.endswith("$") else CommandLine.UNCLEAR
