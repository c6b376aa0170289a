"""Dispatches to Codex, and their recovery: `apply`, `capture` and `reconcile-bootstrap`."""
