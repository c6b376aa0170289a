"""The limits that an agent's usage view shows, and the pieces that their parsers share."""

from typing import NamedTuple

from paneproof.core.model import Json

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
