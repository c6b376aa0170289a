"""How Claude Code is probed, and how its usage view is read."""

import re
from itertools import takewhile
from typing import ClassVar

from paneproof.agents.claude.composer import COMPOSER
from paneproof.agents.claude.resume import BYPASS
from paneproof.agents.probed import BAR, NUMBER, NoLimits, Probed, Usage, UsageError, used_window
from paneproof.core.model import Json
from paneproof.core.text import quoted

_HEADING = r"Current (?:session|week)\b"
_WINDOW = rf"(Current session|Current week \(.+?\))(?: · Resets (.+?))? (-?){NUMBER}% used"
_WINDOW_ROWS = 8  # A narrow pane wraps a window's heading and its bar.
_COST = r"Estimated cost:"
_TABS = r"Settings +Status +Config"
_FAILURE = (
    r"Couldn't load usage data.*"
    r"|(?s:(?:The\s+usage\s+page\s+is|Claude\s+is\s+temporarily\s+limiting)\s[^.]{0,200})"
)


class _Probed(Probed):
    kind = "claude"
    composer = COMPOSER
    starter: ClassVar[Json] = {
        "usage_marker": "Current week",
        "clear_prompt": "/clear",
        "tier": {"model": "claude-haiku-4-5"},
    }
    # It would otherwise draw a predicted prompt in its composer.
    probe_env: ClassVar = {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    marks_notices_as_replies = True
    bypass_flag = BYPASS

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        return ["--model", model, *(["--effort", effort] if effort else [])]

    def opens_limits(self, text: str) -> bool:
        """Every plan shows a window or the session's cost, and no one window is on every plan."""
        return re.search(rf"(?m)^ *(?:{_HEADING}|{_COST})", text) is not None

    def read_limits(self, rows: list[str]) -> Usage:
        """Raises `NoLimits` if waiting would not help, and otherwise `UsageError`."""
        rows = [text for row in rows if (text := row.lstrip(BAR + " "))]
        # Inline, an earlier drawing of the view can stand above the present one.
        tabs = [index for index, row in enumerate(rows) if re.match(_TABS, row)]
        view = rows[max(tabs, default=0) :]
        text = "\n".join(view)
        if "Loading usage data" in text:
            raise UsageError("Claude Code is still loading its limits.")
        starts = [index for index, row in enumerate(view) if re.match(_HEADING, row)]
        if not starts:
            _refuse_a_finished_view(text, has_plan=any(" · Claude " in row for row in rows))
        elif tabs and view[-1].endswith(("% used", ")")):
            raise UsageError("The pane is too short to show the last of Claude Code's limits.")
        return Usage(dict(_read_window(view[start : start + _WINDOW_ROWS]) for start in starts))


def _refuse_a_finished_view(text: str, has_plan: bool) -> None:
    if failure := re.search(_FAILURE, text):
        raise NoLimits(f"Claude Code says {quoted(' '.join(failure[0].split()))}.")
    if not has_plan and re.search(rf"(?s){_COST}.*esc to close", text):
        raise NoLimits("Claude Code is billed by API usage, so it has no limits to read.")


def _read_window(rows: list[str]) -> tuple[str, Json]:
    own = [rows[0], *takewhile(lambda row: not re.match(_HEADING, row), rows[1:])]
    end = next((index + 1 for index, row in enumerate(own) if row.endswith("% used")), 0)
    if not (window := re.fullmatch(_WINDOW, " ".join(own[:end]))):
        raise UsageError(f"Claude Code shows {quoted(rows[0])} with no figure that can be read.")
    below = re.match(r"Resets (.+)", "".join(own[end : end + 1]))
    resets = window[2] or (below[1] if below else None)
    return window[1], used_window(float(window[3] + window[4]), resets)


PROBED = _Probed()
