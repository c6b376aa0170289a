"""Finds what an agent said on its screen, to quote it in an error or in `status`."""

import re

from paneproof import agents
from paneproof.core.text import quoted
from paneproof.screen.launch_line import find_launch

_MAX_ROWS, _MAX_LENGTH = 12, 600
_DIALOG_ROWS = 60
# A warning can speak of an error, and so can a transcript that the agent has left on the screen.
_ERROR = r"(?i)(?!warning|[›❯•■⏺●] |  ).{0,80}(error|not found|unknown command|couldn't start)"
# With --no-alt-screen, a Codex that fails to start prints its error over its composer.
_OVER_THE_COMPOSER = r"^› (?=Error: \w+/\w+ failed)"
_CONTINUES = r"\s\s|\s?\d+ \||Caused by|in `"
_FAILED_TURN = r"(?:■(?! Conversation interrupted)|\s*⎿\s+(?=.*Error))\s*(.+)"
_CHOICE = r"(?m)^(?:[›❯>] ?)?1\. "
# The last paragraph of the transcript, or the rule on top of a dialog.
_ABOVE_A_DIALOG = r"(?m)^(?:[›❯•■⏺●▸] |Worked for ).*(?:\n.+)*|^──.*"
_QUESTION = r"(?m)^(?!\w+: )[A-Z](?:[^?\n]|\n(?=[a-z]))*\?(?!\S)"


def exit_message(kind: str, screen: str) -> str | None:
    """The agent's own first error, whole and in quotes. A prompt hook's error would come later."""
    from paneproof.agents.codex.failure import Failure, read_failure  # Only a failure loads it.

    if isinstance(failure := read_failure(screen), Failure):
        return _quote(screen[failure.error : failure.error_end].split("\n"))
    banner = agents.prover(kind).composer.banner if agents.is_provable(kind) else None
    launch = find_launch(screen, kind, banner)
    rows = screen[launch.end if launch else 0 :].rstrip().split("\n")[1 if launch else 0 :]
    rows = [re.sub(_OVER_THE_COMPOSER, "", row) for row in rows]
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
    text = "\n".join(row.strip(" │┃") for row in screen.rstrip().split("\n")[-_DIALOG_ROWS:])
    choices = [match.start() for match in re.finditer(_CHOICE, text)]
    # A list with no numbers has the prompt's own sign for its cursor.
    end = choices[-1] if choices else max(text.rfind("\n❯ "), 0) or len(text)
    dialog = re.split(_ABOVE_A_DIALOG, text[:end])[-1]
    if questions := re.findall(_QUESTION, dialog):
        return _quote([questions[-1]])
    # A paragraph may stand between the heading and the choices.
    blocks = re.split(r"\n{2,}", dialog.strip())[-2:] if choices else []
    return next((quoted(each.partition("\n")[0]) for each in blocks if each[:1].isupper()), None)


def _quote(rows: list[str]) -> str:
    whole = re.sub(r"(?<=\w/)\n(?=\w)", "", "\n".join(rows[:_MAX_ROWS]))  # An address can wrap.
    return quoted(" ".join(whole.split()), _MAX_LENGTH)
