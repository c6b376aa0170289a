"""Tells whether anything is typed at a shell's prompt.

Prompts vary without end, so there is no list of themes. Instead the last line is tried at each
space: could a prompt end here, and could the rest be input? The line is empty only if it can be
read in no such way, ends as prompts do, and does not continue an earlier command.
"""

import re
from enum import Enum
from itertools import takewhile

from paneproof.core.model import Cursor
from paneproof.screen.escapes import UnknownEscape
from paneproof.screen.input_row import find_input_row
from paneproof.screen.launch_line import SIGILS, LaunchLine, is_wrapped, likeness
from paneproof.screen.styles import PLAIN, Line
from paneproof.screen.words import (
    NAME,
    first_word,
    input_starts,
    is_typeable,
    shows_input,
    start_alike,
    words_of,
)

_KEY_CODE = re.compile(r"\[[A-D](?![\w\]])|;\d+[~A-Z]")
# An option, an address, a pipe or the code of a key.
_COMMAND_SYNTAX = re.compile(rf" --?[A-Za-z]|://|[a-z]\|[a-z]|{_KEY_CODE.pattern}")
# What a failed agent adds to a prompt: its exit status, the time that it took, or a sign.
_STATUS = re.compile(r"[\[(]?(1|(\d+m?s)+)[\])]?|[^\w!-~]+")
# Input that no style sets apart: a sigil out of place, or a command that ends in one.
_UNSTYLED_INPUT = re.compile(
    r"([$#%>][$#%]|[(\[][$#%>]) *$|^([^@]*[ (])?[a-z]+ [$#%] +$|[a-z] >>? +$"
)
_MAIN_PROMPT = re.compile(r"([$%]|\S#|[@~/].*[#>])$")  # No continuation prompt is like this.
_CONTINUATION_PROMPT = re.compile(r"[a-z ]*>")  # `>`, `heredoc>`, `for quote>` and so on
_OPEN_IN_ZSH = re.compile(r"\b([bd]?quote|heredocd?|cmd(and|or|subst)|subsh|cursh)\W{0,3}>$")
_ASKS_FOR_INPUT = re.compile(r"(^|[;&|] ?)(\w+=\S* )*(read|vared)\b")
_CLOSED_PART = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\])*"|`[^`]*`|\([^()]*\)""")
_NEEDS_MORE = re.compile(
    r"""['"`(] | (?<!<)<<(?!<)                  # a quote, a bracket or a heredoc
    | (\\ | && | \{ | (^|\s)\w*\|\|?)$          # a sign that needs more after it
    | (^|;\s)(if|while|until|case|for\s\w+\sin)\s(?!.*\b(fi|done|esac|end)\b)
    """,
    re.VERBOSE,
)
_NEARBY_LINES = 32  # how far above a prompt the command that it continues is looked for


class CommandLine(Enum):
    """What stands after a shell's prompt."""

    EMPTY = "empty"
    TYPED = "typed"
    UNCLEAR = "unclear"


def read_command_line(
    screen: str, cursor: Cursor | None = None, launch: LaunchLine | None = None
) -> CommandLine:
    """Read a screen, with or without styles, whose shell has the terminal and runs nothing."""
    try:
        row = find_input_row(screen, cursor)
    except UnknownEscape:
        row = None
    if row is None:
        return CommandLine.UNCLEAR
    line, above, is_whole = row
    prompt = launch.prompt if launch else ""
    if prompt and above and is_wrapped(prompt, above[-1].text, line.text):
        upper = above.pop()
        line = Line(upper.text + line.text, upper.styles + line.styles)
    answer = (prompt and _by_launch(line, prompt)) or _by_appearance(line, above)
    if answer is CommandLine.EMPTY and (not is_whole or _may_continue(line, above, prompt)):
        return CommandLine.UNCLEAR
    return answer


def _by_launch(line: Line, prompt: str) -> CommandLine | None:
    """Compare the line with the prompt at which the agent was launched. None if that is no help."""
    words, like = words_of(line), likeness(prompt, line.text)
    if not like.is_close:  # The failure changed the prompt, or the theme redrew the launch line.
        lost_its_sigil = prompt.endswith(SIGILS) and len(words) > 1 and words[-1].text.isalpha()
        follows_prompt = any(start > 0 for start in input_starts(line))
        if (lost_its_sigil or follows_prompt) and not words[-1].ends_in_sign:
            return CommandLine.TYPED
        is_bare = words[-1].is_plain and words[-1].text.isascii() and not shows_input(line)
        return CommandLine.UNCLEAR if is_bare and not _COMMAND_SYNTAX.search(line.text) else None
    # Some prompts swap their last word after a failure.
    if rest := line.text[like.end :].split()[0 if like.has_last else 1 :]:
        if like.has_last and prompt.endswith(SIGILS) and any(map(is_typeable, "".join(rest))):
            return CommandLine.TYPED
        if not all(map(_STATUS.fullmatch, rest)):
            return CommandLine.TYPED
        return None if words[-1].ends_in_sign or not words[-1].is_plain else CommandLine.UNCLEAR
    is_alike = like.has_last and likeness(line.text, prompt).share >= 0.5
    same_sigils = all(line.text.count(sigil) == prompt.count(sigil) for sigil in SIGILS)
    new_words = set(line.text.split()) - set(prompt.split())
    if is_alike and same_sigils and not any(map(NAME.fullmatch, new_words)):
        return CommandLine.EMPTY
    return None


def _by_appearance(line: Line, above: list[Line]) -> CommandLine:
    """Judge the line by its signs and styles, and settle a doubt by the earlier prompts."""
    *first, last = words_of(line)
    if shows_input(line) or last.styles[-1].reverse:  # bash and zsh draw a paste in reverse.
        return CommandLine.TYPED
    if not last.may_end_prompt or _KEY_CODE.search(last.text):
        return CommandLine.TYPED if _COMMAND_SYNTAX.search(line.text) else CommandLine.UNCLEAR
    # Nearly every prompt ends in a space, though a saved screen has lost it.
    if not line.text.endswith(" ") and (first or not last.ends_in_sign):
        return CommandLine.UNCLEAR
    is_unstyled = last.styles[-1] == PLAIN and _UNSTYLED_INPUT.search(line.text)
    if (is_unstyled or input_starts(line)) and not _ends_like_earlier_prompts(line, above):
        return CommandLine.UNCLEAR
    return CommandLine.EMPTY


def _ends_like_earlier_prompts(line: Line, above: list[Line]) -> bool:
    """Whether every earlier line that starts as this one does has its last sign too."""
    if re.search(r"(\w|\w >) *$", line.text):
        return False  # An earlier command may have begun with the same words.
    sign = line.text.split()[-1] + " "
    alike = [each for each in [*above, line] if first_word(each) == first_word(line)]
    *earlier, now = (f"{each.text} ".count(sign) for each in alike)
    return bool(earlier) and min(earlier) >= now


def _may_continue(line: Line, above: list[Line], launch_prompt: str) -> bool:
    """Whether the line may belong to an unfinished command, or to one that asks for input."""
    text = line.text.rstrip()
    if above and any(map(_ASKS_FOR_INPUT.search, _possible_commands(above[-1]))):
        return True
    # A highlighter draws all the rows of an open quote in one colour.
    styles = set(line.styles[: len(text) + 1])
    quoted = takewhile(lambda each: {each.styles[-1]} == styles != {PLAIN}, reversed(above))
    if _OPEN_IN_ZSH.search(text) or any(map(_is_unfinished, quoted)):
        return True
    # The lines just above that have this very prompt may be the body of a heredoc.
    body = len(above)
    while body and above[body - 1].text.startswith(text):
        body -= 1
    if _MAIN_PROMPT.search(text):
        return any(map(_is_unfinished, above[body:]))
    *earlier, between = _split_at_prompts_like(line, above[:body])
    # With nothing between them, the line above the body is such a prompt too.
    if any(map(_is_unfinished, above[body if between else max(0, body - 1) :])):
        return True
    is_default = bool(_CONTINUATION_PROMPT.fullmatch(text))
    commands = [each for each in between if _may_be_main_prompt(each, line)]
    if not is_default and (_has_taken_a_command(line, earlier) or _closes_a_frame(line, between)):
        # This seems to be the main prompt, so the rows above it are output.
        return any(_is_unfinished(each) for each in between[-1:] if each in commands)
    # A command of several rows can be pasted, so it need not start in the row just above.
    if any(map(_is_unfinished, [*commands, *between[-1:]])):
        return True
    if text == launch_prompt or not is_typeable(text[-1]):
        return False
    colours = {style.colour for style in line.styles} - {""}
    if len(colours) < 2 and any(map(shows_input, between)):  # Another prompt took the last command.
        return True
    is_plain = words_of(line)[0].is_plain or text == "read>"  # fish colours the second.
    return is_default and is_plain and not earlier


def _split_at_prompts_like(line: Line, above: list[Line]) -> list[list[Line]]:
    """The last few lines before each line that starts as this one does, and then before itself."""
    parts: list[list[Line]] = [[]]
    for each in above:
        if not start_alike(each, line):
            parts[-1].append(each)
        elif parts[-1] or len(parts) == 1:
            parts.append([])
    return [part[-_NEARBY_LINES:] for part in parts]


def _has_taken_a_command(line: Line, lines_before_each: list[list[Line]]) -> bool:
    """Whether such a prompt has stood where no other prompt was, so that it continued nothing."""
    if len(line.text.strip()) == 1 and line.styles[0] == PLAIN and is_typeable(line.text[0]):
        return False  # Output can start with this sign too.
    return any(
        not any(shows_input(each) or _is_unfinished(each) for each in lines)
        for lines in lines_before_each
    )


def _closes_a_frame(line: Line, above: list[Line]) -> bool:
    """Whether the line is the lower row of a framed prompt, whose upper row has no input."""
    is_framed = above and line.text[0] in "╰└" and above[-1].text[0] in "╭┌"
    return bool(is_framed and not shows_input(above[-1]))


def _may_be_main_prompt(line: Line, continuation: Line) -> bool:
    """A main prompt has a sign before its input, and has styles if its continuation has any."""
    words, starts = words_of(line), input_starts(line)
    prompt = words[: starts[-1]] if starts and not line.text.startswith("  ") else []
    has_sign = any(word.is_sigil or not is_typeable(word.text[-1]) for word in prompt)
    return has_sign and (set(continuation.styles) == {PLAIN} or set(line.styles) != {PLAIN})


def _is_unfinished(line: Line) -> bool:
    commands = [] if "^C" in line.text else _possible_commands(line)
    return any(_NEEDS_MORE.search(_without_closed_parts(command)) for command in commands)


def _without_closed_parts(command: str) -> str:
    """Quotes and brackets that are closed become one letter, from the innermost out."""
    while (shorter := _CLOSED_PART.sub("x", command)) != command:
        command = shorter
    return command


def _possible_commands(line: Line) -> list[str]:
    words = [word.text for word in words_of(line)]
    return [" ".join(words[start:]) for start in input_starts(line)]
