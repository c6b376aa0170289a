"""Each kind of work that Claude Code can hold."""

import re

from releases import stages
from rig import DONE, fail, hang, in_background, use
from rig.mock.backend import PORT
from scene import editing, load, run
from scene.claude import MANUAL, answer, clear, command, rewind

PACKAGE = "@anthropic-ai/claude-code"
OPTIONS = {}
_NIGHTLY = use("CronCreate", cron="0 3 * * *", prompt="tidy up")


def _result_of(trial, pane, prompt, step):
    """Have the model call a tool, and return what it got back."""
    trial.turn(pane, prompt, step)

    def results():
        last = trial.backend.requests[-1]
        return prompt in last["prompts"][-1] and last["results"]

    return trial.server.wait_for(results)[-1]


def _end_sleep(trial, pane):
    trial.desk.await_process(pane, "sleep").kill()
    trial.rests(pane)


def _conversation(trial):
    [record] = trial.server.home.glob(".claude/sessions/*.json")
    return load(record)["sessionId"]


@stages("turn", "queue", "dialog", "draft", "stash", "lost log")
def work_in_hand(trial):
    pane = trial.start("claude", *MANUAL)
    trial.rests(pane)

    trial.turn(pane, "Think hard", hang())
    trial.sees("turn", pane, "PP811")
    pane.draft("and then this")
    pane.press("enter")
    trial.sees("queue", pane, "PP811", "PP613", words="in its queue")
    trial.backend.script("Think hard")
    trial.rests(pane)

    trial.turn(pane, "Make a file", use("Bash", command="touch new"))
    trial.sees("dialog", pane, "PP611", words="waits for an answer")
    answer(pane, "esc", "to cancel")
    trial.rests(pane)

    trial.turn(pane, "Break down", fail(400))
    pane.await_text("told to fail")
    trial.rests(pane)

    pane.draft("half a thought")
    trial.sees("draft", pane, "PP613")
    pane.press("ctrl+s")
    pane.await_text("stashed")
    trial.sees("stash", pane, "PP613")

    [log] = trial.server.home.glob(".claude/projects/*/*.jsonl")
    log.unlink()
    trial.sees("lost log", pane, "PP613", "PP817")


@stages("command", "subagent", "monitor", "hook")
def work_in_the_background(trial):
    with editing(trial.server.home / ".claude/settings.json") as settings:
        hook = {"type": "command", "command": "grep -q Linger && exec sleep 600", "async": True}
        settings["hooks"] = {"UserPromptSubmit": [{"hooks": [hook]}]}
    pane = trial.start("claude", *MANUAL)

    trial.turn(pane, "Serve it", in_background("claude", "sleep 600"))
    trial.sees("command", pane, "PP812", "PP515", words="a command in the background")
    _end_sleep(trial, pane)

    trial.backend.script("Dig deep", hang())
    trial.turn(pane, "Delegate", use("Agent", description="dig", prompt="Dig deep"))
    trial.sees("subagent", pane, "PP812", words="a subagent")
    trial.backend.script("Dig deep")
    trial.rests(pane)

    trial.backend.set("hang")  # The socket stays open, and only the footer shows it.
    socket = {"url": f"ws://127.0.0.1:{PORT}/accounts/check"}
    watch = use("Monitor", description="feed", ws=socket, timeout_ms=600_000, persistent=False)
    trial.turn(pane, "Watch it", watch)
    trial.sees("monitor", pane, "PP812", words="a task in the background")
    trial.backend.set()
    trial.rests(pane)

    trial.turn(pane, "Linger")
    trial.sees("hook", pane, "PP515", words="sleep")
    _end_sleep(trial, pane)


@stages("schedule", "after /clear", "after /branch", "after /resume", "wake-up", "goal")
def plans(trial):
    pane = trial.start("claude", *MANUAL)
    trial.turn(pane, "Say hello")
    trial.rests(pane)
    first = _conversation(trial)
    clear(pane, "Say hello")

    job = re.search(r"job (\w+)", _result_of(trial, pane, "Every night", _NIGHTLY))[1]
    trial.sees("schedule", pane, "PP813")
    clear(pane, "Every night")
    trial.turn(pane, "Carry on")
    trial.sees("after /clear", pane, "PP813")
    cleared = _conversation(trial)
    command(pane, "/branch")
    trial.server.wait_for(lambda: _conversation(trial) != cleared)
    trial.sees("after /branch", pane, "PP813")
    _result_of(trial, pane, "Call it off", use("CronDelete", id=job))
    trial.rests(pane)

    # Claude's own list says whether a schedule has outlived the conversation that was left.
    job = re.search(r"job (\w+)", _result_of(trial, pane, "Once more", _NIGHTLY))[1]
    trial.sees("schedule", pane, "PP813")
    command(pane, f"/resume {first}", "Say hello")
    trial.rests(pane)
    listed = _result_of(trial, pane, "List them", use("CronList"))
    trial.holds("after /resume", job not in listed, "The schedule lives on, and is not seen.")
    trial.rests(pane)

    wake_up = use("ScheduleWakeup", delaySeconds=3000, reason="wait", prompt="look", noop=False)
    trial.turn(pane, "Come back later", wake_up)
    trial.sees("wake-up", pane, "PP813", words="wake-up")
    trial.turn(pane, "Never mind", use("ScheduleWakeup", stop=True))
    trial.rests(pane)

    command(pane, "/goal all tests pass", "Goal still active")
    trial.sees("goal", pane, "PP814")
    command(pane, "/goal clear", "Goal cleared")
    trial.rests(pane)


@stages("team", cols=200, env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"})
def team(trial):
    lead = trial.start("claude", *MANUAL, "--teammate-mode", "tmux")
    recruit = use("Agent", description="part", prompt="Do your part", name="mate")
    trial.turn(lead, "Form a team", recruit)
    [mate] = map(trial.desk.pane, trial.server.wait_for(lambda: set(trial.desk.panes) - {lead.id}))
    lead.await_text(DONE)
    mate.await_text(DONE)
    trial.sees("team", mate, "PP815")
    trial.sees("team", lead, "PP815", "PP812")
    trial.turn(lead, "Disband", use("TaskStop", task_id="mate"))
    trial.rests(lead)


@stages("rewind", "resume", "unsaved turn")
def way_back(trial):
    desk, pane = trial.desk, trial.start("claude", *MANUAL)
    for prompt in ("Remember the heron", "Remember the stork"):
        trial.turn(pane, prompt)
        trial.rests(pane)
    rewind(pane, "Remember the stork")
    trial.sees("rewind", pane, "PP817", words="rewind")
    trial.turn(pane, "Remember the crane")
    trial.rests(pane)

    desk.may_type = True
    if trial.reasons:  # This release is not closed.
        return
    conversation = _conversation(trial)
    back = desk.pane(run("restore", desk.pane_closed(pane)).result["pane_id"])
    back.await_composer("claude")
    trial.rests(back)
    prompts = back.ask("Which birds?")["prompts"]
    is_whole = prompts == ["Remember the heron", "Remember the crane", "Which birds?"]
    trial.holds("resume", is_whole, str(prompts))
    trial.rests(back)
    desk.pane_closed(back)

    unsaved = {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}
    pane = trial.start("claude", *MANUAL, "--resume", conversation, env=unsaved)
    trial.turn(pane, "One more bird")
    trial.sees("unsaved turn", pane, "PP817")


STAGINGS = [work_in_hand, work_in_the_background, plans, team, way_back]
