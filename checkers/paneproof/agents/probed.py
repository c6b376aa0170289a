"""What `apply` and `measure` must know of an agent: how to choose its tier, and its usage view."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from paneproof.agents.composer import Composer
from paneproof.core.model import Json, Pane

_MAX_ROW = 1000  # wider than any terminal; it bounds the work that a pattern can do
BAR = "█░▒▓▏▎▍▌▋▊▉"
NUMBER = r"(\d{1,9}(?:\.\d{1,9})?)"


class UsageError(ValueError):
    """The view shows no limit, or one that cannot be read."""


class NoLimits(UsageError):
    """The view says that it has no limits to show, so waiting would not help."""


class Usage(NamedTuple):
    windows: dict[str, Json]  # by the label that the view gives each
    credits: float | None = None
    plan: str | None = None

    @property
    def headroom(self) -> float:
        """The percentage that is left of the tightest window."""
        return float(min(each["remaining_pct"] for each in self.windows.values()))


def used_window(used: float, resets: str | None = None) -> Json:
    """A window of which this percentage is used."""
    if not 0 <= used <= 100:
        raise UsageError(f"The usage view shows {used:g}% used, which is no percentage.")
    return {"used_pct": round(used, 6), "remaining_pct": round(100 - used, 6), "resets": resets}


class Probed:
    """One kind of agent that can be probed."""

    kind: ClassVar[str]
    composer: ClassVar[Composer]
    starter: ClassVar[Json]  # its worker kind in a starter config, less what its markers give
    probe_env: ClassVar[Mapping[str, str]] = {}
    # How a word of its command line starts if it sets the model or the effort.
    sets_tier: ClassVar[str] = r"--model|--effort|--reasoning-effort"
    marks_notices_as_replies: ClassVar[bool] = False
    bypass_flag: ClassVar[str]  # the one that skips its permission dialogs

    def tier_arguments(self, model: str, effort: str | None) -> list[str]:
        raise NotImplementedError

    def keeps_tier(self, arguments: Sequence[str], ours: Sequence[str]) -> bool:
        """Whether `arguments` are ours, with nothing around them that bears on the tier.

        An alias or a shell function can put words before them and after them.
        """
        given, wanted = list(arguments), list(ours)
        for start in range(len(given) - len(wanted) + 1):
            if given[start : start + len(wanted)] == wanted:
                added = given[:start] + given[start + len(wanted) :]
                return not any(re.match(self.sets_tier, word) for word in added)
        return False

    def title_names_a_conversation(self, pane: Pane) -> bool:
        return False

    def opens_limits(self, text: str) -> bool:
        """Whether its usage view has answered, with or without limits, whatever the plan."""
        return False

    def read_limits(self, rows: list[str]) -> Usage:
        """The limits in the stripped rows of its usage view. Raises `UsageError`."""
        raise NotImplementedError

    def read_usage(self, text: str) -> Usage:
        """Parse its usage view. Raises `UsageError`."""
        usage = self.read_limits([row.strip()[:_MAX_ROW] for row in text.split("\n")])
        if not usage.windows:
            raise UsageError(f"The {self.kind} usage view shows no limit.")
        return usage
