"""Checks the archives that no receipt names.

A job that stops between its archive and its receipt leaves one, and that is no finding. But so
does a receipt that was stripped or removed, and the state can tell the two apart.
"""

import os
from collections.abc import Callable
from functools import partial

from paneproof.lint import archives
from paneproof.lint.archives import Archive
from paneproof.lint.kinds import ARCHIVE_NAME
from paneproof.lint.section import Section
from paneproof.lint.state import State
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Json
from paneproof.proof.verdict import Place, Refusal
from paneproof.store.archive import folder
from paneproof.store.rows import RESOLUTION


def is_sealed(row: Json) -> bool:
    return bool(row.get("paneproof", {}).keys() & {"archive", "seal"})


def is_launch(row: Json) -> bool:
    """Whether `apply` closed this dispatch's pane before it had sent anything."""
    return "paneproof" in row and (is_sealed(row) or "closure" in row["paneproof"])


def _sent_a_close(row: Json) -> bool:
    return (row["closure"] or {}).get("replayed") is False


class Spares:
    def __init__(self, state: State) -> None:
        self._state, self._books = state, state.books
        self._outcomes = state.books.bootstrap["outcomes"]
        self._begun = {(row["dispatch"], row["at"]): i for i, row in enumerate(self._outcomes)}
        self._recovered = {row["dispatch"] for row in self._outcomes}
        self._gated = {row["agent"]: index for index, row in enumerate(state.probes)}

    def checks(self, receipts: list[Json]) -> list[Callable[[], Section]]:
        try:
            names = os.listdir(self._state.locate(folder(self._state.path)))
        except OSError:
            return []  # Each receipt will say that its archive is missing.
        named = {row.get("paneproof", {}).get("archive", {}).get("name") for row in receipts}
        spare = set(filter(ARCHIVE_NAME.fullmatch, names)) - named
        return [partial(self._check, name) for name in sorted(spare)]

    def _check(self, name: str) -> Section:
        path = os.path.join(folder(self._state.path), name)
        section = Section("archive", Place(path))
        archive = archives.verify(path, None, section, self._state.locate)
        lost = {"bootstrap": self._outcome, "probe": self._probe, "launch": self._launch}
        if archive and not self._state.damaged and (at := lost[archive.document["job"]](archive)):
            message = f"The receipt of the archive {name} is gone, or no longer names it."
            section.add([Refusal(rules.RECEIPT_ALTERED, message, at)])
        return section

    def _outcome(self, archive: Archive) -> Place | None:
        first = archive.document.get("outcome", {})
        name = str(first.get("dispatch"))
        if (index := self._begun.get((name, str(first.get("at"))))) is not None:
            row = self._outcomes[index]
            # If the foreman began it, we may have stopped between the archive and the receipt.
            ours = archive.case.outcome is ABSENT or _sent_a_close(row)
            return self._state.outcome_place(index) if ours and not is_sealed(row) else None
        if name in self._recovered or name not in self._books.dispatches:
            return None
        reconciled = self._books.dispatches[name].get("reconciliation") or {}
        resolved = self._books.supervision.members.get(name, {}).get("resolution") or {}
        ended = reconciled.get("observed_state") == "absent"
        ended = ended or resolved.get("outcome", "").startswith(RESOLUTION)
        return self._state.row_place(name) if ended else None

    def _probe(self, archive: Archive) -> Place | None:
        if (index := self._gated.get(archive.look.subject.agent)) is None:
            return None
        row = self._state.probes[index]
        return self._state.probe_place(index) if _sent_a_close(row) and not is_sealed(row) else None

    def _launch(self, archive: Archive) -> Place | None:
        row = self._books.dispatches.get(archive.look.subject.agent, {})
        lost = row.get("status") == "not_sent" and not is_launch(row)
        return self._state.row_place(row["id"]) if lost else None
