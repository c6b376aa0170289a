"""Keeps copies of conversations, and makes a conversation ready to be resumed.

A copy lies beside the archives. It is a real copy, since a hard link is cut short with its
original. As a conversation grows, its one copy is replaced by the longer one.
"""

import os
import time
from collections.abc import Mapping, Sequence
from glob import escape, glob

import msgspec

from paneproof import agents
from paneproof.agents.launch import ArchivedLaunch, Launch
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Conversation, sha256
from paneproof.host import files, writer


class _Kept(msgspec.Struct):
    """The part of an archive that names its copies."""

    kept: dict[str, str] = {}


def keep(log: str, folder: str) -> str:
    """Bring the copy of this log up to date, and return its name in the folder."""
    stem = sha256(os.fsencode(log))[:10]
    try:
        copies = glob(os.path.join(escape(folder), f"{stem}??????.jsonl"))
        # A log that was rewritten gets a new copy, since an earlier receipt may need the old one.
        copy = next((each for each in copies if _begins_with(log, each)), None)
        if not (copy and os.path.getsize(copy) == os.path.getsize(log)):
            copy = copy or os.path.join(folder, f"{stem}{os.urandom(3).hex()}.jsonl")
            writer.copy(log, copy)
    except OSError as error:
        message = f"The conversation {log} cannot be kept in {folder}: {error.strerror}."
        raise PaneproofError("state_error", message) from None
    return os.path.basename(copy)


def copies_of(archive: str) -> dict[str, str]:
    """The path of each copy that this archive names, by the id of its conversation."""
    names = msgspec.json.decode(files.require(archive, files.LARGE_LIMIT).content, type=_Kept).kept
    folder = os.path.dirname(archive)
    return {key: os.path.join(folder, os.path.basename(name)) for key, name in names.items()}


def make_ready(
    launch: Launch | ArchivedLaunch,
    conversations: Sequence[Conversation],
    copies: Mapping[str, str],
) -> list[str]:
    """See that the agent will find its conversation whole and free. Returns notices for its user.

    Of several that may be the pane's, one that is open elsewhere or gone is not the one wanted.
    """
    notices = []
    try:
        for each in conversations:
            holders = agents.reader(launch.kind).holders(each, launch.variables)
            if holders and len(conversations) == 1:
                message = f"The conversation {each.id} is open already, in process {holders[0]}."
                raise PaneproofError("usage_error", message, pid=holders[0])
            if each.path and not holders and os.path.exists(copy := copies.get(each.id, "")):
                notices += _put_back(copy, each.path)
    except OSError as error:
        message = f"The conversation cannot be made ready: {error}."
        raise PaneproofError("state_error", message) from None
    if conversations and all(each.path and not os.path.exists(each.path) for each in conversations):
        message = f"The conversation is no longer at {conversations[0].path}."
        raise PaneproofError("usage_error", message)
    return notices


def _put_back(copy: str, log: str) -> list[str]:
    notices = []
    if os.path.exists(log):
        if _begins_with(log, copy):
            return []
        aside = f"{log}.set-aside-{time.time_ns()}"
        os.rename(log, aside)
        notices = [f"Its log no longer held the conversation, and was set aside as {aside}."]
    writer.copy(copy, log)
    return notices


def _begins_with(path: str, start: str) -> bool:
    with open(path, "rb") as whole, open(start, "rb") as part:
        while block := part.read(files.MIB):
            if whole.read(len(block)) != block:
                return False
    return True
