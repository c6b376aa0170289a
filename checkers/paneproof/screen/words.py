"""The words of a line, and where among them a prompt could end and input could start."""

import re
from typing import NamedTuple

from paneproof.screen.launch_line import SIGILS
from paneproof.screen.styles import PLAIN, Line, Style

NAME = re.compile(r"[A-Za-z][\w.+-]*")
# Some prompts end with no space, so a word also ends where input could follow a sigil or a sign.
# The lines of a frame are no such signs, and input does not start with a closing bracket.
_WORD = re.compile(r"\S*?(?:[$#%>](?=[A-Za-z.])|[^\w\s!-~─-╿](?=[!-~])(?![)\]}|])|\S(?!\S))")
_COMMAND = re.compile(r"[\w./~+-]+([|;&<>=].*)?|['\"].*")
# An arrow, a percentage and angle brackets only seem to end in a sigil.
_NO_SIGIL = re.compile(r"[-=]>|\W*\d+%|.*<.*>")
_LETTERS_AS_SIGNS = "λΞᐅ"

# What the highlighters of fish and zsh do by default, in the terminal's own sixteen colours.
_FISH_ERROR = Style("5;9")
_ERRORS = {_FISH_ERROR, Style("5;9", bold=True), Style("5;1", bold=True)}
_COLOURS_OF_NO_COMMAND = {"", "5;5", "5;6", "5;13", "5;14"}  # none, magenta and cyan
_COLOURS_OF_NO_TYPED_SIGN = {"5;2", "5;4", "5;5", "5;10", "5;12", "5;13"}  # green, blue and magenta


class Word(NamedTuple):
    """A word of a prompt or of its input, with the style of each character."""

    text: str
    styles: list[Style]
    style_before: Style | None  # None at the start of a line, unless that is indented

    @property
    def is_plain(self) -> bool:
        return set(self.styles) == {PLAIN}

    @property
    def is_sigil(self) -> bool:
        return self.text.endswith(SIGILS) and not _NO_SIGIL.fullmatch(self.text)

    @property
    def ends_in_sign(self) -> bool:
        return self.text.endswith(SIGILS) or not is_typeable(self.text[-1])

    @property
    def may_end_prompt(self) -> bool:
        """A prompt ends in a sign, or in a styled part, which plain punctuation may follow."""
        is_punctuated = not self.text[-1].isalnum() and not self.is_plain
        return self.ends_in_sign or self.styles[-1] != PLAIN or is_punctuated


def is_typeable(character: str) -> bool:
    """Whether a keyboard has it, unlike `❯` or a font's icon."""
    return character.isascii() or (character.isalnum() and character not in _LETTERS_AS_SIGNS)


def words_of(line: Line) -> list[Word]:
    """Split a line wherever a prompt could end."""
    text, styles = line
    margin = int(text.startswith(" "))  # One space before a prompt is no indentation.
    spans = (word.span() for word in _WORD.finditer(text))
    return [
        Word(text[start:end], styles[start:end], styles[start - 1] if start > margin else None)
        for start, end in spans
    ]


def input_starts(line: Line) -> list[int]:
    """The index of each word that may be the first of the input. The line must hold a word."""
    words, starts = words_of(line), []
    last = words[-1]
    is_closed = _closes_prompt(last)
    styles_from_here: set[Style] = set()
    for index, word in reversed(list(enumerate(words))):
        styles_from_here.update(word.styles)
        if word.style_before is None or not is_typeable(word.text[0]):
            continue
        before = words[index - 1]
        follows_sigil = index > 0 and before.is_sigil
        follows_prompt = index == 0 or before.may_end_prompt
        is_plain = follows_prompt and styles_from_here == {PLAIN}
        if is_closed and not follows_sigil:
            found = word.styles[0] == _FISH_ERROR or (is_plain and word is not last)
        else:
            # A prompt may leave its last style on, and then the input has it too.
            has_style_left_on = follows_prompt and styles_from_here == {line.styles[-1]}
            # fish 4 leaves a command plain, and colours its arguments.
            may_be_first = follows_prompt or (not last.is_plain and not before.text[-1].isalnum())
            is_command = may_be_first and word.is_plain and bool(_COMMAND.fullmatch(word.text))
            found = is_plain or has_style_left_on or is_command or _is_highlighted(word)
        if found or (follows_sigil and not is_closed):
            starts.append(index)
    return starts[::-1]


def shows_input(line: Line) -> bool:
    """Whether the line is a prompt with input, and cannot be a longer prompt."""
    if not (words := words_of(line)):
        return False
    ends = [words[start - 1] for start in input_starts(line) if start]
    if words[-1].may_end_prompt:
        return any(end.is_sigil for end in ends)
    # A greeting may have one word in colour, but it starts plain and has no sign.
    return any(end.ends_in_sign or not words[0].is_plain for end in ends)


def first_word(line: Line) -> str:
    """The first word or sign of a line. Each number becomes 0, since a prompt's numbers change."""
    return re.sub(r"\d+", "0", re.findall(r"^\s*(?:\w+|\S)", line.text)[0])


def start_alike(one: Line, other: Line) -> bool:
    """Whether two lines have the same first word, and it has a style in both or in neither."""
    if first_word(one) != first_word(other):
        return False
    indent = len(one.text) - len(one.text.lstrip())
    return (one.styles[indent] == PLAIN) == (other.styles[indent] == PLAIN)


def _closes_prompt(word: Word) -> bool:
    """Whether the word ends in a way that input hardly ever does: `❯`, `(main)>` or a blue `$`."""
    if word.text[-1] not in "$#%>":
        return word.ends_in_sign
    if word.text.strip("$#%>"):
        if word.is_plain:
            return bool(re.fullmatch(r"(\(\w.*\)|\[\w.*\])[$#%>]", word.text))
        is_ornate = len(set(word.styles)) > 1 or not word.text[0].isalnum()
        return is_ornate and word.styles[-1] != _FISH_ERROR
    return (
        word.styles[0].colour in _COLOURS_OF_NO_TYPED_SIGN and word.styles[0] != word.style_before
    )


def _is_highlighted(word: Word) -> bool:
    """Whether a highlighter could have drawn it as the first word of a command."""
    style = word.styles[0]
    if style in _ERRORS or (word.text.startswith("#") and style != PLAIN):
        return True
    is_unadorned = style == Style(style.colour) and style.colour not in _COLOURS_OF_NO_COMMAND
    return is_unadorned and bool(_COMMAND.fullmatch(word.text))
