import pytest

from paneproof.dispatch import probe, resolve


@pytest.fixture
def impatient(monkeypatch):
    """Shortens the waits for a state that may pass, in tests where it never does."""
    monkeypatch.setattr(resolve, "_STARTUP_SECONDS", 0)
    monkeypatch.setattr(probe, "_CLEANUP_SECONDS", 0)
