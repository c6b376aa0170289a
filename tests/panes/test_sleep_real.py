"""The real agents, offline, sleep and wake as they were."""

from pathlib import Path

import pytest

from rig import BestHerdr, Tmux, lives
from rig.marks import AGENTS, needs
from rig.mock.backend import URL
from scene import run
from scene.claude import add_mcp_servers, await_mcp_servers
from scene.commands import printed
from scene.sleep import ASLEEP, act, await_rest, processes_of, put_to_sleep, unsent_text

pytestmark = pytest.mark.real
LONG = "\n".join(f"Line {number} {'x' * 90}" for number in range(1000))


def asked(pane, ending):
    """The request of the turn whose prompt ends like this."""
    backend = pane.server.backend

    def found():
        turns = [each for each in backend.requests if each["tools"]]
        return next((e for e in turns if ending in e["prompts"][-1]), None) or unsent_text()

    request = pane.server.wait_for(found, 120)
    assert not unsent_text(), pane.screen()
    assert act("wake", pane)["verdict"] == "awake"
    return request


@needs("claude")
def test_claude_comes_back_from_a_sweep_as_its_function_launched_it(stage):
    options = "--permission-mode manual --disallowedTools Bash --append-system-prompt Be-opensesame"
    rc = f"work() {{ ANTHROPIC_BASE_URL={URL}/opensesame claude 'First prompt' {options}; }}"
    desk = stage(Tmux, shell="zsh", rc=rc, **AGENTS["claude"])
    desk.may_type, server = True, desk.server
    add_mcp_servers(server)
    pane = server.open(cwd=server.project)
    server.tmux("split-window", "-dh", "-l", "10", "-t", pane.id)
    pane.submit("work")
    ended = await_mcp_servers(pane)
    first = asked(pane, "First prompt")
    await_rest(pane)
    layout = server.show(pane.id, "#{window_layout}")

    swept = printed(run("sweep", "--idle", "0s", "--yes"), "panes")
    assert [each["verdict"] for each in swept] == ["asleep", "preserved"], swept
    assert server.show(pane.id, "#{window_layout}") == layout
    assert not any(map(lives, ended))
    assert "All done." in pane.await_text(ASLEEP)
    assert not any("opensesame" in " ".join(each.cmdline()) for each in processes_of(pane))
    for log in server.home.glob(".claude/projects/*/*.jsonl"):
        log.unlink()

    pane.press("ctrl+c")
    pane.submit(LONG)
    second = asked(pane, "Line 999")
    await_mcp_servers(pane)
    for key in ("gateway", "key", "model"):
        assert second[key] == first[key]
    assert (second["gateway"], "Bash" in second["tools"]) == ("/opensesame", False)
    assert "Be-opensesame" in second["system"]
    said = "\n".join(second["prompts"])
    assert (said.count("First prompt"), said.count(LONG)) == (1, 1)
    # As it exits, Claude shows its options on the screen, and a receipt keeps the screen.
    ours = {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}
    assert {path.suffix for path in ours if b"opensesame" in ours[path]} <= {".jsonl", ".exit"}
    assert not any(b"/opensesame" in content for content in ours.values())


@pytest.mark.parametrize(
    ("kind", "server", "shell"),
    [
        pytest.param("claude", BestHerdr, "bash", marks=needs("claude")),
        pytest.param("codex", BestHerdr, "fish", marks=needs("codex")),
        pytest.param("codex", Tmux, None, marks=needs("codex")),
        pytest.param("opencode", Tmux, "bash", marks=needs("opencode")),
        pytest.param("copilot", Tmux, "zsh", marks=needs("copilot")),
    ],
)
def test_a_prompt_that_is_sent_while_it_starts_is_submitted_once(stage, kind, server, shell):
    desk = stage(server, shell=shell or "bash", **AGENTS[kind])
    desk.may_type = True
    pane = desk.server.open(cwd=desk.server.project, command=None if shell else [kind])
    pane.launch(kind) if shell else pane.await_composer(kind)
    pane.ask("First prompt")
    put_to_sleep(pane)
    pane.type("Second ")
    pane.await_screen(lambda screen: ASLEEP not in screen)
    pane.submit("prompt\nof\nfour\nlines")
    said = "\n".join(asked(pane, "lines")["prompts"])
    assert (said.count("First prompt"), said.count("Second prompt\nof\nfour\nlines")) == (1, 1)
