"""The folder that holds one dispatch's snapshot and record, and the word given on that snapshot."""

import os
import re

from paneproof.observe import documents, files
from paneproof.observe.files import Locate, as_given
from paneproof.proof.evidence import ABSENT, Json, sha256

SNAPSHOT, RECORD, ATTESTATION = "pane.txt", "record.json", "untouched.json"


def path(state_path: str, dispatch: str, name: str) -> str:
    """An id can hold any character, so only a plain one names its folder as it is."""
    slug = re.sub(r"[^A-Za-z0-9-]+", "-", dispatch)[:48]
    folder = slug if slug == dispatch else f"{slug}.{sha256(dispatch.encode())[:12]}"
    return os.path.join(state_path + files.OUR_FOLDER, "dispatches", folder, name)


def attested(state_path: str, dispatch: str, locate: Locate = as_given) -> Json | None:
    """The path and digest of the snapshot that `capture --untouched` took, if it took one."""
    file = files.read(path(state_path, dispatch, ATTESTATION), files.SMALL_LIMIT, locate)
    return None if file is ABSENT else documents.load("attestation", file)["snapshot"]
