"""What paneproof knows of each coding agent.

All is pure but the `_records` modules and their readers: `claude_files`, `claude_log` and
`codex_home`.

To add one, write a subclass of `base.Agent` in a module of its name, and list it in `KINDS`.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from paneproof.agents.base import Agent
    from paneproof.core.model import Conversation, Look, Process, Records, Unknown

KINDS = ("codex", "claude", "grok")


class RecordsReader(Protocol):
    """An agent's `_records` module. Both functions may raise `OSError` or `psutil.Error`."""

    def read_records(self, process: "Process", look: "Look") -> "Records | Unknown": ...

    def holder_of(self, conversation: "Conversation", records: "Records") -> int | None:
        """The id of a live process that has this conversation open."""


@cache
def get(kind: str) -> "Agent":
    """The agent of this kind. Its module is imported only now."""
    agent: Agent = import_module(f"paneproof.agents.{kind}").AGENT
    return agent


def records_reader(agent: "Agent") -> RecordsReader:
    """Only for an agent that `has_records`."""
    reader: RecordsReader = import_module(f"paneproof.agents.{agent.kind}_records")
    return reader


def of_process(process: "Process") -> "Agent":
    """The agent that this process is known to be."""
    assert process.command.agent
    return get(process.command.agent)


def of_program(name: str) -> "Agent | None":
    """The agent that a program of this file name is, if it is one."""
    # npm's Claude Code ends in .exe on every system, and Codex's releases name their processor.
    kind, _, target = name.removesuffix(".exe").partition("-")
    is_release = target.startswith(("x86_64-", "aarch64-"))
    return get(kind) if kind in KINDS and (not target or is_release) else None
