"""The real agents have turns with the mock's model, offline, on each server."""

from pathlib import Path

import psutil

from rig import DONE, Tmux, fail, hang, in_background, say
from rig.marks import AGENTS, each_agent, each_server


@each_agent
@each_server
def test_a_turn_finishes_with_loopback_alone_in_reach(stage, server, kind):
    running = stage(server, project="my_app $(é)", **AGENTS[kind]).server
    pane = running.open(cwd=running.project)
    pane.launch(kind)
    assert pane.ask("Review the ledger.")["prompts"] == ["Review the ledger."]
    pane.await_text(DONE)
    devices = Path(f"/proc/{pane.pid}/net/dev").read_text().splitlines()[2:]
    assert [line.split()[0] for line in devices] == ["lo:"]


@each_agent
def test_the_model_follows_its_scripts(stage, kind):
    server = stage(Tmux, **AGENTS[kind]).server
    backend, pane = server.backend, server.open(cwd=server.project, command=[kind])
    pane.await_composer(kind)

    step = in_background(kind, "sleep 600")
    backend.script("Serve", step, say("It is up."))
    assert step["tool"] in pane.ask("Serve the site.")["tools"]
    pane.await_text("It is up.")
    assert len(backend.requests[-1]["results"]) == 1
    below = psutil.Process(pane.pid).children(recursive=True)
    assert ["sleep", "600"] in [each.cmdline() for each in below]

    backend.script("Think", hang())
    assert pane.ask("Think hard.")["prompts"] == ["Serve the site.", "Think hard."]
    pane.await_text("to interrupt")
    backend.script("Think", say("I have thought."))
    pane.await_text("I have thought.")

    backend.script("Break", fail(400))
    pane.ask("Break down.")
    pane.await_text("told to fail")
