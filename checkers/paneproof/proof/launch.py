"""Checkers of a pane that we made, whose agent died or never ran before it got any input."""

from paneproof.proof import rules
from paneproof.proof.evidence import Launch, Look, Unknown, Vacancy, sha256
from paneproof.proof.pane import no_agent_is_registered, visible_text
from paneproof.proof.processes import replaced_shell, still_alive, surviving_shell
from paneproof.proof.verdict import Finding, Refusal, proves
from paneproof.text.failure import FLAT_HEADING, without_clock
from paneproof.text.flat import flat
from paneproof.text.shell import find_launch, find_use

_CODEX_FOOTER = "? for shortcuts"


def idle_digest(text: str) -> str:
    return sha256(without_clock(text).encode())


@proves("No agent runs in the pane")
def no_agent_runs(look: Look, launch: Launch) -> Finding:
    # Herdr holds our name until its start timeout if the program exited before it was detected.
    running = tuple(
        each
        for each in look.agents
        if each.get("agent") or (each.get("name"), each["pane_id"]) != look.subject
    )
    verdict = no_agent_is_registered(look._replace(agents=running), launch)
    return verdict if isinstance(verdict, Refusal) else {}


@proves("The shell is the one that the pane was made with")
def shell_is_ours(look: Look, launch: Launch) -> Finding:
    if launch.shell is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The pane's shell was never recorded.")
    if not look.shell:
        return None
    return replaced_shell(look, launch.shell) or {"shell_pid": look.shell.pid}


@proves("The screen shows nothing but our launch and the agent's last words")
def screen_shows_only_the_launch(look: Look, launch: Launch) -> Finding:
    text = visible_text(look)
    if isinstance(text, Refusal) or launch.shell is None:
        return None
    if launch.idle_screen is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The shell was never seen at its prompt.")
    if idle_digest(text) == launch.idle_screen:
        return {"launched": False}
    line = find_launch(text, launch.kind)
    # An agent that nobody watched may have been used before it exited.
    if not (launch.watched and line) or line.repeated or FLAT_HEADING in flat(text):
        return Refusal(rules.LAUNCH_UNPROVED, "The screen shows more than a failed launch.")
    after = text[line.end :].rstrip()
    if "--no-alt-screen" in line.command:  # The error and the prompt are drawn over Codex's frame.
        after = after.replace("\n› Error:", "\nError:", 1)
        tails = (_CODEX_FOOTER[start:] for start in range(len(_CODEX_FOOTER)))
        after = after.removesuffix(next((tail for tail in tails if after.endswith(tail)), ""))
    if find_use(line, after, 1):
        return Refusal(rules.LAUNCH_UNPROVED, "The shell was used after the agent exited.")
    return {"launched": True}


@proves("The pane is gone, and its shell with it")
def launch_is_gone(look: Vacancy, launch: Launch) -> Finding:
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.unknown)
    shell = surviving_shell(look, launch.shell)
    return still_alive(look, shell) if shell else {}


@proves("Nothing of the dispatch's pane is left")
def nothing_is_left(look: Look | Vacancy, launch: Launch) -> Finding:
    """After a restart the id may name a new pane. Ours is gone if its shell is."""
    if isinstance(look.processes, Unknown):
        return Refusal(rules.PROCESSES_UNKNOWN, look.processes.unknown)
    shell = surviving_shell(look, launch.shell)
    if shell and isinstance(look, Vacancy):
        return still_alive(look, shell)
    named = any(each.get("name") == look.subject.agent for each in look.agents)
    if shell or named or (isinstance(look, Look) and launch.shell is None):
        return Refusal(rules.PANE_STILL_THERE, f"Pane {look.subject.pane_id} is still open.")
    return {}
