"""Holds each receipt in a state to its seal, its archive and the rows around it."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from paneproof.lint import archives
from paneproof.lint.archives import Archive
from paneproof.lint.kinds import ARCHIVE_NAME
from paneproof.lint.section import BLOCKED, Section
from paneproof.lint.state import State
from paneproof.observe.ledger import BOOTSTRAP as BOOTSTRAP_FILE
from paneproof.observe.probes import GATE
from paneproof.proof import dispatch, prompt, rules, snapshot
from paneproof.proof.evidence import ABSENT, File, Json, Look, Vacancy, subject_of
from paneproof.proof.policy import BOOTSTRAP, PROBE
from paneproof.proof.processes import identity_of_shell
from paneproof.proof.verdict import Place, Refusal, Unchecked
from paneproof.store.archive import folder, seal_of

_SEALED = Unchecked("receipt_is_sealed", "The receipt is as it was written")
_CLOSURE = Unchecked("closure_is_sealed", "The closure is as it was written")
_ARCHIVED = Unchecked("receipt_is_the_archives", "The receipt says what its archive shows")
_AGREES = Unchecked("receipt_is_the_states", "The receipt agrees with the state")
_NO_ARCHIVE = "the receipt has no archive"
_RESOLUTION = "Codex bootstrap not_sent: "
# The foreman proves these too, and they need only files.
_OF_THE_DRAFT = (
    dispatch.snapshot_is_unchanged,
    snapshot.snapshot_shows_failure,
    prompt.draft_has_recorded_hash,
    prompt.metadata_is_the_tiers,
)

Flaws = Iterator[str]  # each finishes the sentence "The receipt ..."


class Receipts:
    def __init__(self, state: State) -> None:
        self._state, self._books = state, state.books
        self._outcomes = self._books.bootstrap["outcomes"]
        self._launches = [row for row in self._books.dispatches.values() if _is_launch(row)]

    def checks(self) -> list[Callable[[], Section]]:
        """One for each receipt, and one for each archive that no receipt names."""
        probes = [(i, row) for i, row in enumerate(self._state.probes) if row["closure"]]
        rows = [*self._outcomes, *self._state.probes, *self._launches]
        named = {row.get("paneproof", {}).get("archive", {}).get("name") for row in rows}
        spare = [name for name in self._archive_names() if name not in named]
        if spare:
            self._begun = {(row["dispatch"], row["at"]): i for i, row in enumerate(self._outcomes)}
            self._recovered = {row["dispatch"] for row in self._outcomes}
            self._gated = {row["agent"]: i for i, row in enumerate(self._state.probes)}
        return [
            *(partial(self._outcome, index, row) for index, row in enumerate(self._outcomes)),
            *(partial(self._probe, index, row) for index, row in probes),
            *(partial(self._launch, row) for row in self._launches),
            *(partial(self._spare, name) for name in spare),
        ]

    def _archive_names(self) -> list[str]:
        try:
            names = os.listdir(self._state.locate(folder(self._state.path)))
        except OSError:
            return []  # Each receipt will say that its archive is missing.
        return sorted(filter(ARCHIVE_NAME.fullmatch, names))

    def _outcome_place(self, index: int) -> Place:
        return Place(self._state.path + BOOTSTRAP_FILE, pointer=f"/outcomes/{index}")

    def _probe_place(self, index: int) -> Place:
        return Place(self._state.path + GATE, pointer=f"/records/{index}")

    def _outcome(self, index: int, row: Json) -> Section:
        section = Section("receipt", self._outcome_place(index), row["dispatch"])
        if self._books.state:
            _settle(section, _AGREES, self._unlike_state(row))
        else:
            section.skip(BLOCKED, _AGREES)
        if "paneproof" in row:
            self._ours("bootstrap", row, section, _unlike_outcome)
        else:
            self._foremans(row, section)
        return section

    def _probe(self, index: int, row: Json) -> Section:
        section = Section("receipt", self._probe_place(index), row["agent"])
        _settle(section, _AGREES, _unlike_closure(row, (row["agent"], row["pane_id"])))
        if row.get("paneproof", {}).keys() & {"archive", "seal"}:
            self._ours("probe", row, section, _unlike_probe)
        else:
            section.skip(_NO_ARCHIVE, _SEALED, *PROBE.files, *PROBE.pane, *PROBE.present)
        return section

    def _launch(self, row: Json) -> Section:
        section = Section("receipt", self._state.row_place(row["id"], "/paneproof"), row["id"])
        self._ours("launch", row, section, _unlike_launch)
        return section

    def _ours(
        self, job: str, row: Json, section: Section, unlike: Callable[[Json, Archive], Flaws]
    ) -> None:
        ours = row["paneproof"]
        if (
            job == "bootstrap"
            and row["closure"]
            and seal_of(row | {"closure": None}) == ours["seal"]
        ):
            section.settle(_SEALED, [])
            section.skip("the foreman finished this job, and seals nothing", _CLOSURE)
        else:
            sealed = seal_of(row) == ours.get("seal") and "archive" in ours
            _settle(section, _SEALED, iter(() if sealed else ["does not match its seal"]))
        archive = None
        if "archive" in ours:
            path = os.path.join(folder(self._state.path), ours["archive"]["name"])
            archive = archives.verify(path, ours["archive"]["sha256"], section, self._state.locate)
        if archive and archive.document["job"] != job:
            _settle(section, _ARCHIVED, iter(["names the archive of another job"]))
        elif archive:
            _settle(section, _ARCHIVED, unlike(row, archive))
        else:
            section.skip(BLOCKED, _ARCHIVED)

    def _foremans(self, row: Json, section: Section) -> None:
        """With no archive, only files that are still as they were can be checked."""
        ran = _OF_THE_DRAFT if self._books.state and not section.refused else ()
        case = self._books.case(row["input"]) if ran else None
        if case and isinstance(case.snapshot, File) and case.snapshot.receipt == row["evidence"]:
            section.add(checker(case) for checker in ran)
        else:
            section.skip("the snapshot is no longer at hand", *_OF_THE_DRAFT)
        rest = [each for each in BOOTSTRAP.files if each not in _OF_THE_DRAFT]
        section.skip(_NO_ARCHIVE, _SEALED, *rest, *BOOTSTRAP.pane, *BOOTSTRAP.present)

    def _unlike_state(self, outcome: Json) -> Flaws:
        row = self._books.dispatches.get(outcome["dispatch"])
        record = outcome["input"]
        if row is None or record["dispatch"] != outcome["dispatch"]:
            yield "names a dispatch that is not its record's, or not in the state"
            return
        if record["evidence"] != outcome["evidence"]["path"]:
            yield "names another snapshot than its record"
        if self._books.outcome(row) is not outcome or self._books.origin(row) != outcome["origin"]:
            yield "has another origin than its dispatch"
        yield from _unlike_closure(outcome, subject_of(row))
        yield from _unlike_reconciliation(outcome, row)

    def _spare(self, name: str) -> Section:
        """A job that stopped before its receipt leaves such an archive. So does an edit."""
        path = os.path.join(folder(self._state.path), name)
        section = Section("archive", Place(path))
        archive = archives.verify(path, None, section, self._state.locate)
        if archive and not self._state.damaged and (place := self._lost_receipt(archive)):
            message = f"The receipt of the archive {name} is gone, or no longer names it."
            section.add([Refusal(rules.RECEIPT_ALTERED, message, place)])
        return section

    def _lost_receipt(self, archive: Archive) -> Place | None:
        job, agent = archive.document["job"], archive.look.subject.agent
        if job == "bootstrap":
            return self._lost_outcome(archive)
        if job == "probe" and agent in self._gated:
            row = self._state.probes[self._gated[agent]]
            closed_by_us = row["closure"] and row["closure"].get("replayed") is False
            if closed_by_us and not row.get("paneproof", {}).keys() & {"archive", "seal"}:
                return self._probe_place(self._gated[agent])
        row = self._books.dispatches.get(agent, {})
        if job == "launch" and row.get("status") == "not_sent" and not _is_launch(row):
            return self._state.row_place(agent)
        return None

    def _lost_outcome(self, archive: Archive) -> Place | None:
        first = archive.document.get("outcome", {})
        name = str(first.get("dispatch"))
        if (index := self._begun.get((name, str(first.get("at"))))) is not None:
            row = self._outcomes[index]
            # If the foreman began it, we may have stopped between the archive and the receipt.
            ours = archive.case.outcome is ABSENT or (row["closure"] or {}).get("replayed") is False
            return self._outcome_place(index) if ours and "paneproof" not in row else None
        if name in self._recovered or name not in self._books.dispatches:
            return None
        reconciled = self._books.dispatches[name].get("reconciliation") or {}
        resolved = self._books.supervision.members.get(name, {}).get("resolution") or {}
        ended = reconciled.get("observed_state") == "absent"
        ended = ended or resolved.get("outcome", "").startswith(_RESOLUTION)
        return self._state.row_place(name) if ended else None


def _settle(section: Section, obligation: Unchecked, flaws: Flaws) -> None:
    messages = (f"The receipt {flaw}." for flaw in flaws)
    section.settle(
        obligation, (Refusal(rules.RECEIPT_ALTERED, each, section.place) for each in messages)
    )


def _is_launch(row: Json) -> bool:
    """Whether `apply` closed this dispatch's pane before it had sent anything."""
    return "paneproof" in row and bool(row["paneproof"].keys() & {"archive", "closure", "seal"})


def _unlike_closure(row: Json, subject: tuple[str, str]) -> Flaws:
    if (closure := row.get("closure")) and (
        closure.get("agent"),
        closure.get("pane_id"),
    ) != subject:
        yield "has the closure of another agent or pane"


def _unlike_reconciliation(outcome: Json, row: Json) -> Flaws:
    before, reconciliation = outcome["historical_status"], row.get("reconciliation")
    if before == "applied" or not (outcome["closure"] or row["status"] == "not_sent"):
        if row["status"] != before or reconciliation:
            yield f"was made for a dispatch that was `{before}`, and it is no longer"
        return
    given = {key: value for key, value in outcome["input"].items() if key != "origin_evidence"}
    expected = {
        "input": given | {"outcome": "not_sent"},
        "evidence_receipt": outcome["evidence"],
        "observed_state": "absent",
        "observed_session": None,
    }
    if row["status"] != "not_sent" or not reconciliation:
        yield "is closed, but its dispatch is not reconciled as `not_sent`"
    elif any(reconciliation.get(key, ABSENT) != value for key, value in expected.items()):
        yield "differs from its dispatch's reconciliation"


def _unlike_outcome(row: Json, archive: Archive) -> Flaws:
    ours, facts = (
        row["paneproof"],
        {p["obligation"]: p["facts"] for p in archive.document["proofs"]},
    )
    first = _without(archive.document.get("outcome", {}), "closure")
    if _without(row, "closure", "paneproof") != first or row["input"] != archive.case.record:
        yield "is not the outcome that was archived"
    if facts.get("screen_is_the_snapshots", {}).get("screen_sha256") != ours["screen_sha256"]:
        yield "has another screen than its archive"
    if not isinstance(archive.look, Look) or identity_of_shell(archive.look) != ours["shell"]:
        yield "has another shell than its archive"


def _unlike_probe(row: Json, archive: Archive) -> Flaws:
    later = ("status", "closure", "paneproof")
    if _without(row, *later) != _without(archive.case.row, *later):
        yield "is not the probe that was archived"


def _unlike_launch(row: Json, archive: Archive) -> Flaws:
    ours, launch = row["paneproof"], archive.case
    if row["status"] != "not_sent" or "closure" not in ours:
        yield "is not that of a closed pane that got no input"
    elif isinstance(archive.look, Vacancy) and not ours["closure"]["replayed"]:
        yield "has a close of a pane that was gone"
    if row["agent"] != launch.subject.agent or ours.get("shell") != launch.shell:
        yield "is not the launch that was archived"
    yield from _unlike_closure(ours, launch.subject)


def _without(row: Json, *keys: str) -> Json:
    return {key: value for key, value in row.items() if key not in keys}
