"""What several policies ask of a live agent: its composer, its records and its children."""

from collections.abc import Sequence

from paneproof import agents
from paneproof.agents.composer import AgentScreen, Shows
from paneproof.agents.last_words import dialog_question
from paneproof.core import rules
from paneproof.core.model import Look, Pending, Process, Records, Unknown, Work, family
from paneproof.core.verdict import Refusal

# A browser holds pages and sign-ins that no resume brings back.
_BROWSERS = (
    *("chrom", "google", "headless_shell", "msedge", "microsoft", "brave", "electron"),
    *("firefox", "webkit", "minibrowser", "safari", "playwright"),
)
_RULES = {
    Work.TURN: rules.TURN_OPEN,
    Work.DIALOG: rules.DIALOG_OPEN,
    Work.QUEUED: rules.COMPOSER_OCCUPIED,
    Work.BACKGROUND: rules.BACKGROUND_WORK,
    Work.SCHEDULE: rules.PROMPT_SCHEDULED,
    Work.GOAL: rules.GOAL_SET,
    Work.TEAM: rules.TEAM_ALIVE,
    Work.REMOTE: rules.REMOTE_CONTROL,
}


def composer_refusal(screen: AgentScreen, pane_id: str) -> Refusal | None:
    """Refuse anything but the empty composer of an agent that has started."""
    shown = f"Pane {pane_id} shows {screen.shows.value}."
    if screen.shows is Shows.DIALOG:
        return dialog_refusal(screen, pane_id)
    if screen.starting:
        return Refusal(rules.STILL_STARTING, f"The agent in pane {pane_id} is still starting.")
    if screen.shows is Shows.DRAFT:
        return Refusal(rules.COMPOSER_OCCUPIED, shown)
    return None if screen.shows is Shows.EMPTY else Refusal(rules.COMPOSER_HIDDEN, shown)


def dialog_refusal(screen: AgentScreen, pane_id: str) -> Refusal:
    asked = f": {question}" if (question := dialog_question(screen.text)) else ""
    return Refusal(rules.DIALOG_OPEN, f"Pane {pane_id} shows a dialog{asked}.")


def records_of(look: Look, process: Process) -> Records | Refusal:
    """The records of this very process, or why there are none."""
    if isinstance(look.records, Unknown):
        return Refusal(rules.RECORDS_UNREADABLE, look.records.reason)
    if look.records.pid != process.pid:
        return Refusal(rules.RECORDS_UNREADABLE, "The records that were read are another agent's.")
    return look.records


def pending_work(pending: Sequence[Pending], title: str) -> Refusal | None:
    """Refuse under the rule of the first thing that is pending, and name them all."""
    if not pending:
        return None
    words = ", and ".join(dict.fromkeys(each.words for each in pending))
    return Refusal(_RULES[pending[0].work], f"{title} {words}.")


def with_standing_helpers(look: Look, process: Process) -> set[int]:
    """The ids of the agent, and of the processes below it that only serve it."""
    agent, table = agents.of_process(process), look.at_stake
    jobs = look.records.jobs if isinstance(look.records, Records) else ()
    helpers = [
        child.pid
        for child in table
        if child.parent == process.pid
        and child.pid not in jobs
        and (agent.is_standing_helper(child) or _is_a_fresh_fork(child, process))
    ]
    session_of = {each.pid: each.session for each in table}
    served = [
        each.pid
        for each in table
        if not _is_browser(each)
        # A helper that has detached a process was asked to run it.
        and (each.pid in helpers or each.session == session_of.get(each.parent))
    ]
    return {process.pid, *family(table, helpers).intersection(served)}


def _is_a_fresh_fork(child: Process, agent: Process) -> bool:
    """It has not left the agent's process group or its command line, as any job of its does."""
    return (child.command, child.group) == (agent.command, agent.group)


def _is_browser(process: Process) -> bool:
    name = process.name.lower()
    return name.startswith(_BROWSERS) and "mcp" not in name
