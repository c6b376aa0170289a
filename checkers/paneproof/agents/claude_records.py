"""Reads Claude Code's own records of the conversation that a process holds."""

from paneproof.core.model import Look, Process, Records


def read_records(process: Process, look: Look) -> Records:
    return Records(process.pid, was_used=False)
