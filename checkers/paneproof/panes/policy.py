"""What must be proved of any pane: that closing it loses nothing.

Nothing runs, nothing waits to run, nothing typed is unsent, and what the pane showed or discussed
can be had back. A shell's variables, and its line editor's stash, are outside that claim.
"""

from paneproof.checks import pane
from paneproof.core import rules
from paneproof.core.policy import Policy
from paneproof.panes.checks import agent, keepers, shell, sweep
from paneproof.panes.checks.command_list import nothing_follows_the_occupant, nothing_is_scheduled
from paneproof.panes.checks.occupancy import nothing_else_is_alive, occupant_is_known
from paneproof.panes.terms import Terms

ANY_PANE = Policy(
    name="pane",
    version=1,
    evidence=Terms,
    files=(),
    pane=(
        pane.pane_id_is_canonical,
        pane.pane_is_not_the_callers,
        pane.pane_is_not_a_groups_last,
        shell.screen_can_be_archived,
        occupant_is_known,
        agent.agent_has_nothing_pending,
        nothing_else_is_alive,
        shell.innermost_shell_is_waiting,
        shell.command_line_is_empty,
        agent.agent_shows_an_empty_composer,
        agent.agent_is_not_reported_busy,
        agent.conversation_is_on_disk,
        nothing_follows_the_occupant,
        nothing_is_scheduled,
    ),
    present=(
        keepers.pane_is_the_one_meant,
        keepers.pane_is_not_pinned,
        keepers.pane_is_not_claimed,
        shell.no_unsent_draft_is_shown,
        sweep.pane_is_out_of_view,
        sweep.pane_is_due,
        sweep.scrollback_is_whole,
    ),
    gone=(keepers.pane_exists,),
)

# A pane that a failed dispatch or a retained probe of ours claims is judged by that recovery's
# policy. The recoveries know nothing of these rules, so each keeps the pane from its recovery too.
BEFORE_A_RECOVERY = (
    rules.PINNED,
    rules.NO_SUCH_PANE,
    rules.IN_VIEW,
    rules.NOT_DUE,
    rules.SCROLLBACK_CUT,
)
