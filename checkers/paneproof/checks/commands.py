"""Says what a command line is, so that its words need never be kept."""

import re
from collections.abc import Sequence
from posixpath import basename

from paneproof import agents
from paneproof.core.model import Command, Role, argv_digest

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh"}
_SHELLS |= {"elvish", "xonsh", "nu", "pwsh"}
_TAKES_A_VALUE = {"--rcfile", "--init-file", "-o", "+o", "-O", "+O", "-C", "--init-command"}
_RUNS_A_COMMAND = r"-[A-Za-z]*c[A-Za-z]*|--command.*"
_GIT_STATUS = r"(.*/)?gitstatusd(-[\w.-]+)? (.* )?-G v?\d\S*( .*)?"


def read_command(argv: Sequence[str]) -> Command:
    words, sha256 = [word for word in argv if word], argv_digest(argv)
    if not words:
        return Command(sha256)
    if agent := agents.of_program(basename(words[0])):
        return agent.read_command(sha256, words[1:])
    if _is_interactive_shell(words):
        return Command(sha256, Role.SHELL)
    if "gitstatusd" in words[0] and re.fullmatch(_GIT_STATUS, " ".join(words)[:4096]):
        return Command(sha256, Role.GIT_STATUS)
    return Command(sha256)


def _is_interactive_shell(argv: Sequence[str]) -> bool:
    names = [basename(word).lstrip("-") for word in argv[:2]]
    start = 2 if names[1:] == ["xonsh"] else 1  # xonsh runs under Python
    if names[start - 1] not in _SHELLS:
        return False
    arguments = iter(argv[start:])
    for argument in arguments:
        if argument in _TAKES_A_VALUE:
            next(arguments, None)
        elif not argument.startswith(("-", "+")) or re.fullmatch(_RUNS_A_COMMAND, argument):
            return False
    return True
