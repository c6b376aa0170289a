"""The one tokenizer of terminal escapes. What it does not know, it refuses by name."""

import re
from collections.abc import Iterator

from paneproof.screen.flat import flat, without_clock

_PROMPT_ROWS = 4  # A prompt, or an agent's footer, lies in so many last rows.
_TOKEN = re.compile(
    r"""
      \x1b\[ (?P<sgr>[0-9;:]*) m                    # style, 24-bit and colon forms too
    | \x1b\[ [0-?]* [ -/]* [@-~]                    # any other control sequence
    | \x1b\] [^\x07\x1b\r\n]* (?:\x07|\x1b\\)       # a title or link, on one line
    | \x1b [()*+] [0-9A-Z]                          # character set
    | [\x0e\x0f]                                    # SO and SI, around tmux's line drawing
    | [\x80-\x9f]                                   # C1, which tmux can keep as an unseen character
    | (?P<other>[\x00-\x08\x0b\x0c\x10-\x1f\x7f])
    """,
    re.VERBOSE,
)
_NAMES = {
    "\x1b]": "an unterminated title or link (OSC)",
    "\x1b[": "an unterminated control sequence (CSI)",
    "\x1bP": "a device control string (DCS)",
    "\x1b_": "an application command (APC)",
    "\x08": "a backspace",
    "\x00": "a NUL byte",
}


class UnknownEscape(ValueError):
    """The text holds a control code whose effect on the screen we cannot tell."""

    def __init__(self, text: str, offset: int) -> None:
        code = text[offset : offset + (2 if text[offset] == "\x1b" else 1)]
        super().__init__(_NAMES.get(code, f"the control code {code!a}"))
        self.line = text.count("\n", 0, offset) + 1


def tokens(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each run of visible text, with the SGR parameters that follow it, if any."""
    # A lone CR becomes a line end, so that what it would overwrite stays in view.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = 0
    for match in _TOKEN.finditer(text):
        if match["other"]:
            raise UnknownEscape(text, match.start())
        yield text[start : match.start()], match["sgr"]
        start = match.end()
    yield text[start:], None


def strip(text: str) -> str:
    """The visible text, with LF line ends."""
    return "".join(run for run, _ in tokens(text))


def without_escapes(screen: str) -> str:
    """As `strip`, but a control code that we do not know is left out. Never use it for a proof."""
    return _TOKEN.sub("", screen).replace("\r\n", "\n")


def content_of(screen: str) -> str:
    """What stays of a screen when its styles, its layout and its prompt's clock change."""
    rows = [row for row in without_escapes(screen).split("\n") if row.strip()]
    return flat("".join(rows[:-_PROMPT_ROWS])) + without_clock("\n".join(rows[-_PROMPT_ROWS:]))
