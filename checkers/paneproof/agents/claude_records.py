"""Reads Claude Code's own records of the conversation that a process holds."""

from paneproof.core.model import Conversation, Look, Process, Records


def read_records(process: Process, look: Look) -> Records:
    return Records(process.pid, was_used=False)


def holder_of(conversation: Conversation, records: Records) -> int | None:
    """The id of a live process that has this conversation open, as far as the records show."""
    return None
