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
    from paneproof.jobs.context import Context
    from paneproof.jobs.reconcile import Result, reconcile_bootstrap

__all__ = ["Context", "HerdrError", "PaneproofError", "Refused", "Result", "reconcile_bootstrap"]


def __getattr__(name: str) -> object:
    """Import on first use, so that a command loads only what it needs."""
    if name in __all__:
        for module in ("errors", "jobs.context", "jobs.reconcile"):
            if value := getattr(import_module(f"paneproof.{module}"), name, None):
                return value
    raise AttributeError(f"module 'paneproof' has no attribute {name!r}")
