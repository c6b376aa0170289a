"""A multiplexer and a process table that are played back from looks, for tests with no server."""

from functools import partialmethod

from paneproof import HerdrError
from paneproof.core.model import Look, Vacancy
from paneproof.dispatch.foreman.state import State
from paneproof.executor import observer
from paneproof.executor import protocol as executor
from paneproof.executor.desk import Desk
from paneproof.host import processes
from paneproof.mux.base import CloseResult


class Recorded:
    """Takes the place of Herdr. Once a pane is closed, nothing of it is left."""

    panes_per_call, ends_with_its_last_pane, fault = 1, False, HerdrError
    closes_conditionally = False

    def __init__(self, looks, monkeypatch):
        self.looks = {look.subject.pane_id: look for look in looks}
        self.calls = []
        monkeypatch.setattr(Desk, "herdr", self)
        for module in (observer, executor):
            monkeypatch.setattr(module, "look_at_all", self.look_at_all)
        monkeypatch.setattr(executor, "are_unchanged", self.are_unchanged)
        monkeypatch.setattr(processes, "table", self.table)
        monkeypatch.setattr(processes, "may_be_alive", lambda process: False)

    def look_at_all(self, mux, wanted, **_):
        self.calls.append("look")
        return [self.looks[subject.pane_id] for subject, _ in wanted]

    def are_unchanged(self, looks):
        return [True] * len(looks)

    def table(self, root, pids):
        return ()

    def panes(self, ids):
        self.calls.append("panes")
        return {key: self.looks[key].pane for key in ids if isinstance(self.looks[key], Look)}

    def screens(self, ids):
        self.calls += ["screen"] * len(ids)
        return {key: self.looks[key].screen for key in ids}

    def visible_text(self, pane_id):
        return self.looks[pane_id].screen.text

    def pane_named(self, name):
        return None

    def close(self, seen):
        for pane, _ in seen:
            self.calls.append("close")
            look = self.looks[pane.id]
            self.looks[pane.id] = Vacancy(look.subject, (), (), look.caller)
        return [CloseResult.CLOSED] * len(seen)


def read_files_under(tree, monkeypatch):
    """Have a state find the files that its rows name under a fixture's root."""
    monkeypatch.setattr(State, "__init__", partialmethod(State.__init__, locate=tree.locate))
