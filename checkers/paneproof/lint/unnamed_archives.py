"""Checks the archives that no receipt names.

A job that stops between its archive and its receipt leaves one, and that is no finding. But so
does a receipt that was stripped or removed, and the state can tell the two apart.
"""

import os
from collections.abc import Callable
from functools import partial

from paneproof.archive.read import Archive
from paneproof.core import rules
from paneproof.core.model import Json
from paneproof.core.verdict import Place, Refusal
from paneproof.foreman.paths import GATE_SUFFIX, our_folder
from paneproof.foreman.rows import RESOLUTION
from paneproof.lint import archives
from paneproof.lint.kinds import ARCHIVE_NAME
from paneproof.lint.section import Section
from paneproof.lint.state import LintedState


def is_sealed(row: Json) -> bool:
    return bool(row.get("paneproof", {}).keys() & {"archive", "seal"})


def is_launch(row: Json) -> bool:
    """Whether `apply` closed this dispatch's pane before it had sent anything."""
    return "paneproof" in row and (is_sealed(row) or "closure" in row["paneproof"])


def _sent_a_close(row: Json) -> bool:
    return (row["closure"] or {}).get("replayed") is False


class UnnamedArchives:
    def __init__(self, state: LintedState) -> None:
        self._state, self._content = state, state.content
        self._outcomes = state.content.bootstrap["outcomes"]
        self._begun = {(row["dispatch"], row["at"]): i for i, row in enumerate(self._outcomes)}
        self._recovered = {row["dispatch"] for row in self._outcomes}
        self._gated = {row["agent"]: index for index, row in enumerate(state.probes)}

    def checks(self, receipts: list[Json]) -> list[Callable[[], Section]]:
        try:
            names = os.listdir(self._state.locate(our_folder(self._state.path)))
        except OSError:
            return []  # Each receipt will say that its archive is missing.
        named = {row.get("paneproof", {}).get("archive", {}).get("name") for row in receipts}
        unnamed = set(filter(ARCHIVE_NAME.fullmatch, names)) - named
        return [partial(self._check, name) for name in sorted(unnamed)]

    def _check(self, name: str) -> Section:
        path = our_folder(self._state.path, name)
        section = Section("archive", Place(path))
        archive = archives.verify(path, None, section, self._state.locate)
        lost: dict[str, Callable[[Archive], Place | None]] = {
            "bootstrap": self._outcome,
            "probe": self._probe,
            "launch": self._launch,
            "unused": self._launch,
            "pane": lambda _: None,
        }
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
            ours = archive.case.outcome is None or _sent_a_close(row)
            return self._state.outcome_place(index) if ours and not is_sealed(row) else None
        if name in self._recovered or name not in self._content.dispatches:
            return None
        reconciled = self._content.dispatches[name].get("reconciliation") or {}
        resolved = self._content.supervision.members.get(name, {}).get("resolution") or {}
        ended = reconciled.get("observed_state") == "absent"
        ended = ended or resolved.get("outcome", "").startswith(RESOLUTION)
        return self._state.row_place(name) if ended else None

    def _probe(self, archive: Archive) -> Place | None:
        if archive.case.watched:
            return None  # `measure` closed it, and only a retained probe gets a row.
        if (index := self._gated.get(archive.look.subject.agent)) is None:
            return Place(self._state.path + GATE_SUFFIX)
        row = self._state.probes[index]
        return self._state.probe_place(index) if _sent_a_close(row) and not is_sealed(row) else None

    def _launch(self, archive: Archive) -> Place | None:
        if not archive.case.dispatched:
            return None
        if not (row := self._content.dispatches.get(archive.look.subject.agent)):
            return Place(self._state.path)
        lost = row["status"] == "not_sent" and not is_launch(row)
        return self._state.row_place(row["id"]) if lost else None
