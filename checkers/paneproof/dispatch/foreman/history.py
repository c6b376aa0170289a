"""Reads the history of a state of our own: segments that hold its finished rows, unchanged.

The state lists its segments, each with its digest. A file that it does not list is no part of it.
"""

import json
from collections.abc import Iterator

from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import File, Json, sha256
from paneproof.core.verdict import Place, Refusal
from paneproof.dispatch.foreman.paths import HISTORY, our_folder
from paneproof.host import documents, files, schema
from paneproof.host.files import Locate, as_given

_PARTS = ("state", "supervision", "bootstrap", "probes")  # each in the shape of that file


def digests_in(state: Json) -> list[str]:
    """The digest of each of the state's segments, the oldest first."""
    return [each["sha256"] for each in state.get("paneproof", {}).get("history", [])]


def segment_path(state_path: str, digest: str) -> str:
    return our_folder(state_path, HISTORY, f"{digest[:16]}.json")


def load_segment(state_path: str, digest: str, locate: Locate = as_given) -> Json:
    """Raises `Refused` unless the segment is there, and its digest starts with this one."""
    return _parsed(_read(state_path, digest, locate), digest)


def segments_naming(state_path: str, state: Json, name: str) -> Iterator[Json]:
    """Each segment in which this name occurs, the latest first. No other is parsed.

    If the caller reads on to the end, a segment that is missing or damaged raises `Refused`,
    since it may be the one that was wanted.
    """
    spelled, flaws = json.dumps(name).encode(), []
    for digest in reversed(digests_in(state)):
        try:
            if spelled in (file := _read(state_path, digest, as_given)).content:
                yield _parsed(file, digest)
        except Refused as error:
            flaws += error.refusals
    if flaws:
        raise Refused(flaws[:1], "state_error")


def _read(state_path: str, digest: str, locate: Locate) -> File:
    path = segment_path(state_path, digest)
    try:
        return files.require(path, files.LARGE_LIMIT, locate)
    except Refused as error:
        message = f"{error.message} It holds a part of the state's history."
        raise Refused([Refusal(rules.ARCHIVE_MISSING, message, Place(path))]) from None


def _parsed(file: File, digest: str) -> Json:
    if not sha256(file.content).startswith(digest):
        message = f"{file.path} no longer has the digest that it was saved with."
        raise Refused([Refusal(rules.ARCHIVE_ALTERED, message, Place(file.path))])
    segment = documents.load("history", file)
    for part in _PARTS:
        for refusal in schema.mismatches(part, segment[part], f"{file.path}#/{part}"):
            raise Refused([refusal._replace(place=Place(file.path, pointer=f"/{part}"))])
    return segment
