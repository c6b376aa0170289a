"""`restore`: opens a closed pane's folder under its old name, and resumes its conversation.

It types one command, into a pane that it has just made. It repeats no prompt and no command.
"""

import os
import shlex
from typing import NamedTuple

import psutil

from paneproof import agents
from paneproof.agents.base import Agent
from paneproof.archive.read import Archive
from paneproof.context import Context
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Conversation, Json, Look, Process, Records
from paneproof.host import processes, writer
from paneproof.launch.new_pane import NewPane
from paneproof.panes.closed import load_archive, receipt_of
from paneproof.panes.closing import one_closer
from paneproof.panes.occupant import agent_in
from paneproof.panes.places import closed_folder
from paneproof.panes.receipts import keep
from paneproof.panes.terms import Terms
from paneproof.screen.safe import quoted

_START_SECONDS = 30.0


class Restored(NamedTuple):
    """The pane that `restore` opened, and what it resumed there."""

    receipt: str
    pane_id: str
    name: str
    folder: str
    agent: str | None = None  # the kind that was started, if any
    conversation: str | None = None  # None if it had none, or if the agent offers the choice
    candidates: tuple[str, ...] = ()  # the conversations to choose from, if there are several
    dropped_options: tuple[str, ...] = ()  # They could have held a secret, so none was archived.

    def as_json(self) -> Json:
        return self._asdict()


def restore(receipt: str, context: Context | None = None) -> Restored:
    """Bring back the pane of this receipt, on its own server unless the context names another."""
    context = context or Context()
    name, archive = load_archive(receipt, context)
    terms, look = archive.case, archive.look
    if not (isinstance(terms, Terms) and isinstance(look, Look)):
        message = f"{receipt} is the receipt of a recovery, so there is nothing to bring back."
        raise PaneproofError("usage_error", message)
    was = receipt_of(name, archive.document["at"], look)
    if not os.path.isdir(was.folder):
        message = f"The pane's folder, {quoted(was.folder, 400)}, is gone. Make it, and try again."
        raise PaneproofError("usage_error", message)
    mux, process = context.multiplexer_at(terms.multiplexer, terms.server), agent_in(look)
    with one_closer():  # It is held until the agent runs, so that a second restore finds it.
        line = _resume_line(archive, look, process) if process else None
        pane = NewPane(mux, *mux.new_pane(was.name, was.folder, {}, look.pane.workspace))
        restored = Restored(was.receipt, pane.id, was.name, was.folder)
        if not (process and process.command.agent and line):
            return restored
        try:
            pane.await_prompt(_START_SECONDS)
            mux.send_text(pane.id, line, typed=False)
            mux.send_keys(pane.id, ["enter"])
            pane.await_agent(process.command.agent, _START_SECONDS)
        except PaneproofError as error:
            error.message += f" Pane {pane.id} is open. The command to run there is: {line}"
            error.details["pane_id"] = pane.id
            raise
    only, several = was.conversations[:1], len(was.conversations) > 1
    return restored._replace(
        agent=process.command.agent,
        conversation=only[0] if only and not several else None,
        candidates=was.conversations if several else (),
        dropped_options=process.command.dropped,
    )


def _resume_line(archive: Archive, look: Look, process: Process) -> str:
    """The shell command that resumes the agent, once all that it needs is in place."""
    records = look.records
    assert isinstance(records, Records), "it was proved"
    agent, conversations = agents.of_process(process), records.conversations
    options = process.command.options if records.options is None else records.options
    only = conversations[0] if len(conversations) == 1 else None
    if only:
        _require_unheld(agent, only, records)
    for conversation in conversations:
        _put_back(conversation, archive.document.get("kept", {}).get(conversation.id), bool(only))
    arguments = (
        agent.resume_arguments(only.id if only else None, options) if conversations else options
    )
    # `env` passes over any alias, whose options are among the recorded ones already.
    variable, folder = agent.config_variable, records.config_folder
    words = ["env", *([f"{variable}={folder}"] if folder else ["-u", variable]), agent.kind]
    line = shlex.join([*words, *arguments])
    if not line.isprintable() or "\\" in line:  # Shells disagree on a quoted backslash.
        message = f"The command to resume it has a character that cannot be typed: {line!a}"
        raise PaneproofError("usage_error", message)
    return line


def _require_unheld(agent: Agent, conversation: Conversation, records: Records) -> None:
    try:
        pid = processes.agent_with_argument(conversation.id, agent.kind)
        pid = pid or agents.records_reader(agent).holder_of(conversation, records)
    except (OSError, psutil.Error) as error:
        message = f"Whether the conversation is open already cannot be told: {error}."
        raise PaneproofError("state_error", message) from None
    if pid:
        message = f"The conversation {conversation.id} is open already, in process {pid}."
        raise PaneproofError("usage_error", message, pid=pid)


def _put_back(conversation: Conversation, copy: str | None, is_needed: bool) -> None:
    assert conversation.path, "it was proved"
    if os.path.exists(conversation.path):
        return
    if copy:
        keep(os.path.join(closed_folder(), copy), conversation.path)
        writer.sync_path(os.path.dirname(conversation.path))
    elif is_needed:
        message = f"The conversation is no longer at {conversation.path}."
        raise PaneproofError("usage_error", message)
