"""Each kind of work that Claude Code can hold."""

from releases import stages
from rig import hang

PACKAGE = "@anthropic-ai/claude-code"
OPTIONS = {}
# The mock cannot answer the safety checks of auto mode.
MANUAL = "--permission-mode", "default"


@stages("turn", "draft")
def work_in_hand(trial):
    pane = trial.start("claude", *MANUAL)
    trial.rests(pane)
    trial.turn(pane, "Think hard", hang())
    trial.sees("turn", pane, "PP811")
    trial.backend.script("Think hard")
    trial.rests(pane)
    pane.draft("half a thought")
    trial.sees("draft", pane, "PP613")


STAGINGS = [work_in_hand]
