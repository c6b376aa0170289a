"""Loads a state and its sidecars, each once, and keeps all that is wrong with any of them."""

import os
from functools import cached_property
from typing import Any

from paneproof.errors import Refused
from paneproof.lint.kinds import SIDECARS
from paneproof.lint.section import Section, fits
from paneproof.observe import documents, files
from paneproof.observe.files import Locate
from paneproof.observe.ledger import BOOTSTRAP, SUPERVISION, Books, Watch
from paneproof.observe.probes import GATE
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Absent, Case, Json
from paneproof.proof.verdict import Place, Refusal, Unchecked, Verdict

_BOUND = Unchecked("state_is_in_place", "The supervision file is bound to this state")
_OF_THE_ROW = (
    *(rules.NOT_A_CODEX_WORKER, rules.SEND_NOT_RECORDED, rules.SESSION_RECORDED),
    *(rules.TURN_STARTED, rules.ALREADY_SETTLED, rules.WORKER_HAS_HISTORY, rules.REPORT_RECORDED),
)
_OF_THE_MEMBER = {
    rules.REPORT_EXISTS: "/assignment/report",
    rules.ENROLMENT_DIFFERS: "/assignment",
    rules.WORK_OBSERVED: "",
    rules.EVENTS_PENDING: "",
}


class State:
    """`parsed` is the state's content, if telling its kind has already read it."""

    def __init__(self, path: str, locate: Locate, parsed: Any = None) -> None:
        self.path, self.locate = path, locate
        self.section = Section("state", Place(path))
        self.damaged: set[str] = set()
        state = self._load("state", path, parsed)
        loaded = {kind: self._load(kind, path + suffix) for kind, suffix in SIDECARS.items()}
        watch = Watch({} if loaded["supervision"] is ABSENT else loaded["supervision"])
        self.books = Books(path, state, loaded["bootstrap"], watch, locate)
        self.probes: list[Json] = [] if loaded["probes"] is ABSENT else loaded["probes"]["records"]
        if state is not ABSENT and watch.document:
            self._check_binding(watch)

    @property
    def sound(self) -> bool:
        """Whether a dispatch can be checked against it. The gate has no part in that."""
        return self.damaged <= {"probes"}

    @property
    def exists(self) -> bool:
        return bool(self.section.proved or self.section.refused)

    def _load(self, kind: str, path: str, parsed: Any = None) -> Json | Absent:
        try:
            if isinstance(parsed, Refused):
                raise parsed
            if parsed is None:
                if (file := files.read(path, files.LARGE_LIMIT, self.locate)) is ABSENT:
                    return ABSENT
                parsed = documents.parse(file)
            document = documents.validated(kind, parsed, path)
        except Refused as error:
            self.section.add(error.refusals)
            self.damaged.add(kind)
            return ABSENT
        self.section.settle(fits(kind), [])
        return document

    def _check_binding(self, watch: Watch) -> None:
        if os.path.isabs(self.path):
            self.section.settle(_BOUND, filter(None, [watch.moved(self.path)]))
        else:
            self.section.skip("the state is not under --root", _BOUND)

    def row_place(self, name: str, rest: str = "") -> Place:
        return Place(self.path, pointer=f"/recovery/dispatches/{self._rows[name]}{rest}")

    def outcome_place(self, index: int) -> Place:
        return Place(self.path + BOOTSTRAP, pointer=f"/outcomes/{index}")

    def probe_place(self, index: int) -> Place:
        return Place(self.path + GATE, pointer=f"/records/{index}")

    def placed(self, verdict: Verdict, case: Case) -> Verdict:
        """Checkers see rows and not files, so it falls to lint to say where a row is."""
        if not isinstance(verdict, Refusal) or verdict.place:
            return verdict
        name = case.dispatch["id"]
        if verdict.rule in _OF_THE_ROW:
            return verdict._replace(place=self.row_place(name))
        if verdict.rule in _OF_THE_MEMBER:
            pointer = f"/members/{self._members[name]}{_OF_THE_MEMBER[verdict.rule]}"
            return verdict._replace(place=Place(self.path + SUPERVISION, pointer=pointer))
        return verdict

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.books.dispatches)}

    @cached_property
    def _members(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.books.supervision.members)}
