"""Close a coding agent's Herdr pane only on proof that it holds no work.

    from paneproof import Context, reconcile_bootstrap

    for result in reconcile_bootstrap(["record.json"], Context(state="state.json")):
        print(result.error or result.receipt)

The names in `__all__` are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paneproof.context import Context
    from paneproof.core.errors import HerdrError, PaneproofError, Refused
    from paneproof.overview import status
    from paneproof.recovery.apply import apply
    from paneproof.recovery.capture import capture
    from paneproof.recovery.dismiss import dismiss
    from paneproof.recovery.order import Order
    from paneproof.recovery.reconcile import Result, reconcile_bootstrap
    from paneproof.usage.measure import measure
    from paneproof.usage.probe_run import Timing
    from paneproof.usage.resolve import resolve_probe

__all__ = [
    "Context",
    "HerdrError",
    "Order",
    "PaneproofError",
    "Refused",
    "Result",
    "Timing",
    "apply",
    "capture",
    "dismiss",
    "measure",
    "reconcile_bootstrap",
    "resolve_probe",
    "status",
]
_HOMES = {
    "context": ("Context",),
    "core.errors": ("HerdrError", "PaneproofError", "Refused"),
    "overview": ("status",),
    "recovery.apply": ("apply",),
    "recovery.capture": ("capture",),
    "recovery.dismiss": ("dismiss",),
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
