"""Reads what was typed to start a program, to see whether the shell has more to run after it."""

import re

from paneproof.screen.flat import width

_RECENT_ROWS = 200
_START_OF_A_WORD = r"(?<![\w.-])"
_MORE_TO_RUN = r"(;|&&|\|\|)\s*(?!exit\b)[^\s;]"
_QUOTED = r"""'[^']*'|"[^"]*\""""
_OPTIONS_AND_REDIRECTIONS = r"( +[-\d<>](>&|[^\n;&|])*+)?[ )]*"

# What an agent prints as it exits. All before that belongs to an earlier start.
_FAREWELL = r"(?:Resume this session with|To (?:continue this session|reconnect), run):?\s*.*"
# What can stand before and after an agent's name where that does not start a conversation: in an
# argument, in the path of a folder, in a prompt, or in a command that ends by itself.
_NO_START_BEFORE = r"\b(cd|echo|which|i|install|add|upgrade) [^;&|]*$|(?<!bin)(?<!local)(?<!\.)/$"
_NO_START_AFTER = r" +(--version|--help|-[vVh]\b|update\b|log(in|out)\b|git:|on |[$%❯(])"
_PACKAGE_SCOPE = r"@(openai|anthropic-ai)/$"
_SILENT_COMMANDS = r"\b(cd|export|source) [^;&|]*(;|&&)"
# A further line of a paste. A program's own words start with a capital, a sign or `name:`.
_NEXT_COMMAND = r" *(?!npm (warn|WARN|notice|error|ERR))(\w+=\S* +)*[a-z./~][\w./-]*+( |$)"


def follows_a_shell(text: str, name: str) -> bool:
    """Whether any row starts a shell of this name, and has another command after that."""
    launch = rf"(?<!\| ){_START_OF_A_WORD}({re.escape(name)}|nix-shell|\$SHELL)"
    rows = "\n".join(re.sub(_QUOTED, "", row) for row in text.split("\n"))
    return re.search(launch + _OPTIONS_AND_REDIRECTIONS + _MORE_TO_RUN, rows) is not None


def command_after_agent(above: str, kind: str, columns: int | None) -> str | None:
    """`above` is what the shell showed as it started the agent, in a pane `columns` wide."""
    rows = above.rstrip().split("\n")[-_RECENT_ROWS:]
    # zsh breaks a long line itself, so the terminal does not know that the rows belong together.
    text = "".join(row if width(row) == columns else f"{row}\n" for row in rows)
    text = re.split(_FAREWELL, text)[-1]
    name = rf"{_START_OF_A_WORD}{kind}(?:-code)?(?:@[^\s;&|]+)?(?![^\s;&|)])"  # also as npx has it
    starts = [each for each in re.finditer(name, text) if _may_start_it(each)]
    if not starts:  # An alias did, and any command of the last line may be that one.
        return _rest(text.rstrip().rpartition("\n")[2])
    for each in reversed(starts[-_RECENT_ROWS:]):
        if rest := _rest(_lines_from(each)[0]):
            return rest
    # After another command on the same line, the next row may as well be that command's output.
    is_alone = not _rest(re.sub(_SILENT_COMMANDS, "", _row_before(starts[-1])) + kind)
    following = _lines_from(starts[-1])[1]
    return following.strip() if is_alone and re.match(_NEXT_COMMAND, following) else None


def _may_start_it(name: re.Match[str]) -> bool:
    before = re.sub(_PACKAGE_SCOPE, "", _row_before(name))
    after = name.string[name.end() : name.end() + 80]
    is_path_with_options = before.endswith("/") and re.match(" +-[-a-z]", after)
    is_only_named = re.search(_NO_START_BEFORE, before) and not is_path_with_options
    return not (is_only_named or re.match(_NO_START_AFTER, after))


def _row_before(name: re.Match[str]) -> str:
    """No prompt and command are longer than this."""
    return name.string[max(0, name.start() - 1000) : name.start()].rpartition("\n")[2]


def _lines_from(name: re.Match[str]) -> list[str]:
    """The rest of its line and the next line. Quotes and a backslash can join several rows."""
    rest = name.string[name.end() :].replace("\\\n", " ")
    rest = re.sub(_QUOTED, lambda quoted: quoted[0].replace("\n", " "), rest)
    return f"{rest}\n".split("\n", 2)[:2]


def _rest(line: str) -> str | None:
    """What follows the first command of a line."""
    more = re.search(_MORE_TO_RUN, re.sub(_QUOTED, lambda quoted: "x" * len(quoted[0]), line))
    return line[more.end(1) :].strip() if more else None
