"""Keeps every test away from the user's own files and Herdr, and offers the valid scene."""

import os
import threading
from contextlib import ExitStack
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("scene", "probes.lab")

from paneproof.sandbox import Sandbox  # noqa: E402
from scene import Scene  # noqa: E402

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

_INHERITED = ("XDG_", "HERDR_", "FOREMAN_", "FORCE_COLOR", "NO_COLOR", "TTY_", "COLUMNS")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty HOME, which is also where Herdr's socket and the state are looked for."""
    for name in [name for name in os.environ if name.startswith(_INHERITED)]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home").resolve()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Makes a scene with no worker yet. The options are those of the server."""
    numbers = count(1)
    with ExitStack() as running:

        def stage(server=Sandbox, *, state=None, **options):
            root = tmp_path.resolve() / f"s{next(numbers)}"
            herdr = running.enter_context(server(root / "herdr", **options))
            scene = running.enter_context(Scene(herdr, root, state))
            monkeypatch.setenv("HERDR_SOCKET_PATH", str(scene.tap.socket))
            return scene

        yield stage


@pytest.fixture
def scene(stage):
    """The valid scene: one failed worker, whose pane `scene.reconcile()` closes."""
    scene = stage()
    scene.fail()
    return scene


@pytest.fixture
def silence():
    """Makes a scene's Herdr take calls and not answer them while the test lasts."""
    ended = threading.Event()

    def hold(call):
        ended.wait()
        return b""

    yield lambda scene: setattr(scene.tap, "before", hold)
    ended.set()
