"""A stand-in for Herdr and for the agents in its panes, for `demo` and the tests."""

from .base import Server
from .install import install_agent
from .server import Sandbox
from .tap import Call, Tap
from .wire import CallFailed

__all__ = ["Call", "CallFailed", "Sandbox", "Server", "Tap", "install_agent"]
