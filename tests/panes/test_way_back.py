"""A real agent comes back with the launch that it had, or it is not started."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

import paneproof
from rig import DONE, Tmux, use
from rig.marks import AGENTS, CLAUDE, needs_claude, needs_codex
from rig.mock.backend import URL
from scene import editing, run

pytestmark = pytest.mark.real
SECRET = "made-up-secret"


def with_a_turn(desk, line, kind="claude", cwd=None):
    desk.may_type = True
    pane = desk.server.open(cwd=cwd or desk.server.project)
    pane.submit(line)
    pane.await_composer(kind)
    request = pane.ask("Remember the heron")
    pane.await_text(DONE)
    return pane, request


def close(desk, pane):
    desk.server.wait_for(lambda: paneproof.check(pane.id)[0].verdict == "closable")
    [result] = run("close", pane.id).result
    return result["receipt"], " ".join(result.get("notices", []))


def agent_in(pane):
    return next(iter(psutil.Process(pane.pid).children()), None)


def not_started(desk, *words):
    """The error of a restore that opens its pane, and leaves only a shell there."""
    error = run("restore", *words).error
    pane = desk.pane(error["details"]["pane_id"])
    pane.await_prompt()
    assert ("agent was not started" in error["message"], agent_in(pane)) == (True, None)
    return error, pane


def assert_no_secret(desk):
    """Neither in a file of ours, nor typed or on the command line of a call to the server."""
    ours = [path for path in Path.home().rglob("*") if path.is_file() and path.suffix != ".jsonl"]
    assert ours
    assert [path for path in ours if SECRET.encode() in path.read_bytes()] == []
    assert SECRET not in str(desk.tap.calls)


@needs_claude
def test_a_deny_list_folders_and_clear_variables_come_back_by_themselves(stage, server):
    desk = stage(server, claude=CLAUDE, env={"IS_SANDBOX": "1"})
    project, other = desk.server.project, desk.root / "other folder"
    other.mkdir()
    (project / "mcp.json").write_text('{"mcpServers": {}}')
    with editing(desk.server.home / ".claude/settings.json") as settings:
        settings["skipDangerousModePermissionPrompt"] = True
    with editing(desk.server.home / ".claude.json") as config:
        config["projects"][str(other)] = {"hasTrustDialogAccepted": True}
    (program := other / "claude").symlink_to(CLAUDE)
    options = "--dangerously-skip-permissions --disallowedTools Bash Write --mcp-config mcp.json"
    variables = "AWS_PROFILE=audit VIRTUAL_ENV=/srv/venv PATH=/srv/venv/bin:$PATH"
    line = f"{variables} '{os.path.relpath(program, project)}' {options} --add-dir '{other}'"
    pane, _ = with_a_turn(desk, line)
    before = agent_in(pane).environ()
    receipt, _ = close(desk, pane)
    assert [(e.subject, e.state) for e in paneproof.closed()] == [("Remember the heron", "closed")]

    [log] = desk.server.home.glob(".claude/projects/*/*.jsonl")
    log.write_text("{}\n")  # A hard link would be cut short with it.
    restored = run("restore", "heron").result
    assert (restored["receipt"], restored["conversation"]) == (receipt, log.stem)
    [aside] = log.parent.glob("*.set-aside-*")
    assert (aside.read_text(), str(aside) in restored["notices"][0]) == ("{}\n", True)
    assert [each.state for each in paneproof.closed()] == ["open"]
    assert "open already" in run("restore", receipt).error["message"]

    agent = agent_in(back := desk.pane(restored["pane_id"]))
    assert Path(agent.cmdline()[0]).parent.samefile(program.parent)
    assert {"mcp.json", str(other)} < set(agent.cmdline())
    for name in ("AWS_PROFILE", "VIRTUAL_ENV", "PATH"):
        assert agent.environ()[name] == before[name]
    desk.server.backend.script("Which bird", use("Bash", command="touch denied"))
    assert back.ask("Which bird?")["prompts"][-2:] == ["Remember the heron", "Which bird?"]
    assert desk.server.wait_for(lambda: desk.server.backend.requests[-1]["results"])
    assert not (project / "denied").exists()


@needs_claude
def test_a_gateway_and_a_secret_option_are_needed_and_handed_over_privately(stage, monkeypatch):
    gateway = f"{URL}/{SECRET}"
    launch = f"ANTHROPIC_BASE_URL={gateway} NOTE={SECRET} claude --append-system-prompt {SECRET}"
    desk = stage(Tmux, claude=CLAUDE, rc=f"work() {{ {launch}; }}")
    desk.shell()
    pane, first = with_a_turn(desk, "work")
    receipt, notices = close(desk, pane)
    assert "--append-system-prompt after --" in notices
    assert "ANTHROPIC_BASE_URL" in notices

    error, back = not_started(desk, receipt)
    assert error["details"]["options"] == ["--append-system-prompt"]
    assert error["details"]["variables"] == {"ANTHROPIC_BASE_URL": "different"}
    by_hand = error["details"]["next"]
    assert "ANTHROPIC_BASE_URL=<VALUE> " in by_hand
    assert "--append-system-prompt <VALUE> " in by_hand

    monkeypatch.setenv("ANTHROPIC_BASE_URL", gateway)
    back.run("export ANTHROPIC_AUTH_TOKEN=another")
    error, again = not_started(desk, receipt, "--", "--append-system-prompt", f"{SECRET}-2")
    assert (again.id, error["details"]["options"]) == (back.id, ["--append-system-prompt"])
    assert error["details"]["variables"] == {"ANTHROPIC_AUTH_TOKEN": "added"}
    assert SECRET not in str(error)
    assert "only options" in run("restore", receipt, "--", "Do it again").error["message"]

    back.run("unset ANTHROPIC_AUTH_TOKEN")
    restored = run("restore", receipt, "--", "--append-system-prompt", SECRET).result
    assert restored["pane_id"] == back.id
    assert restored["notices"] == ["Other variables are not as they were: NOTE is missing."]
    request = back.ask("Which bird?")
    assert (request["gateway"], SECRET in request["system"]) == (first["gateway"], True)
    assert first["gateway"] == f"/{SECRET}"
    assert_no_secret(desk)


@needs_codex
def test_a_codex_keeps_its_provider_and_its_path_or_says_what_is_missing(stage, server):
    relay = f'model_providers.relay={{name="{SECRET}",base_url="{URL}/relay/v1"}}'
    desk = stage(server, **AGENTS["codex"])
    program = (desk.server.bin / "codex").rename(desk.root / "codex")
    desk.server.install("codex", start="fail")  # The one on the PATH is another.
    script = desk.root / "work"
    script.write_text(shlex.join(["exec", str(program), "-c", "model_provider=relay", "-c", relay]))
    pane, first = with_a_turn(desk, f"sh {script}", "codex")
    receipt, notices = close(desk, pane)
    assert "--config" in notices
    assert "--config" in not_started(desk, receipt)[0]["message"]

    [log] = Path(desk.server.env["CODEX_HOME"]).glob("sessions/**/*.jsonl")
    whole = log.read_bytes()
    log.write_text("")
    message = run("restore", receipt, "--", "-c", relay).error["message"]
    assert message.startswith("Codex exited while starting: "), message
    assert "Error" in message
    log.write_bytes(whole)

    back = desk.pane(run("restore", receipt, "--", "-c", relay).result["pane_id"])
    request = back.ask("Which bird?")
    assert (request["gateway"], first["gateway"]) == ("/relay", "/relay")
    assert request["prompts"] == ["Remember the heron", "Which bird?"]
    assert_no_secret(desk)


@needs_claude
@pytest.mark.parametrize(
    ("wrapper", "words"),
    [("unshare --user --map-current-user", "namespaces"), ("setpriv --nnp", "no-new-privs")],
)
def test_a_confined_agent_is_not_started_outside(stage, wrapper, words):
    if not shutil.which(wrapper.split()[0]):
        pytest.skip("util-linux is not installed")
    desk = stage(Tmux, claude=CLAUDE)
    desk.shell()
    receipt, notices = close(desk, with_a_turn(desk, f"{wrapper} claude")[0])
    assert ("will not start" in notices, words in notices) == (True, True)
    error, _ = not_started(desk, receipt)
    assert words in error["message"]
    assert "&& <AS IT WAS STARTED> " in error["details"]["next"]


@pytest.mark.parametrize(
    "kind", [pytest.param("claude", marks=needs_claude), pytest.param("codex", marks=needs_codex)]
)
def test_a_deleted_worktree_is_named_by_its_branch_and_another_folder_will_do(stage, kind):
    desk = stage(Tmux, **AGENTS[kind])
    project, worktree = desk.server.project, desk.root / "invoices"
    subprocess.run(["git", "worktree", "add", "-qb", "fix/rounding", worktree], check=True)
    desk.shell()
    line = "claude" if kind == "claude" else "codex --no-daemon"
    receipt, _ = close(desk, with_a_turn(desk, line, kind, worktree)[0])
    shutil.rmtree(worktree)
    assert 'It had the branch "fix/rounding"' in run("restore", "rounding").error["message"]
    back = desk.pane(run("restore", receipt, "--folder", project).result["pane_id"])
    assert os.path.samefile(agent_in(back).cwd(), project)
    assert back.ask("Which bird?")["prompts"][-2:] == ["Remember the heron", "Which bird?"]
    assert close(desk, back)


@needs_claude
def test_a_claude_in_its_own_worktree_keeps_its_settings_and_gains_no_credential(stage):
    desk = stage(Tmux, claude=CLAUDE, rc="export GH_TOKEN=production")
    (settings := desk.server.project / "deny.json").write_text("{}")
    desk.shell()
    pane, _ = with_a_turn(desk, "env -u GH_TOKEN claude -w feature --settings deny.json")
    agent = agent_in(desk.pane(run("restore", close(desk, pane)[0]).result["pane_id"]))
    assert (Path(agent.cwd()).name, str(settings) in agent.cmdline()) == ("feature", True)
    assert "GH_TOKEN" not in agent.environ()


@needs_claude
def test_a_dialog_is_reported_and_gets_no_key(stage):
    desk = stage(Tmux, claude=CLAUDE)
    desk.shell()
    receipt, _ = close(desk, with_a_turn(desk, "claude")[0])
    with editing(desk.server.home / ".claude.json") as config:
        config["projects"] = {}
    error = run("restore", receipt).error
    assert error["message"].startswith('Claude Code waits at a dialog: "Trust this folder?"')
    assert "Trust this folder?" in desk.pane(error["details"]["pane_id"]).screen()
