"""`restore`: opens a closed pane's folder under its old name, and resumes its conversation.

It types only into a pane that it has just made. It repeats no prompt and no command.
"""

import os
import re
import shlex
from typing import NamedTuple

import psutil

from paneproof import agents
from paneproof.agents.interim import Old, Records, old
from paneproof.checks.occupant import agent_in
from paneproof.checks.pane import text_of
from paneproof.core.errors import PaneproofError
from paneproof.core.model import Conversation, Json, Look, Process
from paneproof.core.text import quoted
from paneproof.executor.archive import Archive, read_archive
from paneproof.executor.desk import Desk
from paneproof.executor.new_pane import AgentExited, NewPane
from paneproof.host import processes, writer
from paneproof.host.folders import closed_folder
from paneproof.panes.closed import load_archive, receipt_of
from paneproof.panes.policy import ANY_PANE
from paneproof.panes.receipts import keep, one_closer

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


class _Resume(NamedTuple):
    kind: str
    line: str
    line_for_an_alias: str


def restore(receipt: str, context: Desk | None = None) -> Restored:
    """Bring back the pane of this receipt, on its own server unless the context names another."""
    context = Desk.for_one_job(context)
    name, document = load_archive(receipt)
    archive = read_archive(document, ANY_PANE)
    terms, look = archive.evidence, archive.look
    if not isinstance(look, Look):
        message = f"{receipt} is the receipt of a recovery, so there is nothing to bring back."
        raise PaneproofError("usage_error", message)
    was = receipt_of(name, archive.document["at"], look)
    # tmux 3.2 does not know the folder of a dead pane.
    was = was._replace(folder=was.folder or os.path.expanduser("~"))
    if not os.path.isdir(was.folder):
        message = f"The pane's folder, {quoted(was.folder, 400)}, is gone. Make it, and try again."
        raise PaneproofError("usage_error", message)
    mux, process = context.multiplexer_at(terms.multiplexer, terms.server), agent_in(look)
    with one_closer():  # It is held until the agent runs, so that a second restore finds it.
        resume = _resume_command(archive, look, process) if process else None
        pane = NewPane(mux, *mux.new_pane(was.name, was.folder, {}, look.pane.workspace))
        restored = Restored(was.receipt, pane.id, was.name, was.folder)
        if not (process and resume):
            return restored
        try:
            _run(pane, resume, was.folder)
        except PaneproofError as error:
            error.code = mux.fault.CODE
            error.message += f" Pane {pane.id} is open. The command to run there is: {resume.line}"
            error.details["pane_id"] = pane.id
            raise
    only, several = was.conversations[:1], len(was.conversations) > 1
    return restored._replace(
        agent=process.command.agent,
        conversation=only[0] if only and not several else None,
        candidates=was.conversations if several else (),
        dropped_options=process.command.dropped,
    )


def _run(pane: NewPane, resume: _Resume, folder: str) -> None:
    pane.await_prompt(_START_SECONDS)
    shell = pane.look().root_process
    is_there = shell and shell.cwd == os.path.realpath(folder)  # A start-up file can leave it.
    go_there = "" if is_there else f"{_typable(['cd', folder])} && "
    try:
        _start(pane, go_there + resume.line, resume.kind)
    except AgentExited:
        if not re.search(rf"(?m)^env: .?{resume.kind}\b", text_of(pane.look())):
            raise
        _start(pane, resume.line_for_an_alias, resume.kind)  # It is on no PATH.


def _start(pane: NewPane, line: str, kind: str) -> None:
    pane.mux.send_text(pane.id, line, typed=False)
    pane.mux.send_keys(pane.id, ["enter"])
    pane.await_agent(kind, _START_SECONDS)


def _resume_command(archive: Archive, look: Look, process: Process) -> _Resume:
    """The shell command that resumes the agent, once all that it needs is in place."""
    records = look.facts
    assert isinstance(records, Records), "it was proved"
    agent, conversations = old(process.command.agent or ""), records.conversations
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
    setting = f"{variable}={_typable([folder])} " if folder else ""
    command = _typable([agent.kind, *arguments])
    return _Resume(agent.kind, f"env {setting or f'-u {variable} '}{command}", setting + command)


def _typable(words: list[str]) -> str:
    line = shlex.join(words)
    if not line.isprintable() or "\\" in line:  # Shells disagree on a quoted backslash.
        message = f"The command to resume it has a character that cannot be typed: {line!a}"
        raise PaneproofError("usage_error", message)
    return line


def _require_unheld(agent: Old, conversation: Conversation, records: Records) -> None:
    try:
        pid = processes.agent_with_argument(conversation.id, agent.kind)
        pid = pid or next(iter(agents.reader(agent.kind).holders(conversation, {})), None)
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
