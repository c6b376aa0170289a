"""Loads a state and its sidecars, each once, and keeps all that is wrong with any of them."""

import os
from functools import cached_property
from typing import Any

from paneproof import documents
from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import ABSENT, Absent, Json
from paneproof.core.verdict import Place, Refusal, Unchecked, Verdict
from paneproof.foreman.paths import BOOTSTRAP_SUFFIX, GATE_SUFFIX, SUPERVISION_SUFFIX
from paneproof.foreman.state import State, Supervision
from paneproof.host import files
from paneproof.host.files import Locate
from paneproof.lint.kinds import SIDECARS
from paneproof.lint.section import Section, fits
from paneproof.recovery.case import Case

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


class LintedState:
    """A state that may be damaged. `parsed` is its content, if that has been read already."""

    def __init__(self, path: str, locate: Locate, parsed: Any = None) -> None:
        self.path, self.locate = path, locate
        self.section = Section("state", Place(path))
        self.damaged: set[str] = set()
        state = self._load("state", path, parsed)
        loaded = {kind: self._load(kind, path + suffix) for kind, suffix in SIDECARS.items()}
        supervision = Supervision(path, loaded["supervision"])
        self.content = State(path, state, loaded["bootstrap"], supervision, locate)
        self.probes: list[Json] = [] if loaded["probes"] is ABSENT else loaded["probes"]["records"]
        if state is not ABSENT and supervision.document:
            self._check_binding(supervision)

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

    def _check_binding(self, supervision: Supervision) -> None:
        if os.path.isabs(self.path):
            self.section.settle(_BOUND, filter(None, [supervision.moved()]))
        else:
            self.section.skip("the state is not under --root", _BOUND)

    def row_place(self, name: str, rest: str = "") -> Place:
        return Place(self.path, pointer=f"/recovery/dispatches/{self._rows[name]}{rest}")

    def outcome_place(self, index: int) -> Place:
        return Place(self.path + BOOTSTRAP_SUFFIX, pointer=f"/outcomes/{index}")

    def probe_place(self, index: int) -> Place:
        return Place(self.path + GATE_SUFFIX, pointer=f"/records/{index}")

    def placed(self, verdict: Verdict, case: Case) -> Verdict:
        """Checkers see rows and not files, so it falls to lint to say where a row is."""
        if not isinstance(verdict, Refusal) or verdict.place:
            return verdict
        name = case.dispatch.id
        if verdict.rule in _OF_THE_ROW:
            return verdict._replace(place=self.row_place(name))
        if verdict.rule in _OF_THE_MEMBER:
            pointer = f"/members/{self._members[name]}{_OF_THE_MEMBER[verdict.rule]}"
            return verdict._replace(place=Place(self.path + SUPERVISION_SUFFIX, pointer=pointer))
        return verdict

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.content.dispatches)}

    @cached_property
    def _members(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.content.supervision.members)}
