"""The README's `check` is what the real agents on a real tmux give, but for its numbers."""

import re

import pytest

from rig import DONE, Tmux, use
from rig.marks import AGENTS, needs_claude, needs_codex
from scene import run
from scene.pages import block


def finished(pane, kind, *args):
    pane.launch(kind, *args)
    pane.ask("Round invoice totals half-up.")
    pane.await_text(DONE)
    return pane


def without_numbers(table):
    return [re.sub(r"\d+(m|s| MB| GB)?", "N", row).split() for row in table.splitlines()]


@pytest.mark.real
@needs_claude
@needs_codex
def test_the_check_of_a_mixed_desk(stage, monkeypatch):
    scene = stage(Tmux, project="app", **AGENTS["claude"], **AGENTS["codex"])
    server = scene.server
    monkeypatch.setenv("HOME", str(server.root))  # The folder then shows as ~/app.

    def pane(name):
        return server.open(cwd=server.project, name=name)

    finished(pane("fix"), "claude")
    finished(pane("review"), "codex", "-c", "model_reasoning_effort=low")
    pane("build").run("echo built")
    nightly = finished(pane("deps"), "claude")
    server.backend.script("Every night", use("CronCreate", cron="0 3 * * *", prompt="tidy up"))
    nightly.ask("Every night")
    nightly.await_screen(lambda screen: screen.count(DONE) == 2)
    finished(pane("docs"), "claude").draft("and then update the changelog")
    pane("watch").run("tail -f /dev/null &")
    pane("commit").draft("git commit -m wip")

    command, _, shown = block("README.md", "console").partition("\n")
    assert command == "$ paneproof check"
    printed = run("check", "--format", "text").stdout
    assert without_numbers(printed) == without_numbers(shown), printed
