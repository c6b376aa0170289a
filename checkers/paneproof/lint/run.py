"""One run of lint: find the files, pair each record with its state, and check them all."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from paneproof.core import rules
from paneproof.core.verdict import Place, Refusal
from paneproof.host import files
from paneproof.lint import archives, evidence
from paneproof.lint.evidence import add_remedies, check_pending
from paneproof.lint.files import Found, Tree, closed_pane_of, dispatch_folder_of, identify, state_of
from paneproof.lint.receipts import History
from paneproof.lint.report import Section
from paneproof.lint.state import LintedState

Track = Callable[[Sequence[Any], str], Iterable[Any]]  # wraps a long loop, to show its progress


def lint(
    paths: Sequence[str],
    tree: Tree,
    *,
    state: str | None = None,
    config: str | None = None,
    endings: Sequence[str] = (),
    only_known: bool = False,
    track: Track = lambda items, _: items,
) -> list[Section]:
    """With `only_known`, a named file that is no evidence is skipped, as one in a folder is."""
    run = _Run(tree, endings, track, only_known)
    chosen = run.choose_state(tree.spell(state)) if state else None
    config = tree.canonical(tree.spell(config)) if config else None
    run.gather([*map(tree.spell, paths)], config)
    in_history = run.check_history()
    run.check_records(chosen)
    run.check_others()
    run.check_states(config)
    return run.sections + in_history


class _Run:
    def __init__(self, tree: Tree, endings: Sequence[str], track: Track, only_known: bool) -> None:
        self.tree, self.endings, self.track, self.only_known = tree, endings, track, only_known
        self.sections: list[Section] = []
        # All three are by canonical path.
        self.states: dict[str, History] = {}
        self.found: dict[str, Found] = {}
        self.named: set[str] = set()

    def choose_state(self, path: str) -> History:
        history = self._state(self.tree.canonical(path))
        if not (state := history.state).exists:
            state.section.add([Refusal(rules.FILE_UNREADABLE, f"{path} does not exist.")])
            state.damaged.add("state")
        return history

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
                self._read(path, named=listed[path] and not (self.only_known and present))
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
        if named:
            self.named.add(self.tree.canonical(path))
        if archive := closed_pane_of(path):
            self.found.setdefault(self.tree.canonical(archive), Found("archive", archive, None))
            return
        if not (found := identify(path, self.tree.locate, named, self.only_known)):
            return
        if found.kind == "state":
            self._state(self.tree.canonical(path), found.content)
        else:
            self.found.setdefault(self.tree.canonical(path), found)

    def _state(self, path: str, parsed: Any = None) -> History:
        if path not in self.states:
            self.states[path] = History(LintedState(path, self.tree.locate, parsed))
        return self.states[path]

    def check_history(self) -> list[Section]:
        """This comes first, since it also learns which segment has each dispatch."""
        segments = [(each, digest) for each in self.states.values() for digest in each.digests]
        checked = (each.check(digest) for each, digest in self.track(segments, "History"))
        return [
            *chain.from_iterable(checked),
            *chain.from_iterable(each.check_unlisted() for each in self.states.values()),
        ]

    def check_records(self, chosen: History | None) -> None:
        nearest, records = _Nearest(self.states.values()), []
        for path, found in self.found.items():
            if found.kind == "record":
                name = evidence.named_dispatch(found) or ""
                records.append((path, name, chosen or nearest.state(path, name)))
        # In this order each segment of a history is read once.
        records.sort(key=lambda each: each[2].digest_of(each[1]) if each[2] else "")
        for path, name, history in self.track(records, "Records"):
            found, state = self.found.pop(path), history and history.holder(name)
            row = state.content.dispatches.get(name, {}) if state else {}
            if "dismissal" in row.get("paneproof", {}) and path not in self.named:
                self.sections.append(evidence.of_a_settled_dispatch(found, name))
                continue
            section = evidence.check_record(found, state, self.tree.locate, self.endings)
            add_remedies(section, name, state)
            self.sections.append(section)
            if section.proved:  # It is valid, so the files that it names have had their checks.
                self._drop(found.content["evidence"], "snapshot")
                self._drop(found.content.get("origin_evidence"), "process-info")

    def _drop(self, path: str | None, kind: str) -> None:
        if path and path not in self.found:
            path = self.tree.canonical(path)
        if path in self.found and self.found[path].kind == kind:
            del self.found[path]

    def check_others(self) -> None:
        for path, found in self.track(list(self.found.items()), "Files"):
            if found.kind == "snapshot":
                section = self._snapshot(path, found)
            elif found.kind == "archive":
                section = Section("archive", Place(found.path))
                archives.verify(found.path, None, section, self.tree.locate)
            else:
                section = evidence.check_document(found, self.tree.locate)
                add_remedies(section, evidence.named_dispatch(found), self._folder_of(path)[1])
            self.sections.append(section)

    def _snapshot(self, path: str, found: Found) -> Section:
        name, state = self._folder_of(path)
        if name and state and path not in self.named:
            row = state.content.dispatches.get(name)
            is_moved = self.states[state.path].digest_of(name)
            if is_moved or (row and not state.content.is_unsettled(row)):
                return evidence.of_a_settled_dispatch(found, name)
        section = evidence.check_snapshot(found, self.tree.locate, self.endings)
        add_remedies(section, name, state)
        return section

    def _folder_of(self, path: str) -> tuple[str | None, LintedState | None]:
        """The dispatch in whose folder this file lies, and its state if that is being checked."""
        owner, name = dispatch_folder_of(path)
        return name, self.states[owner].state if owner in self.states else None

    def check_states(self, config: str | None) -> None:
        checks = []
        for history in self.states.values():
            state = history.state
            self.sections += [state.section] if state.exists else []
            self.sections += check_pending(state, config, self.tree)
            checks += history.receipt_checks()
        self.sections += [check() for check in self.track(checks, "Receipts")]


class _Nearest:
    """Of the states that have a dispatch, finds the one that shares most of a record's path."""

    def __init__(self, states: Iterable[History]) -> None:
        self._holders: dict[str, list[History]] = defaultdict(list)
        self._by_folder: dict[str, dict[str, History]] = {}
        # A backup beside the state has the dispatch too, but no sidecars.
        for history in sorted(states, key=lambda each: not each.state.content.supervision.document):
            for name in history.names:
                self._holders[name].append(history)

    def state(self, path: str, name: str) -> History | None:
        if len(holders := self._holders[name]) < 2:
            return holders[0] if holders else None
        if name not in self._by_folder:
            self._by_folder[name] = {
                at: each for each in reversed(holders) for at in _folders_above(each.state.path)
            }
        near = self._by_folder[name]
        return next((near[at] for at in _folders_above(path) if at in near), holders[0])


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path
