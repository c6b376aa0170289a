"""Put a coding agent to sleep, or close its pane, only on proof that it holds no work.

    import paneproof

    for result in paneproof.close(["%3", "w1:p2"]):
        print(result.verdict, [refusal.message for refusal in result.refusals])

The names in `__all__` are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paneproof.api import check, close, pin, scrollback, sleep, sweep, unpin, wake
    from paneproof.core.errors import (
        HerdrError,
        MultiplexerError,
        PaneproofError,
        Refused,
        TmuxError,
    )
    from paneproof.dispatch.apply import apply
    from paneproof.dispatch.capture import capture
    from paneproof.dispatch.context import Context
    from paneproof.dispatch.dismiss import dismiss, dismiss_many
    from paneproof.dispatch.measure import measure
    from paneproof.dispatch.order import Order
    from paneproof.dispatch.probe import Timing
    from paneproof.dispatch.reconcile import Result, reconcile_bootstrap
    from paneproof.dispatch.resolve import resolve_probe
    from paneproof.dispatch.status import status
    from paneproof.panes.closed import Receipt, closed, forget
    from paneproof.panes.restoring import Restored, restore, restore_many
    from paneproof.panes.result import PaneResult, PaneVerdict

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
    "forget",
    "measure",
    "pin",
    "reconcile_bootstrap",
    "resolve_probe",
    "restore",
    "restore_many",
    "scrollback",
    "sleep",
    "status",
    "sweep",
    "unpin",
    "wake",
]
_HOMES = {
    "dispatch.context": ("Context",),
    "core.errors": ("HerdrError", "MultiplexerError", "PaneproofError", "Refused", "TmuxError"),
    "dispatch.status": ("status",),
    "dispatch.apply": ("apply",),
    "dispatch.capture": ("capture",),
    "dispatch.dismiss": ("dismiss", "dismiss_many"),
    "api": ("check", "close", "pin", "scrollback", "sleep", "sweep", "unpin", "wake"),
    "panes.closed": ("Receipt", "closed", "forget"),
    "panes.restoring": ("Restored", "restore", "restore_many"),
    "panes.result": ("PaneResult", "PaneVerdict"),
    "dispatch.order": ("Order",),
    "dispatch.reconcile": ("Result", "reconcile_bootstrap"),
    "dispatch.measure": ("measure",),
    "dispatch.probe": ("Timing",),
    "dispatch.resolve": ("resolve_probe",),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a command loads only what it needs."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"paneproof.{module}"), name)
    raise AttributeError(f"module 'paneproof' has no attribute {name!r}")
