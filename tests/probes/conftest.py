"""Offers a lab: a Herdr, the stand-in agents and a config that names them."""

from contextlib import ExitStack

import pytest

from paneproof.jobs import probing, resolve
from paneproof.sandbox import Sandbox
from probes.lab import Lab


@pytest.fixture
def open_lab(tmp_path, monkeypatch):
    """The options are those of the server."""
    with ExitStack() as running:

        def open_lab(server=Sandbox, **options):
            herdr = running.enter_context(server(tmp_path / "herdr", **options))
            lab = running.enter_context(Lab(herdr, tmp_path.resolve()))
            monkeypatch.setenv("HERDR_SOCKET_PATH", str(lab.tap.socket))
            monkeypatch.chdir(getattr(herdr, "project", tmp_path))
            return lab

        yield open_lab


@pytest.fixture
def lab(open_lab):
    """The valid scene for `measure`: one Codex that starts and shows its limits."""
    return open_lab()


@pytest.fixture
def retained(lab):
    """The valid scene for `resolve-probe`: a probe retained at a dialog, since answered."""
    lab.retain()
    lab.answer()
    return lab


@pytest.fixture
def impatient(monkeypatch):
    """Shortens the waits for a state that may pass, in tests where it never does."""
    monkeypatch.setattr(resolve, "_STARTUP_SECONDS", 0)
    monkeypatch.setattr(probing, "_CLEANUP_SECONDS", 0)
