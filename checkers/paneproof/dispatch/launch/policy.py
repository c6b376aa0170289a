"""What must be proved of a pane that we made, whose agent died or never ran before any input."""

from msgspec import Struct

from paneproof.agents.codex.failure import FLAT_HEADING
from paneproof.checks.pane import visible_text
from paneproof.checks.processes import replaced_root
from paneproof.core import rules
from paneproof.core.model import Look, Root, Screen, Subject, Vacancy
from paneproof.core.policy import Policy
from paneproof.core.verdict import Answer, Proved, Refusal, proves
from paneproof.dispatch.gone import not_gone, traces_of
from paneproof.dispatch.obligations import (
    IDLE_SHELL,
    OUR_PANE,
    no_agent_is_registered,
    registered_agent,
)
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.flat import flat, idle_digest
from paneproof.screen.launch_line import find_launch, find_second_prompt

_CODEX_FOOTER = "? for shortcuts"


class Launch(Struct, frozen=True):
    """A pane that we made for an agent, which never got any input from us."""

    subject: Subject
    kind: str
    shell: Root | None
    idle_screen: str | None  # the digest of the shell's first prompt
    watched: bool  # This very run has looked at the pane since it made it.
    dispatched: bool  # It is a dispatch's, so that dispatch's row is its receipt.


@proves("No agent runs in the pane")
def no_agent_runs(look: Look, launch: Launch) -> Answer:
    # Herdr holds our name until its start timeout if the program exited before it was detected.
    ours = (look.subject.agent, look.subject.pane_id)
    running = tuple(each for each in look.agents if each.kind or (each.name, each.pane_id) != ours)
    return registered_agent(look, running) or Proved()


@proves("The shell is the one that the pane was made with")
def shell_is_ours(look: Look, launch: Launch) -> Answer:
    if launch.shell is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The pane's shell was never recorded.")
    if not look.root:
        return None
    return replaced_root(look.root, launch.shell) or Proved(shell_pid=look.root.pid)


@proves("The screen shows nothing but our launch and the agent's last words", since=2)
def screen_shows_only_the_launch(look: Look, launch: Launch) -> Answer:
    text = visible_text(look)
    if isinstance(text, Refusal) or launch.shell is None:
        return None
    if launch.idle_screen is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The shell was never seen at its prompt.")
    if idle_digest(text) == launch.idle_screen:
        return Proved(launched=False)
    line = find_launch(text, launch.kind)
    # An agent that nobody watched may have been used before it exited.
    if not (launch.watched and line) or line.repeated or FLAT_HEADING in flat(text):
        return Refusal(rules.LAUNCH_UNPROVED, "The screen shows more than a failed launch.")
    after = text[line.end :].rstrip()
    if "--no-alt-screen" in line.command:  # The error and the prompt are drawn over Codex's frame.
        after = after.replace("\n› Error:", "\nError:", 1)
        tails = (_CODEX_FOOTER[start:] for start in range(len(_CODEX_FOOTER)))
        after = after.removesuffix(next((tail for tail in tails if after.endswith(tail)), ""))
    if find_second_prompt(line, after, 1) is not None:
        return Refusal(rules.LAUNCH_UNPROVED, "The shell was used after the agent exited.")
    assert isinstance(look.screen, Screen)
    screen = after if "--no-alt-screen" in line.command else look.screen.text
    if read_command_line(screen, launch=line) is not CommandLine.EMPTY:
        return Refusal(rules.LAUNCH_UNPROVED, "The shell's command line is not seen to be empty.")
    return Proved(launched=True)


@proves("The pane is gone, and its shell with it")
def launch_is_gone(look: Vacancy, launch: Launch) -> Answer:
    return not_gone(look, traces_of(launch.shell)) or Proved()


LAUNCH = Policy(
    name="launch",
    evidence=Launch,
    files=(),
    pane=(*OUR_PANE, *IDLE_SHELL),
    present=(no_agent_runs, shell_is_ours, screen_shows_only_the_launch),
    gone=(no_agent_is_registered, launch_is_gone),
)
