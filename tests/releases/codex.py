"""Each kind of work that Codex can hold, through its daemon and in its own process."""

import json
import re
import sys
from pathlib import Path

from releases import stages
from rig import DONE, Pane, fail, hang, in_background, say, use
from rig.agent import mcp_server
from scene import run

PACKAGE = "@openai/codex"
OPTIONS = {"sign_in": "api"}
OWN_PROCESS = "-c", "model_reasoning_effort=high"
_NEVER_ENDS = '// @exec: {"yield_time_ms": 100}\nawait new Promise(() => setTimeout(() => 0, 1e6))'


def home_of(server):
    return Path(server.env["CODEX_HOME"])


def logs_of(server):
    return sorted(home_of(server).glob("sessions/*/*/*/*.jsonl"), key=lambda log: log.name[-42:])


def command(pane, line):
    pane.draft(line)
    pane.press("enter")


def _background_command(trial, pane, *codes):
    stop = trial.server.root / "stop"
    trial.turn(pane, "Serve", in_background("codex", f"until [ -e {stop} ]; do sleep 0.1; done"))
    trial.sees("background command", pane, *codes, words="running in the background")
    stop.touch()
    trial.rests(pane)


def _subagent(trial, pane):
    trial.backend.script("Ponder", hang())
    trial.turn(pane, "Delegate", use("collaboration.spawn_agent", task_name="k", message="Ponder"))
    trial.sees("subagent", pane, "PP812", words="a subagent")
    trial.backend.script("Ponder", say("I have pondered."))
    trial.rests(pane)


@stages(
    *("turn", "queued prompt", "draft", "background command", "script", "subagent", "goal"),
    *("lost log", "side conversation"),
)
def through_the_daemon(trial):
    pane = trial.start("codex")
    trial.rests(pane)
    trial.turn(pane, "Think hard", hang())
    trial.sees("turn", pane, "PP811")
    pane.draft("And then this.")
    pane.press("tab")
    trial.sees("queued prompt", pane, "PP811", "PP613", words="waits to be sent")
    pane.press("esc")  # The interruption puts the queued prompt back into the composer.
    trial.sees("draft", pane, "PP613", words="a draft")
    pane.press("ctrl+u")
    trial.rests(pane)
    trial.turn(pane, "Break down", fail(400))
    pane.await_text("told to fail")
    trial.rests(pane)

    trial.turn(pane, "Leave a script", use("exec", _NEVER_ENDS), say("It runs."))
    pane.await_text("It runs.")
    trial.turn(pane, "Something else", say("It is done."))
    pane.await_text("It is done.")
    trial.sees("script", pane, "PP812", words="a script")
    trial.turn(pane, "End the script", use("wait", cell_id="1", terminate=True))
    trial.rests(pane)
    _background_command(trial, pane, "PP812")
    _subagent(trial, pane)

    trial.backend.script("Continue working toward", hang())
    command(pane, "/goal mend the ledger")
    trial.sees("goal", pane, "PP811", "PP814")
    pane.press("esc")
    trial.sees("goal", pane, "PP814")
    command(pane, "/goal clear")
    trial.rests(pane)

    log = logs_of(trial.server)[0]
    log.rename(aside := log.with_name("aside"))
    trial.sees("lost log", pane, "PP817")
    aside.rename(log)

    command(pane, "/side What is a ledger?")
    trial.sees("side conversation", pane, "PP812", words="a side conversation")
    pane.press("ctrl+_")
    pane.await_text("for side")
    trial.sees("side conversation", pane, "PP812", words="a side conversation")


@stages("background command", "subagent", "resume", "dialog")
def in_its_own_process(trial):
    """With an MCP server, and with permissions that only its command line gives."""
    config = home_of(trial.server) / "config.toml"
    server = {"command": sys.executable, "args": [mcp_server.__file__]}
    config.write_text(
        re.sub(r"(sandbox_mode|approval_policy) = .*\n", "", config.read_text())
        + "[mcp_servers.notes]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
    )
    pane = trial.start("codex", *OWN_PROCESS, "--yolo")
    _background_command(trial, pane, "PP812", "PP515")  # It is one of the pane's processes too.
    _subagent(trial, pane)
    pane.close()

    pane = trial.start("codex", *OWN_PROCESS, "-m", "gpt-6-luna", "-a", "never")
    before = trial.turn(pane, "Review the ledger")
    pane.await_text(DONE)
    trial.rests(pane)
    [closed] = json.loads(run("close", pane.id).stdout)
    if "receipt" in closed:
        trial.desk.may_type = True
        pane = Pane(trial.server, run("restore", closed["receipt"]).result["pane_id"])
        pane.await_composer("codex")
        after = trial.turn(pane, "Go on")
        changed = [key for key in ("model", "effort", "permissions") if after[key] != before[key]]
        is_same = after["prompts"] == ["Review the ledger", "Go on"] and not changed
        trial.holds("resume", is_same, f"It has {after['prompts']}, and differs in {changed}.")

    pane = trial.start("codex", *OWN_PROCESS, "-a", "on-request", "-s", "workspace-write")
    escalation = '{cmd: "true", sandbox_permissions: "require_escalated", justification: "Why?"}'
    trial.turn(pane, "Escalate", use("exec", f"await tools.exec_command({escalation})"))
    trial.sees("dialog", pane, "PP611", "PP811")


STAGINGS = [through_the_daemon, in_its_own_process]
