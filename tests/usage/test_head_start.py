"""The first Codex starts alone only until the state shows that a Codex has started before."""

import pytest

from paneproof.dispatch.measure import has_read


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        ({"a": {"kind": "codex", "windows": {"Weekly limit": {}}}}, True),
        ({"a": {"kind": "codex", "windows": None}}, False),
        ({"a": {"kind": "claude", "windows": {"Current session": {}}}}, False),
        ({"a": "not a reading"}, False),
        (None, False),
    ],
)
def test_only_a_reading_of_codex_counts(agents, expected):
    assert has_read("codex", {"snapshots": [{"agents": agents}]}) is expected
