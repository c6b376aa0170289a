"""Keeps every test away from the user's own files and servers, and offers the valid scenes."""

import threading
from contextlib import ExitStack
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("scene")

from rig import StandInHerdr, isolated  # noqa: E402
from scene import staged  # noqa: E402

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """On a loaded machine a real program can be slow to reach the state that a test stages.

    Only that time-out gets a second try, and the summary lists it. A failed assertion gets none.
    """
    for item in items:
        if item.get_closest_marker("real") and item.path.parent.name != "trials":
            item.add_marker(pytest.mark.flaky(reruns=1, only_rerun=["^StagingTimeout"]))


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    """An empty HOME. Neither the user's state nor any server of theirs can be found from here."""
    folder = tmp_path_factory.mktemp("home").resolve()
    with isolated(folder):
        yield folder


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Makes an empty scene, points the environment at its server and enters its project.

    It takes the arguments of `staged`. The last tmux and the last Herdr are both in reach.
    """
    numbers = count(1)
    with ExitStack() as running:

        def stage(server=StandInHerdr, **options):
            root = tmp_path.resolve() / f"s{next(numbers)}"
            scene = running.enter_context(staged(root, server, **options))
            for name, value in scene.tap.environment.items():
                monkeypatch.setenv(name, value)
            monkeypatch.chdir(scene.server.project)
            return scene

        yield stage


@pytest.fixture
def scene(stage):
    """The valid scene for `reconcile-bootstrap`: the foreman's files, and one failed worker."""
    scene = stage()
    scene.fail()
    return scene


@pytest.fixture
def fleet(stage):
    """The valid scene for `apply`: a Codex that starts well, and no state yet."""
    return stage()


@pytest.fixture
def failed(fleet):
    """The result of a dispatch in `fleet` whose Codex died while starting."""
    return fleet.fail_dispatch()


@pytest.fixture
def lab(stage):
    """The valid scene for `measure`: a config with one Codex, which shows its limits."""
    lab = stage()
    lab.configure()
    return lab


@pytest.fixture
def retained(lab):
    """The valid scene for `resolve-probe`: a probe retained at a dialog, since answered."""
    lab.retain()
    lab.answer()
    return lab


@pytest.fixture
def silence():
    """Makes a scene's server take calls and not answer them while the test lasts."""
    ended = threading.Event()

    def hold(call):
        ended.wait()
        return b""

    yield lambda scene: setattr(scene.tap, "before", hold)
    ended.set()
