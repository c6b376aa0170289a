"""Checkers of a probe: it is the agent that we launched, at rest, and nobody has used it."""

from paneproof.proof import rules
from paneproof.proof.consistency import is_session_of
from paneproof.proof.evidence import ABSENT, Json, Look, Probe, Screen, Unknown, Vacancy, digest
from paneproof.proof.pane import visible_text
from paneproof.proof.processes import (
    foreground_of,
    foreground_pids,
    holder_of,
    replaced_shell,
    session_holds_only,
    still_alive,
    surviving_shell,
    with_descendants,
)
from paneproof.proof.verdict import Finding, Proof, Refusal, proves
from paneproof.proof.workers import agent_process, foremans_arguments, our_arguments
from paneproof.text.composer import AgentScreen, Shows, read_agent_screen
from paneproof.text.flat import flat
from paneproof.text.safe import quoted
from paneproof.text.transcript import read_transcript

READY = ("idle", "done")


@proves("The config is the one that the probe was launched from")
def config_is_original(probe: Probe) -> Finding:
    row = probe.row
    if probe.config_path != row["config_path"]:
        message = f"The probe was launched from {row['config_path']}, not {probe.config_path}."
        return Refusal(rules.CONFIG_MOVED, message)
    worker = probe.worker
    if worker is ABSENT or (worker["kind"], digest(worker)) != (row["kind"], row["config_sha256"]):
        message = f"The worker kind {quoted(row['worker_kind'])} has changed since the launch."
        return Refusal(rules.CONFIG_CHANGED, message)
    return {"config_sha256": row["config_sha256"]}


def agent_of(look: Look) -> Json | None:
    """The agent with the subject's name, if it is in the subject's pane."""
    found = (each for each in look.agents if (each.get("name"), each["pane_id"]) == look.subject)
    return next(found, None)


@proves("The pane holds the agent of this name and kind")
def agent_is_the_probe(look: Look, probe: Probe) -> Finding:
    if not look.agents:
        message = f"The agent has left pane {look.subject.pane_id}, which is still open."
        return Refusal(rules.PROBE_EXITED, message)
    agent = agent_of(look)
    if not agent or len(look.agents) > 1 or agent.get("agent") != probe.row["kind"]:
        message = f"Pane {look.subject.pane_id} does not hold {probe.row['kind']} by that name."
        return Refusal(rules.AGENT_REPLACED, message)
    return {"kind": agent["agent"]}


@proves("The process is the one that was launched, on its tier")
def process_is_the_probes(look: Look, probe: Probe) -> Finding:
    row, worker = probe.row, probe.worker
    if not (look.agents and look.shell and foreground_of(look)) or worker is ABSENT:
        return None
    if refusal := replaced_shell(look, row.get("paneproof", {}).get("shell", {})):
        return refusal._replace(rule=rules.PROCESS_REPLACED)
    bound = row["process"]
    live = agent_process(_without_offspring(look, bound["pid"]), row["kind"])
    if not live or (live["pid"], live["argv"]) != (bound["pid"], bound.get("argv")):
        message = f"The foreground is not the {row['kind']} launched as pid {bound['pid']}."
        return Refusal(rules.PROCESS_REPLACED, message)
    expected = (our_arguments(worker, row["tier"]), foremans_arguments(worker, row["tier"]))
    if live["argv"][1:] not in expected:
        return Refusal(rules.PROCESS_REPLACED, "The agent's arguments are not those of its tier.")
    return {"pid": live["pid"], "model": row["tier"]["model"]}


def _without_offspring(look: Look, pid: int) -> list[Json]:
    """The foreground, less what the agent started. Until it execs, each fork has the agent's argv.

    One that the process table lacks has ended since Herdr listed it.
    """
    assert not isinstance(look.processes, Unknown)
    parents = {each.pid: each.parent for each in look.processes}
    others = parents.keys() - with_descendants([pid], parents)
    return [each for each in foreground_of(look) if each["pid"] in {pid, *others}]


@proves("The native session is the bound one")
def session_is_the_probes(look: Look, probe: Probe) -> Finding:
    if not (agent := agent_of(look)):
        return None
    bound = probe.row["native"] or probe.row.get("startup_native")
    if agent.get("agent_session") != bound:
        return Refusal(rules.SESSION_CHANGED, "The agent's native session is not the bound one.")
    return {"session": bound}


def own_session(look: Look, probe: Probe) -> Json | None:
    """A session that may be bound: a valid one, reported for the very agent that was launched."""
    session = (agent_of(look) or {}).get("agent_session") or {}
    verdicts = agent_is_the_probe(look, probe), process_is_the_probes(look, probe)
    same_agent = all(isinstance(verdict, Proof) for verdict in verdicts)
    return session if same_agent and is_session_of(probe.row["kind"], session) else None


@proves("The agent is idle")
def agent_is_at_rest(look: Look, probe: Probe) -> Finding:
    if not (agent := agent_of(look)):
        return None
    status = agent.get("agent_status")
    if status in READY:
        return {"herdr_state": status, "state": status, "state_source": "herdr"}
    if status == "working" and probe.watched and _looks_idle(look, probe):
        return {"herdr_state": status, "state": "idle", "state_source": "probe"}
    return Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {quoted(status)}.")


def _looks_idle(look: Look, probe: Probe) -> bool:
    """Herdr's `working` can outlast a usage view. The config's markers may overrule it."""
    screen = agent_screen(look, probe)
    if screen is None or probe.worker is ABSENT:
        return False
    tail = "\n".join([row for row in screen.text.split("\n") if row.strip()][-15:])
    busy = any(marker in tail for marker in (*probe.worker["working_markers"], "…"))
    return not busy and any(marker in tail for marker in probe.worker["idle_markers"] if marker)


@proves("The session holds only the shell, the agent and their helpers")
def session_holds_only_the_agent(look: Look, probe: Probe) -> Finding:
    pid = probe.row["process"]["pid"]
    if isinstance(look.processes, Unknown) or pid not in foreground_pids(look):
        return None
    parents = {each.pid: each.parent for each in look.processes}
    own = with_descendants([pid], parents)
    while (pid := parents.pop(pid, 0)) in foreground_pids(look):  # its launchers
        own.add(pid)
    return session_holds_only(look, own)


def agent_screen(look: Look, probe: Probe) -> AgentScreen | None:
    if probe.worker is ABSENT or isinstance(visible_text(look), Refusal):
        return None
    assert isinstance(look.screen, Screen)
    return read_agent_screen(look.screen.text, probe.worker)


@proves("The agent has started, and its composer is empty")
def composer_is_empty(look: Look, probe: Probe) -> Finding:
    if not (agent_of(look) and (screen := agent_screen(look, probe))):
        return None
    return composer_refusal(screen, look.subject.pane_id) or {}


def composer_refusal(screen: AgentScreen, pane_id: str) -> Refusal | None:
    shown = f"Pane {pane_id} shows {screen.shows.value}."
    if screen.shows is Shows.DIALOG:
        return Refusal(rules.DIALOG_OPEN, shown)
    if screen.starting:
        return Refusal(rules.STILL_STARTING, f"The agent in pane {pane_id} is still starting.")
    if screen.shows is Shows.DRAFT:
        return Refusal(rules.COMPOSER_OCCUPIED, shown)
    return None if screen.shows is Shows.EMPTY else Refusal(rules.COMPOSER_HIDDEN, shown)


@proves("The transcript holds no prompt but the usage command")
def nobody_worked_here(look: Look, probe: Probe) -> Finding:
    screen, worker, row = agent_screen(look, probe), probe.worker, probe.row
    if not (agent_of(look) and screen and screen.shows is Shows.EMPTY) or worker is ABSENT:
        return None
    transcript = read_transcript(screen, worker, height_of(look))
    if any(prompt != worker["usage_prompt"] for prompt in transcript.prompts):
        return Refusal(rules.PROBE_USED, "Someone has sent this agent a prompt.")
    if not isinstance(look.processes, Unknown) and any(each.rollouts for each in look.processes):
        return Refusal(rules.PROBE_USED, "Codex has the log of a conversation open.")
    if not probe.watched and row["kind"] == "codex" and _names_a_thread(look):
        return Refusal(rules.PROBE_USED, "The terminal's title names a conversation.")
    # While `measure` watched, a notice may have come, and in a small pane the answer to our own
    # usage command may have pushed the start out of view.
    ours = probe.watched or row.get("paneproof", {}).get("transcript") == transcript_digest(screen)
    if transcript.has_reply and not ours:
        return Refusal(rules.PROBE_USED, "The transcript holds a reply of the agent's.")
    if not (transcript.whole or ours):
        return Refusal(rules.PROBE_USED, "The transcript is too long to be a fresh agent's.")
    return {"usage_commands": len(transcript.prompts)}


def _names_a_thread(look: Look) -> bool:
    """Codex puts a conversation's name before the folder's, and Ctrl+L leaves it there."""
    title = look.pane.get("terminal_title") or ""
    return " | " in title and title not in (look.pane.get("cwd") or "")


def height_of(look: Look) -> int:
    return int((look.pane.get("scroll") or {}).get("viewport_rows", 24))


def transcript_digest(screen: AgentScreen) -> str:
    return digest(flat("".join(screen.above)))


@proves("The pane is gone, and the agent's process with it")
def probe_is_gone(look: Vacancy, probe: Probe) -> Finding:
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.unknown)
    bound = probe.row["process"]
    agent = holder_of(look, bound["pid"])
    if agent and list(agent.argv) == bound.get("argv", list(agent.argv)):
        return still_alive(look, agent)
    shell = surviving_shell(look, probe.row.get("paneproof", {}).get("shell"))
    return still_alive(look, shell) if shell else {"pid": bound["pid"]}
