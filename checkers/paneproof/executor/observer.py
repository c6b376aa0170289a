"""Looks at panes: the multiplexer's word, the processes, the screen, and then the terminal.

The terminal comes after the screen, so that it knows of every key that the screen can show.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from paneproof import agents
from paneproof.agents.commands import read_command
from paneproof.checks.occupant import agent_in, sleeper_in
from paneproof.core.model import (
    Caller,
    Look,
    Observation,
    Subject,
    Terminal,
    Unknown,
    Vacancy,
)
from paneproof.executor import notes
from paneproof.host import processes, terminals
from paneproof.mux.base import Multiplexer

T = TypeVar("T")


def look_at(
    mux: Multiplexer, subject: Subject, recorded: Iterable[int] = (), *, in_full: bool = False
) -> Observation:
    """`recorded` are the ids of processes to report on, wherever they are."""
    return look_at_all(mux, [(subject, recorded)], in_full=in_full)[0]


def look_at_all(
    mux: Multiplexer, wanted: Sequence[tuple[Subject, Iterable[int]]], *, in_full: bool
) -> list[Observation]:
    """One look at each subject. `in_full` adds the pins, and each agent's own files."""
    looks = _look(mux, wanted)
    if any(isinstance(look, Look) and isinstance(look.screen, Unknown) for look in looks):
        looks = _look(mux, wanted)  # A pane may have closed between two of the calls.
    return [completed(each) if in_full and isinstance(each, Look) else each for each in looks]


def are_unchanged(looks: Sequence[Look]) -> list[bool]:
    """A glance, much quicker than a look: whether each pane has no new process and no new key."""
    quiet = processes.have_no_new_process(looks)
    return [ok and _has_same_input(look.terminal) for look, ok in zip(looks, quiet, strict=True)]


def _look(mux: Multiplexer, wanted: Sequence[tuple[Subject, Iterable[int]]]) -> list[Observation]:
    caller = Caller(processes.lineage(), *mux.caller())
    subjects = [subject for subject, _ in wanted]
    panes = mux.panes([subject.pane_id for subject in subjects if subject.pane_id])
    registered = mux.agents() if any(subject.agent for subject in subjects) else ()
    roots = [pane.root_pid if (pane := panes.get(each.pane_id)) else None for each in subjects]
    tables = processes.tables(roots, [recorded for _, recorded in wanted], read_command)
    screens = mux.screens(list(panes))
    ttys = terminals.of_processes([p.root_pid for p in panes.values() if p.root_pid and not p.dead])
    looks: list[Observation] = []
    for subject, table in zip(subjects, tables, strict=True):
        name, pane_id = subject.agent, subject.pane_id
        ours = tuple(each for each in registered if each.name == name or each.pane_id == pane_id)
        if pane := panes.get(pane_id):
            nothing = Unknown(f"Pane {pane_id} has no running terminal.")
            screen, terminal = screens.get(pane_id, nothing), ttys.get(pane.root_pid or 0, nothing)
            looks.append(Look(subject, ours, table, caller, pane, screen, terminal, time.time()))
        else:
            looks.append(Vacancy(subject, ours, table, caller))
    return looks


def completed(look: Look) -> Look:
    """With our notes on the pane, and with what its agent or its sleeper says of itself."""
    look = replace(look, pinned=notes.is_pinned(look), redraw=notes.redraw_of(look.pane))
    if process := sleeper_in(look):
        from paneproof.executor import sleepers  # Most panes hold none.

        return replace(look, sleeper=sleepers.ask(process))
    if not ((process := agent_in(look)) and (kind := process.command.agent)):
        return look
    reader, title = agents.reader(kind), agents.get(kind).title
    release = _read(lambda: reader.release(process), f"The release of {title}")
    facts = _read(lambda: reader.facts(process, look), f"The records of {title}")
    return replace(look, release=release, facts=facts)


def _read(read: Callable[[], T], what: str) -> T | Unknown:
    try:
        return read()
    except OSError as error:
        return Unknown(f"{what} cannot be read: {error}.")
    except (ValueError, LookupError, TypeError, OverflowError):  # Its message could quote a prompt.
        return Unknown(f"{what} cannot be read: a value has a shape that we do not know.")


def _has_same_input(then: Terminal | Unknown) -> bool:
    if isinstance(then, Unknown):
        return True  # Whether that will do is for the policy to say.
    now = terminals.read(then.device)
    return isinstance(now, Terminal) and replace(now, written_at=then.written_at) == then
