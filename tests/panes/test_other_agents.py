"""The real OpenCode and Copilot come back as they were. `tests/releases` stages their work."""

import time
from pathlib import Path

from rig import DONE, Tmux, hang, use
from rig.marks import AGENTS, each_of
from rig.mock.backend import URL
from scene import run
from scene.commands import printed, summary
from scene.other_agents import SECRET, add_mcp_server, command, interrupt

each_kind = each_of("opencode", "copilot")
BASE_URL = {"opencode": "MOCK_BASE_URL", "copilot": "COPILOT_PROVIDER_BASE_URL"}
ALLOWS_ALL = {"opencode": "--auto", "copilot": "--allow-all"}


def start(desk, kind, line=None):
    desk.may_type = True
    pane = desk.server.open(cwd=desk.server.project)
    pane.submit(line or kind)
    pane.await_composer(kind)
    return pane


def done(verb, pane):
    """Close the pane or put it to sleep. Just after a turn, an agent still has chores to do."""
    deadline = time.monotonic() + 60
    while True:
        [result] = printed(run(verb, pane.id), "panes")
        if result["verdict"] != "preserved" or time.monotonic() > deadline:
            break
        time.sleep(0.5)
    assert result["verdict"] == {"close": "closed", "sleep": "asleep"}[verb], result
    return result["receipt"]


def restored(desk, receipt):
    return desk.pane(run("restore", receipt).result["pane_id"])


def said(request, *prompts):
    """Whether the conversation is made of these prompts. Copilot adds the time to each."""
    found = [each for each in request["prompts"] if "Remember" in each or "Which" in each]
    return len(found) == len(prompts) and all(map(str.__contains__, found, prompts))


def turn_allow_all_off(pane, kind):
    if kind == "copilot":
        command(pane, "/allow-all off")
        pane.await_text("Manual Approval")
    else:
        pane.press("ctrl+p")
        pane.await_text("Commands")
        command(pane, "auto-approve")
        pane.await_text("Build · ")


@each_kind
def test_it_comes_back_with_its_launch_and_no_wider_rights(stage, server, kind, monkeypatch):
    desk = stage(server, **AGENTS[kind])
    desk.shell()
    add_mcp_server(desk.server, kind)
    gateway = f"{URL}/{SECRET}-relay"
    model = {"opencode": "mock/other", "copilot": "claude-opus-4.5"}[kind]
    (desk.server.home / "relay").write_text(gateway)
    line = f"{BASE_URL[kind]}=$(cat ~/relay) {kind} {ALLOWS_ALL[kind]} --model {model}"
    pane = start(desk, kind, line)
    first = pane.ask("Remember the heron")
    pane.await_text(DONE)
    turn_allow_all_off(pane, kind)

    def assert_same(request):
        same = "gateway", "key", "model"
        assert [request[key] for key in same] == [first[key] for key in same]
        assert (request["gateway"], request["model"] in model) == (f"/{SECRET}-relay", True)

    done("sleep", pane)
    pane.submit("Which bird?")
    requests = desk.server.wait_for(lambda: desk.server.backend.requests[1:], 60)
    assert said(requests[0], "heron", "bird")
    assert_same(requests[0])

    receipt = done("close", pane)
    assert run("lint", desk.receipts_folder).status == 0
    ours = [path.read_bytes() for path in Path.home().rglob("*") if path.is_file()]
    assert [each for each in ours if SECRET.encode() in each or b"SQLite format" in each] == []
    monkeypatch.setenv(BASE_URL[kind], gateway)
    back = restored(desk, receipt)
    desk.server.backend.script("Which file", use("bash", command="touch x", description="Make it"))
    request = back.ask("Which file?")
    assert said(request, "heron", "bird", "file")
    assert_same(request)
    back.await_screen(lambda screen: "Permission required" in screen or "1. Yes" in screen)
    assert not (desk.server.project / "x").exists()


@each_kind
def test_among_five_others_with_its_title_each_keeps_its_own_conversation(stage, kind):
    desk = stage(Tmux, **AGENTS[kind])
    desk.server.backend.script("Remember slowly", hang())
    # OpenCode has the mock make up its title.
    line = f"copilot --name '{DONE}'" if kind == "copilot" else kind
    panes = [start(desk, kind, line) for _ in range(6)]
    for number, pane in enumerate(panes):
        pane.ask(f"Remember {'slowly ' * (number > 2)}number {number}")
    _, finished, _, interrupted, *busy = panes
    interrupt(interrupted, kind)

    receipt = done("close", interrupted)
    done("sleep", finished)
    for pane in busy:
        [result] = printed(run("close", pane.id), "panes")
        assert {"preserved", "PP811"} <= set(summary(result))
    assert run("wake", finished.id).result[0]["verdict"] == "awake"
    for number, pane in (1, finished), (3, restored(desk, receipt)):
        assert said(pane.ask("Which number?"), f"number {number}", "Which")


@each_kind
def test_a_new_agent_as_a_panes_root_comes_back_new_and_in_its_mode(stage, kind):
    desk = stage(Tmux, **AGENTS[kind])
    desk.may_type = True
    desk.shell()
    pane = desk.server.open(cwd=desk.server.project, command=[kind])
    pane.await_composer(kind)
    pane.press("tab" if kind == "opencode" else "shift+tab")
    pane.await_text("Plan · ")
    done("sleep", pane)
    assert run("wake", pane.id).result[0]["verdict"] == "awake"
    assert "Plan · " in restored(desk, done("close", pane)).screen()
