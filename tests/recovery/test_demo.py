"""`demo` shows one refusal and one close, and touches nothing of the user's."""

import os

from scene import spawn


def test_it_preserves_the_pane_with_a_job_and_closes_the_other(fleet, home):
    done = spawn("demo")
    assert done.status == 0, done.stderr
    assert all(text in done.stdout for text in ("Unsent draft:", "PP515", "Closed pane w2:p1"))
    assert (os.listdir(home), fleet.tap.calls) == ([], [])
