"""What a release's row says, and when the trial of it fails."""

from types import SimpleNamespace

import pytest

from releases.run import judged

OLD, REWORDED = "It is too old.", 'It no longer says "stashed".'


@pytest.mark.parametrize(
    ("found", "reasons", "cells", "passes"),
    [
        ({"turn": None, "stash": None}, [], "2 of 2 |  |  | Supported", True),
        ({"turn": None, "stash": "no"}, [], "1 of 2 | stash |  | **Not as expected**", False),
        ({"turn": None}, [], "1 of 2 |  | stash | **Not as expected**", False),
        ({"turn": None, "stash": None}, [REWORDED], f"2 of 2 |  |  | {REWORDED}", False),
        ({"turn": None, "stash": "no"}, [OLD], f"1 of 2 | stash |  | {OLD}", True),
    ],
)
def test_only_a_release_below_the_floor_may_miss_anything(found, reasons, cells, passes):
    trial = SimpleNamespace(found=found, reasons=reasons)
    assert judged("Agent 1.0", ["turn", "stash"], [trial]) == (f"| Agent 1.0 | {cells} |", passes)
