import pytest

from rig import BestHerdr, Tmux


@pytest.fixture(params=[Tmux, BestHerdr], ids=["tmux", "herdr"])
def server(request):
    return request.param


@pytest.fixture
def desk(stage, server):
    """An empty scene on each multiplexer."""
    return stage(server)


@pytest.fixture
def tmux(stage):
    return stage(Tmux)
