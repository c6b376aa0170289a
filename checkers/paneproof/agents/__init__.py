"""What paneproof knows of each coding agent. Each has a folder, with one module for each role:

    __init__.py   `AGENT`    how its process is recognised                        (pure)
    reader.py     `READER`   reads its own files, and returns facts               (I/O)
    rest.py       `PROVER`   proves from those facts that it is at rest           (pure)
    resume.py     `RESUMER`  says which command brings it back                    (pure)
    usage.py      `PROBED`   its usage view, only if `measure` can probe it       (pure)

A role's module is imported only when a pane holds that agent.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from paneproof.agents.base import Agent, Prover, Reader
    from paneproof.agents.launch import Resumer
    from paneproof.agents.probed import Probed

KINDS = ("codex", "claude", "opencode", "copilot", "grok")
PROBED_KINDS = ("codex", "claude", "grok")


@cache
def get(kind: str) -> "Agent":
    return cast("Agent", import_module(f"{__name__}.{kind}").AGENT)


def is_provable(kind: str | None) -> bool:
    """Whether this kind has a reader, a prover and a resumer."""
    return kind in KINDS and get(kind).is_provable


def reader(kind: str) -> "Reader[Any]":
    return cast("Reader[Any]", import_module(f"{__name__}.{kind}.reader").READER)


def prover(kind: str) -> "Prover[Any]":
    return cast("Prover[Any]", import_module(f"{__name__}.{kind}.rest").PROVER)


def resumer(kind: str) -> "Resumer[Any]":
    return cast("Resumer[Any]", import_module(f"{__name__}.{kind}.resume").RESUMER)


def usage(kind: str) -> "Probed":
    return cast("Probed", import_module(f"{__name__}.{kind}.usage").PROBED)
