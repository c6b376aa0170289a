"""Keeps a closed or full standard stream, or a locale that lacks a sign, from breaking a job."""

import io
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Diagnostics(io.RawIOBase):
    """A trace or an error that cannot be written is dropped, since there is nobody to tell."""

    def fileno(self) -> int:
        return 2

    def isatty(self) -> bool:
        return os.isatty(self.fileno())

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError:
            return memoryview(data).nbytes


def prepare() -> None:
    """Call this before any file is opened. A stream that is closed becomes the null device."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # It takes the lowest free descriptor, which a lock or a socket would get otherwise.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.stderr = io.TextIOWrapper(
        io.BufferedWriter(_Diagnostics()), sys.stderr.encoding, "replace", line_buffering=True
    )


def drop_what_failed() -> None:
    """Python would try to write that output once more as it exits, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
