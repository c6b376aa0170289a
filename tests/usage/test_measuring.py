"""A probe that starts well is read and closed, with no more input than that takes."""

import re
import shutil

import pytest

from scene import load, run, spawn
from scene.base import refusal
from scene.probes import SAMPLES, codes, entry

BYPASS = "--dangerously-bypass-approvals-and-sandbox"


def test_each_kind_is_read_and_leaves_nothing(lab):
    shutil.copy(SAMPLES / "config.json", lab.config)
    readings = lab.measure("--marker-poll-interval", "0.1")
    left = {name: reading["headroom_pct"] for name, reading in readings.items()}
    assert left == {"claude-main": 59, "codex-main": 38, "grok-main": 82}
    assert (readings["grok-main"]["plan"], readings["grok-main"]["credits"]) == ("Team Plan", 4.25)
    for kind, command in (("claude", "/usage"), ("codex", "/status")):
        assert lab.received(kind) == [("composer", command), ("composer", "\r"), ("usage", "\x1b")]
    assert [data for _, data in lab.received("grok")] == ["/usage", "\r", "\t", "\x1b"]
    lab.assert_nothing_left()
    assert load(lab.state)["snapshots"][0]["agents"] == readings
    assert lab.config.read_bytes() == (SAMPLES / "config.json").read_bytes()


def test_workspaces_are_unfocused_and_only_claudes_has_the_override(lab):
    lab.configure(entry("claude"), entry("codex", name="Team's  CODEX, the second of that name"))
    lab.measure()
    claude, codex = sorted(lab.calls("workspace.create"), key=lambda made: made["label"])
    assert claude["env"] == {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    assert (codex["env"], codex["focus"], codex["cwd"]) == ({}, False, str(lab.server.project))
    assert re.fullmatch("probe-team-s-codex-th-[0-9a-f]{10}", codex["label"])


@pytest.mark.parametrize("named", [[], [BYPASS], ["-s", "read-only"]])
def test_the_agent_gets_only_the_flags_that_the_config_names(lab, named):
    lab.configure(entry("codex", launch_args=named))
    assert lab.reading()["headroom_pct"] == 38
    [start] = lab.calls("agent.start")
    assert start["args"] == [*named, "-m", "gpt-6-sol", "-c", "model_reasoning_effort=low"]


def test_a_status_in_the_transcript_needs_no_escape(lab):
    lab.install(version="0.167.2")
    assert lab.reading()["headroom_pct"] == 38
    assert lab.sent == ["/status", "enter"]
    lab.assert_nothing_left()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_whose_prompt_is_claudes_glyph_is_no_obstacle(stage, shell):
    fish = "function fish_prompt; echo '~ on main'; echo -n '❯ '; end"
    lab = stage(shell=shell, rc=fish if shell == "fish" else "PS1='~ on main\n❯ '")
    lab.install("claude", delay=0.3)
    lab.configure(entry("claude"), entry("grok", launch_args=["--no-alt-screen"]))
    readings = lab.measure("--marker-poll-interval", "0.1")
    assert [reading["headroom_pct"] for reading in readings.values()] == [59, 82]
    lab.assert_nothing_left()


def test_one_probe_serves_a_window_and_a_name_is_not_a_group(lab):
    shared = {"window_group": "claude"}
    lab.configure(entry("codex", **shared), entry("claude"), entry("grok", **shared))
    readings = lab.measure()
    assert sorted(start["kind"] for start in lab.calls("agent.start")) == ["claude", "codex"]
    assert readings["grok"]["windows"] == readings["codex"]["windows"]
    assert (readings["grok"]["kind"], readings["claude"]["headroom_pct"]) == ("grok", 59)


def test_windows_are_measured_at_once(lab):
    def meet(call):
        if call.method == "pane.send_input":
            lab.server.wait_for(lambda: len(lab.calls("pane.send_input")) == 2)

    lab.configure(entry("codex"), entry("claude"))
    lab.tap.before = meet
    assert not any("error" in reading for reading in lab.measure().values())


def test_no_close_comes_between_another_probes_look_and_its_act(lab):
    lab.install("claude", delay=1)
    lab.configure(entry("codex"), entry("claude"), entry("grok"))
    assert not any("error" in reading for reading in lab.measure().values())
    calls = [(call.method, call.params.get("pane_id")) for call in lab.tap.calls]
    closes = [index for index, (method, _) in enumerate(calls) if method == "pane.close"]
    assert [calls[index - 1] for index in closes] == [("pane.read", x) for x in lab.tap.closes]
    assert len(closes) == 3
    assert not any(method.startswith("pane.send") for method, _ in calls[closes[0] :])


def test_a_second_codex_waits_for_the_first_to_make_its_database(lab):
    screens = []
    lab.configure(entry("codex"), entry("codex", name="other"))
    lab.once(
        lambda call: len(lab.calls("workspace.create")) == 2,
        lambda: screens.append(lab.probe.screen()),
    )
    lab.measure()
    assert "gpt-6-sol low · " in screens[0]


def test_only_the_named_worker_kinds_are_measured(lab):
    lab.configure(entry("codex"), entry("claude"))
    foremans = ["--lines", "80", "--marker-poll-attempts", "10"]
    assert list(lab.measure("--agent", "claude", *foremans)) == ["claude"]
    assert lab.received("codex") == []


def test_an_enter_that_the_menu_took_is_pressed_again(lab):
    lab.install(usage="second-enter")
    assert lab.reading("--marker-poll-interval", "0.1")["headroom_pct"] == 38
    assert lab.sent == ["/status", "enter", "enter", "esc"]


def test_a_view_without_the_marker_is_still_dismissed(lab):
    lab.configure(entry("claude"))
    lab.install("claude", usage="no-limits")
    lab.once(lab.is_after_enter, lambda: lab.probe.await_text("esc to close"))
    reading = lab.reading("--marker-timeout", "0")
    assert (reading["headroom_pct"], reading["error"]["code"]) == (None, "parse_error")
    assert "no limits to read" in reading["error"]["message"]
    assert lab.sent == ["/usage", "enter", "esc"]
    lab.assert_nothing_left()


def test_a_parse_failure_keeps_its_code_and_the_pane_is_closed(lab):
    lab.configure(entry("claude", usage_marker="Estimated cost"))
    lab.install("claude", usage="no-limits")
    lab.once(lab.is_after_enter, lambda: lab.probe.await_text("esc to close"))
    assert lab.reading("--marker-timeout", "0")["error"]["code"] == "parse_error"
    lab.assert_nothing_left()


def test_an_agent_that_dies_is_quoted_and_the_others_are_measured(lab):
    lab.configure(entry("codex"), entry("claude"))
    lab.install(start="die")
    readings = lab.measure()
    error = readings["codex"]["error"]
    assert "failed to initialize state database" in error["message"]
    assert error["details"] == {"failure_kind": "probe_startup_unproved"}
    assert (readings["codex"]["headroom_pct"], readings["claude"]["headroom_pct"]) == (None, 59)
    lab.assert_nothing_left()


def test_a_busy_start_is_tried_again(lab):
    replies = [refusal("agent_pane_busy")]
    lab.tap.before = lambda call: (
        replies.pop() if replies and call.method == "agent.start" else None
    )
    assert lab.reading()["headroom_pct"] == 38
    assert len(lab.calls("agent.start")) == 2


@pytest.mark.parametrize("reply", [refusal(), b"garbage\n"], ids=["refused", "garbled"])
def test_any_other_failed_start_is_final(lab, reply):
    lab.tap.before = lambda call: reply if call.method == "agent.start" else None
    assert lab.reading()["error"]["details"]["failure_kind"] == "probe_startup_unproved"
    assert len(lab.calls("agent.start")) == 1
    lab.assert_nothing_left()


@pytest.mark.parametrize("method", ["ping", "workspace.create"])
def test_a_pane_that_was_certainly_not_made_leaves_no_gate(lab, method):
    lab.refuse(method)
    assert lab.reading()["error"]["details"]["failure_kind"] == "probe_startup_unproved"
    lab.assert_nothing_left()


def test_a_pane_that_may_have_been_made_is_named_and_left_alone(lab):
    lab.tap.after = lambda call, reply: b"" if call.method == "workspace.create" else None
    name = lab.reading()["error"]["details"]["agent"]
    assert (lab.tap.inputs, lab.tap.closes) == ([], [])
    assert "PP620" in lab.resolve(agent=name).codes
    lab.probe.call("pane.close")
    assert lab.resolve(agent=name).result["closure"]["replayed"]
    lab.assert_nothing_left()


@pytest.mark.parametrize(
    ("rc", "said"),
    [
        ("echo busy; sleep 60", "running sleep (pid"),
        ("sleep 60 & disown", "running sleep (pid"),
        ("read -n1 -p 'Would you like to update? [Y/n] '", "[Y/n]"),
        ("read -p 'Enter passphrase: '", "passphrase"),
        ("read -p 'token> '", "token>"),
        ("read -n1 -p 'Press any key'", "any key"),
        ("read -e -p 'Which project? '", "project?"),
    ],
)
def test_nothing_is_typed_into_a_shell_that_is_not_at_its_prompt(stage, monkeypatch, rc, said):
    monkeypatch.setattr("paneproof.executor.new_pane._SHELL_SECONDS", 0.6)
    lab = stage(rc=rc)
    lab.configure()
    reading = lab.reading("--startup-timeout", "1")
    message = reading["error"]["message"]
    assert said in message.partition("The probe was kept")[0]
    assert ("PP620" in codes(reading), "bypass" in message) == (True, False)
    assert lab.notes[0]["paneproof"]["shell"]["pid"] == lab.probe.processes()["shell_pid"]
    assert (lab.tap.inputs, lab.tap.closes) == ([], [])


@pytest.mark.parametrize(
    "rc",
    ["echo Loading; sleep 1.5", "echo Loading; read -t 1.5", "PS1='shop:'", "PS1='~ main ? '"],
)
def test_a_slow_shell_and_an_odd_prompt_are_waited_for(stage, monkeypatch, rc):
    monkeypatch.setattr("paneproof.executor.new_pane._SHELL_SECONDS", 0.6)
    lab = stage(rc=rc)
    lab.configure()
    assert lab.reading()["headroom_pct"] == 38
    lab.assert_nothing_left()


def test_status_leaves_the_probe_of_a_running_measure_to_it(lab):
    seen = []
    lab.once(lab.is_ready, lambda: seen.extend(spawn(*lab.arguments("status")).result))
    assert "error" not in lab.reading()
    assert [(item["kind"], item["verdict"]) for item in seen] == [("probe", "in-flight")]


def test_with_only_the_foremans_config_the_state_is_the_foremans(lab, home):
    lab.may_type = True
    (home / ".config/foreman").mkdir(parents=True)
    shutil.copy(lab.config, home / ".config/foreman/config.json")
    assert run("measure").status == 0
    assert "paneproof" not in load(home / ".local/state/foreman/state.json")
    assert not (home / ".local/state/paneproof").exists()


def test_a_terminal_gets_a_table_with_bars(lab):
    done = lab.run("measure", "--format", "text")
    assert re.search(r"codex +Weekly limit +█{8}░{12} 38% +11:45 on 5 Jan", done.stdout)


def test_a_newcomer_measures_with_the_starter_config(lab, home):
    lab.may_type = True
    assert "init-config" in run("measure").error["message"]
    assert "init-config" in run("measure", "--format=text").stderr
    written = run("init-config", "--kind", "codex").result
    assert written["config"] == str(home / ".config/paneproof/config.json")
    assert run("measure").result["agents"]["codex"]["headroom_pct"] == 38
