"""What must be proved of any pane: that closing it loses nothing.

Nothing runs, nothing waits to run, nothing typed is unsent, and what the pane showed or discussed
can be had back. A shell's variables, and its line editor's stash, are outside that claim.
"""

import re

from msgspec import Struct

from paneproof.checks import agent, pane, processes, shell, terms, waiting
from paneproof.checks.occupant import shell_in
from paneproof.checks.pane import text_of
from paneproof.core import rules
from paneproof.core.model import Look, Subject, Unknown, Vacancy
from paneproof.core.policy import Policy
from paneproof.core.text import inert
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.flat import flat

_DRAFT_ROWS = 200  # A draft further up than this is old output, and the archive keeps that too.


class Claim(Struct, frozen=True):
    """A dispatcher's claim to a pane."""

    reason: str  # a whole sentence
    state: str  # the file that makes the claim
    name: str  # of the dispatch or the probe
    is_recoverable: bool  # whether a recovery of ours can settle it


class PaneEvidence(Struct, frozen=True):
    """What a command knows of an ordinary pane from outside it."""

    subject: Subject
    multiplexer: str
    server: str  # its socket
    claims: tuple[Claim, ...] | Unknown
    dismissed_prompt: str | None = None  # the hash in the draft of a dispatch that is given up


@proves("There is such a pane")
def pane_exists(look: Vacancy, evidence: PaneEvidence) -> Answer:
    message = f"The {evidence.multiplexer} server has no pane {inert(look.subject.pane_id)}."
    return Refusal(rules.NO_SUCH_PANE, message)


@proves("No state claims the pane")
def pane_is_not_claimed(look: Look, evidence: PaneEvidence) -> Answer:
    if isinstance(evidence.claims, Unknown):
        return Refusal(rules.CLAIMS_UNREADABLE, evidence.claims.reason)
    return Refusal(rules.CLAIMED, evidence.claims[0].reason) if evidence.claims else Proved()


@proves("No agent has left an unsent draft on the screen")
def no_unsent_draft_is_shown(look: Look, evidence: PaneEvidence) -> Answer:
    if not (look.pane.dead or shell_in(look)):
        return Proved()
    tail = "\n".join(text_of(look).rstrip().rsplit("\n", _DRAFT_ROWS)[-_DRAFT_ROWS:])
    for draft in re.split(r"(?m)^Unsent draft:", tail)[1:]:
        if not (evidence.dismissed_prompt and evidence.dismissed_prompt in flat(draft)):
            return Refusal(rules.DRAFT_SHOWN, "It shows a draft that an agent never sent.")
    return Proved()


# What a close and a sleep both need: nothing would be lost if the pane's programs ended.
NO_WORK = (
    pane.pane_id_is_canonical,
    pane.pane_is_not_the_callers,
    pane.screen_is_readable,
    pane.scrollback_fits,
    pane.nothing_is_selected,
    processes.occupant_is_known,
    agent.release_shows_its_work,
    agent.facts_are_read,
    processes.nothing_else_is_alive,
    shell.shell_is_waiting,
    shell.command_line_is_empty,
    agent.composer_is_empty,
    agent.agent_is_not_reported_busy,
    agent.conversation_is_on_disk,
    waiting.nothing_follows_the_occupant,
    waiting.nothing_is_scheduled,
    *terms.TERMS,
)
ANY_PANE = Policy(
    name="pane",
    evidence=PaneEvidence,
    files=(),
    of_agent=agent.own_obligations,
    pane=(
        *NO_WORK,
        agent.sleeper_is_at_rest,
        pane.pane_is_not_a_groups_last,
        terms.scrollback_is_whole,
        terms.pane_is_not_the_servers_last,
    ),
    present=(pane_is_not_claimed, no_unsent_draft_is_shown),
    gone=(pane_exists,),
)
