"""Close a coding agent's Herdr pane only on proof that it holds no work.

    from paneproof import Context, reconcile_bootstrap

    for result in reconcile_bootstrap(["record.json"], Context(state="state.json")):
        print(result.error or result.receipt)

The names in `__all__` are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paneproof.errors import HerdrError, PaneproofError, Refused
    from paneproof.jobs.apply import Order, apply
    from paneproof.jobs.capture import capture
    from paneproof.jobs.context import Context
    from paneproof.jobs.dismiss import dismiss
    from paneproof.jobs.measure import measure
    from paneproof.jobs.probing import Timing
    from paneproof.jobs.reconcile import Result, reconcile_bootstrap
    from paneproof.jobs.resolve import resolve_probe
    from paneproof.jobs.status import status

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
_JOBS = ("context", "reconcile", "resolve", "status", "capture", "dismiss", "apply", "measure")


def __getattr__(name: str) -> object:
    """Import on first use, so that a command loads only what it needs."""
    if name in __all__:
        for module in ("errors", *(f"jobs.{job}" for job in _JOBS)):
            if value := getattr(import_module(f"paneproof.{module}"), name, None):
                return value
    raise AttributeError(f"module 'paneproof' has no attribute {name!r}")
