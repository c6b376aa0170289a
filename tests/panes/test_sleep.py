"""Sleep and wake, with the stand-in agent, which logs each key and the screen that got it."""

import json
import os
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import paneproof
from paneproof.executor import ending, sleepers
from rig import BestHerdr, Tmux, lives
from scene import run, summary
from scene.commands import killed, printed, spawn
from scene.sleep import (
    ASLEEP,
    act,
    await_rest,
    install_claude,
    processes_of,
    prompts,
    put_to_sleep,
    sleeper_of,
    unsent_text,
)

LAUNCHERS = {
    "bash": "work() { KEY=opensesame claude; touch ~/ran; }",
    "zsh": "work() { KEY=opensesame claude; touch ~/ran; }",
    "fish": "function work; KEY=opensesame claude; touch ~/ran; end",
}


@pytest.fixture
def start(stage):
    """Makes a scene, and in it a pane whose agent has had one prompt."""

    def start(server=Tmux, line="claude", command=None, **options):
        desk = stage(server, **options)
        desk.may_type = True
        install_claude(desk.server)
        pane = desk.server.open(cwd=desk.server.project, command=command)
        if not command:
            pane.run("export MINE=kept; echo earlier output")
            pane.submit(line)
        pane.await_composer("claude")
        pane.submit("First")
        desk.server.wait_for(lambda: prompts(desk.server))
        return desk, pane

    return start


def agent_of(pane):
    [agent] = [each for each in processes_of(pane) if each.name() == "claude"]
    return agent


def await_prompts(pane, count):
    """Return them once the pane is quiet again, so that a second delivery would have come."""
    with suppress(TimeoutError):
        pane.server.wait_for(lambda: len(prompts(pane.server)) >= count or unsent_text(), 60)
    assert (act("wake", pane)["verdict"], unsent_text()[:200]) == ("awake", ""), pane.screen()
    return prompts(pane.server)


def await_start(pane):
    return pane.server.wait_for(lambda: [p for p in processes_of(pane) if p.name() == "claude"])[0]


@pytest.mark.parametrize("shell", LAUNCHERS)
def test_it_wakes_as_it_was_and_exits_to_the_same_shell(start, server, shell):
    desk, pane = start(server, "work", shell=shell, rc=LAUNCHERS[shell])
    agent = agent_of(pane)
    variables = agent.environ()
    slept = put_to_sleep(pane)
    assert not lives(agent)
    assert "❯ First" in pane.screen()
    checked = act("check", pane)
    assert (checked["verdict"], checked["receipt"]) == ("asleep", slept["receipt"])
    assert checked["subject"] == "First"
    assert checked["memory_bytes"] == slept["memory_bytes"] > 0
    assert not any("opensesame" in " ".join(each.cmdline()) for each in processes_of(pane))

    pane.press("ctrl+c", "esc")
    pane.submit("Second")
    assert await_prompts(pane, 2) == ["First", "Second"]
    assert agent_of(pane).environ() == variables

    put_to_sleep(pane)
    assert act("wake", pane)["verdict"] == "awake"
    pane.press("ctrl+z")
    desk.server.wait_for(lambda: sleeper_of(pane).status() == psutil.STATUS_STOPPED)
    pane.await_prompt()
    pane.submit("fg")
    pane.await_composer("claude")
    pane.press("ctrl+c")
    pane.await_prompt()
    pane.run("echo is-$MINE")
    assert "earlier output" in pane.screen()
    assert "is-kept" in pane.screen()
    assert not (desk.server.home / "ran").exists()
    saved = [path.read_bytes() for path in Path.home().rglob("*") if path.is_file()]
    assert not any(b"opensesame" in content for content in saved)
    assert len(list(desk.receipts_folder.glob("*.jsonl"))) == 1
    assert run("lint", desk.receipts_folder).status == 0


@pytest.mark.parametrize(("command", "verdict"), [("sleep", "asleep"), ("close", "closed")])
def test_several_are_taken_at_once(start, server, command, verdict):
    desk, first = start(server)
    panes = [first, *(desk.server.open(cwd=desk.server.project) for _ in range(2))]
    for pane in panes[1:]:
        pane.launch("claude")
    for pane in panes:
        await_rest(pane)
    panes[1].draft("not yet")
    results = printed(run(command, *(pane.id for pane in panes)), "panes")
    assert [each["verdict"] for each in results] == [verdict, "preserved", verdict], results


def test_a_sleeper_is_small_and_still_and_only_a_key_wakes_it(start):
    desk, pane = start()
    put_to_sleep(pane)
    pane.type("\x1b[I\x1b[<64;3;3M\x1b[A\x1b[O\x03")
    with desk.server.attach(pane, cols=60, rows=20):
        pane.await_screen(lambda screen: ASLEEP in screen and "❯" in screen)
    assert act("check", pane)["verdict"] == "asleep"
    sleeper = sleeper_of(pane)
    assert desk.server.show(pane.id, "#{pane_current_command}") == "asleep"
    assert sleeper.memory_full_info().pss < 10_000_000

    def is_still():
        before = sleeper.num_ctx_switches()
        with pytest.raises(psutil.TimeoutExpired):
            sleeper.wait(0.5)
        return before == sleeper.num_ctx_switches()

    assert any(is_still() for _ in range(5))
    assert sleeper.children() == []

    pane.type("\x03\x03")
    pane.await_prompt()
    assert (lives(sleeper), prompts(desk.server)) == (False, ["First"])


def test_a_root_agent_sleeps_in_its_pane_and_outlasts_a_failed_resume(start):
    desk, pane = start(command=["claude"])
    put_to_sleep(pane)
    install_claude(desk.server, start="die", error="No conversation found")
    pane.submit("Lost?")
    screen = pane.await_text("Not sent")
    assert "No conversation found" in screen
    assert unsent_text() == "Lost?\n"

    install_claude(desk.server)
    desk.server.wait_for(lambda: not sleeper_of(pane).children())
    assert act("wake", pane)["verdict"] == "awake"
    put_to_sleep(pane)
    assert act("wake", pane)["verdict"] == "awake"
    assert prompts(desk.server) == ["First"]
    pane.press("ctrl+c")
    desk.server.wait_for(lambda: not pane.is_open)


@pytest.mark.parametrize("is_root", [True, False])
def test_a_script_that_ends_in_a_shell_still_gives_that_shell(start, is_root):
    script = ["sh", "-c", "claude; exec $SHELL"]
    _, pane = start(command=script) if is_root else start(line=shlex.join(script))
    for _ in range(2):
        put_to_sleep(pane)
        assert act("wake", pane)["verdict"] == "awake"
    pane.press("ctrl+c")
    pane.await_prompt()
    pane.run("echo is-$((6 * 7))")
    assert "is-42" in pane.screen()


def test_a_sleeper_outlasts_its_installation_and_its_socket(start, tmp_path):
    _, pane = start()
    await_rest(pane)
    old = shutil.copytree(Path(paneproof.__file__).parent, tmp_path / "old/paneproof")
    slept = spawn("sleep", pane.id, env=os.environ | {"PYTHONPATH": str(old.parent)})
    *_, program, socket = sleeper_of(pane).cmdline()
    assert Path(program).is_relative_to(old)
    shutil.rmtree(old)
    os.unlink(f"{socket}.asleep")
    assert slept.result[0]["receipt"] in sleepers.live_receipts()
    pane.submit("Second")
    assert await_prompts(pane, 2) == ["First", "Second"]


def test_a_hook_wakes_the_pane_that_gets_the_focus(start):
    desk, pane = start()
    other = desk.shell()
    put_to_sleep(pane)
    wake = shlex.join([sys.executable, "-m", "paneproof", "wake"])
    desk.server.tmux("set-option", "-g", "focus-events", "on")
    hook = f'run-shell -b "{wake} #{{pane_id}} >/dev/null 2>&1 || true"'
    desk.server.tmux("set-hook", "-g", "pane-focus-in", hook)
    with desk.server.attach(other):
        assert act("check", pane)["verdict"] == "asleep"
        desk.server.tmux("select-window", "-t", pane.id)
        assert await_start(pane)


def test_keys_that_come_while_it_starts_are_one_prompt(start, server):
    desk, pane = start(server)
    put_to_sleep(pane)
    install_claude(desk.server, start="hang")
    pane.type("Two lx\x7fines")
    agent = await_start(pane)
    pane.press("enter")
    pasted = "\n".join(f"é {number} {'x' * 94}" for number in range(1000))
    pane.submit(pasted)
    desk.server.wait_for(lambda: _catches(agent, signal.SIGUSR1))
    agent.send_signal(signal.SIGUSR1)
    assert await_prompts(pane, 2) == ["First", f"Two lines\n{pasted}"]


def _catches(process, number):
    mask = Path(f"/proc/{process.pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return int(mask, 16) >> (number - 1) & 1


def test_text_without_an_enter_stays_a_draft(start):
    desk, pane = start()
    put_to_sleep(pane)
    pane.paste("Not yet\n")
    pane.await_text("❯\u00a0Not yet")
    assert act("wake", pane)["verdict"] == "awake"
    assert (prompts(desk.server), unsent_text()) == (["First"], "")


def test_no_key_reaches_a_dialog(start, server):
    desk, pane = start(server)
    put_to_sleep(pane)
    install_claude(desk.server, dialog="trust")
    pane.submit("Second")
    pane.await_text('Not sent: "Second"')
    assert [data for screen, data in desk.server.received("claude") if screen == "dialog"] == []
    assert unsent_text() == "Second\n"
    assert "/unsent/" in act("check", pane)["notices"][0]
    assert "dialog" in act("wake", pane)["error"]["message"]


def test_it_wakes_from_its_own_log_if_its_receipt_is_torn(start):
    _, pane = start()
    put_to_sleep(pane)
    [archive] = Path(os.environ["HOME"]).glob(".local/state/paneproof/closed/*.json")
    archive.write_bytes(archive.read_bytes()[:100])
    assert act("wake", pane)["verdict"] == "awake"


def test_it_sleeps_on_while_its_conversation_is_open_elsewhere(start):
    desk, pane = start()
    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    put_to_sleep(pane)
    other = desk.server.open(cwd=desk.server.project)
    other.launch("claude", "--resume", log.stem)
    assert "open already" in act("wake", pane)["error"]["message"]
    pane.await_text("open already")
    assert act("check", pane)["verdict"] == "asleep"

    other.press("ctrl+c")
    other.await_prompt()
    log.unlink()
    assert act("wake", pane)["verdict"] == "awake"
    assert prompts(desk.server) == ["First"]


@pytest.mark.parametrize(("server", "command"), [(Tmux, "sleep"), (BestHerdr, "close")])
def test_nothing_is_done_to_what_a_trap_started(start, server, command, monkeypatch):
    desk, pane = start(server, "work", shell="zsh", rc="work() { { claude } always { cat } }")
    await_rest(pane)
    monkeypatch.setattr(ending, "PROMPT_SECONDS", 1)
    error = act(command, pane)["error"]
    assert f"paneproof restore {error['details']['receipt']}" in error["message"]
    assert (pane.is_open, desk.tap.inputs) == (True, [])
    assert lives(desk.await_process(pane, "cat"))


@pytest.mark.parametrize(("server", "command"), [(Tmux, "sleep"), (BestHerdr, "close")])
def test_nothing_is_done_to_a_shell_that_has_had_a_key(start, server, command):
    desk, pane = start(server)
    await_rest(pane)
    agent = agent_of(pane)

    def type_once(call):
        if not lives(agent):
            desk.tap.before = None
            pane.type("git stash")
            pane.await_text("git stash")

    desk.tap.before = type_once
    assert "a key came" in act(command, pane)["error"]["message"]
    assert (pane.screen().endswith("git stash"), desk.tap.inputs) == (True, [])


@pytest.mark.parametrize(("keymap", "verdict"), [("-e", "asleep"), ("-v", "unknown")])
def test_a_line_that_zsh_had_stashed_is_never_run(start, keymap, verdict):
    rc = f"bindkey {keymap}; work() {{ print -z 'touch ~/ran x'; claude }}"
    desk, pane = start(line="work", shell="zsh", rc=rc)
    await_rest(pane)
    assert act("sleep", pane)["verdict"] == verdict
    pane.type("\x03\x03" if verdict == "asleep" else "")
    pane.await_text("$ touch ~/ran x" if verdict == "asleep" else "parse error")
    assert not (desk.server.home / "ran").exists()


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_a_key_in_the_last_moment_is_not_run_with_our_line(start, shell):
    desk, pane = start(shell=shell)
    await_rest(pane)
    desk.tap.before = lambda call: pane.type("touch ~/ran") if "load-buffer" in str(call) else None
    assert act("sleep", pane)["verdict"] == "unknown"
    pane.await_screen(lambda screen: "syntax error" in screen or "outside of a block" in screen)
    assert not (desk.server.home / "ran").exists()


@pytest.mark.parametrize("keymap", ["viins", "vicmd"])
def test_zsh_takes_our_line_in_vi_mode(start, keymap):
    rc = f"bindkey -v; zle-line-init() {{ [[ -e ~/.claude ]] && zle -K {keymap} }}"
    put_to_sleep(start(shell="zsh", rc=f"{rc}; zle -N zle-line-init")[1])


def test_an_agent_that_ignores_its_signal_is_reported(start, monkeypatch):
    desk, pane = start(line="(trap '' TERM; exec claude)")
    await_rest(pane)
    monkeypatch.setattr(ending, "EXIT_SECONDS", 0.2)
    message = act("sleep", pane)["error"]["message"]
    assert "has not exited" in message
    assert "has dropped any command" in message
    assert (lives(agent_of(pane)), desk.tap.inputs) == (True, [])


def test_a_synchronized_neighbour_gets_none_of_our_keys(start):
    desk, pane = start()
    neighbour = desk.server.tmux("split-window", "-dP", "-F", "#{pane_id}", "-t", pane.id, "cat")
    desk.server.tmux("set-option", "-w", "-t", pane.id, "synchronize-panes", "on")
    put_to_sleep(pane)
    assert desk.server.screen(neighbour) == ""


@pytest.mark.parametrize("command", ["sleep", "close"])
def test_on_herdr_the_exit_reveals_what_the_agent_covered(start, command):
    desk, pane = start(BestHerdr, "claude; touch ~/ran")
    await_rest(pane)
    agent, replies = agent_of(pane), []

    def lag(call, reply):
        """The first two reads after the exit still show the agent."""
        if call.method != "pane.read":
            return None
        replies[:] = [reply] * 2 if lives(agent) else replies
        return replies.pop() if replies and not lives(agent) else None

    desk.tap.after = lag
    result = act(command, pane)
    assert result["verdict"] in ("asleep", "closed"), result
    [path] = desk.receipts_folder.glob("*.exit")
    revealed = json.loads(path.read_text())
    assert "earlier output" in revealed["screen"]
    assert revealed["dropped_command"] == "touch ~/ran"
    assert not (desk.server.home / "ran").exists()
    if command == "sleep":
        pane.await_text('told to drop: "touch ~/ran"')


def test_on_herdr_it_keeps_its_badge_and_its_name(start):
    desk, pane = start(BestHerdr)
    desk.server.wait_for(pane.agent)
    desk.server.call("agent.rename", target=pane.id, name="reviewer")
    agent = agent_of(pane)

    def let_herdr_see_the_shell(call):
        if call.method == "pane.send_text" and not lives(agent):
            desk.tap.before = None
            desk.server.wait_for(lambda: not pane.agent())

    desk.tap.before = let_herdr_see_the_shell
    put_to_sleep(pane)
    assert (pane.agent()["agent"], pane.agent()["name"]) == ("claude", "reviewer")
    desk.server.call("agent.prompt", target="reviewer", text="Second")
    assert await_prompts(pane, 2) == ["First", "Second"]
    assert pane.agent()["name"] == "reviewer"


@pytest.mark.parametrize(
    ("server", "line", "words"),
    [
        (BestHerdr, "exec claude", "no shell to go back to"),
        (Tmux, "claude --new-option word", "cannot be told from a prompt"),
        (Tmux, "setpriv --no-new-privs claude", "confined (no-new-privs)"),
        (Tmux, "claude --mcp-config <(echo {})", "the path after --mcp-config"),
    ],
)
def test_one_that_could_not_be_woken_as_it_was_stays_awake(start, server, line, words):
    desk, pane = start(server, line)
    desk.server.wait_for(lambda: run("check", pane.id).status == 0)
    result = act("sleep", pane)
    assert summary(result) == ("preserved", "PP831")
    assert words in result["refusals"][0]["message"]


def test_one_whose_folder_has_gone_stays_awake(start):
    desk, pane = start(line="mkdir gone; cd gone; claude")
    await_rest(pane)
    (desk.server.project / "gone").rmdir()
    assert act("sleep", pane)["verdict"] == "preserved"


def test_a_full_disk_changes_nothing(start, monkeypatch):
    desk, pane = start()
    await_rest(pane)
    desk.receipts_folder.mkdir(parents=True, exist_ok=True)

    def full(descriptor):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in act("sleep", pane)["error"]["message"]
    assert (lives(agent_of(pane)), desk.tap.inputs) == (True, [])


@pytest.mark.parametrize(
    "point", ["after write *.json", "before tmux load-buffer", "after tmux load-buffer"]
)
def test_a_killed_sleep_leaves_it_awake_or_restorable(start, point):
    desk, pane = start()
    await_rest(pane)
    agent = agent_of(pane)
    assert killed(point, "sleep", pane.id)
    assert lives(agent) == (point == "after write *.json")
    if not lives(agent):
        desk.server.wait_for(lambda: len(processes_of(pane)) == 1)
        [receipt] = desk.receipts()
        assert run("restore", receipt["receipt"]).status == 0


@pytest.mark.parametrize("how", ["close", "restart"])
def test_a_sleeper_that_has_gone_with_its_pane_is_restored(start, how):
    desk, pane = start()
    desk.shell()
    receipt, sleeper = put_to_sleep(pane)["receipt"], sleeper_of(pane)
    if how == "close":
        receipt = printed(run("close", pane.id), "panes")[0]["receipt"]
    else:
        desk.server.restart()
    desk.server.await_end(sleeper)
    done = run("restore", receipt)
    assert done.status == 0, done.stdout + done.stderr
    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    assert log.stem in done.stdout
