"""Searches a long log in pieces, so that memory does not grow with the log. Raises `OSError`."""

import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

_PIECE = 1 << 20
MAX_LINE = 64 << 20  # An agent's record of one pasted image can take several megabytes.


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
                    at = piece.find(word, _line_end(piece, at))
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
    return open(path, "rb")
