"""How `apply` and `measure` start Codex, and how they read the card that it shows for /status."""

import re
from typing import ClassVar

from paneproof.agents.codex.composer import COMPOSER
from paneproof.agents.codex.resume import BYPASS
from paneproof.agents.probed import NUMBER, NoLimits, Probed, Usage, UsageError, used_window
from paneproof.core.model import Json, Pane
from paneproof.core.text import quoted
from paneproof.screen.styles import FRAME

_LIMIT = re.compile(r"((?:\w[^:]* )?limit|Limits):(.*)")
_FIELD = re.compile(r"\w[\w. -]*:( |$)")
_LEFT = re.compile(rf"(?:\[[^\]]*\] *)?{NUMBER}% left")
_PERIOD = re.compile(r"(?i)(\d+[mhd]|hourly|daily|weekly|monthly|annual|(secondary )?usage) limit")
_WRAPPED_LABEL = re.compile(r"(?m)((?:\)|% left)\n[A-Za-z][\w. -]*)\n(?=(?:\S+ )?limit:)")
_WINDOWS_PER_HEADING = 2  # A limit with one window has its name in that window's own label.
_ROWS_PER_VALUE = 6


class _Probed(Probed):
    kind = "codex"
    composer = COMPOSER
    starter: ClassVar[Json] = {
        "usage_marker": "Weekly limit",
        "clear_prompt": "/new",
        "tier": {"model": "gpt-6-sol", "effort": "low"},
    }
    sets_tier = r"-m|--model|--oss|(-c=?|--config=)?model(_reasoning_effort)? ?="
    bypass_flag = BYPASS

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["-m", model, *(["-c", f"model_reasoning_effort={effort}"] if effort else [])]

    def title_names_a_conversation(self, pane: Pane) -> bool:
        # It puts the conversation's name before the folder's, and Ctrl+L leaves it there.
        return " | " in pane.title and pane.title not in pane.folder

    def opens_limits(self, text: str) -> bool:
        return any(_LIMIT.match(row.strip(FRAME + " ")) for row in text.split("\n"))

    def read_limits(self, rows: list[str]) -> Usage:
        return _read_limits(rows)


def _read_limits(rows: list[str]) -> Usage:
    """Read the last card. Raises `UsageError`."""
    text = "\n".join(row.strip(FRAME + " ") for row in rows)
    if re.search(r"(?m)(^| )↓$", text):
        raise UsageError("The pane is too short to show the last of Codex's limits.")
    rows = _WRAPPED_LABEL.sub(r"\1 ", text).split("\n")
    start = max((i for i, row in enumerate(rows) if re.match("Account:|>_ ", row)), default=0)
    windows: dict[str, Json] = {}
    headings: list[str] = []  # one for each window that may yet follow under it
    for index, row in enumerate(rows[start:], start):
        if not (field := _LIMIT.match(row)):
            continue
        label, value = field[1], _value(field[2], rows[index + 1 : index + _ROWS_PER_VALUE])
        is_period = _PERIOD.fullmatch(label)
        if label == "Limits":
            # It says "refresh requested" while it waits for its service.
            error = NoLimits if "not available" in value else UsageError
            raise error(f"Codex shows {quoted(f'Limits: {value}')}.")
        if not (value or is_period):
            headings = [label.removesuffix("limit")] * _WINDOWS_PER_HEADING
            continue
        headings = headings if is_period else []
        name = f"{headings.pop() if headings else ''}{label}"
        if not (left := _LEFT.match(value)):
            raise UsageError(f"Codex shows {quoted(f'{label}: {value}')}, which gives no figure.")
        if name in windows:
            raise UsageError(f"Codex shows two limits called {quoted(name)}.")
        if not windows and not _is_first(rows[:index]):
            raise UsageError("The pane is too short to show the first of Codex's limits.")
        resets = re.match(r" *\(resets ([^()]+)\)", value[left.end() :])
        windows[name] = used_window(100 - float(left[1]), resets[1] if resets else None)
    return Usage(windows)


def _value(first: str, following: list[str]) -> str:
    """In a narrow pane a value drops to the next rows."""
    ends = (i for i, row in enumerate(following) if not row or _FIELD.match(row))
    return " ".join([first, *following[: next(ends, None)]]).strip()


def _is_first(above: list[str]) -> bool:
    """Whether a gap or another field precedes a limit. If not, one may have scrolled away."""
    above = [row for row in above if not row.endswith(" limit:")]  # It may have a heading.
    return above[-1:] == [""] or any(_FIELD.match(row) and not _LIMIT.match(row) for row in above)


PROBED = _Probed()
