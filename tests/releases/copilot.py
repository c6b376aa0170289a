"""Each kind of work that Copilot can hold."""

import psutil

from releases import stages
from rig import hang, in_background, say, use
from scene.other_agents import add_mcp_server, command

PACKAGE = "@github/copilot"
OPTIONS = {}


@stages(
    *("draft", "stash", "turn", "queue", "permission", "question", "MCP server", "restart"),
    *("turn behind /new", "stash behind /new"),
)
def work_in_hand(trial):
    add_mcp_server(trial.server, "copilot")
    backend, pane = trial.backend, trial.start("copilot", "--allow-tool=idle")
    trial.rests(pane)
    pane.draft("half a thought")
    trial.sees("draft", pane, "PP613")
    pane.press("ctrl+s")
    trial.sees("stash", pane, "PP613", words="stashed")
    pane.press("ctrl+s")
    pane.await_text("half a thought")
    pane.press("ctrl+u")

    trial.turn(pane, "Ping the server", use("idle-ping"), say("It answers."))
    pane.await_text("It answers.")
    trial.sees("MCP server", pane)

    trial.turn(pane, "Think hard", hang())
    trial.sees("turn", pane, "PP811")
    pane.draft("and then this")
    pane.press("enter")
    trial.sees("queue", pane, "PP811", "PP613", words="in its queue")
    backend.script("Think hard")
    trial.rests(pane)

    form = {"properties": {"answer": {"type": "string"}}}
    for kind, step in [
        ("permission", use("bash", command="touch x", description="Make it")),
        ("question", use("ask_user", question="Which?", message="Which?", requestedSchema=form)),
    ]:
        trial.turn(pane, f"Show a {kind}", step)
        trial.sees(kind, pane, "PP611", "PP811")
        pane.press("esc")
        trial.rests(pane)

    before = trial.desk.await_process(pane, "python3")
    command(pane, "/restart")
    trial.server.await_end(before)
    trial.desk.await_process(pane, "python3")
    trial.sees("restart", pane)

    trial.turn(pane, "Think again", hang())
    pane.draft("another thought")
    pane.press("ctrl+s")
    pane.await_text("stashed")
    command(pane, "/new")
    trial.sees("turn behind /new", pane, "PP811", "PP612")
    backend.script("Think again")
    trial.sees("stash behind /new", pane, "PP612", words="draft or stash")


@stages(
    *("command", "detached command", "subagent", "schedule", "objective", "unknown tool"),
    config="set -g window-style bg=#101010,fg=#eeeeee",  # It then draws a shaded composer.
)
def work_in_the_background(trial):
    backend, pane = trial.backend, trial.start("copilot", "--allow-all", "--experimental")
    command(pane, "/every 1h check the build")
    trial.sees("schedule", pane, "PP813")
    trial.turn(pane, "Stop that", use("manage_schedule", action="stop", id=1))
    trial.rests(pane)

    detached = use("bash", command="sleep 600", description="Run it", mode="async", detach=True)
    for kind, step in [
        ("command", in_background("copilot", "sleep 600")),
        ("detached command", detached),
    ]:
        trial.turn(pane, f"Start a {kind}", step, say(f"The {kind} runs."))
        pane.await_text(f"The {kind} runs.")
        trial.sees(kind, pane, "PP812", "PP515")
        _end_sleep(trial, pane)
        trial.rests(pane)

    trial.turn(pane, "Reload them", use("extensions_reload"))
    trial.sees("unknown tool", pane, "PP809", words="extensions_reload")
    command(pane, "/clear")
    trial.rests(pane)

    task = {"description": "look", "prompt": "Look around", "name": "look", "mode": "background"}
    backend.script("Delegate it", use("task", **task, agent_type="general-purpose"))
    backend.script("", hang())  # Some releases add words of their own to a subagent's prompt.
    pane.ask("Delegate it")
    trial.sees("subagent", pane, "PP812", words="subagent")
    backend.script("")
    trial.rests(pane)

    backend.script("", hang())
    command(pane, "/autopilot write a poem")
    trial.sees("objective", pane, "PP814", "PP811")


def _end_sleep(trial, pane):
    """A detached command's watchdog has a `sleep` too."""

    def found():
        below = psutil.Process(pane.pid).children(recursive=True)
        return [each for each in below if each.as_dict(["cmdline"])["cmdline"] == ["sleep", "600"]]

    trial.server.wait_for(found)[0].kill()


STAGINGS = [work_in_hand, work_in_the_background]
