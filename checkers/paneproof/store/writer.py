"""Atomic, synced writes with mode 0600. The caller holds the lock that guards the file."""

import json
import os
from contextlib import suppress

from paneproof.errors import PaneproofError
from paneproof.proof.evidence import Json


def serialised(document: Json) -> bytes:
    """The foreman's layout."""
    return json.dumps(document, indent=2).encode() + b"\n"


def write_json(path: str, document: Json) -> bytes:
    write(path, content := serialised(document))
    return content


def refuse_link(path: str) -> None:
    if os.path.islink(path):
        message = f"{path} is a symbolic link, and a write would replace it. Put the file there."
        raise PaneproofError("state_error", message)


def write(path: str, content: bytes) -> None:
    refuse_link(path)
    # One name for each file, so that the next write clears what a killed one left.
    folder, draft = os.path.dirname(path), f"{path}.paneproof.tmp"
    try:
        _make_folder(folder)
        with suppress(FileNotFoundError):
            os.unlink(draft)
        with open(draft, "xb", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
        _sync(folder)
    except OSError as error:
        with suppress(OSError):
            os.unlink(draft)
        raise PaneproofError(
            "state_error", f"{path} cannot be written: {error.strerror}."
        ) from None


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        _sync(os.path.dirname(folder))


def _sync(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
