"""The two users: one with a state of our own, and one with the foreman's."""

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("fleet")

from fleet import Desk, Fleet  # noqa: E402

from paneproof.sandbox import Sandbox, Tap  # noqa: E402


@pytest.fixture
def muster(tmp_path, monkeypatch):
    """Makes a fleet with no worker yet. The options are those of the server."""
    with ExitStack() as running:

        def muster(server=Sandbox, **options):
            root = tmp_path.resolve()
            herdr = running.enter_context(server(root / "herdr", **options))
            tap = running.enter_context(Tap(herdr.socket, herdr.socket.with_name("tap")))
            monkeypatch.setenv("HERDR_SOCKET_PATH", str(tap.socket))
            return Fleet(herdr, tap, root)

        yield muster


@pytest.fixture
def fleet(muster):
    return muster()


@pytest.fixture
def failed(fleet):
    """The result of a dispatch whose Codex died while starting."""
    return fleet.fail()


@pytest.fixture
def foreman(scene):
    """The foreman's files, with one failed worker."""
    return Desk(scene.server, scene.tap, scene.state)
