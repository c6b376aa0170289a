"""The key names of `pane.send_keys`, and what a terminal sends for each."""

import re

from ..wire import CallFailed

_NAMED = {
    "enter": "\r",
    "esc": "\x1b",
    "escape": "\x1b",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "backspace": "\x7f",
    "space": " ",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
}


def encode(key: str) -> str:
    name = key.lower()
    if len(key) == 1:
        return key
    if name in _NAMED:
        return _NAMED[name]
    if re.fullmatch(r"ctrl\+[a-z]", name):
        return chr(ord(name[-1]) & 0x1F)
    raise CallFailed("invalid_key", f"unsupported key {key}")
