"""Loads a state and its sidecars, each once, and keeps all that is wrong with any of them."""

import os
from functools import cached_property
from typing import Any

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import ABSENT, Absent, Json
from paneproof.core.verdict import Place, Refusal, Unchecked, Verdict
from paneproof.dispatch.checks.evidence import FailedStart
from paneproof.dispatch.foreman import consistency
from paneproof.dispatch.foreman.paths import our_folder
from paneproof.dispatch.foreman.state import State, Supervision, load_segment, segment_path
from paneproof.executor.archive import ARCHIVE_NAME
from paneproof.host import documents, files
from paneproof.host.files import Locate
from paneproof.lint.files import SIDECARS
from paneproof.lint.report import Section, fits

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
        """Whether a dispatch can be checked against it. The gate and history play no part."""
        return self.damaged <= {"probes", "history"}

    @property
    def exists(self) -> bool:
        return bool(self.section.proved or self.section.refused)

    @cached_property
    def is_ours(self) -> bool:
        return bool(self.content.document) and self.content.is_ours

    @cached_property
    def names(self) -> set[str]:
        """Those of its dispatches and its probes."""
        return {*self.content.dispatches, *self.gated}

    @cached_property
    def gated(self) -> dict[str, int]:
        """The index of each probe's row."""
        return {row["agent"]: index for index, row in enumerate(self.probes)}

    def archive_names(self, *folder: str, but: set[str]) -> list[str]:
        """The files that are named for their digest, in our folder or in this one below it."""
        try:
            names = os.listdir(self.locate(our_folder(self.path, *folder)))
        except OSError:
            return []  # Whatever names such a file will say that it is missing.
        return sorted(set(filter(ARCHIVE_NAME.fullmatch, names)) - but)

    def _load(self, kind: str, path: str, parsed: Any = None) -> Json | Absent:
        try:
            if isinstance(parsed, Refused):
                raise parsed
            if parsed is None:
                if (file := files.read(path, files.LARGE_LIMIT, self.locate)) is ABSENT:
                    return ABSENT
                parsed = documents.parse(file)
            document = consistency.validated(kind, parsed, path)
        except Refused as error:
            self.section.add(error.refusals)
            self.damaged.add(kind)
            return ABSENT
        self.section.prove_unless(fits(kind))
        return document

    def _check_binding(self, supervision: Supervision) -> None:
        if os.path.isabs(self.path):
            self.section.prove_unless(_BOUND, supervision.moved())
        else:
            self.section.skip("the state is not under --root", _BOUND)

    def row_place(self, name: str, rest: str = "") -> Place:
        return self._place("state", f"/recovery/dispatches/{self._rows[name]}{rest}")

    def outcome_place(self, row: Json) -> Place:
        return self._place("bootstrap", f"/outcomes/{self._outcomes[id(row)]}")

    def probe_place(self, index: int) -> Place:
        return self._place("probes", f"/records/{index}")

    def _place(self, kind: str, pointer: str) -> Place:
        return Place(self.path + SIDECARS.get(kind, ""), pointer=pointer)

    def placed(self, verdict: Verdict, evidence: FailedStart) -> Verdict:
        """Checkers see rows and not files, so it falls to lint to say where a row is."""
        if not isinstance(verdict, Refusal) or verdict.place:
            return verdict
        name = evidence.dispatch.id
        if verdict.rule in _OF_THE_ROW:
            return verdict._replace(place=self.row_place(name))
        if verdict.rule in _OF_THE_MEMBER:
            pointer = f"/members/{self._members[name]}{_OF_THE_MEMBER[verdict.rule]}"
            return verdict._replace(place=self._place("supervision", pointer))
        return verdict

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.content.dispatches)}

    @cached_property
    def _members(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.content.supervision.members)}

    @cached_property
    def _outcomes(self) -> dict[int, int]:
        return {id(row): index for index, row in enumerate(self.content.bootstrap["outcomes"])}


class LintedSegment(LintedState):
    """A segment of a state's history, which is checked as a state is. Raises if it is damaged."""

    def __init__(self, state: LintedState, digest: str) -> None:
        self.path, self.locate, self.is_ours = state.path, state.locate, state.is_ours
        self._file = segment_path(self.path, digest)
        self.section, self.damaged = Section("history", Place(self._file)), set()
        segment = load_segment(self.path, digest, self.locate)
        self.content = State.of_segment(self.path, segment, self.locate)
        self.probes = segment["probes"]["records"]

    def _place(self, kind: str, pointer: str) -> Place:
        return Place(self._file, pointer=f"/{kind}{pointer}")
