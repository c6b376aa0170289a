"""Makes text from a pane, a file or another program safe to show."""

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
