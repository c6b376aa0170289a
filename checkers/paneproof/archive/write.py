"""Saves the observations and proofs behind a close, so that they can be checked again later."""

import os
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from paneproof.core.model import Json, digest, sha256
from paneproof.core.policy import Clearance
from paneproof.host import writer

VERSION = 2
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
        for clearance, annex in entries:
            content = msgspec.json.encode(self._document(clearance) | annex) + b"\n"
            # Named for its content, so that no later attempt overwrites one that a receipt names.
            whole = sha256(content)
            names.append(ArchiveName(f"{whole[:16]}.json", whole))
            files[os.path.join(self.folder, names[-1].name)] = content
        writer.write_all(files)
        return names

    def _document(self, clearance: Clearance[Any]) -> Json:
        return {
            "schema_version": VERSION,
            "job": clearance.policy.name,
            "policy_version": clearance.policy.version,
            "at": self._at,
            "case": clearance.case,
            "look": clearance.look,
            "proofs": [proof.as_json() for proof in clearance.proofs],
        }


def seal(row: Json) -> None:
    """Stamp a receipt with the digest of all that it says."""
    row["paneproof"]["seal"] = seal_of(row)


def seal_of(row: Json) -> str:
    """The digest of a receipt without its seal. It shows an edit; it is not a signature."""
    ours = {key: value for key, value in row["paneproof"].items() if key != "seal"}
    return digest(row | {"paneproof": ours})
