"""Checks the words that a person gives for a record: its reason and its authorization."""

from paneproof.core.errors import PaneproofError
from paneproof.core.model import Json
from paneproof.dispatch.recovery.next_steps import BLANKS, FILL_IN


def checked_reason(given: str) -> str:
    if not (reason := given.strip()) or not reason.isprintable():
        raise PaneproofError("usage_error", "--reason must be one line that is not blank.")
    return reason


def checked_authorization(source: str, quote: str) -> Json:
    words = {"source": source.strip(), "quote": quote.strip()}
    for key, text in words.items():
        if not text or text.encode(errors="replace").decode() != text:
            raise PaneproofError("usage_error", f"--{key} must be UTF-8 text that is not blank.")
        if text in BLANKS.values():
            message = f"--{key} is still the placeholder {text}. {FILL_IN}"
            raise PaneproofError("usage_error", message)
    return words
