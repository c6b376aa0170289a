"""The receipts of ordinary panes. Each is the pane's archive, in one folder for all servers.

Beside `<name>.json` lie `<name>.closed`, an empty file that is made once the close is confirmed,
and any conversation that the archive names under `kept`.
"""

import os
import shutil
from contextlib import AbstractContextManager, suppress
from typing import Any

from paneproof.agents.interim import Records, old
from paneproof.checks.occupant import agent_in
from paneproof.core.errors import PaneproofError, Refused
from paneproof.core.model import Json, Look, Subject
from paneproof.core.policy import Clearance
from paneproof.executor.archive import Shelf
from paneproof.executor.protocol import Report, Request
from paneproof.host import locks, writer
from paneproof.host.folders import closed_folder
from paneproof.mux.base import Multiplexer
from paneproof.panes.result import PaneResult

CONFIRMED = ".closed"


class ReceiptWriter:
    """The receipts of one run."""

    def __init__(self, mux: Multiplexer, at: str) -> None:
        self.shelf = Shelf(closed_folder(), at)
        self._kept: dict[Subject, list[list[str]]] = {}  # the copies made for each archive

    def extra_archive_fields(self, clearance: Clearance[Any]) -> Json:
        """Keep the conversations of an agent that deletes old ones, and name the copies."""
        look, kept = clearance.look, {}
        self._kept.setdefault(look.subject, []).append(copies := [])
        process = agent_in(look) if isinstance(look, Look) else None
        if not (isinstance(look, Look) and isinstance(look.facts, Records) and process):
            return {}
        if process.command.agent and old(process.command.agent).prunes_conversations:
            for conversation in look.facts.conversations:
                kept[conversation.id] = name = f"{os.urandom(8).hex()}.jsonl"
                copies.append(name)
                keep(conversation.path or "", os.path.join(self.shelf.folder, name))
        return {"kept": kept} if kept else {}

    def with_notices(self, result: PaneResult) -> PaneResult:
        """With what a restore will need, and any command that will now not run."""
        return result

    def confirm_and_tidy(self, report: Report[Any]) -> dict[Request[Any], str]:
        """Confirm each close, and remove what is no receipt. Returns the closes' archives."""
        closed: dict[Request[Any], str] = {}
        for request, progress in report.items():
            names = [each.name for each in progress.archives]
            copies = self._kept.get(request.subject, [])
            # After a fault the pane may have closed all the same, so its last archive stays.
            if names and not isinstance(progress.error, Refused):
                last = names.pop()
                copies = copies[: len(names)] + copies[len(names) + 1 :]
                if not progress.error:
                    closed[request] = last
            for name in (*names, *(copy for each in copies for copy in each)):
                with suppress(OSError):
                    os.unlink(os.path.join(self.shelf.folder, name))
        # A close without this file is listed all the same, once its root process is seen gone.
        with suppress(OSError):
            for name in closed.values():
                path = os.path.join(self.shelf.folder, name.removesuffix(".json") + CONFIRMED)
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        return closed


def keep(source: str, target: str) -> None:
    """Give a file a second name, or copy it if the two cannot share a file system."""
    draft = f"{target}.paneproof.tmp"
    try:
        writer.make_folder(os.path.dirname(target))
        try:
            os.link(source, target)
        except OSError:
            with open(source, "rb") as given, open(draft, "wb", opener=writer.private) as copy:
                shutil.copyfileobj(given, copy)
            writer.sync_path(draft)
            os.replace(draft, target)
    except OSError as error:
        with suppress(OSError):
            os.unlink(draft)
        message = f"The conversation {source} cannot be kept at {target}: {error.strerror}."
        raise PaneproofError("state_error", message) from None


def one_closer() -> AbstractContextManager[None]:
    """The lock that keeps two runs from closing the same pane."""
    try:
        writer.make_folder(closed_folder())
    except OSError as error:
        message = f"{closed_folder()} cannot be made: {error.strerror}."
        raise PaneproofError("state_error", message) from None
    return locks.exclusive(closed_folder(), 120.0)
