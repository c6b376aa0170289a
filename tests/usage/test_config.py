"""The config means what it means to the foreman, and a bad one is refused by its cause."""

import pytest

from paneproof.core.model import digest
from paneproof.dispatch.foreman.config import load_workers
from paneproof.dispatch.measure import billing_window
from paneproof.host import schema
from scene import load, run, save
from scene.probes import KINDS, SAMPLES, entry

DIGESTS = {
    "claude-main": "4aa84c618dee614bfe4276bb0dc75421537db5469aa6d5f6d66aba433a94574e",
    "codex-main": "3eeba3e2c11a886a000dbce9648595a24478084423314a771b8dfb4d47c32a4f",
    "grok-main": "440a910d4f9ce27daabfa9f6428b5eeed0ed228c709fef2390aee5a18e61f078",
}


@pytest.mark.parametrize("version", [7, 8, 9])
def test_the_digests_are_the_foremans_whatever_is_not_exported(tmp_path, version):
    config = load(SAMPLES / "config.json") | {"schema_version": version, "role_costs": {}}
    for each in config["worker_kinds"] if version > 7 else ():
        each |= {"model_label": "new", "note": 1, "tier_routing": None, "assignment_scoped": False}
        each["slash_enter_count"] = float(each.get("slash_enter_count", 1))
    save(path := tmp_path / "config.json", config)
    assert {name: digest(each) for name, each in load_workers(str(path)).items()} == DIGESTS


def refused(home, config, *more):
    save(home / "config.json", config)
    done = run("measure", "--config", home / "config.json", *more)
    assert (done.error["error"], done.stdout) == ("config_error", "")
    return done


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"kind": ""}, "PP107"),
        ({"usage_prompt": "/status\n"}, "PP107"),
        ({"usage_marker": " "}, "PP107"),
        ({"close_keys": None}, "PP107"),
        ({"tiers": {"consultation": {"model": "m"}}}, "PP107"),
        ({"launch_args": ["resume"]}, "PP107"),
        ({"launch_args": ["never"]}, "PP109"),  # Codex would take it for a prompt.
        ({"launch_args": ["-a"]}, "PP109"),
        ({"launch_args": ["-a", "read-only"]}, "PP109"),
        ({"launch_args": ["-a", "never", "--ask-for-approval", "never"]}, "PP109"),
    ],
    ids=str,
)
def test_a_bad_worker_kind_is_refused(home, changes, code):
    config = {"schema_version": 7, "worker_kinds": [entry("codex") | changes]}
    assert refused(home, config).codes == [code]


def test_a_bad_file_or_name_is_refused(home):
    good = {"schema_version": 7, "worker_kinds": [entry("codex")]}
    assert refused(home, good | {"schema_version": 10}).codes == ["PP108"]
    assert refused(home, good | {"worker_kinds": [entry("codex")] * 2}).codes == ["PP109"]
    assert '"nobody"' in refused(home, good, "--agent", "nobody").error["message"]
    old = {"schema_version": 6, "agents": [entry("codex")]}
    assert "older than version 7" in refused(home, old).error["message"]


def test_a_worker_kind_with_no_glyph_is_not_launched(lab):
    lab.configure(entry("codex", composer_glyph=""))
    assert (lab.reading()["error"]["code"], lab.tap.calls) == ("usage_error", [])


def test_a_working_directory_that_is_gone_is_named(lab, monkeypatch):
    (gone := lab.root / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert "working directory" in lab.run("measure").error["message"]


def test_the_starter_is_valid_has_no_bypass_and_replaces_nothing(home):
    path = home / "config.json"
    run("init-config", "--config", path, *(f"--kind={kind}" for kind in KINDS))
    written = path.read_bytes()
    assert schema.is_valid("config", load(path))
    assert [each.get("launch_args") for each in load_workers(str(path)).values()] == [None] * 3
    assert run("init-config", "--config", path).error["error"] == "config_error"
    assert path.read_bytes() == written


def test_a_starter_elsewhere_needs_no_state_and_is_named_in_the_next_command(home):
    for owner in ("paneproof", "foreman"):
        save(home / ".local/state" / owner / "state.json", {})
    path = home.resolve() / "mine.json"
    done = run("init-config", "--config", path, "--format", "text")
    assert done.stdout.endswith(f"paneproof measure --config {path}\n")


def test_a_usage_prompt_must_be_a_command(lab):
    lab.configure(entry("codex", usage_prompt="tell me the usage"))
    error = lab.run("measure").error
    assert (error["error"], "starts with /" in error["message"]) == ("config_error", True)
    assert lab.tap.calls == []


def test_the_starter_names_the_agents_on_the_path(home, monkeypatch):
    (home / "claude").touch(0o755)
    monkeypatch.setenv("PATH", str(home))
    assert run("init-config").result["worker_kinds"] == ["claude"]


def readings(short, weekly, reset="noon"):
    pairs = {"5h": short, "Weekly": weekly}.items()
    return {name: {"remaining_pct": left, "reset_at": reset} for name, left in pairs}


def window_of(**changes):
    tier = {"model": "m", "effort": "low"}
    evidence = {"schema_version": 1, "isolated": True, "cli_version": "1", "prompt_hash": "ab"}
    evidence |= {"measured_at": "today", "before": readings(50, 50), "after": readings(50, 49.5)}
    return billing_window(tier | {"billing_evidence": evidence | tier | changes})


def test_the_one_window_that_fell_is_the_tiers():
    assert window_of() == "Weekly"


@pytest.mark.parametrize(
    "changes",
    [
        {"schema_version": 2},
        {"isolated": 1},
        {"cli_version": " "},
        {"model": "other"},
        {"effort": None},
        {"after": []},
        {"after": {"Weekly": readings(50, 49)["Weekly"]}},
        {"after": readings(50, 50)},
        {"after": readings(49, 49)},
        {"after": readings(51, 49)},
        {"after": readings(50, -1)},
        {"after": readings(50, "49")},
        {"after": readings(50, 49, reset="later")},
    ],
)
def test_any_flaw_in_the_evidence_leaves_the_window_unknown(changes):
    assert window_of(**changes) == "unknown"
