"""Finds what an agent said on its screen, to quote it in an error or in `status`."""

import re

from paneproof.agents.codex_failure import Failure, read_failure
from paneproof.screen.launch_line import find_launch
from paneproof.screen.safe import quoted

_MAX_ROWS, _MAX_LENGTH = 12, 600
_ERROR = r"(?i).{0,80}(error|not found|unknown command|couldn't start)"
_CONTINUES = r"\s|\d+ \||Caused by"
_FAILED_TURN = r"(?:■|\s*⎿\s+(?=.*Error))\s*(.+)"


def exit_message(kind: str, screen: str) -> str | None:
    """The agent's own first error, whole and in quotes. A prompt hook's error would come later."""
    if isinstance(failure := read_failure(screen), Failure):
        return _quote(screen[failure.error : failure.error_end].split("\n"))
    launch = find_launch(screen, kind)
    rows = screen[launch.end if launch else 0 :].rstrip().split("\n")[1 if launch else 0 :]
    start = next((index for index, row in enumerate(rows) if re.match(_ERROR, row)), None)
    if start is None:
        return None
    said = [rows[start]]
    for row in filter(str.strip, rows[start + 1 : -1]):  # The last row is the shell's prompt.
        if not (said[-1].rstrip().endswith(":") or re.match(_CONTINUES, row)):
            break
        said.append(row)
    return _quote(said)


def last_error(rows: tuple[str, ...]) -> str | None:
    """The error with which a live agent's latest turn ended, from the rows above its composer."""
    for index in reversed(range(len(rows))):
        if match := re.match(_FAILED_TURN, rows[index]):
            rest = "\n".join(rows[index + 1 :]).partition("\n\n")[0].split("\n")
            return _quote([match[1], *(row for row in rest if not row.startswith("──"))])
        if rows[index].startswith(("› ", "❯ ")):  # A later prompt has made any error old.
            break
    return None


def dialog_question(screen: str) -> str | None:
    """What a dialog asks, in quotes: its question, or else the heading above its choices."""
    rows = [row.strip(" │┃") for row in screen.split("\n")[-60:]]
    if asked := next((match for row in rows if (match := re.match(r"[A-Z][^?]*\w\?", row))), None):
        return quoted(asked[0])
    blocks = "\n".join(rows).strip().split("\n\n")
    before = next((i for i, block in enumerate(blocks) if re.match(r"[›❯>] ?\d", block)), None)
    return quoted(blocks[max(0, before - 2)].partition("\n")[0]) if before else None


def _quote(rows: list[str]) -> str:
    return quoted(" ".join(" ".join(rows[:_MAX_ROWS]).split()), _MAX_LENGTH)
