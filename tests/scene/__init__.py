"""The one scene in which tests run paneproof: a private server, a state and a config.

A test starts from a valid scene, changes one thing and runs a command. Each feature adds its
steps in a module of its own.
"""

from contextlib import contextmanager

from rig import StandInHerdr

from .commands import Run, follow, killed, printed, run, spawn, summary
from .desk import DeskSteps
from .dispatch import DispatchSteps
from .files import DATA, SIDECARS, editing, load, save, sha256
from .foreman import ForemanSteps
from .probes import ProbeSteps

__all__ = [
    "DATA",
    "SIDECARS",
    "Run",
    "Scene",
    "editing",
    "follow",
    "killed",
    "load",
    "printed",
    "run",
    "save",
    "sha256",
    "spawn",
    "staged",
    "summary",
]


class Scene(DeskSteps, ForemanSteps, DispatchSteps, ProbeSteps):
    """A context manager around a server that already runs."""


@contextmanager
def staged(root, server=StandInHerdr, *, state=None, **options):
    """A scene with a new server of this class. The options are the server's."""
    with server(root / "server", **options) as running, Scene(running, root, state) as scene:
        yield scene
