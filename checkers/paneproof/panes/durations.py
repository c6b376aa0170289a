"""Lengths of time as people write them: 0s, 90m, 2h, 3d."""

import re

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def seconds_in(text: str) -> float | None:
    """None if the text is no such length."""
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([dhms])", text.strip())
    return float(match[1]) * _UNITS[match[2]] if match else None


def spelled(seconds: float) -> str:
    """Rounded down, in the largest unit that gives at least 2, unless a larger one is exact."""
    for unit, size in _UNITS.items():
        if seconds >= 2 * size or (seconds >= size and seconds % size == 0):
            return f"{int(seconds // size)}{unit}"
    return f"{int(seconds)}s"
