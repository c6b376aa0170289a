"""What must be proved of a pane that `apply` or `measure` made: nobody has worked in it.

There are three policies: for a live agent, for a probe, and for a pane whose agent is dead.
"""

import re
from typing import Any, NamedTuple, cast

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.codex.failure import FLAT_HEADING
from paneproof.agents.composer import AgentScreen, Markers, Shows
from paneproof.agents.probed import Probed
from paneproof.checks.agent import (
    composer_refusal,
    own_obligations,
    release_shows_its_work,
    summary_of,
)
from paneproof.checks.occupant import agent_process
from paneproof.checks.pane import visible_text
from paneproof.core import rules
from paneproof.core.model import (
    Look,
    Registration,
    Root,
    Screen,
    Session,
    Subject,
    Unknown,
    Vacancy,
    argv_digest,
    digest,
)
from paneproof.core.policy import Policy
from paneproof.core.text import quoted
from paneproof.core.verdict import Answer, Proof, Proved, Refusal, Unchecked, proves, refusals_in
from paneproof.dispatch.checks import shared
from paneproof.dispatch.checks.screen import find_second_prompt
from paneproof.dispatch.checks.shared import IDLE_SHELL, OUR_PANE, Trace, no_agent_is_registered
from paneproof.screen.command_line import CommandLine, read_command_line
from paneproof.screen.flat import flat, idle_digest
from paneproof.screen.launch_line import find_launch, find_mentions
from paneproof.screen.styles import FRAME

_FOOTER_ROWS = 15  # The config's markers count only this near the bottom.
_CHROME_ROWS = 10  # A composer and its footer take no more than this.
_CODEX_FOOTER = "? for shortcuts"
# A shell command, a review and a goal are not echoed after the composer's glyph.
_UNECHOED = r"• You ran |! |>> |• Goal "
_GOAL = r"(?:  |· )((?:Goal [a-z]|Pursuing goal).*)"
_REPLY = r"(?:[•■⏺●∷]|<<) (?!Model changed to )"


class Binding(Struct, frozen=True):
    """What tells an agent that we started from any other."""

    subject: Subject
    kind: str
    model: str
    pid: int
    argv: tuple[str, ...] | None  # The foreman may not have recorded it.
    tier_arguments: tuple[tuple[str, ...], ...]  # each way in which its tier may be spelled
    shell: Root | None
    session: Session | None
    markers: Markers | None  # None if the config has lost its worker kind
    watched: bool  # This very run has looked at the pane since it made it.
    transcript: str | None  # the digest of the rows above the composer, as `measure` left them
    dispatched: bool  # It is a dispatch's, so that dispatch's row is its receipt.


def registration_of(look: Look) -> Registration | None:
    """The agent with the subject's name, if it is in the subject's pane."""
    wanted = look.subject.agent, look.subject.pane_id
    return next((each for each in look.agents if (each.name, each.pane_id) == wanted), None)


@proves("The pane holds the agent of this name and kind")
def agent_is_the_bound_one(look: Look, bound: Binding) -> Answer:
    if not look.agents:
        message = f"The agent has left pane {look.subject.pane_id}, which is still open."
        return Refusal(rules.PROBE_EXITED, message)
    agent = registration_of(look)
    if not agent or len(look.agents) > 1 or agent.kind != bound.kind:
        message = f"Pane {look.subject.pane_id} does not hold {bound.kind} by that name."
        return Refusal(rules.AGENT_REPLACED, message)
    return Proved(kind=agent.kind)


@proves("The process is the one that was launched, on its tier")
def process_is_the_bound_one(look: Look, bound: Binding) -> Answer:
    if not (look.agents and look.root and look.pane.foreground_group and bound.markers):
        return None
    if bound.shell and (refusal := shared.replaced_root(look.root, bound.shell)):
        return refusal._replace(rule=rules.PROCESS_REPLACED)
    live, argv = agent_process(look, bound.kind), bound.argv or ()
    if not live or (live.pid, live.command.sha256) != (bound.pid, argv_digest(argv)):
        message = f"The foreground is not the {bound.kind} launched as pid {bound.pid}."
        return Refusal(rules.PROCESS_REPLACED, message)
    agent = agents.usage(bound.kind)
    if not any(agent.keeps_tier(argv[1:], each) for each in bound.tier_arguments):
        return Refusal(rules.PROCESS_REPLACED, "The agent's arguments are not those of its tier.")
    return Proved(pid=live.pid, model=bound.model)


@proves("The native session is the bound one")
def session_is_the_bound_one(look: Look, bound: Binding) -> Answer:
    if not (agent := registration_of(look)):
        return None
    if agent.session != bound.session:
        return Refusal(rules.SESSION_CHANGED, "The agent's native session is not the bound one.")
    return Proved(session=to_builtins(bound.session))


# What must hold before any input goes to an agent.
BINDING = (agent_is_the_bound_one, process_is_the_bound_one, session_is_the_bound_one)


def own_session(look: Look, bound: Binding) -> Session | None:
    """A session that may be bound: a valid one, reported for the very agent that was launched."""
    session = agent.session if (agent := registration_of(look)) else None
    verdicts = agent_is_the_bound_one(look, bound), process_is_the_bound_one(look, bound)
    same_agent = all(isinstance(verdict, Proof) for verdict in verdicts)
    return session if same_agent and session and session.is_of(bound.kind) else None


@proves("The agent is idle")
def agent_is_at_rest(look: Look, bound: Binding) -> Answer:
    if not (agent := registration_of(look)):
        return None
    if agent.status in ("idle", "done"):
        return Proved(herdr_state=agent.status, state=agent.status, state_source="herdr")
    is_stale = agent.status == "working" and bound.watched and _has_idle_marker(look, bound)
    if is_stale or (agent.status == "unknown" and _shows_no_work(look, bound)):
        return Proved(herdr_state=agent.status, state="idle", state_source="probe")
    return Refusal(rules.AGENT_BUSY, f"Herdr says that the agent is {quoted(agent.status)}.")


def _shows_no_work(look: Look, bound: Binding) -> bool:
    """Herdr says `unknown` for an agent's first seconds, and some releases do for an idle Codex."""
    composer, screen = agents.usage(bound.kind).composer, agent_screen(look, bound)
    if not screen or screen.shows not in (Shows.EMPTY, Shows.DRAFT) or composer.shows_work(screen):
        return False
    return agents.is_provable(bound.kind) or _has_idle_marker(look, bound)


def _has_idle_marker(look: Look, bound: Binding) -> bool:
    """Herdr's `working` can outlast a usage view. The config's markers may overrule it."""
    if not ((screen := agent_screen(look, bound)) and bound.markers):
        return False
    tail = "\n".join([row for row in screen.text.split("\n") if row.strip()][-_FOOTER_ROWS:])
    busy = any(marker in tail for marker in (*bound.markers.working, "…"))
    return not busy and any(marker in tail for marker in bound.markers.idle if marker)


def agent_screen(look: Look, bound: Binding) -> AgentScreen | None:
    """What the agent shows, unless another checker refuses the screen or the config."""
    if bound.markers is None or isinstance(visible_text(look), Refusal):
        return None
    assert isinstance(look.screen, Screen)
    return agents.usage(bound.kind).composer.read(look.screen.text, bound.markers)


class Transcript(NamedTuple):
    prompts: list[str]  # whatever the agent was asked to do
    whole: bool  # its start is in view
    has_reply: bool  # or a notice, which the agent marks in the same way


def read_transcript(
    screen: AgentScreen, agent: Probed, markers: Markers, height: int
) -> Transcript:
    text, kind = "\n".join(screen.above), agent.kind
    banner = re.search(agent.composer.banner, text) if agent.composer.banner else None
    # The shell's prompt may use the agent's glyph. Below the banner, no row is the shell's.
    head = text[: banner.start() if banner else None]
    ours = (each for each in find_mentions(head, kind) if re.search(" (-m|--model) ", each.after))
    launch = next(ours, None)
    launched = launch if banner or not agent.composer.banner else None
    rows = text[launched.end + len(launched.after) if launched else 0 :].split("\n")
    mark = markers.glyph.strip(FRAME + " ")
    bare = [row.strip().strip(FRAME).strip() for row in rows]
    prompts = [row.removeprefix(mark).strip() for row in bare if row.startswith(mark)]
    prompts += [row.strip() for row in rows if re.match(_UNECHOED, row)]
    prompts += re.findall(_GOAL, screen.footer)
    # A transcript that has scrolled reaches down to the composer.
    length = len(text.rstrip(" \n─╭╮").splitlines())
    roomy = length <= max(0, min(height / 2, height - _CHROME_ROWS))
    has_reply = any(re.match(_REPLY, row) for row in rows)
    return Transcript(prompts, bool(banner or launched or roomy), has_reply)


@proves("The composer is empty, and the transcript holds no prompt but the usage command")
def nobody_worked_here(look: Look, bound: Binding) -> Answer:
    if not (registration_of(look) and (screen := agent_screen(look, bound))):
        return None
    return composer_refusal(screen, look.subject.pane_id) or shown_use(look, bound, screen)


def shown_use(look: Look, bound: Binding, screen: AgentScreen) -> Proved | Refusal:
    """Refuse if the rows above the composer, or the title, show that the agent was used."""
    assert bound.markers, "a screen was read by them"
    agent = agents.usage(bound.kind)
    transcript = read_transcript(screen, agent, bound.markers, look.pane.rows)
    if any(prompt != bound.markers.usage_command for prompt in transcript.prompts):
        return Refusal(rules.PROBE_USED, "Someone has sent this agent a prompt.")
    if not bound.watched and agent.title_names_a_conversation(look.pane):
        return Refusal(rules.PROBE_USED, "The terminal's title names a conversation.")
    # While `measure` watched, a notice may have come, and in a small pane the answer to our own
    # usage command may have pushed the start out of view.
    ours = bound.watched or bound.transcript == transcript_digest(screen)
    # A notice is marked like a reply. The agent's own records can tell that it is none.
    is_unused = (summary := summary_of(look)) is not None and not summary.was_used
    is_notice = agent.marks_notices_as_replies and is_unused
    if transcript.has_reply and not (ours or is_notice):
        return Refusal(rules.PROBE_USED, "The transcript holds a reply of the agent's.")
    if not (transcript.whole or ours):
        return Refusal(rules.PROBE_USED, "The transcript is too long to be a fresh agent's.")
    return Proved(usage_commands=len(transcript.prompts))


def transcript_digest(screen: AgentScreen) -> str:
    return digest(flat("".join(screen.above)))


@proves("The agent's own records show that it never had a conversation", since=3)
def records_show_no_use(look: Look, bound: Binding) -> Answer:
    """The records still show a conversation after the screen has been cleared."""
    agent, screen = agents.get(bound.kind), agent_screen(look, bound)
    if not agent.is_provable:
        return Proved(has_records=False)
    # An agent that is still starting, or is at its first dialog, has written no records yet.
    has_started = screen and not screen.starting and screen.shows in (Shows.EMPTY, Shows.DRAFT)
    if not (screen and has_started and agent_process(look, bound.kind)):
        return None
    # While nobody watched, it may have been given work that this release would not show.
    if not bound.watched and isinstance(release := release_shows_its_work(look), Refusal):
        return release
    if not (summary := summary_of(look)):
        reason = look.facts.reason if isinstance(look.facts, Unknown) else "No records were read."
        return Refusal(rules.RECORDS_UNREADABLE, reason)
    if summary.was_used:
        if screen.shows is Shows.EMPTY and isinstance(shown_use(look, bound, screen), Refusal):
            return None  # The screen has said so already.
        return Refusal(rules.PROBE_USED, f"{agent.title} has held a conversation here.")
    # It is never brought back, so a setting that was changed at a dialog need not be on record.
    needed = (each for each in own_obligations(look) if each.name != "settings_are_on_record")
    verdicts = [checker(look, look.facts) for checker in needed]
    # Its record of a usage view can outlast the view, and the screen shows that there is none.
    work = (each for each in refusals_in(verdicts) if each.rule is not rules.DIALOG_OPEN)
    is_unchecked = any(isinstance(each, Unchecked) for each in verdicts)
    return next(work, None if is_unchecked else Proved(has_records=True))


@proves("The pane is gone, and the agent's process with it")
def agent_is_gone(look: Vacancy, bound: Binding) -> Answer:
    agent = Trace(bound.pid, argv_sha256=None if bound.argv is None else argv_digest(bound.argv))
    return shared.not_gone(look, [agent, *shared.traces_of(bound.shell)]) or Proved(pid=bound.pid)


UNUSED_AGENT = Policy(
    name="unused",
    evidence=Binding,
    files=(),
    pane=OUR_PANE,
    present=(*BINDING, agent_is_at_rest, nobody_worked_here, records_show_no_use),
    gone=(no_agent_is_registered, agent_is_gone),
    steady_seconds=0.1,  # An agent that is starting can show an empty composer for a moment.
)


class Probe(Binding, frozen=True):
    """A probe as it was bound at its launch, and its config then and now."""

    worker_kind: str
    config_path_then: str
    config_path_now: str
    config_sha256_then: str
    config_sha256_now: str | None  # None if the config has no such worker kind of this agent
    row_sha256: str  # of the part of its row in the gate that its close does not change


@proves("The config is the one that the probe was launched from")
def config_is_original(probe: Probe) -> Answer:
    then, now = probe.config_path_then, probe.config_path_now
    if now != then:
        return Refusal(rules.CONFIG_MOVED, f"The probe was launched from {then}, not {now}.")
    if probe.config_sha256_now != probe.config_sha256_then:
        message = f"The worker kind {quoted(probe.worker_kind)} has changed since the launch."
        return Refusal(rules.CONFIG_CHANGED, message)
    return Proved(config_sha256=probe.config_sha256_then)


# A probe is an unused agent whose config has not changed.
PROBE: Policy[Probe] = replace(
    cast(Policy[Any], UNUSED_AGENT), name="probe", evidence=Probe, files=(config_is_original,)
)


class UnusedPane(Struct, frozen=True):
    """A pane that we made for an agent, which never got any input from us."""

    subject: Subject
    kind: str
    shell: Root | None
    idle_screen: str | None  # the digest of the shell's first prompt
    watched: bool  # This very run has looked at the pane since it made it.
    dispatched: bool  # It is a dispatch's, so that dispatch's row is its receipt.


@proves("No agent runs in the pane")
def no_agent_runs(look: Look, pane: UnusedPane) -> Answer:
    # Herdr holds our name until its start timeout if the program exited before it was detected.
    ours = (look.subject.agent, look.subject.pane_id)
    running = tuple(each for each in look.agents if each.kind or (each.name, each.pane_id) != ours)
    return shared.registered_agent(look, running) or Proved()


@proves("The shell is the one that the pane was made with")
def shell_is_ours(look: Look, pane: UnusedPane) -> Answer:
    if pane.shell is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The pane's shell was never recorded.")
    if not look.root:
        return None
    return shared.replaced_root(look.root, pane.shell) or Proved(shell_pid=look.root.pid)


@proves("The screen shows nothing but our launch and the agent's last words", since=3)
def screen_shows_only_the_launch(look: Look, pane: UnusedPane) -> Answer:
    text = visible_text(look)
    if isinstance(text, Refusal) or pane.shell is None:
        return None
    if pane.idle_screen is None:
        return Refusal(rules.LAUNCH_UNPROVED, "The shell was never seen at its prompt.")
    if idle_digest(text) == pane.idle_screen:
        return Proved(launched=False)
    line = find_launch(text, pane.kind, agents.usage(pane.kind).composer.banner)
    # An agent that nobody watched may have been used before it exited.
    if not (pane.watched and line) or line.repeated or FLAT_HEADING in flat(text):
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
def shell_is_gone(look: Vacancy, pane: UnusedPane) -> Answer:
    return shared.not_gone(look, shared.traces_of(pane.shell)) or Proved()


UNUSED_PANE = Policy(
    name="launch",
    evidence=UnusedPane,
    files=(),
    pane=(*OUR_PANE, *IDLE_SHELL),
    present=(no_agent_runs, shell_is_ours, screen_shows_only_the_launch),
    gone=(no_agent_is_registered, shell_is_gone),
)
