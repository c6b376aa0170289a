"""Behind the real Claude Code, a command waits only on the line that is still running."""

import pytest

from rig import Tmux
from rig.marks import CLAUDE, needs_claude

pytestmark = needs_claude


@pytest.mark.parametrize(
    ("line", "codes"), [("claude", []), ("seq 100 && claude; make deploy", ["PP805"])]
)
def test_after_an_earlier_line_that_has_ended(stage, line, codes):
    desk = stage(Tmux, claude=CLAUDE)
    pane = desk.shell("claude -p hi && echo ok", cwd=desk.server.project)
    pane.submit(line)
    pane.await_composer("claude")

    def settled():
        found = [refusal["code"] for refusal in desk.checked(pane)["refusals"]]
        return set(found) <= {"PP805"} and {"codes": found}

    assert desk.server.wait_for(settled, 60)["codes"] == codes
