"""Close a coding agent's pane, in tmux or Herdr, only on proof that it holds no work.

    import paneproof

    for result in paneproof.close(["%3", "w1:p2"]):
        print(result.verdict, [refusal.message for refusal in result.refusals])

The names in `__all__` are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paneproof.context import Context
    from paneproof.core.errors import (
        HerdrError,
        MultiplexerError,
        PaneproofError,
        Refused,
        TmuxError,
    )
    from paneproof.dismissal import dismiss, dismiss_many
    from paneproof.overview import status
    from paneproof.panes.closed import Receipt, closed, scrollback
    from paneproof.panes.closing import check, close, sweep
    from paneproof.panes.pins import pin, unpin
    from paneproof.panes.restoring import Restored, restore
    from paneproof.panes.result import PaneResult, PaneVerdict
    from paneproof.recovery.apply import apply
    from paneproof.recovery.capture import capture
    from paneproof.recovery.order import Order
    from paneproof.recovery.reconcile import Result, reconcile_bootstrap
    from paneproof.usage.measure import measure
    from paneproof.usage.probe_run import Timing
    from paneproof.usage.resolve import resolve_probe

__all__ = [
    "Context",
    "HerdrError",
    "MultiplexerError",
    "Order",
    "PaneResult",
    "PaneVerdict",
    "PaneproofError",
    "Receipt",
    "Refused",
    "Restored",
    "Result",
    "Timing",
    "TmuxError",
    "apply",
    "capture",
    "check",
    "close",
    "closed",
    "dismiss",
    "dismiss_many",
    "measure",
    "pin",
    "reconcile_bootstrap",
    "resolve_probe",
    "restore",
    "scrollback",
    "status",
    "sweep",
    "unpin",
]
_HOMES = {
    "context": ("Context",),
    "core.errors": ("HerdrError", "MultiplexerError", "PaneproofError", "Refused", "TmuxError"),
    "overview": ("status",),
    "recovery.apply": ("apply",),
    "recovery.capture": ("capture",),
    "dismissal": ("dismiss", "dismiss_many"),
    "panes.closing": ("check", "close", "sweep"),
    "panes.closed": ("Receipt", "closed", "scrollback"),
    "panes.pins": ("pin", "unpin"),
    "panes.restoring": ("Restored", "restore"),
    "panes.result": ("PaneResult", "PaneVerdict"),
    "recovery.order": ("Order",),
    "recovery.reconcile": ("Result", "reconcile_bootstrap"),
    "usage.measure": ("measure",),
    "usage.probe_run": ("Timing",),
    "usage.resolve": ("resolve_probe",),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a command loads only what it needs."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"paneproof.{module}"), name)
    raise AttributeError(f"module 'paneproof' has no attribute {name!r}")
