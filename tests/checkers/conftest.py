import pytest

from corpus import Fixture


@pytest.fixture(scope="session")
def evidence(tmp_path_factory):
    """Gives a fixture's case and look. They are frozen, so each is read only once."""
    seen = {}

    def evidence(name):
        if name not in seen:
            fixture = Fixture(name, tmp_path_factory.mktemp("root"))
            seen[name] = fixture, fixture.case(), fixture.look()
        return seen[name]

    return evidence
