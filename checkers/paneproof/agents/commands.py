"""Says what a command line is, so that its words need never be kept."""

import re
import shlex
from collections.abc import Sequence
from itertools import dropwhile
from posixpath import basename

from paneproof import agents
from paneproof.agents.interim import old
from paneproof.core.model import Command, Role, argv_digest

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh"}
_SHELLS |= {"elvish", "xonsh", "nu", "pwsh"}
_TAKES_A_VALUE = {"--rcfile", "--init-file", "-o", "+o", "-O", "+O", "-C", "--init-command"}
_RUNS_A_COMMAND = r"-[A-Za-z]*c[A-Za-z]*|--command.*"
# Programs that run one other, and then exit.
_LAUNCHERS = {"caffeinate", "npx", "bunx", "pnpx", "time", "timeout", "systemd-inhibit"}
_SETS_UP = {"cd", "export", "unset"}
_RUNS_MORE = {"eval", "source", "."}  # Each of these can run any number of commands.
_MAX_SCRIPT = 1 << 17  # characters, which is all that Linux allows one argument
_GIT_STATUS = r"(.*/)?gitstatusd(-[\w.-]+)? (.* )?-G v?\d\S*( .*)?"


def read_command(argv: Sequence[str]) -> Command:
    words, sha256 = [word for word in argv if word], argv_digest(argv)
    if not words:
        return Command(sha256)
    for kind in agents.KINDS:
        if role := agents.get(kind).role_of(words):
            if role is Role.AGENT and kind in ("claude", "codex"):
                return old(kind).read_command(sha256, words[1:])
            return Command(sha256, role, None if role is Role.LAUNCHER else kind)
    if _is_interactive_shell(words):
        return Command(sha256, Role.SHELL)
    if _is_launcher(words):
        return Command(sha256, Role.LAUNCHER)
    if "gitstatusd" in words[0] and re.fullmatch(_GIT_STATUS, " ".join(words)[:4096]):
        return Command(sha256, Role.GIT_STATUS)
    return Command(sha256)


def _is_interactive_shell(argv: Sequence[str]) -> bool:
    names = [basename(word).lstrip("-") for word in argv[:2]]
    program_is_python = names[0].lower().startswith("python")
    start = 2 if names[1:] == ["xonsh"] and program_is_python else 1
    if names[start - 1] not in _SHELLS:
        return False
    arguments = iter(argv[start:])
    for argument in arguments:
        if argument in _TAKES_A_VALUE:
            next(arguments, None)
        elif not argument.startswith(("-", "+")) or re.fullmatch(_RUNS_A_COMMAND, argument):
            return False
    return True


def _is_launcher(argv: Sequence[str]) -> bool:
    # After the name of a script, `-c` would be that script's own option.
    has_command = len(argv) > 2 and re.fullmatch(r"-[il]*c[il]*", argv[-2])
    if has_command and _is_interactive_shell(argv[:-2]):
        return _runs_one_program(argv[-1])
    # npx writes its whole command line into its title.
    return basename(argv[0]) in _LAUNCHERS or " ".join(argv).startswith("npm exec ")


def _runs_one_program(script: str) -> bool:
    """Whether a script runs one program, at most setting up first and becoming a shell after."""
    if len(script) > _MAX_SCRIPT or re.search(r"[\n`]|\$\(", script):
        return False
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in (";", "&&"):
                commands.append([])
            elif word and not word.strip("();<>|&"):
                return False
            else:
                commands[-1].append(word)
    except ValueError:
        return False
    commands = list(dropwhile(lambda words: words[0] in _SETS_UP, filter(None, commands)))
    if any(words[0] in _RUNS_MORE for words in commands):
        return False
    if len(commands) == 2:
        last = [word.replace("$SHELL", "sh") for word in commands[1] if word != "exec"]
        return bool(last) and _is_interactive_shell(last)
    return len(commands) == 1
