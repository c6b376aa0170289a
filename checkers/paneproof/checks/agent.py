"""What must be proved of every agent. Its own folder adds the obligations on its facts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from paneproof import agents
from paneproof.agents.base import Summary, release_numbers
from paneproof.checks.occupant import agent_in, chain, sleeper_in
from paneproof.checks.pane import visible_text
from paneproof.core import rules
from paneproof.core.model import Look, Process, Role, Screen, Unknown, family
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Checker, Proved, Refusal, proves

if TYPE_CHECKING:  # A pane with no agent loads nothing that reads an agent's screen.
    from paneproof.agents.composer import AgentScreen


def kind_in(look: Look) -> str | None:
    """The kind of the pane's agent, if it holds one that can be proved at rest."""
    return process.command.agent if (process := agent_in(look)) else None


def shell_above(look: Look) -> Process | None:
    """The shell that gets the terminal back when the pane's agent exits."""
    shells = [each for each in chain(look) if each.command.role is Role.SHELL]
    return shells[-1] if shells and kind_in(look) else None


def job_of(look: Look) -> list[Process]:
    """All that ends with the agent: its launchers, its helpers, and the sleeper that woke it."""
    links, shell = chain(look), shell_above(look)
    first = links[links.index(shell) + 1] if shell else links[0]
    members = family(look.at_stake, [first.pid])
    return [each for each in look.at_stake if each.pid in members]


def own_obligations(look: Look) -> Sequence[Checker[[Look, Any]]]:
    """Those of the pane's agent. With no facts to prove them from, `facts_are_read` refuses."""
    kind = kind_in(look)
    return agents.prover(kind).obligations if kind and _has_facts(look) else ()


def summary_of(look: Look) -> Summary | None:
    """None if the pane holds no agent, or if its facts could not be read."""
    kind = kind_in(look)
    return agents.prover(kind).summary(look, look.facts) if kind and _has_facts(look) else None


def _has_facts(look: Look) -> bool:
    process = agent_in(look)
    return bool(process and not isinstance(look.facts, Unknown) and look.facts.pid == process.pid)


@proves("An agent's release would show every kind of work", since=3)
def release_shows_its_work(look: Look) -> Answer:
    if not (kind := kind_in(look)):
        return Proved()
    if isinstance(look.release, Unknown):
        return Refusal(rules.RECORDS_UNREADABLE, look.release.reason)
    version, floor = look.release.version, agents.prover(kind).floor
    named = f"{agents.get(kind).title} {version}"
    if release_numbers(version) < release_numbers(floor):
        return Refusal(rules.RELEASE_TOO_OLD, f"{named} is too old: the oldest known is {floor}.")
    if missing := look.release.missing_wordings:
        words = ", ".join(map(quoted, missing))
        return Refusal(rules.RELEASE_REWORDED, f"{named} no longer says {words}.")
    return Proved(version=version)


@proves("An agent's own records were read", since=3)
def facts_are_read(look: Look) -> Answer:
    if not kind_in(look) or _has_facts(look):
        return Proved()
    if isinstance(release_shows_its_work(look), Refusal):
        return None  # That is the likely cause.
    reason = look.facts.reason if isinstance(look.facts, Unknown) else None
    return Refusal(rules.RECORDS_UNREADABLE, reason or "The records that were read are another's.")


@proves("An agent is reading its keys, and shows an empty composer", since=3)
def composer_is_empty(look: Look) -> Answer:
    if not (kind := kind_in(look)):
        return Proved()
    if isinstance(visible_text(look), Refusal):
        return None
    if isinstance(look.terminal, Unknown):
        return Refusal(rules.TERMINAL_UNKNOWN, look.terminal.reason)
    assert isinstance(look.screen, Screen)
    screen = agents.prover(kind).composer.read(look.screen.text)
    if refusal := composer_refusal(screen, look.pane.id):
        return refusal
    if look.terminal.line_mode or look.terminal.has_unread:
        return Refusal(rules.COMPOSER_HIDDEN, f"{agents.get(kind).title} is not reading its keys.")
    return Proved()


def composer_refusal(screen: "AgentScreen", pane_id: str) -> Refusal | None:
    """Refuse anything but the empty composer of an agent that has started."""
    from paneproof.agents.composer import Shows

    shown = f"Pane {pane_id} shows {screen.shows.value}."
    if screen.shows is Shows.DIALOG:
        return dialog_refusal(screen, pane_id)
    if screen.starting:
        return Refusal(rules.STILL_STARTING, f"The agent in pane {pane_id} is still starting.")
    if screen.shows is Shows.DRAFT:
        return Refusal(rules.COMPOSER_OCCUPIED, shown)
    return None if screen.shows is Shows.EMPTY else Refusal(rules.COMPOSER_HIDDEN, shown)


def dialog_refusal(screen: "AgentScreen", pane_id: str) -> Refusal:
    from paneproof.agents.last_words import dialog_question

    asked = f": {question}" if (question := dialog_question(screen.text)) else ""
    return Refusal(rules.DIALOG_OPEN, f"Pane {pane_id} shows a dialog{asked}.")


@proves("A sleeper says which agent it holds, and is not waking it", since=3)
def sleeper_is_at_rest(look: Look) -> Answer:
    if not sleeper_in(look):
        return Proved()
    if isinstance(look.sleeper, Unknown):
        return Refusal(rules.RECORDS_UNREADABLE, look.sleeper.reason)
    has_unread = isinstance(look.terminal, Unknown) or look.terminal.has_unread
    if look.sleeper.is_waking or has_unread:
        return Refusal(rules.STILL_STARTING, "Its agent is waking.")
    return Proved(receipt=look.sleeper.receipt)


@proves("The multiplexer does not call an agent busy")
def agent_is_not_reported_busy(look: Look) -> Answer:
    status = look.pane.agent.status if look.pane.agent else None
    if agent_in(look) and status in ("working", "blocked"):
        return Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {status}.")
    return Proved()


@proves("An agent's conversation is on disk, or it never had one", since=3)
def conversation_is_on_disk(look: Look) -> Answer:
    if not (kind := kind_in(look)):
        return Proved()
    if not (summary := summary_of(look)):
        return None
    if any(each.path is None for each in summary.conversations):
        message = f"The conversation of {agents.get(kind).title} is not on disk."
        return Refusal(rules.CONVERSATION_MISSING, message)
    return Proved(conversations=[each.id for each in summary.conversations])
