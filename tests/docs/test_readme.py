"""The README's sweep is what the real agents on a real tmux give, but for its numbers."""

import json
import re

import pytest

from rig import DONE, Tmux, use
from rig.marks import AGENTS, needs_claude, needs_codex
from scene import run, summary
from scene.pages import block

VERDICTS = [("closable",)] * 3 + [("preserved", "PP813"), ("preserved", "PP613")]


def finished(pane, prompt, kind, *args):
    pane.launch(kind, *args)
    pane.ask(prompt)
    pane.await_text(DONE)
    return pane


def without_numbers(table):
    return [re.sub(r"\d+(m|s| MB| GB)?", "N", row).split() for row in table.splitlines()]


@pytest.mark.real
@needs_claude
@needs_codex
def test_the_sweep_of_a_mixed_desk(stage, monkeypatch):
    scene = stage(Tmux, project="app", **AGENTS["claude"], **AGENTS["codex"])
    server, scene.may_type = scene.server, True
    monkeypatch.setenv("HOME", str(server.root))  # The folder then shows as ~/app.

    def pane(name):
        return server.open(cwd=server.project, name=name)

    finished(pane("fix"), "Round invoices", "claude")
    finished(pane("review"), "Review the fix", "codex", "-c", "model_reasoning_effort=low")
    pane("build").run("echo built")
    nightly = finished(pane("deps"), "Update deps", "claude")
    server.backend.script("Every night", use("CronCreate", cron="0 3 * * *", prompt="tidy up"))
    nightly.ask("Every night")
    nightly.await_screen(lambda screen: screen.count(DONE) == 2)
    finished(pane("docs"), "Write the docs", "claude").draft("and then update the changelog")

    def has_settled():
        return [summary(each) for each in json.loads(run("check").stdout)] == VERDICTS

    server.wait_for(has_settled)

    command, _, shown = block("README.md", "console").partition("\n")
    assert command == "$ paneproof sweep --idle 0 --yes"
    printed = run(*command.split()[2:], "--format", "text").stdout
    assert without_numbers(printed) == without_numbers(shown), printed
