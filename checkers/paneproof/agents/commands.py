"""Says what a command line is, so that its words need never be kept."""

import re
import shlex
from collections.abc import Callable, Sequence
from itertools import dropwhile, islice
from posixpath import basename
from typing import NamedTuple

from paneproof import agents
from paneproof.core.model import Command, Role, argv_digest

_SLEEPER = "/paneproof/executor/sleeper_main.py"


class _Options(NamedTuple):
    """Patterns for the options that an interactive shell may have. Any other may name a script."""

    alone: str
    with_a_value: str  # The next word is that value.


# In each shell, -c runs a command. The letters that take a value differ: -C does only in fish.
_POSIX = _Options(r"[-+][abd-np-zA-NPQSU-Z]+|--login|--", r"[-+][abd-np-z]*o")
_PLAIN = _Options(r"-[ilf]+|--(login|interactive|no-?rc)|-(?i:login|nologo|noprofile)", "")
_SHELLS = {
    **dict.fromkeys(("dash", "ksh", "mksh"), _POSIX),
    **dict.fromkeys(("csh", "tcsh", "elvish", "xonsh", "nu", "pwsh"), _PLAIN),
    **dict.fromkeys(
        ("bash", "sh"),
        _Options(
            r"[-+][abd-np-zBCEHPT]+|--?(login|noediting|noprofile|norc|posix|restricted|verbose)|--",
            r"[-+][abd-np-zBCEHPT]*[oO]|--?(rcfile|init-file)",
        ),
    ),
    "zsh": _Options(
        r"[-+][ad-np-zA-Z0-9]+|[-+]-(?!emulate$)[\w-]*", r"[-+][ad-np-zA-Z0-9]*o|--emulate"
    ),
    "fish": _Options(
        r"-[ilNP]+|--(interactive|login|no-config|private|(init-command|features)=(?s:.*))|--",
        r"-[ilNP]*[Cdfop]|--(init-command|debug|debug-output|features|profile|profile-startup)",
    ),
}
# Programs that run one other, and then exit.
_LAUNCHERS = {"caffeinate", "npx", "bunx", "pnpx", "uvx", "time", "timeout", "systemd-inhibit"}
_VERBS = {"npm exec", "uv run", "uv tool", "go run", "dotnet run"}  # So do these commands.
_SETS_UP = {"cd", "export", "unset", "set", "umask", "ulimit"}
_RUNS_MORE = {"eval", "source", ".", "repeat"}  # Each of these can run any number of commands.
# A substitution that only works out a path, as a script does to find its own folder.
_FINDS_A_PATH = r"\$\((dirname|basename|readlink|realpath|pwd|which|command -v)( [^\n;&|()`]*)?\)"
# As in `fish -C 'bash; make'`. No process shows that such a list has not come to its end.
_SHELL_AND_MORE = r"(?<![\w.-])(bash|zsh|fish)(?![\w./-])[^;&|\n]*[;&|\n]"
_MAX_OPTION = 4096  # characters
_ASSIGNMENT = r"(?s)\w+=.*"
_MAX_SCRIPT = 1 << 17  # characters, which is all that Linux allows one argument
_GIT_STATUS = r"(.*/)?gitstatusd(-[\w.-]+)? (.* )?-G v?\d\S*( .*)?"
# Agents that cannot be proved at rest from outside. They are only named.
OTHER_AGENTS = {
    *("aider", "amp", "auggie", "cline", "codebuff", "crush", "cursor-agent", "droid", "gemini"),
    *("goose", "kilocode", "kimi", "kiro-cli", "openhands", "pi", "qwen", "vibe"),
}
# The folders of those that are also started by the path of a script with another name.
_AGENT_FOLDERS = {
    "gemini-cli": "gemini",
    "pi-coding-agent": "pi",
    "qwen-code": "qwen",
    "cursor-agent": "cursor-agent",
    "@sourcegraph/amp": "amp",
}


def read_command(
    argv: Sequence[str], read_script: Callable[[str], str | None] = lambda path: None
) -> Command:
    """`read_script` returns the text of a script that this command line names, if it can."""
    words, sha256 = [word for word in argv if word], argv_digest(argv)
    if not words:
        return Command(sha256)
    # An empty word can be an option's value, so a shell's are not left out.
    if _is_interactive_shell(argv):
        return Command(sha256, Role.SHELL)
    for kind in agents.KINDS:
        if role := agents.get(kind).role_of(words):
            return Command(sha256, role, None if role is Role.LAUNCHER else kind)
    if len(words) == 5 and words[1:3] == ["-I", "-S"] and words[3].endswith(_SLEEPER):
        return Command(sha256, Role.SLEEPER)
    if _is_launcher(words) or _is_shim(words, read_script):
        return Command(sha256, Role.LAUNCHER)
    if "gitstatusd" in words[0] and re.fullmatch(_GIT_STATUS, " ".join(words)[:_MAX_OPTION]):
        return Command(sha256, Role.GIT_STATUS)
    return Command(sha256, agent=_other_agent(words))


def _is_interactive_shell(argv: Sequence[str]) -> bool:
    if _operands_of_a_shell(argv) != []:
        return False
    return not any(re.search(_SHELL_AND_MORE, word[:_MAX_OPTION]) for word in argv[1:])


def _operands_of_a_shell(argv: Sequence[str]) -> list[str] | None:
    """The words from the first one that is no harmless option. None if this is no shell."""
    program, *words = argv
    if _is_interpreter(program) and words and basename(words[0]) == "xonsh":
        program = words.pop(0)
    if not (options := _SHELLS.get(basename(program).lstrip("-"))):
        return None
    at = 0
    while at < len(words):
        if re.fullmatch(options.alone, words[at]):
            if words[at] == "--":
                return words[at + 1 :]
            at += 1
        elif words[at] and re.fullmatch(options.with_a_value, words[at]):
            at += 2
        else:
            break
    return words[at:]


def _is_interpreter(program: str) -> bool:
    return basename(program).lower().startswith(("python", "node", "bun", "deno"))


def _other_agent(argv: Sequence[str]) -> str | None:
    """The name comes from our own table, so no word of the command line is kept."""
    paths = [argv[0]]
    if _is_interpreter(argv[0]) or basename(argv[0]) == "agent":
        paths += islice((word for word in argv[1:] if not word.startswith("-")), 1)
    for path in paths:
        if (name := basename(path).removesuffix(".exe")) in OTHER_AGENTS:
            return name
    is_script = paths[-1].endswith((".js", ".mjs"))
    folders = (name for folder, name in _AGENT_FOLDERS.items() if f"/{folder}/" in paths[-1])
    return next(folders, None) if is_script else None


def _is_launcher(argv: Sequence[str]) -> bool:
    match _operands_of_a_shell(argv):
        case [option, script] if re.fullmatch(r"-[eil]*c[eil]*", option):
            return _runs_one_program(script)
    # npx writes its whole command line into its title.
    program, *verb = " ".join(argv[:2]).split()[:2] or [""]
    return basename(argv[0]) in _LAUNCHERS or " ".join([basename(program), *verb]) in _VERBS


def _is_shim(argv: Sequence[str], read_script: Callable[[str], str | None]) -> bool:
    """Whether this is a shell script, named like an agent, whose last act is its one program."""
    path = "".join((_operands_of_a_shell(argv) or [])[:1])
    if basename(path) not in (*agents.KINDS, *OTHER_AGENTS) or not (text := read_script(path)):
        return False
    if not path.startswith("/") and re.search(r"\bcd\b", text):
        return False  # It has left the folder in which its path held, so this may be another file.
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    script, count = "\n".join(lines).replace("\\\n", ""), 1
    while count:
        script, count = re.subn(_FINDS_A_PATH, "path", script)
    return _runs_one_program(script.replace("\n", " ; "))


def _runs_one_program(script: str) -> bool:
    """Whether a script runs one program. It may set up first, and exit or become a shell after."""
    if len(script) > _MAX_SCRIPT or re.search(r"[\n`]|\$\(", script):
        return False
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in (";", "&&"):
                commands.append([])
            elif word.startswith("#") or (word and not word.strip("();<>|&")):
                return False
            else:
                commands[-1].append(word)
    except ValueError:
        return False
    # Assignments in front of a command do not say what it is.
    commands = [list(dropwhile(re.compile(_ASSIGNMENT).fullmatch, words)) for words in commands]
    commands = list(dropwhile(lambda words: words[0] in _SETS_UP, filter(None, commands)))
    if any(_RUNS_MORE.intersection(_program_of(words)[:1]) for words in commands):
        return False
    if len(commands) == 2:
        last = [word.replace("$SHELL", "sh") for word in _program_of(commands[1])]
        return bool(last) and (last[0] == "exit" or _is_interactive_shell(last))
    return len(commands) == 1


def _program_of(command: Sequence[str]) -> list[str]:
    return list(dropwhile({"exec", "command", "builtin", "time", "!"}.__contains__, command))
