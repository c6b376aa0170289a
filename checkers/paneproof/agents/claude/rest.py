"""Proves that Claude Code is at rest, from its facts and its screen.

1. No turn is open.
2. No prompt is queued.
3. It waits for no answer.
4. Nothing runs in the background.
5. No prompt is scheduled.
6. It has no goal.
7. It has no live teammate or lead.
8. Nothing outside the pane can prompt it.
9. Each built-in tool that it has called is accounted for.
10. Its log holds its latest turn.
11. Its log ends where its conversation does.
12. Its model can be named to a resume.

`checks/agent.py` adds what every agent must show: a known release, an empty composer, and a
conversation on disk. A teammate has no session, so most of these cannot be checked for it.
"""

from typing import TypeGuard

from paneproof.agents.base import Prover, Summary, release_numbers
from paneproof.agents.claude import composer
from paneproof.agents.claude.composer import COMPOSER, screen_of
from paneproof.agents.claude.facts import ClaudeFacts, Log, Schedule, Session, Source
from paneproof.agents.shared import children_on_pipes
from paneproof.core import rules
from paneproof.core.model import Conversation, Look, Release, Unknown
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves

FLOOR = "2.1.311"
TESTED = (FLOOR, "2.1.318", "2.1.326", "2.1.358")
# Its records leave out what they have nothing to say of, so a renamed key would go unseen.
_KEYS = (
    *("bridgeSessionId", "parkedJobId", "goal_status", "session_cron_carry", "tools-used"),
    *("scheduled_tasks.json", "Set model to"),
)
_SAYS_DRAFT_STASHED = [2, 1, 326]  # Earlier releases say "› stashed".
_RECORDS_EACH_PROMPT = [2, 1, 358]  # Earlier ones may do so only in the history.

_LEAVES_NOTHING = """
    AskUserQuestion CrossSessionMessage Edit EndConversation EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree GetGoal Glob Grep LSP ListAgents ListMcpResourcesTool NotebookEdit
    OfferChromeSetup Projects PushNotification Read ReadMcpResourceDirTool ReadMcpResourceTool
    ReadNotifications RefreshMcpTools RemoteTrigger ReportFindings SendFeedback SendUserFile
    SendUserMessage ShareOnboardingGuide ShowOnboardingRolePicker StructuredOutput SubagentHandback
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch
    WaitForMcpServers WebFetch WebSearch Write
"""
_SHOWN_AS_A_TASK = "Agent Bash McpTaskCheck Monitor PowerShell SendMessage Skill Task Workflow"
_SHOWN_AS_A_SCHEDULE = "CronCreate CronDelete CronList ScheduleWakeup"
_KNOWN_TOOLS = frozenset(f"{_LEAVES_NOTHING} {_SHOWN_AS_A_TASK} {_SHOWN_AS_A_SCHEDULE}".split())

# All in seconds.
_SETTLING = 5  # Once it has been idle for this long, it has written its log and run what was due.
_SAME_MOMENT = 1  # Two records of one event are no further apart than this.


def wordings_to_find(version: str) -> tuple[str, ...]:
    """What the program of this release must hold. Nothing if it was tested, or is too old."""
    numbers = release_numbers(version)
    if version in TESTED or numbers < release_numbers(FLOOR):
        return ()
    stashed = composer.STASHED if numbers >= _SAYS_DRAFT_STASHED else " stashed"
    prompt_keys = ("promptedAt", "sessionSince") if numbers >= _RECORDS_EACH_PROMPT else ()
    return (stashed, *composer.WORDINGS, *_KEYS, *prompt_keys)


@proves("Claude Code has no open turn", since=3)
def no_turn_is_open(look: Look, facts: ClaudeFacts) -> Answer:
    session, log, screen = facts.session, facts.log, screen_of(look)
    if not session:
        return None
    # It also calls itself busy while subagents or teammates work. Those have their own refusals.
    awaits_others = log and (log.awaits_subagents or (facts.teammates and not log.ends_mid_turn))
    is_busy = session.status == "busy" and not awaits_others
    # The rest of the turn may not have reached the log yet.
    is_writing = log and log.ends_mid_turn and session.status == "idle"
    is_writing = is_writing and not _has_settled(look, session)
    if is_busy or is_writing or (screen and composer.shows_a_turn(screen)):
        return Refusal(rules.TURN_OPEN, "Claude Code is in the middle of a turn.")
    return Proved()


def _has_settled(look: Look, session: Session) -> bool:
    return not isinstance(look.at, Unknown) and look.at - session.status_at > _SETTLING


@proves("Claude Code has no queued prompt", since=3)
def no_prompt_is_queued(look: Look, facts: ClaudeFacts) -> Answer:
    if (screen := screen_of(look)) and composer.shows_a_queue(screen):
        return Refusal(rules.COMPOSER_OCCUPIED, "Claude Code has a prompt in its queue.")
    return Proved() if screen else None


@proves("Claude Code waits for no answer", since=3)
def no_answer_is_awaited(look: Look, facts: ClaudeFacts) -> Answer:
    if facts.session and facts.session.status == "waiting":
        return Refusal(rules.DIALOG_OPEN, "Claude Code waits for an answer.")
    return Proved() if facts.session else None


@proves("Claude Code runs nothing in the background", since=3)
def nothing_runs_in_the_background(look: Look, facts: ClaudeFacts) -> Answer:
    if not (session := facts.session):
        return None
    screen = screen_of(look)
    if session.status == "shell":
        words = "runs a command in the background"
    elif session.status == "busy" and facts.log and facts.log.awaits_subagents:
        words = "runs a subagent in the background"
    elif session.is_parked:
        words = "has moved its conversation to a background session"
    elif not screen:
        return None
    elif composer.shows_tasks(screen):  # Its records call it idle while it watches a WebSocket.
        words = "shows a task in the background"
    elif not composer.has_room_for_tasks(screen):
        words = "has no room to show its background tasks"
    else:
        return Proved()
    return Refusal(rules.BACKGROUND_WORK, f"Claude Code {words}.")


@proves("Claude Code has no scheduled prompt", since=3)
def no_prompt_is_scheduled(look: Look, facts: ClaudeFacts) -> Answer:
    if not (session := facts.session):
        return None
    for schedule in (*(facts.log.schedules if facts.log else ()), *facts.saved_schedules):
        if _is_held(schedule, session, facts.is_fork) and not _is_over(schedule, session, look):
            is_wake_up = schedule.source is Source.WAKE_UP
            words = "a wake-up pending" if is_wake_up else "a scheduled prompt"
            return Refusal(rules.PROMPT_SCHEDULED, f"Claude Code has {words}.")
    if not (screen := screen_of(look)):
        return None
    if composer.CONTINUES in screen.footer:
        message = "Claude Code will continue when its usage limit resets."
        return Refusal(rules.PROMPT_SCHEDULED, message)
    return Proved()


def _is_held(schedule: Schedule, session: Session, is_fork: bool) -> bool:
    """Of what an earlier process scheduled, a resume revives only the conversation's own tasks,
    and a fork nothing."""
    is_revived = schedule.source is Source.TASK and not is_fork
    return schedule.noted_at >= session.started_at or schedule.source is Source.SAVED or is_revived


def _is_over(schedule: Schedule, session: Session, look: Look) -> bool:
    if schedule.recurs:
        expires_at = schedule.expires_at
        return expires_at is not None and not isinstance(look.at, Unknown) and look.at >= expires_at
    # The clock alone cannot say what is spent, since a machine that has slept runs it late.
    has_settled = _has_settled(look, session)
    spent_until = session.status_at - _SETTLING if has_settled else session.started_at
    return schedule.due_at is not None and schedule.due_at <= spent_until


@proves("Claude Code has no goal", since=3)
def no_goal_is_set(look: Look, facts: ClaudeFacts) -> Answer:
    if facts.log and facts.log.has_goal:
        return Refusal(rules.GOAL_SET, "Claude Code has a goal that is not met.")
    return Proved() if facts.session else None


@proves("Claude Code has no live teammate or lead", since=3)
def no_team_is_alive(look: Look, facts: ClaudeFacts) -> Answer:
    if facts.has_live_lead:
        return Refusal(rules.TEAM_ALIVE, "Claude Code is a teammate whose lead is alive.")
    if facts.teammates:
        return Refusal(rules.TEAM_ALIVE, "Claude Code leads a team that has not shut down.")
    return Proved()


@proves("Nothing outside the pane can prompt Claude Code", since=3)
def no_remote_can_prompt(look: Look, facts: ClaudeFacts) -> Answer:
    if facts.session and facts.session.has_remote_control:
        return Refusal(rules.REMOTE_CONTROL, "Claude Code has remote control on.")
    if facts.has_channels:
        refusal = Refusal(rules.REMOTE_CONTROL, "Claude Code listens on a channel.")
        return refusal.with_help("If nobody needs to reach it there, exit it yourself.")
    return Proved() if facts.session else None


@proves("Each built-in tool that Claude Code has called is accounted for", since=3)
def tools_are_accounted_for(look: Look, facts: ClaudeFacts) -> Answer:
    tools = facts.log.tools if facts.log else ()
    if unknown := [quoted(tool.name) for tool in tools if tool.name not in _KNOWN_TOOLS]:
        message = f"Claude Code has called {', '.join(unknown[:5])}, which paneproof does not know."
        return Refusal(rules.TOOL_UNACCOUNTED, message)
    for tool in tools:
        if tool.results not in ("read", "unread"):
            message = f"Of the results of Claude Code's {tool.name}, {tool.results}."
            return Refusal(rules.TOOL_UNACCOUNTED, message)
    return Proved() if facts.session else None


@proves("Claude Code's log holds its latest turn", since=3)
def log_holds_the_latest_turn(look: Look, facts: ClaudeFacts) -> Answer:
    session, log, screen = facts.session, facts.log, screen_of(look)
    if not (session and screen):
        return None
    version = look.release.version if isinstance(look.release, Release) else FLOOR
    records_prompts = release_numbers(version) >= _RECORDS_EACH_PROMPT
    # With saving off there is no history either, so then nothing would tell of a prompt.
    if composer.NOT_SAVING in screen.footer and not records_prompts:
        return Refusal(rules.CONVERSATION_MISSING, "Claude Code does not save its conversation.")
    # `conversation_is_on_disk` refuses a log that is missing, and a turn's rows come with delay.
    if _is_written(log) and session.prompted_at and session.status == "idle":
        logged_at = log.last_row_at or 0
        if logged_at < max(session.started_at, session.prompted_at - _SAME_MOMENT):
            return Refusal(rules.CONVERSATION_MISSING, "Claude Code's log lacks its latest turn.")
    return Proved()


def _is_written(log: Log | None) -> TypeGuard[Log]:
    return log is not None and log.last_row_at is not None


@proves("Claude Code's log ends where its conversation does", since=3)
def conversation_is_not_rewound(look: Look, facts: ClaudeFacts) -> Answer:
    """A rewind writes nothing until the next prompt, so a resume would undo it. It leaves two
    traces: its menu changes the status with no row in the log, and the screen loses the last turn.
    Esc before the first word of a reply takes that prompt back in the same way."""
    session, log = facts.session, facts.log
    if not (session and screen_of(look)):
        return None
    if not (log and log.has_conversation and session.status == "idle") or facts.screen_ends_as_log:
        return Proved()
    logged_at = max(log.last_row_at or 0, session.started_at, session.switched_at or 0)
    if session.status_at > logged_at + _SAME_MOMENT or (
        log.ends_mid_turn and _has_settled(look, session)
    ):
        message = "Claude Code's screen lacks the last turn of its log, as after a rewind."
        return Refusal(rules.CONVERSATION_MISSING, message).with_help(
            "A resume would bring that turn back. Send another prompt, which records the rewind."
        )
    return Proved()


@proves("Claude Code's model can be named to a resume", since=3)
def model_is_known(look: Look, facts: ClaudeFacts) -> Answer:
    choices = facts.log.choices if facts.log else None
    if choices and isinstance(choices.model, Unknown) and not choices.replied_model:
        refusal = Refusal(rules.RECORDS_UNREADABLE, choices.model.reason)
        return refusal.with_help("Send another prompt, whose reply records the model.")
    return Proved() if facts.session else None


def summary(look: Look, facts: ClaudeFacts) -> Summary:
    session, log = facts.session, facts.log
    children = (each for each in look.at_stake if each.parent == facts.pid)
    keep_awake = {each.pid for each in children if each.name == "caffeinate"}
    helpers = children_on_pipes(look, facts.pid) | keep_awake
    if not session:
        return Summary(True, (), None, helpers)
    has_signs = session.prompted_at or session.switched_at or facts.was_resumed
    was_used = bool(has_signs or (log and log.has_conversation))
    path = log.path if _is_written(log) else None
    conversations = (Conversation(session.id, path),) if was_used or path else ()
    active_at = max(session.status_at, session.switched_at or 0)
    called_at = log.first_mcp_call_at if log else None
    return Summary(was_used, conversations, active_at, helpers, called_at)


PROVER = Prover(
    ClaudeFacts,
    FLOOR,
    COMPOSER,
    (
        no_turn_is_open,
        no_prompt_is_queued,
        no_answer_is_awaited,
        nothing_runs_in_the_background,
        no_prompt_is_scheduled,
        no_goal_is_set,
        no_team_is_alive,
        no_remote_can_prompt,
        tools_are_accounted_for,
        log_holds_the_latest_turn,
        conversation_is_not_rewound,
        model_is_known,
    ),
    summary,
)
