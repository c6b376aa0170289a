"""Reads a log of JSON lines in pieces, so that memory does not grow with it. Raises `OSError`."""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import BinaryIO, TypeVar

import msgspec

T = TypeVar("T")

_PIECE = 1 << 20
MAX_LINE = 64 << 20  # An agent's record of one pasted image can take several megabytes.


class NotJson(OSError):
    """A line was cut short, or never was JSON."""


def records(given: Iterable[bytes], shape: type[T], path: str) -> Iterator[T]:
    """Decode these lines of a log. Its last one is left out while it is still being written."""
    for line in given:
        try:
            yield decoded(line, shape, path)
        except NotJson:
            if not _is_being_written(line, path):
                raise


def decoded(text: bytes | msgspec.Raw, shape: type[T], path: str) -> T:
    """One JSON value from the file at `path`. An error names a key, but never quotes a value."""
    try:
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.ValidationError:
            raise
        except ValueError:  # JavaScript leaves half of a surrogate pair where it cuts a text.
            mended = json.dumps(json.loads(bytes(text)), ensure_ascii=False)
            return msgspec.json.decode(mended.encode(errors="replace"), type=shape)
    except msgspec.ValidationError as error:
        raise OSError(f"{path} has a shape that paneproof does not know{_at(error)}") from None
    except (ValueError, RecursionError):
        raise NotJson(f"{path} holds something that is not JSON") from None


def forwards(path: str) -> Iterator[bytes]:
    """Each line, from the first on, with its line end if it has one."""
    with _opened(path) as file:
        while line := file.readline(MAX_LINE):
            yield _checked(line, path)


def containing(path: str, *words: bytes) -> Iterator[bytes]:
    """Each line that holds any of the words, from the first on."""
    with _opened(path) as file:
        while piece := file.read(_PIECE):
            piece += _checked(file.readline(MAX_LINE), path)
            starts = set()
            for word in words:
                at = piece.find(word)
                while at >= 0:
                    starts.add(piece.rfind(b"\n", 0, at) + 1)
                    at = piece.find(word, max(at + 1, _line_end(piece, at)))
            yield from (piece[start : _line_end(piece, start)] for start in sorted(starts))


def backwards(path: str) -> Iterator[bytes]:
    """Each line that is not empty, from the last on."""
    with _opened(path) as file:
        end, rest, size = file.seek(0, os.SEEK_END), b"", 1 << 16
        while end:
            start = file.seek(max(0, end - max(size, len(rest))))
            rest, *whole = (file.read(end - start) + _checked(rest, path)).split(b"\n")
            yield from filter(None, reversed(whole))
            end = start
        if rest:
            yield rest


def _at(error: msgspec.ValidationError) -> str:
    """Where the shape differs, as a path of keys."""
    place = re.search(r" - at `\$\.?([\w.\[\]]*)`\Z", str(error))
    key = re.match(r"Object (?:missing required|contains unknown) field `(\w{1,40})`", str(error))
    names = ".".join(each[1] for each in (place, key) if each and each[1])
    return f", at {names}" if names else ""


def _is_being_written(line: bytes, path: str) -> bool:
    """Whether the log ends in this start of an object, with no line end."""
    with _opened(path) as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - len(line)))
        return line.startswith(b"{") and log.read() == line


def _line_end(piece: bytes, at: int) -> int:
    end = piece.find(b"\n", at)
    return len(piece) if end < 0 else end


def _checked(line: bytes, path: str) -> bytes:
    if len(line) >= MAX_LINE:
        raise OSError(f"{path} has a line of over {MAX_LINE >> 20} MiB")
    return line


def _opened(path: str) -> BinaryIO:
    if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a FIFO would wait for a writer.
        raise OSError(f"{path} is not a regular file")
    return open(path, "rb", buffering=1 << 16)
