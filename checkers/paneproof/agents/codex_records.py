"""Reads Codex's own records of the conversations that a pane may hold."""

import os
from fnmatch import fnmatch

import psutil

from paneproof.core.model import Conversation, Look, Process, Records


def read_records(process: Process, look: Look) -> Records:
    """Codex opens its log at the first turn, and keeps it open when the screen is cleared."""
    paths = [each.path for each in psutil.Process(process.pid).open_files()]
    logs = [path for path in paths if fnmatch(os.path.basename(path), "rollout-*.jsonl")]
    conversations = tuple(Conversation(path[-42:-6], path) for path in logs)
    return Records(process.pid, was_used=bool(logs), conversations=conversations)


def holder_of(conversation: Conversation, records: Records) -> int | None:
    """The id of a live process that has this conversation open, as far as the records show."""
    return None
