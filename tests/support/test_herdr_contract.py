"""What paneproof relies on in Herdr, checked against the stand-in and against the real server.

Where the two differ, the stand-in is wrong.
"""

import contextlib
import json
import shlex
import shutil
import sys
from pathlib import Path

import jsonschema_rs
import psutil
import pytest

from rig import CallFailed, Pane, RealHerdr, StandInHerdr, lives
from rig.wire import exchange

SCHEMA = Path(__file__).parents[3] / "shared/herdr/herdr-api.schema.json"
CAUSE = "account/read failed: workspace routing discovery failed (code -32603)"


class CheckedStandIn(StandInHerdr):
    """Holds each result to Herdr's own schema, where that lies beside the checkout."""

    validator = SCHEMA.exists() and jsonschema_rs.validator_for(
        {**json.loads(SCHEMA.read_text()), "$ref": "#/schemas/success_response"}
    )

    def call(self, method, **params):
        result = super().call(method, **params)
        if self.validator:
            self.validator.validate({"id": "1", "result": result})
        return result


@pytest.fixture(
    params=[
        pytest.param(CheckedStandIn, id="stand-in"),
        pytest.param(RealHerdr, id="real", marks=pytest.mark.real),
    ]
)
def serve(request, tmp_path):
    return lambda **options: request.param(tmp_path, **options)


@pytest.fixture
def herdr(serve):
    with serve() as server:
        yield server


@pytest.fixture
def pane(herdr):
    """The second pane, which like a worker's is out of focus."""
    herdr.call("workspace.create")
    return herdr.open(cwd=herdr.root, name="work")


@contextlib.contextmanager
def refused(code):
    with pytest.raises(CallFailed) as caught:
        yield
    assert caught.value.code == code


def start_job(pane, *, detached=False):
    code = f"import os, time; os.fork() and os._exit(0); {'os.setsid(); ' * detached}"
    code += "print('job', os.getpid(), 'runs', flush=True); time.sleep(99)"
    pane.submit(shlex.join([sys.executable, "-c", code]))
    pane.await_text(" runs")
    return psutil.Process(int(pane.screen().rpartition("job ")[2].split()[0]))


def show(pane, output):
    """Leave the pane with `output` and a prompt on it, and nothing else."""
    (pane.server.root / "output").write_text(f"\x1b[H\x1b[2J\x1b[3J{output}\n")
    pane.run("cat output")


@pytest.mark.skipif(not SCHEMA.exists(), reason="Herdr's schema is not beside the checkout")
def test_the_schema_can_tell_a_bad_result():
    assert not CheckedStandIn.validator.is_valid({"id": "1", "result": {"type": "pane_info"}})


class TestTransport:
    def test_a_new_server_answers_and_is_empty(self, herdr):
        assert herdr.call("ping")["type"] == "pong"
        assert herdr.call("pane.list")["panes"] == []
        assert herdr.call("agent.list")["agents"] == []

    @pytest.mark.parametrize(
        "line",
        [
            b"{",
            b'{"id": "1", "method": "pane.guess", "params": {}}',
            b'{"id": "1", "method": "pane.get", "params": {}}',
        ],
    )
    def test_a_bad_request_is_refused_without_its_id(self, herdr, line):
        reply = json.loads(exchange(herdr.socket, line + b"\n"))
        assert (reply["id"], reply["error"]["code"]) == ("", "invalid_request")


class TestIdentity:
    def test_a_plain_shell_has_no_agent(self, herdr, pane):
        record = pane.get()
        assert record.pop("terminal_id").startswith("term_")
        assert record == {
            "pane_id": "w2:p1",
            "workspace_id": "w2",
            "tab_id": "w2:t1",
            "focused": False,
            "cwd": str(herdr.root),
            "foreground_cwd": str(herdr.root),
            "agent_status": "unknown",
            "scroll": {"offset_from_bottom": 0, "max_offset_from_bottom": 0, "viewport_rows": 39},
            "revision": 0,
        }
        assert pane.agent() is None

    def test_the_snapshot_agrees_with_the_records(self, herdr):
        herdr.open()
        created = herdr.call("workspace.create", cwd=str(herdr.root), label="work")
        pane = Pane(herdr, created["root_pane"]["pane_id"])
        pane.await_prompt()
        snapshot = herdr.call("session.snapshot")["snapshot"]
        assert snapshot["focused_pane_id"] == "w1:p1"
        assert snapshot["panes"][1] == pane.get()
        assert snapshot["workspaces"][1] == created["workspace"]

    def test_a_shell_is_told_its_pane_and_socket(self, herdr):
        pane = herdr.open(env={"TASK": "seven", "HERDR_PANE_ID": "mine"})
        pane.run("echo $HERDR_ENV $HERDR_PANE_ID $TASK $HERDR_SOCKET_PATH")
        assert f"\n1 w1:p1 seven {herdr.socket}\n" in pane.screen()

    def test_a_moved_pane_answers_to_its_old_id_with_the_new_one(self, herdr, pane):
        before = pane.get()
        pane.call("pane.move", destination={"type": "new_workspace"})
        assert pane.get()["pane_id"] == pane.read()["pane_id"] == "w3:p1"
        assert pane.get()["terminal_id"] == before["terminal_id"]
        with refused("agent_pane_not_found"):
            pane.call("agent.start", name="worker", kind="codex")
        pane.call("pane.close")
        assert len(herdr.call("pane.list")["panes"]) == 1

    def test_a_restart_keeps_open_ids_and_issues_closed_ones_again(self, herdr, pane):
        terminal, shell = pane.get()["terminal_id"], pane.processes()["shell_pid"]
        closed = herdr.open()
        closed.call("pane.close")
        herdr.restart()
        pane.await_prompt()
        assert pane.get()["terminal_id"] != terminal
        assert pane.processes()["shell_pid"] != shell
        assert herdr.open().id == closed.id


class TestLayout:
    @staticmethod
    def shape(herdr, tab_id="w2:t1"):
        layouts = herdr.call("session.snapshot")["snapshot"]["layouts"]
        [layout] = [each for each in layouts if each["tab_id"] == tab_id]
        splits = [(each["id"], each["direction"], each["ratio"]) for each in layout["splits"]]
        return [(each["pane_id"], each["rect"]["width"]) for each in layout["panes"]], splits

    def test_a_new_pane_is_the_second_part_and_a_closed_one_leaves_its_space(self, herdr, pane):
        herdr.call("pane.split", target_pane_id="w2:p1", direction="right", ratio=0.3)
        made = herdr.call("pane.split", target_pane_id="w2:p2", direction="down")["pane"]
        assert (made["pane_id"], made["tab_id"], made["focused"]) == ("w2:p3", "w2:t1", False)
        assert self.shape(herdr) == (
            [("w2:p1", 28), ("w2:p2", 66), ("w2:p3", 66)],
            [("split_0_root", "right", 0.3), ("split_1_1", "down", 0.5)],
        )
        pane.call("pane.close")
        assert self.shape(herdr) == (
            [("w2:p2", 94), ("w2:p3", 94)],
            [("split_0_root", "down", 0.5)],
        )

    def test_a_pane_keeps_its_id_within_its_workspace_and_can_take_the_focus(self, herdr, pane):
        herdr.call("pane.split", target_pane_id="w2:p1", direction="right")
        pane.call("pane.move", destination={"type": "new_tab", "workspace_id": "w2"})
        assert (pane.get()["pane_id"], pane.get()["tab_id"]) == ("w2:p1", "w2:t2")
        back = {"type": "tab", "tab_id": "w2:t1", "target_pane_id": "w2:p2", "split": "right"}
        pane.call("pane.move", destination=back | {"ratio": 0.7}, focus=True)
        assert self.shape(herdr)[0] == [("w2:p2", 66), ("w2:p1", 28)]
        snapshot = herdr.call("session.snapshot")["snapshot"]
        assert (snapshot["focused_pane_id"], len(snapshot["tabs"])) == ("w2:p1", 2)

    def test_tabs_and_workspaces_are_ordered_and_named(self, herdr, pane):
        herdr.call("tab.create", workspace_id="w2")
        assert herdr.call("tab.create", workspace_id="w2")["root_pane"]["pane_id"] == "w2:p3"
        herdr.call("tab.rename", tab_id="w2:t2", label="logs")
        tabs = herdr.call("tab.move", tab_id="w2:t3", insert_index=0)["tabs"]
        labels = [(each["tab_id"], each["label"]) for each in tabs]
        assert labels == [("w2:t3", "1"), ("w2:t1", "2"), ("w2:t2", "logs")]
        moved = herdr.call("workspace.move", workspace_id="w2", insert_index=0)["workspaces"]
        assert [(each["workspace_id"], each["number"]) for each in moved] == [("w2", 1), ("w1", 2)]
        assert pane.call("pane.rename", label="api")["pane"]["label"] == "api"


class TestProcesses:
    @pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
    def test_a_new_shell_is_alone_with_its_prompt(self, serve, shell):
        program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
        with serve(shell=shell, rc="echo hello") as herdr:
            pane = herdr.open()
            assert pane.screen() == "hello\n$"
            info = pane.processes()
        [process] = info["foreground_processes"]
        assert process["pid"] == info["shell_pid"] == info["foreground_process_group_id"]
        assert (process["name"], process["argv"]) == (shell, [program])

    def test_only_the_foreground_is_listed(self, herdr, pane):
        pane.run("sleep 98 &")
        pane.submit("sleep 99")

        def listed():
            return [process.get("argv") for process in pane.processes()["foreground_processes"]]

        assert herdr.wait_for(lambda: listed() == [["sleep", "99"]])
        with refused("agent_pane_busy"):
            pane.call("agent.start", name="worker", kind="codex")

    def test_a_pane_goes_with_its_shell(self, herdr, pane):
        pane.submit("exit")
        assert herdr.wait_for(lambda: len(herdr.call("pane.list")["panes"]) == 1)


class TestClose:
    def test_it_kills_the_whole_session_and_the_pane_is_gone(self, pane):
        shell, job = psutil.Process(pane.processes()["shell_pid"]), start_job(pane)
        assert pane.call("pane.close") == {"type": "ok"}
        assert not lives(shell)
        assert not lives(job)
        for method in ("pane.get", "pane.process_info", "pane.close"):
            with refused("pane_not_found"):
                pane.call(method)

    def test_a_daemon_survives_it_but_not_the_test(self, serve):
        with serve() as herdr:
            pane = herdr.open()
            daemon = start_job(pane, detached=True)
            pane.call("pane.close")
            assert lives(daemon)
        assert not lives(daemon)

    def test_a_groups_parent_is_refused(self, herdr):
        parent = herdr.open(cwd=herdr.project)
        child = herdr.call("worktree.create", workspace_id="w1", branch="side")["root_pane"]
        workspaces = herdr.call("session.snapshot")["snapshot"]["workspaces"]
        main, linked = (workspace["worktree"] for workspace in workspaces)
        assert main["repo_key"] == linked["repo_key"]
        assert (main["is_linked_worktree"], linked["is_linked_worktree"]) == (False, True)
        with refused("confirmation_required"):
            parent.call("pane.close")
        herdr.call("pane.close", pane_id=child["pane_id"])
        assert parent.call("pane.close") == {"type": "ok"}


class TestReads:
    @pytest.mark.parametrize("switches", ["hl", "hhl", "hlhl"])
    def test_the_main_screen_outlasts_any_switches_to_the_other(self, pane, switches):
        show(pane, "before\n" + "".join(f"\x1b[?1049{each}" for each in switches) + "after")
        assert pane.screen() == "before\nafter\n$"

    def test_each_source_and_format_has_its_own_line_ends(self, pane):
        row = "x" * 93
        show(pane, f"{row} y \n")
        assert pane.read("visible")["text"] == f"{row}\ny\n\n$\n"
        assert pane.read("detection", "ansi")["text"] == f"{row}\ny\n\n$\n"
        assert pane.read("recent", "ansi")["text"] == f"{row} \r\ny \r\n\r\n$ "
        assert pane.read("recent_unwrapped")["text"] == f"{row} y\n\n$"
        assert pane.read("recent_unwrapped", "ansi")["text"] == f"{row} y \r\n\r\n$ "

    def test_styles_are_written_afresh(self, pane):
        show(pane, "\x1b[2;1ma\x1b[22m \x1b[31mb\x1b[48;2;1;2;3mc\x1b[m")
        assert pane.read("visible", "ansi")["text"] == (
            "\x1b[0m\x1b[1m\x1b[2ma\x1b[0m \x1b[0m\x1b[38;5;1mb"
            "\x1b[0m\x1b[38;5;1m\x1b[48;2;1;2;3mc\x1b[0m\r\n$ "
        )

    def test_wide_and_combining_characters_come_back_unchanged(self, pane):
        text = "x" * 93 + "漢字 e\u0301"
        show(pane, text + "\u200b")
        assert pane.screen() == f"{text}\n$"

    def test_editing_sequences_leave_plain_cells(self, pane):
        show(pane, "abcdef\r\x1b[2P\x1b[@\x1b[>4;1m\x1b[0 q")
        assert pane.screen().startswith(" cdef\n$")

    def test_lines_counts_rows_and_stops_at_a_thousand(self, pane):
        pane.run("seq 1200")
        for lines, first in [(50, "1152"), (5000, "202")]:
            read = pane.read("recent_unwrapped", "ansi", lines=lines)
            assert (read["text"].split()[0], read["truncated"]) == (first, True)

    def test_few_lines_of_a_nearly_empty_screen_are_blank(self, pane):
        assert pane.read("recent", lines=5)["text"] == ""
        assert pane.read("visible", lines=5)["text"] == "$\n"

    def test_the_alternate_screen_hides_the_primary_one(self, pane):
        pane.run("seq 100")
        pane.run(r"printf '\e[?1049h\e[Hother\n'")
        assert pane.screen() == "other\n$"
        pane.run(r"printf '\e[?1049l'")
        assert pane.screen().startswith("$ seq 100\n1\n")

    def test_a_resize_wraps_the_same_text_afresh(self, herdr, pane):
        show(pane, "x" * 100)
        herdr.resize(40, 20)
        assert pane.await_prompt() == "x" * 100 + "\n$"
        assert [len(row) for row in pane.read()["text"].split()] == [40, 40, 20, 1]
        for each in (pane, herdr.open()):
            each.run("stty size")
            assert each.screen().endswith("\n20 40\n$")


class TestAgents:
    def test_a_program_can_stand_for_an_agent_and_be_named_and_prompted(self, herdr, pane):
        with refused("agent_not_found"):
            herdr.call("agent.rename", target=pane.id, name="worker")
        pane.submit("HERDR_AGENT=claude sed 's/^/got: /'")
        assert herdr.wait_for(pane.agent)["agent"] == "claude"
        assert (
            herdr.call("agent.rename", target=pane.id, name="worker")["agent"]["name"] == "worker"
        )
        herdr.call("agent.prompt", target="worker", text="Go on")
        assert pane.await_text("got: Go on")

    @pytest.mark.parametrize("kind", ["codex", "claude", "grok"])
    def test_an_agent_starts_works_and_leaves(self, herdr, pane, kind):
        herdr.install(kind)
        agent = pane.start(kind, "-m", "two words")
        assert (agent["name"], agent["agent"], agent["agent_status"]) == ("worker", kind, "idle")
        assert herdr.call("agent.list")["agents"] == [agent]
        [process] = pane.processes()["foreground_processes"]
        assert (process["name"], process["argv"]) == (kind, [kind, "-m", "two words"])

        pane.submit("Say hello.")
        herdr.wait_for(lambda: pane.agent()["agent_status"] == "working")
        herdr.wait_for(lambda: pane.agent()["agent_status"] == "done")
        assert herdr.received(kind) == [("composer", "Say hello."), ("composer", "\r")]

        pane.press("ctrl+c")
        herdr.wait_for(lambda: pane.agent() is None)
        # Herdr says `done` for a moment after it has released the name.
        assert herdr.wait_for(lambda: pane.get()["agent_status"] == "unknown")

    @pytest.mark.parametrize(
        ("version", "phase"), [("0.167.2", " during TUI bootstrap"), ("0.177.4", "")]
    )
    def test_a_failing_codex_is_called_ready_then_forgotten(self, herdr, pane, version, phase):
        herdr.install("codex", start="fail", version=version)
        assert pane.start("codex")["agent_status"] == "idle"
        pane.submit("One.\nTwo.")
        herdr.wait_for(lambda: pane.agent() is None)
        error = f"Error: account/read failed{phase}: {CAUSE}"
        assert pane.await_prompt() == f"$ codex\n\nUnsent draft:\nOne.\nTwo.\n\n{error}\n$"

    def test_an_inline_codex_leaves_its_rule_on_the_heading(self, herdr, pane):
        herdr.install("codex", start="fail")
        pane.start("codex", "--no-alt-screen")
        pane.paste("Review it.")
        assert "\n› Review it.\nUnsent draft:───" in pane.await_text(CAUSE)

    def test_a_starting_codex_queues_a_long_paste(self, herdr, pane):
        herdr.install("codex", start="hang")
        pane.start("codex")
        pane.submit("x" * 9000)
        assert "› [Pasted Content 9000 chars]" in pane.await_text("Waiting for startup")

    def test_a_queued_draft_is_sent_once_codex_has_started(self, herdr, pane):
        herdr.install("codex", delay=2)
        pane.call("agent.start", name="worker", kind="codex")
        assert "medium · " not in pane.await_text("Ask Codex")
        pane.submit("Review it.")
        pane.await_text("Working")
        assert herdr.received("codex") == [("starting", "Review it."), ("starting", "\r")]

    def test_a_program_that_dies_unseen_keeps_its_name_until_the_timeout(self, herdr, pane):
        herdr.install("codex", start="die")
        started = pane.call("agent.start", name="worker", kind="codex", timeout_ms=3001)
        assert started["agent"]["launch_pending"]
        pane.await_text("database is locked")
        herdr.wait_for(lambda: pane.agent() is None)

    @pytest.mark.parametrize(
        ("kind", "dialog", "status"),
        [
            ("codex", "trust", "idle"),
            ("codex", "migration", "idle"),
            ("claude", "trust", "blocked"),
        ],
    )
    def test_only_claudes_dialog_counts_as_blocked(self, herdr, pane, kind, dialog, status):
        herdr.install(kind, dialog=dialog)
        agent = pane.start(kind)
        assert agent["agent_status"] == status
        assert agent.get("launch_pending", False) == (status == "blocked")

    @pytest.mark.parametrize(
        ("kind", "command", "keys", "figure"),
        [
            ("codex", "/status", [], "38% left"),
            ("claude", "/usage", [], "41% used"),
            ("grok", "/usage", ["tab"], "18%"),
        ],
    )
    def test_a_usage_view_opens_and_closes(self, herdr, pane, kind, command, keys, figure):
        herdr.install(kind)
        pane.start(kind)
        pane.type(command)
        pane.await_text(command)
        pane.press("enter", *keys)
        pane.await_text(figure)
        pane.press("esc")
        herdr.wait_for(lambda: figure not in pane.screen())
        assert herdr.received(kind)[-1] == ("usage", "\x1b")

    def test_a_suspended_agent_loses_its_name_and_session(self, herdr, pane):
        herdr.install("codex")
        pane.start("codex")
        process = psutil.Process(pane.processes()["foreground_process_group_id"])
        session = {"source": "herdr:codex", "agent": "codex"}
        pane.call("pane.report_agent_session", **session, agent_session_id="abc")
        assert pane.get()["agent_session"] == {**session, "kind": "id", "value": "abc"}
        pane.press("ctrl+z")
        herdr.wait_for(lambda: pane.agent() is None)
        assert "agent_session" not in pane.get()
        assert process.status() == psutil.STATUS_STOPPED

    def test_bad_starts_and_keys_are_refused(self, herdr, pane):
        herdr.install("codex")
        pane.call("agent.start", name="worker", kind="codex")
        other = herdr.open()
        for code, change in {
            "invalid_agent_name": {"name": "Upper"},
            "unsupported_agent_kind": {"kind": "vim"},
            "invalid_agent_argument": {"args": ["a\nb"]},
            "agent_name_taken": {"name": "worker"},
            "invalid_agent_timeout": {"timeout_ms": 3000},
        }.items():
            with refused(code):
                other.call("agent.start", **{"name": "other", "kind": "codex", **change})
        with refused("invalid_key"):
            other.press("a", "home")
        assert other.screen() == "$"
