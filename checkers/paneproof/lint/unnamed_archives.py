"""Checks the archives that no receipt names.

A job that stops between its archive and its receipt leaves one, and that is no finding. But so
does a receipt that was stripped or removed, and the state can tell the two apart.
"""

from collections.abc import Callable
from functools import partial

from paneproof.core import rules
from paneproof.core.model import Json
from paneproof.core.verdict import Place, Refusal
from paneproof.dispatch.foreman.paths import GATE_SUFFIX, our_folder
from paneproof.dispatch.foreman.rows import RESOLUTION
from paneproof.executor.archive import Archive
from paneproof.lint import archives
from paneproof.lint.history import History
from paneproof.lint.receipts import is_launch, is_sealed
from paneproof.lint.section import Section


def _sent_a_close(row: Json) -> bool:
    return (row["closure"] or {}).get("replayed") is False


class UnnamedArchives:
    def __init__(self, history: History) -> None:
        self._history, self._state = history, history.state

    def checks(self, named: set[str]) -> list[Callable[[], Section]]:
        """One for each archive that neither these names nor a receipt in history account for."""
        unnamed = self._state.archive_names(but=named | self._history.archives)
        return [partial(self._check, name) for name in unnamed]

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
            "sleep": lambda _: None,
        }
        if archive and not self._state.damaged and (at := lost[archive.document["job"]](archive)):
            message = f"The receipt of the archive {name} is gone, or no longer names it."
            section.add([Refusal(rules.RECEIPT_ALTERED, message, at)])
        return section

    def _outcome(self, archive: Archive) -> Place | None:
        name, at = archive.evidence.dispatch.id, archive.document.get("outcome", {}).get("at")
        state = self._history.holder(name)
        outcomes = state.content.outcomes_of[name]
        if row := next((each for each in outcomes if each["at"] == at), None):
            # If the foreman began it, we may have stopped between the archive and the receipt.
            ours = archive.evidence.outcome is None or _sent_a_close(row)
            return state.outcome_place(row) if ours and not is_sealed(row) else None
        if outcomes:
            return None
        if name not in state.content.dispatches:
            return Place(state.path)
        reconciled = state.content.dispatches[name].get("reconciliation") or {}
        resolved = state.content.supervision.members.get(name, {}).get("resolution") or {}
        ended = reconciled.get("observed_state") == "absent"
        ended = ended or resolved.get("outcome", "").startswith(RESOLUTION)
        return state.row_place(name) if ended else None

    def _probe(self, archive: Archive) -> Place | None:
        if archive.evidence.watched:
            return None  # `measure` closed it, and only a retained probe gets a row.
        state = self._history.holder(agent := archive.look.subject.agent)
        if (index := state.gated.get(agent)) is None:
            return Place(state.path + GATE_SUFFIX)
        row = state.probes[index]
        # After a close by hand the foreman seals nothing, nor did the writer of version 1.
        always_sealed = state.is_ours and archive.document["schema_version"] > 1
        had_a_seal = _sent_a_close(row) or (always_sealed and row["closure"])
        return state.probe_place(index) if had_a_seal and not is_sealed(row) else None

    def _launch(self, archive: Archive) -> Place | None:
        if not archive.evidence.dispatched:
            return None
        state = self._history.holder(name := archive.look.subject.agent)
        if not (row := state.content.dispatches.get(name)):
            return Place(state.path)
        return state.row_place(name) if row["status"] == "not_sent" and not is_launch(row) else None
