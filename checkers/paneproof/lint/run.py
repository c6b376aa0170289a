"""One run of lint: find the files, pair each record with its state, and check them all."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from paneproof.core import rules
from paneproof.core.verdict import Place, Refusal
from paneproof.host import files
from paneproof.lint import archives, evidence, gate
from paneproof.lint.kinds import Found, identify, state_of
from paneproof.lint.receipts import Receipts
from paneproof.lint.section import Section
from paneproof.lint.state import LintedState
from paneproof.lint.tree import Tree

Track = Callable[[Sequence[Any], str], Iterable[Any]]  # wraps a long loop, to show its progress


def lint(
    paths: Sequence[str],
    tree: Tree,
    *,
    state: str | None = None,
    config: str | None = None,
    endings: Sequence[str] = (),
    track: Track = lambda items, _: items,
) -> list[Section]:
    run = _Run(tree, endings, track)
    chosen = run.choose_state(tree.spell(state)) if state else None
    config = tree.canonical(tree.spell(config)) if config else None
    run.gather([*map(tree.spell, paths)], config)
    run.check_records(chosen)
    run.check_others()
    run.check_states(config)
    return run.sections


class _Run:
    def __init__(self, tree: Tree, endings: Sequence[str], track: Track) -> None:
        self.tree, self.endings, self.track = tree, endings, track
        self.sections: list[Section] = []
        self.states: dict[str, LintedState] = {}
        self.found: dict[str, Found] = {}  # by canonical path

    def choose_state(self, path: str) -> LintedState:
        state = self._state(self.tree.canonical(path))
        if not state.exists:
            state.section.refuse(rules.FILE_UNREADABLE, f"{path} does not exist.")
            state.damaged.add("state")
        return state

    def gather(self, paths: list[str], config: str | None) -> None:
        listed = self._list(paths)
        owners = {path: state_of(path) for path in listed}
        states = set(owners.values())
        for path in self.track(list(listed), "Reading"):
            present = not listed[path] or files.presence(path, self.tree.locate) is not False
            if (owner := owners[path]) and present:
                self._state(owner if owner in self.states else self.tree.canonical(owner))
            elif path in states and present:
                self._state(self.tree.canonical(path))
            else:
                self._read(path, named=listed[path])
        if config:
            self._read(config, named=True)

    def _list(self, paths: list[str]) -> dict[str, bool]:
        """Each file, and whether the command line names it."""
        listed: dict[str, bool] = {}
        for path in paths:
            if not self.tree.is_folder(path):
                listed[path] = True
                continue
            for entry in self.tree.walk(self.tree.canonical(path)):
                if isinstance(entry, Refusal):
                    self.sections.append(section := Section("folder", Place(path)))
                    section.add([entry])
                else:
                    listed.setdefault(entry, False)
        return listed

    def _read(self, path: str, named: bool) -> None:
        if named and self.tree.canonical(path) in self.states:
            return
        if not (found := identify(path, self.tree.locate, named)):
            return
        if found.kind == "state":
            self._state(self.tree.canonical(path), found.content)
        else:
            self.found.setdefault(self.tree.canonical(path), found)

    def _state(self, path: str, parsed: Any = None) -> LintedState:
        if path not in self.states:
            self.states[path] = LintedState(path, self.tree.locate, parsed)
        return self.states[path]

    def check_records(self, chosen: LintedState | None) -> None:
        records = [(path, found) for path, found in self.found.items() if found.kind == "record"]
        nearest = _Nearest(self.states.values())
        for path, found in self.track(records, "Records"):
            state = chosen or nearest.state(path, evidence.dispatch_of(found))
            section = evidence.check_record(found, state, self.tree.locate, self.endings)
            self.sections.append(section)
            del self.found[path]
            if section.proved:  # It is valid, so the files that it names have had their checks.
                self._drop(found.content["evidence"], "snapshot")
                self._drop(found.content.get("origin_evidence"), "process-info")

    def _drop(self, path: str | None, kind: str) -> None:
        if path and path not in self.found:
            path = self.tree.canonical(path)
        if path in self.found and self.found[path].kind == kind:
            del self.found[path]

    def check_others(self) -> None:
        for found in self.track(list(self.found.values()), "Files"):
            if found.kind == "snapshot":
                section = evidence.check_snapshot(found, self.endings)
            elif found.kind == "archive":
                section = Section("archive", Place(found.path))
                archives.verify(found.path, None, section, self.tree.locate)
            else:
                section = evidence.check_document(found, self.tree.locate)
            self.sections.append(section)

    def check_states(self, config: str | None) -> None:
        checks = []
        for state in self.states.values():
            self.sections += [state.section] if state.exists else []
            self.sections += gate.check_pending(state, config, self.tree)
            checks += Receipts(state).checks()
        self.sections += [check() for check in self.track(checks, "Receipts")]


class _Nearest:
    """Of the states that have a dispatch, finds the one that shares most of a record's path."""

    def __init__(self, states: Iterable[LintedState]) -> None:
        self._holders: dict[str | None, list[LintedState]] = defaultdict(list)
        self._by_folder: dict[str | None, dict[str, LintedState]] = {}
        # A backup beside the state has the dispatch too, but no sidecars.
        for state in sorted(states, key=lambda each: not each.content.supervision.document):
            for name in state.content.dispatches:
                self._holders[name].append(state)

    def state(self, path: str, name: str | None) -> LintedState | None:
        if len(holders := self._holders[name]) < 2:
            return holders[0] if holders else None
        if name not in self._by_folder:
            pairs = ((at, each) for each in reversed(holders) for at in _folders_above(each.path))
            self._by_folder[name] = dict(pairs)
        near = self._by_folder[name]
        return next((near[at] for at in _folders_above(path) if at in near), holders[0])


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path
