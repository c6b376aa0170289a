"""Dispatches to Codex, and their recovery: `apply`, `capture`, `reconcile-bootstrap`, `dismiss`."""
