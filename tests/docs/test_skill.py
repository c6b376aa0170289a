"""The skill is valid, every command in it works, and installing it loses nobody's edits."""

import re
import shutil
from pathlib import Path

import pytest
from skills_ref import validate

from paneproof.core.rules import RULES
from scene import follow, run, summary
from scene.pages import ROOT, Page

SKILL = ROOT / "skills" / "paneproof"
PAGES = ["SKILL.md", "references/bootstrap-recovery.md", "references/probe-recovery.md"]
WORDS = {"SOURCE": "chat", "QUOTE": "Go ahead."}


def contents(folder):
    return {str(page.relative_to(folder)): page.read_text() for page in folder.rglob("*.md")}


def test_it_is_valid_and_names_only_what_exists():
    assert validate(SKILL) == []
    pages = contents(SKILL)
    assert sorted(pages) == PAGES
    text = "".join(pages.values())
    assert set(re.findall(r"PP\d+", text)) <= set(RULES)
    assert set(re.findall(r"\]\((.*?)\)", text)) == set(PAGES[1:])


def test_the_main_page(fleet):
    fleet.may_type = True
    with Page(SKILL / PAGES[0], fleet.folder) as page:
        assert page.next(PANE=(pane := fleet.shell().id)).codes == ["PP830"]
        assert page.next(PANE=pane).result[0]["verdict"] == "closed"
        assert page.next().result == page.next().result == []
        assert page.next().result["started"]
        assert "background-process" in page.next().stdout


def test_the_page_on_bootstrap_recovery(fleet, home):
    fleet.state = home / ".local/state/paneproof/state.json"
    first, second = fleet.fail_dispatch(), fleet.fail_dispatch("tester")
    with Page(SKILL / PAGES[1], fleet.folder) as page:
        [captured] = page.next(DISPATCH=first["dispatch"], **WORDS).result
        assert page.next(DISPATCH=first["dispatch"], **WORDS).result == [captured]
        assert page.next(RECORD=captured["record"]).result["would_close"]
        assert page.next(RECORD=captured["record"]).result["retry_authorized"] is False
        assert page.next(STATE=fleet.state).status == 0
        fleet.pane(second["pane_id"]).close()
        assert page.next(DISPATCH=second["dispatch"]).result["work"] == "unknown"
    assert (fleet.status(), fleet.tap.closes) == ([], [first["pane_id"]])


def test_the_page_on_probe_recovery(fleet, home):
    fleet.state, fleet.may_type = home / ".local/state/paneproof/state.json", True
    fleet.install(dialog="trust")
    assert run("init-config", "--kind", "codex").result
    with Page(SKILL / PAGES[2], fleet.folder) as page:
        assert page.next().error["error"] == "measure_incomplete"
        [item] = page.next().result
        assert (item["kind"], summary(item)[0]) == ("probe", "preserved")
        assert "PP611" in summary(item)
        fleet.press_at_dialog(fleet.pane(item["pane_id"]), "enter")
        fleet.server.wait_for(lambda: fleet.item()["verdict"] == "ready")
        command = fleet.item()["next"]
        assert page.next(PROBE=item["id"]).result["would_close"]
        assert page.next(PROBE=item["id"]).result["status"] == "closed"
    assert follow(command).result["replayed"]
    assert (fleet.status(), fleet.tap.closes) == ([], [item["pane_id"]])


@pytest.mark.parametrize(("agent", "place"), [("claude", ".claude"), ("codex", ".agents")])
def test_it_is_installed_whole_and_only_once(home, agent, place):
    assert len(run("install-skill", agent).result["written"]) == len(PAGES)
    assert contents(home / place / "skills/paneproof") == contents(SKILL)
    assert run("install-skill", agent).result["written"] == []


def test_claudes_own_variable_moves_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert run("install-skill", "claude").result
    assert contents(tmp_path / "skills/paneproof") == contents(SKILL)


def test_an_edit_is_replaced_only_by_force():
    folder = Path(run("install-skill", "codex").result["folder"])
    (folder / "SKILL.md").write_text("Mine.\n")
    shutil.rmtree(folder / "references")
    assert run("install-skill", "codex").error["details"]["files"] == [str(folder / "SKILL.md")]
    assert contents(folder) == {"SKILL.md": "Mine.\n"}
    assert run("install-skill", "codex", "--replace").result
    assert contents(folder) == contents(SKILL)


def test_a_file_in_the_folders_place_is_an_error(home):
    (home / ".agents").touch()
    assert run("install-skill", "codex").codes == ["PP101"]
