"""Private tmux and Herdr servers, with stand-in agents or with the real ones offline.

The rig knows nothing of paneproof. `rig.marks` has the parameters and marks for tests.
"""

from .discovery import agent_binaries, herdr_binary, tmux_binary
from .isolation import isolated
from .mock.backend import DONE, fail, hang, in_background, say, use
from .pane import Pane
from .processes import lives
from .real_herdr import RealHerdr
from .server import make_repository
from .standin import StandInHerdr
from .tap import Call
from .tmux import Tmux
from .wire import CallFailed

BestHerdr = RealHerdr if herdr_binary() else StandInHerdr
"""The real Herdr where it is installed, and else its stand-in."""

__all__ = [
    "DONE",
    "BestHerdr",
    "Call",
    "CallFailed",
    "Pane",
    "RealHerdr",
    "StandInHerdr",
    "Tmux",
    "agent_binaries",
    "fail",
    "hang",
    "herdr_binary",
    "in_background",
    "isolated",
    "lives",
    "make_repository",
    "say",
    "tmux_binary",
    "use",
]
