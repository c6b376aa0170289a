"""Proves that Codex is at rest, from its facts and its screen.

`ties` says which threads are at stake. These are the obligations, and the code follows their order:

1. Its records are on this machine, and nobody can drive it from another.
2. Its thread is loaded, and the records of all that is at stake were read.
3. No turn is open.
4. No prompt is queued.
5. No subagent is at work, and no side conversation is open.
6. No command and no script is running.
7. It has no goal that is not complete.
8. Each built-in tool that it has called is accounted for.
9. No change of its permissions, model or mode would be lost.

Codex cannot schedule a prompt. A tool that came to do so would be refused by 8.
"""

import re

from paneproof.agents.base import Prover, Summary
from paneproof.agents.codex import ties
from paneproof.agents.codex.composer import COMPOSER, Sign, signs_on
from paneproof.agents.codex.facts import CodexFacts, Details, Holder, Job, Thread
from paneproof.agents.composer import Shows
from paneproof.core import rules
from paneproof.core.model import Conversation, Look
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proved, Refusal, proves

# Some releases put a tool in a namespace, which comes first in its name.
_ACCOUNTED_FOR = re.compile(
    # These leave nothing behind.
    r"apply_patch|view_image|update_plan|(clock__)?(sleep|curr_time)|list_agent_models"
    r"|list_mcp_resources|list_mcp_resource_templates|read_mcp_resource|request_permissions"
    r"|(message_user__)?(request_user_input(_async)?|send_message_to_user_async)"
    r"|(web|tool)_search(_call)?|web__run|image_generation_call|image_gen__imagegen"
    r"|skills__(list|read)"
    r"|get_context_remaining|new_context|request_plugin_install|list_available_plugins_to_install"
    # A script is in the log, and a command is in the process table (6).
    r"|exec|wait|exec_command|write_stdin"
    # A subagent is a thread (5).
    r"|collaboration__((spawn|interrupt|wait)_agent|list_agents|send_message|followup_task)"
    r"|multi_agent_v1__((spawn|resume|wait|close)_agent|send_input)"
    # A goal is in a database (7).
    r"|(goals__)?(create|get|update)_goal"
    # These are for other threads and for worktrees, which do not end with the pane.
    r"|mcp__codex_(tui|worktrees)__((create|fork|read|send_message_to)_thread|open_in_codex"
    r"|(list|list_archived|wait)_threads|set_thread_(title|archived)"
    r"|create_worktree|list_worktrees|get_worktree_creation_status)"
)
# What a user's MCP server has started is judged by its processes.
_OF_AN_MCP_SERVER = re.compile(r"mcp__(?!codex_(tui|worktrees)__)")
_START_SECONDS = 2  # A process's start time, as the system gives it, can be off by up to this.


class View:
    """What follows from one look at a Codex, for all of its obligations."""

    def __init__(self, look: Look, facts: CodexFacts) -> None:
        screen = COMPOSER.shown_in(look)
        self.facts = facts
        self.signs = signs_on(screen) if screen.shows is Shows.EMPTY else set()
        self.shown = ties.shown(look, facts, ties.Labels(look.pane.title, screen.footer))
        self.threads = ties.at_stake(facts, self.shown)
        self.details = {t.id: facts.details[t.id] for t in self.threads if t.id in facts.details}
        self.logs = {thread: each.log for thread, each in self.details.items() if each.log}

    def is_in_a_turn(self, thread: Thread) -> bool:
        """A turn that an earlier process left open has ended with that process."""
        began = self.logs[thread.id].open_turn if thread.id in self.logs else None
        return began is not None and began >= self.facts.holder_started


@proves("Codex works on this machine, and has no remote control", since=3)
def codex_is_local(look: Look, facts: CodexFacts) -> Answer:
    if facts.holder is Holder.REMOTE:
        message = "Codex works on a remote server, whose records cannot be read."
        return Refusal(rules.REMOTE_CONTROL, message)
    if facts.holder is Holder.DAEMON and facts.has_remote_control:
        return Refusal(rules.REMOTE_CONTROL, "Codex has remote control turned on.")
    return Proved()


@proves("Each thread that may be the pane's was found and read", since=3)
def threads_are_read(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    if facts.holder is Holder.REMOTE:
        return None
    if facts.holder is Holder.MISSING:
        flaw = "Codex holds no conversation itself, and its daemon is not running."
    elif not (view.shown or facts.holder is Holder.NOT_YET):
        flaw = "Codex no longer holds this pane's conversation. It may be deleted."
    elif len(view.details) < len(view.threads):
        flaw = "The records of one of Codex's conversations were not read."
    else:
        return Proved(holder=facts.holder.value, threads=[each.id for each in view.threads])
    return Refusal(rules.RECORDS_UNREADABLE, flaw)


@proves("Codex has no open turn", since=3)
def no_turn_is_open(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    own = (each for each in view.threads if each.is_side or not each.ancestors)
    if Sign.TURN in view.signs or any(map(view.is_in_a_turn, own)):
        return Refusal(rules.TURN_OPEN, "Codex is in the middle of a turn.")
    return Proved()


@proves("Codex has no queued prompt", since=3)
def no_prompt_is_queued(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    if Sign.QUEUED in view.signs or any(each.has_queued_prompt for each in view.details.values()):
        return Refusal(rules.COMPOSER_OCCUPIED, "Codex has a prompt that waits to be sent.")
    return Proved()


@proves("Codex has no subagent at work, and no side conversation", since=3)
def no_other_thread_is_active(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    # It has a composer of its own, so one of the two is out of sight. Some releases do not save it.
    if Sign.SIDE in view.signs or any(each.is_side for each in view.threads):
        return Refusal(rules.BACKGROUND_WORK, "Codex has a side conversation open.")
    if any(each.ancestors and view.is_in_a_turn(each) for each in view.threads):
        return Refusal(rules.BACKGROUND_WORK, "Codex has a subagent at work.")
    return Proved()


@proves("Codex runs no command and no script", since=3)
def nothing_runs_in_the_background(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    jobs = (_may_own(*thread, job) for thread in view.details.items() for job in facts.jobs)
    if Sign.COMMAND in view.signs or any(jobs):
        return Refusal(rules.BACKGROUND_WORK, "Codex has a command running in the background.")
    if any(log.calls.running_scripts for log in view.logs.values()):
        return Refusal(rules.BACKGROUND_WORK, "Codex has left a script running.")
    return Proved()


def _may_own(thread: str, details: Details, job: Job) -> bool:
    """A job that does not name its thread counts for each thread that was at work as it began."""
    if job.thread is not None or not details.log:
        return job.thread == thread
    return details.loaded - _START_SECONDS <= job.started <= details.log.changed + _START_SECONDS


@proves("Codex has no goal that is not complete", since=3)
def no_goal_is_set(look: Look, facts: CodexFacts) -> Answer:
    if any(each.goal not in (None, "complete") for each in View(look, facts).details.values()):
        return Refusal(rules.GOAL_SET, "Codex has a goal that is not complete.")
    return Proved()


@proves("Each built-in tool that Codex has called is accounted for", since=3)
def tools_are_accounted_for(look: Look, facts: CodexFacts) -> Answer:
    calls = [log.calls for log in View(look, facts).logs.values()]
    built_in = {tool for each in calls for tool in each.tools if not _OF_AN_MCP_SERVER.match(tool)}
    if unknown := sorted(tool for tool in built_in if not _ACCOUNTED_FOR.fullmatch(tool)):
        message = f"Codex has called {quoted(unknown[0])}, a tool that paneproof does not know."
        return Refusal(rules.TOOL_UNACCOUNTED, message)
    if unread := [tool for each in calls for tool in each.unknown_results]:
        message = f"Codex's tool {quoted(unread[0])} gave a result that paneproof cannot read."
        return Refusal(rules.TOOL_UNACCOUNTED, message)
    return Proved(tools=sorted(built_in))


@proves("A change of Codex's permissions, model or mode is in a log", since=3)
def settings_are_on_record(look: Look, facts: CodexFacts) -> Answer:
    view = View(look, facts)
    # A thread has no log before its first prompt, so Codex would come back as it was launched.
    if Sign.NEW_SETTINGS in view.signs and not any(each.is_used for each in view.shown):
        message = "Codex's settings were changed, and it saves that only with a prompt."
        return Refusal(rules.CONVERSATION_MISSING, message)
    return Proved()


def summary(look: Look, facts: CodexFacts) -> Summary:
    view = View(look, facts)
    logs = view.logs
    # One that is lost is listed even if it is not shown, since nothing says that it is at rest.
    listed = [each.id for each in view.threads if each in view.shown or each.id not in logs]
    calls = (call for log in logs.values() for call in log.calls.tools.items())
    return Summary(
        # Where no thread is shown, either none was ever made or the second obligation refuses.
        was_used=bool(view.threads or (view.shown and ties.has_left_a_thread(facts, view.shown))),
        conversations=tuple(Conversation(t, logs[t].path if t in logs else None) for t in listed),
        # The end of a background command is logged too.
        active_at=max([facts.started, *(log.changed for log in logs.values())]),
        helpers=_helpers(look, facts),
        called_at=min((at for tool, at in calls if _OF_AN_MCP_SERVER.match(tool)), default=None),
    )


def _helpers(look: Look, facts: CodexFacts) -> frozenset[int]:
    """Its MCP servers and the host of its scripts: it talks to each through two pipes.

    A Codex that works through the daemon has none. Its hooks and its voice host are on pipes too,
    and are work.
    """
    jobs = {job.pid for job in facts.jobs}
    return frozenset(
        each.pid
        for each in look.at_stake
        if facts.holder is Holder.ITSELF
        and each.parent == facts.pid
        and each.is_on_pipes
        and each.pid not in jobs
        and not each.name.startswith("codex-voice")
    )


PROVER = Prover(
    CodexFacts,
    floor="0.160.0",
    composer=COMPOSER,
    obligations=(
        codex_is_local,
        threads_are_read,
        no_turn_is_open,
        no_prompt_is_queued,
        no_other_thread_is_active,
        nothing_runs_in_the_background,
        no_goal_is_set,
        tools_are_accounted_for,
        settings_are_on_record,
    ),
    summary=summary,
)
