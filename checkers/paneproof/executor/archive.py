"""An archive holds the facts and the proofs behind one act, so that they can be checked again."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from paneproof import agents
from paneproof.checks.agent import kind_in
from paneproof.core.model import Json, Look, Mode, Observation, Vacancy, digest, sha256
from paneproof.core.policy import VERSION, Clearance, Policy
from paneproof.core.verdict import Unchecked, Verdict
from paneproof.host import writer

SCHEMA_VERSION = 3
ARCHIVE_NAME = re.compile(r"[0-9a-f]{16}\.json")


class ArchiveName(msgspec.Struct, frozen=True):
    """How a receipt names its archive."""

    name: str
    sha256: str


class Shelf:
    """A folder of archives. `at` is the time to record in those that are saved to it."""

    def __init__(self, folder: str, at: str) -> None:
        self.folder, self._at = folder, at

    def save(self, entries: Sequence[tuple[Clearance[Any], Json]]) -> list[ArchiveName]:
        """Write an archive of each clearance, with its extra keys, and sync them all."""
        names, files = [], {}
        for clearance, extra in entries:
            content = msgspec.json.encode(self._document(clearance) | extra) + b"\n"
            # Named for its content, so that no later attempt overwrites one that a receipt names.
            whole = sha256(content)
            names.append(ArchiveName(f"{whole[:16]}.json", whole))
            files[os.path.join(self.folder, names[-1].name)] = content
        writer.write_all(files)
        return names

    def _document(self, clearance: Clearance[Any]) -> Json:
        return {
            "schema_version": SCHEMA_VERSION,
            "job": clearance.policy.name,
            "policy_version": VERSION,
            "at": self._at,
            "case": clearance.evidence,
            "look": clearance.look,
            "proofs": [proof.as_json() for proof in clearance.proofs],
        }


class Revealed(msgspec.Struct, frozen=True):
    """What an agent's exit showed. It completes the receipt, in a file beside the archive."""

    screen: str  # all that the pane then showed, with what the agent had covered
    dropped_command: str | None  # one that waited behind the agent, and will now not run
    conversation: str | None  # the one that the agent named as it exited


def revealed_path(archive: str) -> str:
    return archive.removesuffix(".json") + ".exit"


class Archive(NamedTuple):
    """An archive's document, and what it holds as today's checkers take it."""

    document: Json
    policy: Policy[Any]
    evidence: Any  # of the type that the policy names
    look: Observation

    @property
    def version(self) -> int:
        """That of the policies when it was written. Each policy once counted its own from 1."""
        return int(max(self.document.get("policy_version", 1), self.document["schema_version"]))

    def prove_again(self) -> tuple[list[Verdict], list[Unchecked]]:
        """The verdicts of the obligations that its version had, and those that came later."""
        later = self.policy.later_than(self.version, self.evidence, self.look)
        return self.policy.check(self.evidence, self.look, self.version), later


def read_archive(document: Json, policy: Policy[Any]) -> Archive:
    """For version 2 and later. Raises if it does not hold the evidence of this policy."""
    evidence = msgspec.convert(document["case"], policy.evidence)
    return Archive(document, policy, evidence, read_look(document["look"]))


def read_look(saved: Json) -> Observation:
    """An agent's facts have the type that its own folder gives them."""
    if saved["type"] == "Vacancy":
        return msgspec.convert(saved, Vacancy)
    added_in_version_3 = {"place": "", "mode": Mode.UNKNOWN, "server_panes": None}
    facts = saved.get("facts", {})
    shared = {key: value for key, value in saved.items() if key != "facts" or "pid" not in facts}
    look = msgspec.convert(shared | {"pane": added_in_version_3 | saved["pane"]}, Look)
    if "pid" in facts and (kind := kind_in(look)):
        return msgspec.structs.replace(
            look, facts=msgspec.convert(facts, agents.prover(kind).facts)
        )
    return look


def seal(row: Json) -> None:
    """Stamp a receipt with the digest of all that it says."""
    row["paneproof"]["seal"] = seal_of(row)


def seal_of(row: Json) -> str:
    """The digest of a receipt without its seal. It shows an edit; it is not a signature."""
    ours = {key: value for key, value in row["paneproof"].items() if key != "seal"}
    return digest(row | {"paneproof": ours})
