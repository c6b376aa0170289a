"""The real Claude Code, offline: what keeps its pane, what does not, and how it comes back."""

import re
import shutil

import psutil
import pytest

from rig import DONE, Tmux, fail, hang, in_background, lives, say, use
from rig.marks import CLAUDE, needs_claude
from rig.mock.backend import PORT
from scene import editing, run, summary
from scene.claude import (
    add_mcp_servers,
    answer,
    assert_no_secret_in,
    await_mcp_servers,
    clear,
    command,
)

pytestmark = [pytest.mark.real, needs_claude]
# The mock cannot answer the safety checks of auto mode.
MANUAL = "--permission-mode", "manual"


def start(desk, *arguments, **options):
    pane = desk.server.open(cwd=desk.server.project, **options)
    pane.launch("claude", *arguments)
    return pane


def turn(pane, prompt, *steps):
    pane.server.backend.script(prompt, *steps)
    return pane.ask(prompt)


def settles(desk, pane, *codes, words=""):
    """Wait until `check` gives exactly these codes, with these words, and return its result."""
    seen = []

    def has_settled():
        seen[:] = [result := desk.checked(pane)]
        return set(summary(result)[1:]) == set(codes) and words in str(result["refusals"])

    try:
        desk.server.wait_for(has_settled)
    except TimeoutError:
        pytest.fail(f"{seen}\n{pane.screen()}")
    return seen[0]


def last_result(pane):
    return pane.server.wait_for(lambda: pane.server.backend.requests[-1]["results"])[-1]


def end_sleep(desk, pane):
    desk.await_process(pane, "sleep").kill()


def test_each_kind_of_work_keeps_the_pane_until_it_ends(stage):
    desk = stage(Tmux, claude=CLAUDE)
    backend, pane = desk.server.backend, start(desk, *MANUAL)
    settles(desk, pane)

    turn(pane, "Think hard", hang())
    settles(desk, pane, "PP811")
    pane.draft("and then this")
    pane.press("enter")
    settles(desk, pane, "PP811", "PP613", words="in its queue")
    pane.press("esc")
    pane.await_text(DONE)
    settles(desk, pane)

    turn(pane, "Make a file", use("Bash", command="touch new"))
    settles(desk, pane, "PP611", words="waits for an answer")
    answer(pane, "esc", "esc to cancel")
    settles(desk, pane)

    options = [{"label": name, "description": name} for name in ("red", "blue")]
    question = {"question": "Which?", "header": "Hue", "multiSelect": False, "options": options}
    turn(pane, "Ask me", use("AskUserQuestion", questions=[question]))
    settles(desk, pane, "PP611", words="waits for an answer")
    answer(pane, "esc", "esc to cancel")
    settles(desk, pane)

    turn(pane, "Serve it", in_background("claude", "sleep 600"))
    settles(desk, pane, "PP812", "PP515", words="a command in the background")
    end_sleep(desk, pane)
    settles(desk, pane)

    backend.script("Dig deep", hang())
    turn(pane, "Delegate", use("Agent", description="dig", prompt="Dig deep"))
    settles(desk, pane, "PP812", words="a subagent")
    backend.script("Dig deep")
    settles(desk, pane)

    backend.set("hang")  # The socket stays open, and only the footer shows it.
    socket = {"url": f"ws://127.0.0.1:{PORT}/accounts/check"}
    turn(pane, "Watch it", use("Monitor", description="feed", ws=socket, timeout_ms=600_000))
    settles(desk, pane, "PP812", words="a task in the background")
    backend.set()
    settles(desk, pane)

    pane.type("!")
    settles(desk, pane, "PP612")
    pane.draft("sleep 600")
    pane.press("enter")
    settles(desk, pane, "PP811", "PP515")
    end_sleep(desk, pane)
    settles(desk, pane)

    pane.press("ctrl+o")
    settles(desk, pane, "PP612")
    pane.press("ctrl+o")
    settles(desk, pane)

    turn(pane, "Break down", fail(400))
    pane.await_text("told to fail")
    settles(desk, pane)

    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    log.unlink()
    assert desk.pane_preserved(pane)[0] == ["PP817"]


def test_what_is_planned_keeps_the_pane_until_it_is_called_off(stage):
    desk = stage(Tmux, claude=CLAUDE)
    pane = start(desk, *MANUAL)
    turn(pane, "Every night", use("CronCreate", cron="0 3 * * *", prompt="tidy up"))
    job = re.search(r"job (\w+)", last_result(pane))[1]
    settles(desk, pane, "PP813")
    clear(pane, "Every night")
    assert desk.pane_preserved(pane) == (["PP813"], "Claude Code has a scheduled prompt.")
    turn(pane, "Call it off", use("CronDelete", id=job))
    assert job in last_result(pane)
    settles(desk, pane)

    wake_up = use("ScheduleWakeup", delaySeconds=3000, reason="wait", prompt="look", noop=False)
    turn(pane, "Come back later", wake_up)
    settles(desk, pane, "PP813", words="wake-up")
    pane.press("esc")
    settles(desk, pane)

    command(pane, "/goal all tests pass", "Goal still active")
    settles(desk, pane, "PP814")
    command(pane, "/goal clear", "Goal cleared")
    settles(desk, pane)
    desk.pane_closed(pane)


def test_inline_a_suggestion_is_no_draft_and_a_stashed_draft_is_one(stage):
    env = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "true", "CLAUDE_CODE_NO_FLICKER": "0"}
    desk = stage(Tmux, claude=CLAUDE, sign_in="max", env=env)
    desk.server.backend.script("SUGGESTION", say("run the tests"))
    pane = start(desk, *MANUAL)
    pane.ask("Begin")
    settles(desk, pane)
    pane.ask("Go on")
    pane.await_text("❯\u00a0run the tests")
    settles(desk, pane)
    pane.draft("half a thought")
    assert desk.pane_preserved(pane)[0] == ["PP613"]
    pane.press("ctrl+s")
    pane.await_text("draft stashed")
    assert desk.pane_preserved(pane)[0] == ["PP613"]


def test_a_lead_and_its_teammate_keep_each_other(stage):
    desk = stage(Tmux, claude=CLAUDE, cols=200, env={"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"})
    lead = start(desk, *MANUAL, "--teammate-mode", "tmux")
    desk.server.backend.script("Do your part", hang())
    turn(lead, "Form a team", use("Agent", description="part", prompt="Do your part", name="mate"))
    [mate] = desk.server.wait_for(lambda: set(desk.panes) - {lead.id})
    lead.await_text(DONE)
    desk.pane(mate).await_text("to interrupt")
    assert "PP815" in desk.pane_preserved(lead)[0]
    assert "PP815" in desk.pane_preserved(desk.pane(mate))[0]
    turn(lead, "Disband", use("TaskStop", task_id="mate"))
    settles(desk, lead)


def test_a_long_hook_is_work_and_a_worktree_outlasts_the_close(stage):
    desk = stage(Tmux, claude=CLAUDE)
    with editing(desk.server.home / ".claude/settings.json") as settings:
        hook = {"type": "command", "command": "exec sleep 600", "async": True}
        settings |= {"hooks": {"Stop": [{"hooks": [hook]}]}, "editorMode": "vim"}
    pane = start(desk, *MANUAL, "--worktree", "fix")
    pane.ask("Begin")
    (notes := desk.server.project / ".claude/worktrees/fix/notes").write_text("unsaved")
    settles(desk, pane, "PP515", words="sleep")
    end_sleep(desk, pane)
    settles(desk, pane)
    back = restore(desk, desk.pane_closed(pane))
    assert notes.read_text() == "unsaved"
    assert desk.checked(back)["folder"] == str(notes.parent)
    assert back.ask("Go on")["prompts"][0] == "Begin"


def restore(desk, receipt):
    desk.may_type = True
    pane = desk.pane(run("restore", receipt).result["pane_id"])
    pane.await_composer("claude")
    return pane


def test_a_finished_claude_closes_whole_and_comes_back_as_it_was(stage, server):
    desk = stage(server, claude=CLAUDE, project="my_app $(é)")
    home, config = desk.server.home, desk.root / "other config"
    add_mcp_servers(desk.server)
    with editing(home / ".claude/settings.json") as settings:
        settings["statusLine"] = {"type": "command", "command": "echo on the line"}
    (home / ".claude").rename(config)
    (home / ".claude.json").rename(config / ".claude.json")
    options = *MANUAL, "--model", "claude-haiku-4-5"
    pane = start(desk, *options, env={"CLAUDE_CONFIG_DIR": str(config)})
    command(pane, "/model sonnet", "Set model to")
    with editing(config / "settings.json") as settings:
        del settings["model"]  # Another pane has since chosen another default.
    model = pane.ask("Remember the heron")["model"]
    assert "sonnet" in model
    pane.await_text(DONE)
    pane.press("shift+tab")
    pane.await_text("accept edits on")
    processes = await_mcp_servers(pane)
    settles(desk, pane)
    receipt = desk.pane_closed(pane)
    assert list(filter(lives, processes)) == []
    assert_no_secret_in(desk.receipts_folder)

    shutil.rmtree(config / "projects")  # Claude prunes old conversations.
    back = restore(desk, receipt)
    assert "open already" in run("restore", receipt).error["message"]
    await_mcp_servers(back)
    settles(desk, back)
    again = restore(desk, desk.pane_closed(back))  # It was resumed, and has had no turn since.
    again.await_text("accept edits on")
    request = again.ask("Which bird?")
    assert request["prompts"][-2:] == ["Remember the heron", "Which bird?"]
    assert request["model"] == model
    assert psutil.Process(again.pid).children()[0].cwd() == str(desk.server.project)


def test_it_comes_back_where_it_was_under_a_start_up_file_that_moves_and_has_an_alias(stage):
    desk = stage(Tmux, claude=CLAUDE)
    pane = start(desk)
    turn(pane, "Remember the heron")
    settles(desk, pane)
    receipt = desk.pane_closed(pane)
    with (desk.server.home / ".bashrc").open("a") as rc:
        rc.write("\ncd /; alias claude=$(command -v claude); PATH=/usr/bin:/bin\n")
    back = restore(desk, receipt)
    assert back.ask("Which bird?")["prompts"][-2:] == ["Remember the heron", "Which bird?"]
    assert "env: " in desk.server.tmux("capture-pane", "-pJaq", "-t", back.id) + back.screen()


def test_a_damaged_record_keeps_its_pane_and_does_not_stop_the_rest(stage):
    desk = stage(Tmux, claude=CLAUDE)
    pane = start(desk)
    turn(pane, "Remember the heron")
    settles(desk, pane)
    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    with log.open("a") as file:
        file.write('{"type": "assistant", "timestamp": "0001-01-01T00:00:00"}\n')
    settles(desk, pane, "PP810")
    [record] = desk.server.home.glob(".claude/sessions/*.json")
    record.write_text("{")
    shell = desk.shell()
    assert desk.sweep() == {pane.id: ("preserved", "PP810", "PP821"), shell.id: ("closed",)}


def test_a_fork_with_no_prompt_is_kept_and_a_continued_conversation_is_not_restored(stage):
    desk = stage(Tmux, claude=CLAUDE)
    desk.shell()
    first = desk.server.open(cwd=desk.server.project, command=["claude", "Begin"])
    first.await_text(DONE)
    settles(desk, first)
    receipt = desk.pane_closed(first)
    fork = start(desk, "--continue", "--fork-session")
    settles(desk, fork, "PP817")
    settles(desk, start(desk, "--continue"))
    assert "open already" in run("restore", receipt).error["message"]
