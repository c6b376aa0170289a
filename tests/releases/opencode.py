"""Each kind of work that OpenCode can hold."""

from releases import stages
from rig import DONE, hang, in_background, say, use
from scene.other_agents import add_mcp_server, command, interrupt, question

PACKAGE = "opencode-ai"
OPTIONS = {}


@stages(
    *("draft", "turn", "queue", "turn behind /new", "permission", "question", "command"),
    *("subagent", "palette", "MCP server"),
    env={"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "true"},
)
def work_in_hand(trial):
    add_mcp_server(trial.server, "opencode")
    backend, pane = trial.backend, trial.start("opencode")
    trial.rests(pane)
    pane.draft("half a thought")
    trial.sees("draft", pane, "PP613")
    pane.press("ctrl+u")

    trial.turn(pane, "Ping the server", use("idle_ping"), say("It answers."))
    pane.await_text("It answers.")
    trial.sees("MCP server", pane)
    pane.press("ctrl+p")
    trial.sees("palette", pane, "PP611")
    pane.press("esc")
    trial.rests(pane)

    trial.turn(pane, "Think hard", hang())
    trial.sees("turn", pane, "PP811")
    pane.draft("and then this")
    pane.press("enter")
    trial.sees("queue", pane, "PP811", "PP613", words="in its queue")
    interrupt(pane, "opencode")
    trial.sees("queue", pane, "PP613", words="in its queue")

    for kind, step in ("permission", use("bash", command="touch x")), ("question", question()):
        trial.turn(pane, f"Show a {kind}", step)
        trial.sees(kind, pane, "PP611", "PP811")
        pane.press("esc")
        trial.rests(pane)

    command(pane, "!", "sleep 600")
    trial.sees("command", pane, "PP811", "PP515")
    trial.desk.await_process(pane, "sleep").kill()
    trial.turn(pane, "Serve the site", in_background("opencode", "sleep 601"), say("It is up."))
    pane.await_text("It is up.")
    trial.rests(pane)  # That command has left the pane, and outlives it.

    backend.script("Look around", hang())
    task = {"description": "look", "prompt": "Look around", "subagent_type": "general"}
    trial.turn(pane, "Delegate it", use("task", **task, background=True))
    trial.sees("subagent", pane, "PP812")
    backend.script("Look around")
    trial.rests(pane)

    trial.turn(pane, "Think again", hang())
    command(pane, "/new")
    pane.await_screen(lambda screen: DONE not in screen and "Ask anything" in screen)
    trial.sees("turn behind /new", pane, "PP811")
    backend.script("Think again")
    trial.rests(pane)


@stages("port")
def a_server(trial):
    trial.sees("port", trial.start("opencode", "--port", "4096"), "PP816")


STAGINGS = [work_in_hand, a_server]
