"""The real Claude Code, offline. `tests/releases/claude.py` stages each kind of its work."""

import mmap
import shutil

import psutil
import pytest

from paneproof.agents.claude.rest import FLOOR
from rig import DONE, Tmux, lives, say, use
from rig.marks import CLAUDE, needs_claude
from scene import editing, load, run, summary
from scene.claude import (
    MANUAL,
    add_mcp_servers,
    answer,
    assert_no_secret_in,
    await_mcp_servers,
    clear,
    command,
)

pytestmark = [pytest.mark.real, needs_claude]


def start(desk, *arguments, **options):
    pane = desk.server.open(cwd=desk.server.project, **options)
    pane.launch("claude", *arguments)
    return pane


def settles(desk, pane, *codes, words=""):
    """Wait until `check` gives exactly these codes, with these words."""
    seen = []

    def has_settled():
        seen[:] = [result := desk.checked(pane)]
        messages = " ".join(each["message"] for each in result["refusals"])
        return set(summary(result)[1:]) == set(codes) and words in messages

    try:
        desk.server.wait_for(has_settled)
    except TimeoutError:
        pytest.fail(f"{seen}\n{pane.screen()}")


def restore(desk, receipt):
    desk.may_type = True
    pane = desk.pane(run("restore", receipt).result["pane_id"])
    pane.await_composer("claude")
    return pane


def test_inline_and_narrow_a_suggestion_is_no_draft_and_a_stashed_draft_is_one(stage):
    env = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "true", "CLAUDE_CODE_NO_FLICKER": "0"}
    desk = stage(Tmux, claude=CLAUDE, sign_in="max", env=env, cols=50)
    desk.server.backend.script("SUGGESTION", say("run the tests"))
    pane = start(desk, *MANUAL, "--name", "a-rather-long-session-name-of-forty-seven-chars")
    pane.ask("Begin")
    settles(desk, pane)
    pane.ask("Go on")
    pane.await_text("❯\u00a0run the tests")
    settles(desk, pane)
    pane.draft("half a thought")
    settles(desk, pane, "PP613")
    pane.press("ctrl+s")
    pane.await_text("draft stashed")
    settles(desk, pane, "PP613")


def test_its_other_screens_keep_the_pane_and_a_worktree_outlasts_the_close(stage):
    desk = stage(Tmux, claude=CLAUDE)
    pane = start(desk, *MANUAL, "--worktree", "fix")
    pane.ask("Begin")
    (notes := desk.server.project / ".claude/worktrees/fix/notes").write_text("unsaved")
    settles(desk, pane)

    pane.type("!")
    settles(desk, pane, "PP612")
    pane.draft("sleep 600")
    pane.press("enter")
    settles(desk, pane, "PP811", "PP515")
    desk.await_process(pane, "sleep").kill()
    settles(desk, pane)

    pane.press("ctrl+o")
    settles(desk, pane, "PP612")
    pane.press("ctrl+o")
    settles(desk, pane)

    back = restore(desk, desk.pane_closed(pane))
    assert notes.read_text() == "unsaved"
    assert desk.checked(back)["folder"] == str(notes.parent)
    assert back.ask("Go on")["prompts"][0] == "Begin"


def test_a_finished_claude_closes_whole_and_comes_back_as_it_was(stage, server):
    desk = stage(server, claude=CLAUDE, project="my_app $(é)")
    home, config = desk.server.home, desk.root / "other config"
    add_mcp_servers(desk.server)
    with editing(home / ".claude/settings.json") as settings:
        settings["statusLine"] = {"type": "command", "command": "echo on the line"}
    (home / ".claude").rename(config)
    (home / ".claude.json").rename(config / ".claude.json")
    pane = start(desk, *MANUAL, "--model", "opus", env={"CLAUDE_CONFIG_DIR": str(config)})
    pane.ask("Remember the heron")
    settles(desk, pane)
    command(pane, "/model", "Select model")
    for item in ("❯ 2.", "❯ 3."):
        answer(pane, "down", item)
    answer(pane, "s", "Select model")  # For this session only, so that no file of settings has it.
    answer(pane, "enter", "Switch model?")
    pane.await_text("Set model to Sonnet")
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
    assert ("Remember the heron" in request["prompts"], "sonnet" in request["model"]) == (1, 1)
    assert psutil.Process(again.pid).children()[0].cwd() == str(desk.server.project)


def test_a_model_that_was_chosen_before_clear_comes_back(stage):
    desk = stage(Tmux, claude=CLAUDE)
    desk.shell()
    pane = start(desk, *MANUAL, "--model", "sonnet")
    command(pane, "/model haiku", "Set model to")
    pane.ask("Begin")
    settles(desk, pane)
    clear(pane, "Begin")
    settles(desk, pane)
    assert "haiku" in restore(desk, desk.pane_closed(pane)).ask("Go on")["model"]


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


def test_records_of_another_release_keep_the_pane_and_are_named(stage):
    desk = stage(Tmux, claude=CLAUDE)
    pane = start(desk, *MANUAL)
    desk.server.backend.script("Nightly", use("CronCreate", cron="0 3 * * *", prompt="tidy up"))
    pane.ask("Nightly")
    settles(desk, pane, "PP813")
    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    written = log.read_text()
    log.write_text(written.replace("humanSchedule", "scheduleText"))
    settles(desk, pane, "PP809", words="humanSchedule")
    log.write_text(written.replace("CronCreate", "WatchInbox"))
    settles(desk, pane, "PP809", words="WatchInbox")

    [record] = desk.server.home.glob(".claude/sessions/*.json")
    with editing(record) as session:
        session |= {"version": "2.1.141", "status": "of another shape"}
    settles(desk, pane, "PP818", words=f"2.1.141 is too old: the oldest known is {FLOOR}")
    record.write_text("{")
    shell, _ = desk.shell(), desk.shell()
    swept = desk.sweep()
    assert (swept[pane.id][:2], swept[shell.id]) == (("preserved", "PP810"), ("closed",))


def reword(program, old, new):
    with open(program, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        at = 0
        while (at := data.find(old.encode(), at)) >= 0:
            data[at : at + len(old)] = new.encode()


def test_a_later_release_closes_unless_it_has_reworded_a_notice(stage, tmp_path):
    """Both are copies of the real program with a few bytes changed, where its installer puts it."""
    version = load(CLAUDE.resolve().parent.parent / "package.json")["version"]
    later = f"9{version[1:]}"
    (program := tmp_path / "claude/versions" / later).parent.mkdir(parents=True)
    shutil.copy(CLAUDE, program)
    try:
        reword(program, version, later)
        desk = stage(Tmux, claude=CLAUDE)
        desk.shell()

        def launch():
            pane = desk.server.open(cwd=desk.server.project, command=[program, "Begin"])
            pane.await_text(f"v{later}")
            pane.await_text(DONE)
            return pane, psutil.Process(pane.pid)

        pane, process = launch()
        settles(desk, pane)
        desk.pane_closed(pane)
        desk.server.await_end(process)

        reword(program, "draft stashed", "draft shelved")
        settles(desk, launch()[0], "PP819", words=f'{later} no longer says "draft stashed"')
    finally:
        program.unlink()  # It is 300 MB.
