"""Looks at panes: the multiplexer's word, then the process table, and the screen last."""

from collections.abc import Iterable, Sequence

from paneproof.core.model import Caller, Look, Observation, Subject, Unknown, Vacancy
from paneproof.host import processes
from paneproof.mux.base import Multiplexer


def look_at(mux: Multiplexer, subject: Subject, recorded: Iterable[int] = ()) -> Observation:
    """`recorded` are the ids of processes to report on, wherever they are."""
    return look_at_all(mux, [(subject, recorded)])[0]


def look_at_all(
    mux: Multiplexer, wanted: Sequence[tuple[Subject, Iterable[int]]]
) -> list[Observation]:
    """One look at each subject, in as few calls as the multiplexer allows."""
    caller = Caller(processes.lineage(), *mux.caller())
    subjects = [subject for subject, _ in wanted]
    panes = mux.panes([subject.pane_id for subject in subjects if subject.pane_id])
    registered = mux.agents() if any(subject.agent for subject in subjects) else ()
    roots = [pane.root_pid if (pane := panes.get(each.pane_id)) else None for each in subjects]
    tables = processes.tables(roots, [recorded for _, recorded in wanted])
    screens = mux.screens(list(panes))
    looks: list[Observation] = []
    for subject, table in zip(subjects, tables, strict=True):
        agents = tuple(
            each
            for each in registered
            if each.name == subject.agent or each.pane_id == subject.pane_id
        )
        if pane := panes.get(subject.pane_id):
            unread = Unknown(f"Pane {subject.pane_id} has no running terminal.")
            screen = screens.get(subject.pane_id, unread)
            looks.append(Look(subject, agents, table, caller, pane, screen))
        else:
            looks.append(Vacancy(subject, agents, table, caller))
    return looks


def are_unchanged(looks: Sequence[Look]) -> list[bool]:
    """A glance, much quicker than a look: for each, whether the kernel shows nothing new."""
    return processes.gained_none(looks)
