"""Atomic, synced writes with mode 0600. The caller holds the lock that guards the file."""

import errno
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json

# One name for each file's draft, so that the next write clears what a killed one left.
DRAFT = ".paneproof.tmp"
_FEW = 8  # Up to this many files are written one by one, with no threads.
_SYNCS_AT_ONCE = 8
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)  # such as on a network share


def serialised(document: Json) -> bytes:
    """The foreman's layout: that of `json.dumps` with `indent=2`, which is slow on large files."""
    try:
        return msgspec.json.format(json.dumps(document).encode(), indent=2) + b"\n"
    except msgspec.DecodeError:
        raise PaneproofError("usage_error", "Text that is not Unicode cannot be saved.") from None


def write_json(path: str, document: Json) -> bytes:
    """Returns the bytes that were written."""
    write(path, content := serialised(document))
    return content


def refuse_link(path: str) -> None:
    if os.path.islink(path):
        message = f"{path} is a symbolic link, and a write would replace it. Put the file there."
        raise PaneproofError("state_error", message)


def write(path: str, content: bytes) -> None:
    write_all({path: content})


def write_all(files: Mapping[str, bytes]) -> None:
    """Write each file by its path. A folder is synced once, after the last of them."""
    try:
        if len(files) > _FEW:
            from concurrent.futures import ThreadPoolExecutor

            # A disk saves several files in about the time that it takes for one.
            with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
                list(pool.map(_write_draft, files, files.values()))
        else:
            list(map(_write_draft, files, files.values()))
        for path in files:
            with _writing(path):
                os.replace(path + DRAFT, path)
    except PaneproofError:
        for path in files:
            with suppress(OSError):
                os.unlink(path + DRAFT)
        raise
    for folder, path in {os.path.dirname(path): path for path in files}.items():
        with _writing(path):
            sync_path(folder)


def _write_draft(path: str, content: bytes) -> None:
    refuse_link(path)
    with _writing(path):
        make_folder(os.path.dirname(path))
        with suppress(FileNotFoundError):
            os.unlink(path + DRAFT)
        with open(path + DRAFT, "xb", opener=private) as file:
            file.write(content)
            file.flush()
            _sync(file.fileno())


def copy(source: str, target: str) -> None:
    """Write a copy of a file of any size. Raises `OSError`."""
    make_folder(os.path.dirname(target))
    try:
        with open(source, "rb") as given, open(target + DRAFT, "wb", opener=private) as file:
            file.writelines(iter(lambda: given.read(1 << 20), b""))
            file.flush()
            _sync(file.fileno())
        os.replace(target + DRAFT, target)
    finally:
        with suppress(OSError):
            os.unlink(target + DRAFT)
    sync_path(os.path.dirname(target))


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}."
        raise PaneproofError("state_error", message) from None


def make_folder(folder: str) -> None:
    """Make it and any missing parent, each with mode 0700. Raises `OSError`."""
    if not os.path.isdir(folder):
        make_folder(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        sync_path(os.path.dirname(folder))


def sync_path(path: str) -> None:
    """Flush a file or a folder to the disk. Raises `OSError`."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def private(path: str, flags: int) -> int:
    """An opener for `open` that gives a new file mode 0600."""
    return os.open(path, flags, 0o600)


def _sync(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, and only F_FULLFSYNC reaches the disk."""
    os.fsync(descriptor)
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
