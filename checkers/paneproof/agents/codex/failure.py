"""Finds the parts of the screen that Codex leaves when it dies while starting.

    <launch line>
    Unsent draft:
    <hashed text> Launch metadata: model=M, effort=E, prompt_hash=H. <ending>
    Error: account/read failed: <cause>
    <shell prompt>

A terminal may break a row anywhere, so the parts are found in the flat text.
"""

import hashlib
import re
from enum import Enum
from typing import NamedTuple

from paneproof.screen.flat import Flat, flat, without_clock

FLAT_HEADING = flat("Unsent draft:")
# With --no-alt-screen the heading lands on the composer's rule.
_HEADING = re.compile(f"{FLAT_HEADING}─*")
_METADATA = re.compile(
    r"Launchmetadata:model=(?P<model>[^,]{0,200}),effort=(?P<effort>[^,]{0,200}),"
    r"prompt_hash=(?P<prompt_hash>[0-9a-f]{64})\."
)
# Codex opens its database before it can hold any conversation.
_LOCKED = flat("Codex couldn't start because another Codex process is using its local data")
_AFTER_DRAFT = re.compile(f"Error:|{_LOCKED}|{FLAT_HEADING}")
_ERROR = re.compile(f"Error:account/readfailed(?:duringTUIbootstrap)?:|{_LOCKED}")
_OTHER_ERROR = re.compile(r"Error:(\w+/\w+?)failed")
_CODE = re.compile(r"\(code-?\d+\)")
_LOCKED_DETAILS = r".*(?:\n(?:Quit any other|Technical details:|  \w+:|ERROR:).*)*"
_BACKTRACE = re.compile(r"\s*Stack backtrace:(?:\n +(?:\d+:|at) .*)*")


class Lack(Enum):
    """What keeps a text from being a whole bootstrap failure."""

    HEADING = "heading"
    METADATA = "metadata"
    ERROR = "error"


class Incomplete(NamedTuple):
    """A text that is not a whole failure."""

    lack: Lack
    other_method: str | None  # such as thread/start, if Codex reports that one failed


class Failure(NamedTuple):
    """Offsets are into `screen.text`."""

    screen: Flat
    heading: int
    draft: int
    metadata: re.Match[str]
    error: int
    cause: int

    @property
    def hashed_text(self) -> str:
        text = self.screen.text[self.draft : self.screen.start(self.metadata.start())]
        rows = text.split("\n")
        # Codex puts no blank after its heading, so one there shows that the rows were padded.
        return "\n".join(row.rstrip(" ") for row in rows) if rows[0].isspace() else text

    @property
    def ending(self) -> str:
        return self.screen.text[self.screen.end(self.metadata.end()) : self.error]

    @property
    def is_locked_out(self) -> bool:
        """Whether the error is that of a locked database, and not of account/read."""
        return flat(self.screen.text[self.error : self.cause]) == _LOCKED

    @property
    def error_end(self) -> int:
        """After the error's code if it has one, else after its line; then after a backtrace."""
        rest = Flat(self.screen.text[self.cause :])
        if self.is_locked_out and (details := re.match(_LOCKED_DETAILS, rest.text)):
            return self.cause + details.end()
        code = _CODE.search(rest.flat)
        end = rest.end(code.end()) if code else len(rest.text.partition("\n")[0])
        backtrace = _BACKTRACE.match(rest.text, end)
        return self.cause + (backtrace.end() if backtrace else end)

    @property
    def digest(self) -> str:
        """The SHA-256 of the content from the heading on, whatever its layout or clock."""
        text, end = self.screen.text, self.error_end
        content = flat(text[self.heading : end]) + without_clock(text[end:])
        return hashlib.sha256(content.encode()).hexdigest()


def read_failure(text: str) -> Failure | Incomplete:
    """Take the first heading, so that a second failure counts as use of the shell."""
    screen = Flat(text)
    heading = _HEADING.search(screen.flat)
    metadata = heading and _METADATA.search(screen.flat, heading.end())
    after = metadata and _AFTER_DRAFT.search(screen.flat, metadata.end())
    error = after and _ERROR.match(screen.flat, after.start())
    if heading and metadata and error:
        start, end = screen.start, screen.end
        offsets = start(heading.start()), end(heading.end())
        return Failure(screen, *offsets, metadata, start(error.start()), end(error.end()))
    lack = Lack.ERROR if metadata else Lack.METADATA if heading else Lack.HEADING
    methods = [method for method in _OTHER_ERROR.findall(screen.flat) if method != "account/read"]
    return Incomplete(lack, methods[-1] if methods else None)
