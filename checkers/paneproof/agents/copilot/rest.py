"""Proves that Copilot is at rest. One process can keep several conversations open.

1. None of them has an open turn.
2. None has a subagent or a command at work in the background.
3. None has a scheduled prompt.
4. None has an objective for autopilot.
5. None can be steered from another device.
6. Each built-in tool that it has called is known to leave nothing behind.
7. The screen shows no queued prompt, and no stash.
8. No conversation is out of sight. Each keeps its own draft and stash, in memory alone.

Each command is also a child, which the shared checkers see.
"""

import re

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
WORDINGS = ("Registering foreground session", '"stashed"', '" scheduled"', "Queued (", "Allow All")
# What the second group leaves behind shows as a child, or among the conversation's events.
_HARMLESS_TOOLS = {
    *("apply_patch", "ask_user", "create", "edit", "exit_plan_mode", "glob", "grep", "lsp", "rg"),
    *("fetch_copilot_cli_documentation", "report_intent", "session_store_sql", "skill", "sql"),
    *("store_memory", "str_replace_editor", "task_complete", "view", "vote_memory", "web_fetch"),
    *("web_search", "list_agents", "list_bash", "read_agent", "read_bash", "stop_bash"),
} | {"bash", "manage_schedule", "task", "write_agent", "write_bash"}
_EDGE = r"─{14,}|╻▄{13,}|╹▀{13,}"  # In a narrower pane, the footer could not show a stash.
_OPENS_A_TURN = {"user.message", "assistant.turn_start", "session.compaction_start"}
_CLOSES_A_TURN = {"assistant.turn_end", "abort", "session.error", "session.compaction_complete"}
TURN_EVENTS = _OPENS_A_TURN | _CLOSES_A_TURN | {"subagent.completed", "subagent.failed"}


class Session(Struct, frozen=True):
    """One conversation that the process has open."""

    id: str
    path: str | None  # None until its events are on disk, which takes a prompt
    was_prompted: bool
    is_working: bool | None  # as Copilot's list of open conversations has it
    last_turn_event: str | None  # since it was last resumed, as are the next three
    last_subagent_events: tuple[str, ...]
    built_in_tools: tuple[str, ...]
    other_tool_called_at: float | None  # the first time
    last_turn_at: float | None
    schedules_created: tuple[int, ...]
    schedules_cancelled: tuple[int, ...]  # One that fires only once is cancelled when it has.
    objective: str | None  # its status
    is_steerable: bool
    allows_all: bool | None  # None if that was never switched


class CopilotFacts(AgentFacts, frozen=True):
    worker: int  # After /restart this is a child, and the first process only waits for it.
    started: float
    shown: Session
    hidden: tuple[Session, ...]
    footer_hides_schedules: bool
    variable_allows_all: bool
    # Whether /reset-allowed-tools is in the history, which every Copilot of a user shares.
    history_has_a_reset: bool

    @property
    def sessions(self) -> tuple[Session, ...]:
        return self.shown, *self.hidden


class _Composer(Composer):
    """It lies between two rules or, if the terminal has told its colours, in a shaded box."""

    markers = Markers("❯", "")
    farewell = r"Resume +(?:\d+\) )?copilot --resume=.*"

    def read(self, screen: str, markers: Markers | None = None) -> AgentScreen:
        rows = [row.text.rstrip() for row in styled_rows(screen)]
        text = "\n".join(rows).rstrip()
        rows = text.split("\n")
        if re.search(r"(?i)enter (to )?(accept|select|confirm|submit)", " ".join(rows[-4:])):
            return AgentScreen(Shows.DIALOG, text)
        if any(re.search(r" │(─{8}|╹▀{8})", row) for row in rows[-4:]):
            rows = [row.partition("│")[2] for row in rows]  # The sidebar is open.
        edges = [i for i, row in enumerate(rows) if re.fullmatch(_EDGE, row)]
        top, bottom = [0, 0, *edges][-2:]
        inside, footer = rows[top + 1 : bottom], "\n".join(rows[bottom + 1 :])
        if len(edges) < 2 or not footer or not "".join(inside).startswith(("❯", "┃")):
            return AgentScreen(Shows.NOTHING, text)
        draft = "\n".join(row[2:] for row in inside)
        shows = Shows.DRAFT if draft else Shows.EMPTY
        return AgentScreen(shows, text, draft, "Loading" in footer, tuple(rows[:top]), footer)

    def shows_work(self, screen: AgentScreen) -> bool:
        """Whatever it is busy with, its footer has a spinner and says how Esc stops it."""
        signs = r"[●◉◎○] \w|\besc (esc )?(interrupt|cancel|stop|edit)"
        return re.search(signs, screen.footer) is not None


COMPOSER = _Composer()


def _waits_for_background(look: Look) -> bool:
    footer = COMPOSER.shown_in(look).footer
    return re.search(r"Waiting for background|\d background", footer) is not None


@proves("No conversation of Copilot's has an open turn", since=3)
def no_turn_is_open(look: Look, facts: CopilotFacts) -> Answer:
    screen = COMPOSER.shown_in(look)
    is_shown = COMPOSER.shows_work(screen) and not _waits_for_background(look)
    if is_shown or any(each.last_turn_event in _OPENS_A_TURN for each in facts.sessions):
        return Refusal(rules.TURN_OPEN, "Copilot is in the middle of a turn.")
    return Proved(conversations=[each.id for each in facts.sessions])


@proves("Copilot has no work in the background", since=3)
def nothing_works_in_background(look: Look, facts: CopilotFacts) -> Answer:
    if any(_OPENS_A_TURN.intersection(each.last_subagent_events) for each in facts.sessions):
        return Refusal(rules.BACKGROUND_WORK, "Copilot has a subagent at work.")
    between_turns = (each for each in facts.sessions if each.last_turn_event not in _OPENS_A_TURN)
    if _waits_for_background(look) or any(each.is_working for each in between_turns):
        return Refusal(rules.BACKGROUND_WORK, "Copilot has work in the background.")
    return Proved()


@proves("Copilot has no scheduled prompt", since=3)
def no_prompt_is_scheduled(look: Look, facts: CopilotFacts) -> Answer:
    screen = COMPOSER.shown_in(look)
    is_shown = re.search(r"\d sched", " ".join([*screen.above[-2:], screen.footer]))
    if not facts.shown.path:  # No event is written before the first prompt.
        is_shown = is_shown or re.search(r"Scheduled\s+#\d", screen.text)
    if is_shown or any({*s.schedules_created} - {*s.schedules_cancelled} for s in facts.sessions):
        return Refusal(rules.PROMPT_SCHEDULED, "Copilot has a scheduled prompt.")
    if not facts.shown.path and (facts.footer_hides_schedules or _has_no_room_for_a_count(screen)):
        message = "Copilot has had no prompt, so only its footer could tell of a schedule."
        way_out = "Make the pane wider, or show schedules with /footer."
        return Refusal(rules.RECORDS_UNREADABLE, message).with_help(way_out)
    return Proved()


def _has_no_room_for_a_count(screen: AgentScreen) -> bool:
    """A long folder leaves only the start of "1 scheduled", at the right edge."""
    width = max(map(len, screen.text.split("\n")))
    cut = (row for row in screen.above[-2:] if len(row) > width - len("1 scheduled") - 2)
    return any(re.search(r"[\] ]\d+( s\w*)?$", row) for row in cut)


@proves("Copilot's autopilot has no objective", since=3)
def no_objective_is_set(look: Look, facts: CopilotFacts) -> Answer:
    at_rest = (None, "paused", "cap_reached", "completed")
    if any(each.objective not in at_rest for each in facts.sessions):
        return Refusal(rules.GOAL_SET, "Copilot's autopilot has an objective.")
    return Proved()


@proves("Copilot cannot be steered from another device", since=3)
def remote_control_is_off(look: Look, facts: CopilotFacts) -> Answer:
    if any(each.is_steerable for each in facts.sessions):
        return Refusal(rules.REMOTE_CONTROL, "Copilot has remote control on.")
    return Proved()


@proves("Each built-in tool that Copilot has called leaves nothing behind", since=3)
def tools_are_accounted_for(look: Look, facts: CopilotFacts) -> Answer:
    if unknown := {tool for s in facts.sessions for tool in s.built_in_tools} - _HARMLESS_TOOLS:
        message = f"Copilot has called {', '.join(map(quoted, sorted(unknown)))}."
        return Refusal(rules.TOOL_UNACCOUNTED, message)
    return Proved()


@proves("Copilot shows no queued prompt and no stash", since=3)
def nothing_waits_to_be_sent(look: Look, facts: CopilotFacts) -> Answer:
    screen = COMPOSER.shown_in(look)
    if any(re.match(r" *(Queued \(\d+\)|└ \[pending)", row) for row in screen.above):
        return Refusal(rules.COMPOSER_OCCUPIED, "Copilot has a prompt in its queue.")
    if re.search(r"\bstash", screen.footer):
        return Refusal(rules.COMPOSER_OCCUPIED, "Copilot has a stashed draft.")
    # A narrow pane cuts the footer off, and a hint about Ctrl+T comes before the word.
    if re.search(r"(?m)ctrl\+.{0,23}$", screen.footer):
        refusal = Refusal(rules.COMPOSER_HIDDEN, "Copilot's footer is too narrow to show a stash.")
        return refusal.with_help("Make the pane wider, and run the command again.")
    return Proved()


@proves("Copilot keeps no conversation out of sight", since=3)
def no_conversation_is_hidden(look: Look, facts: CopilotFacts) -> Answer:
    if facts.hidden:
        message = "Copilot has another conversation open, whose draft or stash cannot be seen."
        way_out = "Close the others in its sidebar. /clear, unlike /new, leaves none behind."
        return Refusal(rules.COMPOSER_HIDDEN, message).with_help(way_out)
    return Proved()


def summary(look: Look, facts: CopilotFacts) -> Summary:
    shown = facts.shown
    found = (Conversation(shown.id, shown.path),) if shown.path or shown.was_prompted else ()
    active_at = max(facts.started, *(each.last_turn_at or 0 for each in facts.sessions))
    # An extension is on its pipes too, but it can give prompts by itself.
    extensions = {each.pid for each in look.at_stake if each.command.agent == "copilot"}
    helpers = (children_on_pipes(look, facts.worker) - extensions) | {facts.worker}
    calls = [each.other_tool_called_at for each in facts.sessions if each.other_tool_called_at]
    # /clear leaves no sign of the conversation before, so it may always have had one.
    return Summary(True, found, active_at, helpers, min(calls, default=None))


OBLIGATIONS = (
    no_turn_is_open,
    nothing_works_in_background,
    no_prompt_is_scheduled,
    no_objective_is_set,
    remote_control_is_off,
    tools_are_accounted_for,
    nothing_waits_to_be_sent,
    no_conversation_is_hidden,
)
PROVER = Prover(CopilotFacts, "1.0.92", COMPOSER, OBLIGATIONS, summary)
