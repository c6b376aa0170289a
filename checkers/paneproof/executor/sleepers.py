"""Talks to sleepers."""

from typing import cast

from paneproof.core.model import Process, Sleeper, Unknown
from paneproof.executor.acts import Act

SLEEP_ACT = cast(Act, None)


def ask(process: Process) -> Sleeper | Unknown:
    raise NotImplementedError
