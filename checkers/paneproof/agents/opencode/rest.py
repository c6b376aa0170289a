"""Proves that OpenCode is at rest.

1. No conversation that the process has run has an open turn, whichever one is on the screen.
2. None of them has a subagent at work.
3. None of them has a prompt that waits for its answer.
4. The screen shows no turn.
5. Each built-in tool that it has called is known to leave nothing behind.
6. It listens on no port.

A stash is on disk, and no tool schedules anything. A command that was put in the background has
left the pane and outlives it. Any other command is a child, which the shared checkers see.
"""

import re
from itertools import takewhile

from msgspec import Struct

from paneproof.agents.base import Prover, Summary
from paneproof.agents.composer import AgentScreen, Composer, Markers, Shows
from paneproof.agents.shared import children_on_pipes
from paneproof.core import rules
from paneproof.core.model import AgentFacts, Conversation, Look
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.screen.styles import styled_rows

# The words that the proofs look for in its log and on its screen.
WORDINGS = ('"session.id"', "creating instance", "OC | ", "Ask anything", '"interrupt"')
# `task` starts a subagent, which is a conversation of its own.
HARMLESS_TOOLS = {
    *("apply_patch", "bash", "edit", "glob", "grep", "invalid", "lsp", "plan_exit", "question"),
    *("read", "skill", "task", "todowrite", "webfetch", "websearch", "write"),
}
_NEXT_STEP_SECONDS = 3  # for a turn to go on after a tool's result, unless the call was refused


class Turns(Struct, frozen=True):
    """What has happened in one conversation since the process started. A time of 0 is never."""

    id: str
    is_subagent: bool
    prompted_at: float
    answer_began_at: float
    answer_ended_at: float
    has_unfinished_answer: bool
    last_answer_calls_tools: bool


class OpenCodeFacts(AgentFacts, frozen=True):
    started: float
    database: str
    turns: tuple[Turns, ...]  # of each conversation that it has run, or may just have begun to
    candidates: tuple[str, ...]  # the conversations that fit the pane's title, likeliest first
    agents: tuple[str, ...]  # the names of the agents, such as build, that those last ran with
    models: tuple[str, ...]  # and their models, each as provider/model
    picked_model: str | None  # the last that was picked in any OpenCode, and when
    picked_at: float
    built_in_tools: tuple[str, ...]  # those that it has called
    other_tool_called_at: float | None  # the first time
    is_listening: bool


class _Composer(Composer):
    """Its box has a bar on the left: a blank row, the draft, a blank row, and then the status."""

    markers = Markers("┃", "")
    farewell = r"Continue +opencode -s \S+"

    def read(self, screen: str, markers: Markers | None = None) -> AgentScreen:
        rows = [row.text for row in styled_rows(screen)]
        text = "\n".join(rows)
        edges = [(i, edge) for i, row in enumerate(rows) if (edge := re.match(r" *(╹▀+)", row))]
        if not edges:  # A request for permission, or a question, takes the composer's place.
            asks = re.search(r"enter\s+(confirm|submit|toggle)", text)
            return AgentScreen(Shows.DIALOG if asks else Shows.NOTHING, text)
        if re.search(r"(?m)\S {3,}esc( {2}| *$)", text):  # This is the title of a box on top.
            return AgentScreen(Shows.DIALOG, text)
        # In a wide pane there is a sidebar to the right of the box.
        end, (left, right) = edges[-1][0], edges[-1][1].span(1)
        upwards = (row[left:right].ljust(right - left) for row in reversed(rows[:end]))
        # A menu of completions lies on top of the box, and has a bar on each side.
        box = takewhile(lambda row: row[0] == "┃" != row[-1], upwards)
        inside = [row[1:].strip() for row in box][::-1]
        if len(inside) < 4 or inside[-1] == "Shell":
            return AgentScreen(Shows.NOTHING, text)
        draft = "\n".join(inside[1:-2])
        is_empty = not any((inside[0], inside[-2])) and (not draft or _is_placeholder(draft))
        shows, footer = (Shows.EMPTY if is_empty else Shows.DRAFT), [inside[-1], *rows[end + 1 :]]
        return AgentScreen(shows, text, "" if is_empty else draft, footer="\n".join(footer))

    def shows_work(self, screen: AgentScreen) -> bool:
        """Its spinner, moving or still, stays when a narrow pane breaks the words up."""
        return re.search(r"[⬝■]{3}|\[⋯\]|esc (again to )?interrupt", screen.footer) is not None


def _is_placeholder(text: str) -> bool:
    return re.fullmatch(r'Ask anything(…|\.\.\.)\s"[^"]*"', text) is not None


COMPOSER = _Composer()


def _is_open(turns: Turns, look: Look) -> bool:
    is_recent = not isinstance(look.at, float) or (
        look.at - turns.answer_ended_at < _NEXT_STEP_SECONDS
    )
    return turns.has_unfinished_answer or (turns.last_answer_calls_tools and is_recent)


_TURN_OPEN = Refusal(rules.TURN_OPEN, "OpenCode is in the middle of a turn.")


@proves("No conversation that OpenCode has run has an open turn", since=3)
def no_turn_is_open(look: Look, facts: OpenCodeFacts) -> Answer:
    if any(_is_open(each, look) and not each.is_subagent for each in facts.turns):
        return _TURN_OPEN
    return Proved(conversations=[each.id for each in facts.turns])


@proves("OpenCode has no subagent at work", since=3)
def no_subagent_works(look: Look, facts: OpenCodeFacts) -> Answer:
    subagents = (each for each in facts.turns if each.is_subagent)
    if any(_is_open(each, look) or each.prompted_at > each.answer_began_at for each in subagents):
        return Refusal(rules.BACKGROUND_WORK, "OpenCode has a subagent at work.")
    return Proved()


@proves("No prompt of OpenCode's waits for its answer", since=3)
def no_prompt_waits(look: Look, facts: OpenCodeFacts) -> Answer:
    if any(each.prompted_at > each.answer_began_at for each in facts.turns if not each.is_subagent):
        refusal = Refusal(rules.COMPOSER_OCCUPIED, "OpenCode has a prompt in its queue.")
        return refusal.with_help("Let it answer. After an interrupt, that takes another prompt.")
    return Proved()


@proves("OpenCode's screen shows no turn", since=3)
def screen_shows_no_turn(look: Look, facts: OpenCodeFacts) -> Answer:
    screen = COMPOSER.shown_in(look)
    return _TURN_OPEN if COMPOSER.shows_work(screen) else Proved()


@proves("Each built-in tool that OpenCode has called leaves nothing behind", since=3)
def tools_are_accounted_for(look: Look, facts: OpenCodeFacts) -> Answer:
    if unknown := sorted(set(facts.built_in_tools) - HARMLESS_TOOLS):
        message = f"OpenCode has called {', '.join(map(quoted, unknown))}."
        return Refusal(rules.TOOL_UNACCOUNTED, message)
    return Proved()


@proves("OpenCode listens on no port", since=3)
def no_port_is_open(look: Look, facts: OpenCodeFacts) -> Answer:
    if facts.is_listening:
        refusal = Refusal(rules.REMOTE_CONTROL, "OpenCode listens on a port for other programs.")
        return refusal.with_help("Exit it yourself. Next time, start it without --port.")
    return Proved()


def is_at_home(screen: AgentScreen) -> bool:
    """Only the home screen, which shows no conversation, has a placeholder."""
    return bool(re.search(r"┃  Ask anything.*\n( *┃.*\n){2,4} *╹", screen.text))


def summary(look: Look, facts: OpenCodeFacts) -> Summary:
    screen = COMPOSER.shown_in(look)
    found = [Conversation(each, facts.database) for each in facts.candidates]
    if is_at_home(screen):
        found = []
    elif not found and screen.shows is Shows.EMPTY:
        found = [Conversation("", None)]  # It shows one that the database does not have.
    active_at = max([facts.started, *(each.answer_ended_at for each in facts.turns)])
    helpers = children_on_pipes(look, facts.pid)
    was_used = bool(found or facts.turns)
    return Summary(was_used, tuple(found), active_at, helpers, facts.other_tool_called_at)


OBLIGATIONS = (
    no_turn_is_open,
    no_subagent_works,
    no_prompt_waits,
    screen_shows_no_turn,
    tools_are_accounted_for,
    no_port_is_open,
)
PROVER = Prover(OpenCodeFacts, "1.17.11", COMPOSER, OBLIGATIONS, summary)
