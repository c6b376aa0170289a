"""A worker kind or a probe of an agent that we do not support is skipped by name, and kept."""

import json

import pytest

from paneproof.dispatch.foreman.state import new_state
from scene import load, printed, run, save, summary
from scene.probes import SAMPLES, entry

# Nothing that we ask of a supported kind holds of it.
AGY = {"name": "gemini", "kind": "agy", "launch_args": ["chat"], "tiers": {"x": {"model": "A (B)"}}}
NAMED = '"gemini" runs "agy", which paneproof does not support'
PROBE = "probe-gemini-0a1b2c3d4e"


@pytest.fixture
def lab(lab):
    lab.configure(AGY, entry("codex"))
    return lab


def gate_agy(lab, pane_id="w9:p1", window_group=""):
    """Put a pending probe of that kind into the gate, and return its row."""
    row = next(r for r in load(SAMPLES / "probes.v3.json")["records"] if r["status"] == "pending")
    row |= {"agent": PROBE, "worker_kind": "gemini", "kind": "agy", "pane_id": pane_id}
    row |= {"config_path": str(lab.config), "window_group": window_group, "later": [2.0, "é"]}
    row |= {"tier": {"model": "A (B)", "effort": "deep"}, "startup_native": None}
    row["native"] = {"source": "agy:hook", "agent": "antigravity", "kind": "id", "value": "7"}
    row["process"]["pane_id"] = pane_id
    save(lab.gate, {"schema_version": 3, "records": [row]})
    return row


def test_measure_reads_the_others_and_names_what_it_skipped(lab):
    done = lab.run("measure", *lab.measure_flags)
    snapshot = printed(done, "usage")
    assert (done.status, list(snapshot["agents"])) == (0, ["codex"])
    assert snapshot["unsupported_agents"] == {"gemini": "agy"}
    assert "gemini" not in lab.state.read_text()
    assert "unsupported_agents" not in lab.run("measure", "--agent", "codex").result


def test_a_person_reads_what_was_skipped(lab):
    assert f"Skipped: {NAMED}." in lab.run("measure", *lab.measure_flags, "--format=text").stdout


@pytest.mark.parametrize("names", [["gemini"], ["codex", "gemini"], []])
def test_asking_for_it_or_having_no_other_is_an_error(lab, names):
    if not names:
        lab.configure(AGY)
    error = lab.run("measure", *(f"--agent={name}" for name in names)).error
    assert (error["error"], NAMED in error["message"], lab.tap.calls) == ("config_error", True, [])


def test_its_row_is_kept_while_ours_come_and_go(lab):
    row = gate_agy(lab)
    lab.retain()
    lab.answer()
    lab.probe_closed()
    assert json.dumps(lab.gate_rows[0]) == json.dumps(row)


def test_its_row_gates_only_its_own_window(lab):
    gate_agy(lab, window_group="shared")
    lab.configure(AGY, entry("codex"), entry("grok", window_group="shared"))
    readings = lab.measure()
    assert "error" not in readings["codex"]
    assert "with the tool that started it" in readings["grok"]["error"]["message"]
    assert [call["kind"] for call in lab.calls("agent.start")] == ["codex"]


@pytest.mark.parametrize("ours", [True, False])
def test_its_pane_is_preserved_by_every_command(lab, ours):
    pane, other = lab.server.open(name=PROBE), lab.server.open()
    gate_agy(lab, pane.id)
    state = new_state(str(lab.state))
    save(lab.state, {key: value for key, value in state.items() if ours or key != "paneproof"})
    item = lab.item()
    assert (summary(item), item["next"]) == (("preserved", "PP601"), None)
    for done in (lab.probe_preserved(), lab.probe_preserved("--dry-run")):
        assert 'runs "agy", which paneproof does not support' in done.error["message"]
    verdicts = {each["pane_id"]: summary(each) for each in lab.run("check").result}
    code = "PP601" if ours else "PP803"
    assert verdicts == {pane.id: ("preserved", code), other.id: ("closable",)}


def test_lint_says_what_it_left_out(lab):
    gate_agy(lab)
    report = run("lint", lab.gate, lab.config, "--format=json").result
    skipped = [
        section["kind"]
        for section in report["checked"]
        if NAMED in [each["why"] for each in section["not_checked"]]
    ]
    assert skipped == ["config", "probe"]
