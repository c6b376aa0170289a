"""The folder that holds one dispatch's snapshot and record, and the word given on that snapshot."""

import re

from paneproof.core.model import ABSENT, Json, sha256
from paneproof.dispatch.foreman.paths import our_folder
from paneproof.host import documents, files
from paneproof.host.files import Locate, as_given

SNAPSHOT, RECORD, ATTESTATION = "pane.txt", "record.json", "untouched.json"


def path(state_path: str, dispatch: str, name: str) -> str:
    """An id can hold any character, so only a plain one names its folder as it is."""
    slug = re.sub(r"[^A-Za-z0-9-]+", "-", dispatch)[:48]
    folder = slug if slug == dispatch else f"{slug}.{sha256(dispatch.encode())[:12]}"
    return our_folder(state_path, "dispatches", folder, name)


def attestation(state_path: str, dispatch: str, locate: Locate = as_given) -> Json | None:
    """What `capture --untouched` recorded, if it took the snapshot."""
    file = files.read(path(state_path, dispatch, ATTESTATION), files.SMALL_LIMIT, locate)
    return None if file is ABSENT else documents.load("attestation", file)
