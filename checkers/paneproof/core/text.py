"""Text for people: a stranger's words made safe to show, and lengths of time."""

import re

_SECRET = r"""(?ix)
      \b(?:sk|pk|xai|ghp|gho|ghs|github_pat|glpat|xox[a-z])[-_][\w-]{12,}
    | \bAKIA[A-Z0-9]{16}
    | \beyJ[\w-]{8,}(?:\.[\w-]*){1,2}
    | (?<=bearer\ )[\w.~+/=-]{8,}
    | (?<=://)[^\s/:@]{1,200}:[^\s/@]{1,200}(?=@)
    | (?P<name>(?:token|secret|passw(?:or)?d|api[-_]?key|access[-_]?key)["']?\ ?[=:]\ ?)
      (?!\[redacted\])\S+
    | (?P<flag>--(?:token|secret|password|api-key)\ )(?!\[redacted\])\S+
"""


def redacted(text: str) -> str:
    """Replace whatever is shaped like a credential."""
    return re.sub(_SECRET, lambda m: f"{m['name'] or m['flag'] or ''}[redacted]", text)


def inert(text: str) -> str:
    """Spell out every character that could move the cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(value: object, limit: int = 120) -> str:
    """A value for use inside a message: one short line, in quotes."""
    text = redacted(str(value)[: 4 * limit])
    return f'"{inert(text[:limit])}{"…" if len(text) > limit else ""}"'


_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def seconds_in(text: str) -> float | None:
    """A length of time such as 0, 90m, 2H or 1h30m. None if the text is no such length."""
    part, text = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([dhms]) ?", text.strip().lower()
    if text != "0" and not re.fullmatch(f"(?:{part}){{1,4}}", text):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))


def spelled(seconds: float) -> str:
    """Rounded down, in the largest unit that gives at least 2, unless a larger one is exact."""
    for unit, size in _UNITS.items():
        if seconds >= 2 * size or (seconds >= size and seconds % size == 0):
            return f"{int(seconds // size)}{unit}"
    return f"{int(seconds)}s"


def counted(number: int, noun: str) -> str:
    """Such as "1 pane" and "2 panes"."""
    return f"{number} {noun}{'s' * (number != 1)}"
