"""The caller's terms. Every policy has these obligations, so no pane is closed past a pin."""

from paneproof.checks.agent import summary_of
from paneproof.checks.occupant import agent_in, sleeper_in
from paneproof.core import rules
from paneproof.core.model import TIME_STEP, Look, Mode, Terminal, Terms, Unknown
from paneproof.core.text import spelled
from paneproof.core.verdict import Answer, Proved, Refusal, proves


@proves("The id still names the terminal that was meant", since=3)
def pane_is_the_one_meant(look: Look) -> Answer:
    if isinstance(look.terms, Unknown):
        return None
    if look.terms.terminal_id not in (None, look.pane.terminal_id):
        return Refusal(rules.NO_SUCH_PANE, f"The id {look.pane.id} has gone to another pane.")
    return Proved()


@proves("No pin keeps the pane", since=3)
def pane_is_not_pinned(look: Look) -> Answer:
    if isinstance(look.terms, Terms) and not look.terms.heeds_pins:
        return Proved(heeds_pins=False)
    if isinstance(look.pinned, Unknown):
        return Refusal(rules.PINNED, look.pinned.reason)
    return Refusal(rules.PINNED, "It is pinned.") if look.pinned else Proved()


@proves("In a sweep, nobody has the pane in view", since=3)
def pane_is_out_of_view(look: Look) -> Answer:
    if _is_swept(look) and (shown := look.pane.in_view):
        return Refusal(rules.IN_VIEW, "It is in view." if shown is True else shown.reason)
    if _is_swept(look) and look.pane.mode is Mode.COPY:
        return Refusal(rules.IN_VIEW, "It is in copy mode.")
    return Proved()


@proves("In a sweep, the pane has been idle for long enough", since=3)
def pane_is_due(look: Look) -> Answer:
    if isinstance(look.terms, Unknown):
        return None
    if (wanted := look.terms.idle) is None:
        return Proved()
    if (idle := idle_seconds(look)) is None:
        return Refusal(rules.NOT_DUE, "How long it has been idle cannot be told.")
    if idle < wanted:
        return Refusal(rules.NOT_DUE, f"It has been idle for {spelled(idle)} of {spelled(wanted)}.")
    return Proved(idle_seconds=int(idle))


@proves("In a sweep, the archive holds all of a shell's scrollback", since=3)
def scrollback_is_whole(look: Look) -> Answer:
    if _is_swept(look) and look.is_cut and not (agent_in(look) or sleeper_in(look)):
        return Refusal(rules.SCROLLBACK_CUT, "Its scrollback is longer than can be archived.")
    return Proved()


@proves("In a sweep, the server keeps another pane", since=3)
def pane_is_not_the_servers_last(look: Look) -> Answer:
    panes = look.pane.server_panes
    first = look.terms.closing_first if isinstance(look.terms, Terms) else 0
    if _is_swept(look) and panes is not None and panes - first <= 1:
        return Refusal(rules.LAST_PANE, "Its server would end with it.")
    return Proved()


TERMS = (pane_is_the_one_meant, pane_is_not_pinned, pane_is_out_of_view, pane_is_due)


def _is_swept(look: Look) -> bool:
    return isinstance(look.terms, Unknown) or look.terms.idle is not None


def idle_seconds(look: Look) -> float | None:
    """The time since the pane's last key or activity. None if that cannot be told."""
    activity = _last_activity(look)
    key = activity if look.pane.dead else _last_key(look)
    if key is None or activity is None or isinstance(look.at, Unknown):
        return None
    return max(0.0, look.at - max(key, activity))


def _last_key(look: Look) -> float | None:
    if not isinstance(look.terminal, Terminal) or look.terminal.read_at is None:
        return None
    return _at_the_latest(look.terminal.read_at / 1e6, look)


def _last_activity(look: Look) -> float | None:
    """When something last happened by itself. An idle agent draws on, so its records must say."""
    if look.pane.dead:
        return look.pane.active_at
    if agent_in(look):
        return summary.active_at if (summary := summary_of(look)) else None
    if sleeper := sleeper_in(look):
        return sleeper.started
    if not isinstance(look.terminal, Terminal):
        return None
    written = look.terminal.written_at
    is_redraw = look.redraw and written <= look.redraw.until
    return _at_the_latest(look.redraw.active_at if look.redraw and is_redraw else written, look)


def _at_the_latest(seconds: float, look: Look) -> float:
    """Linux moves a terminal's times only every 8 s. Round up, unless the server knows better."""
    end_of_step = (seconds // TIME_STEP + 1) * TIME_STEP
    return max(seconds, min(end_of_step, look.pane.active_at or end_of_step))
