"""Types into a real shell, and records each screen with what is truly on its command line.

The truth is `empty`, `typed`, `reading` (the line editor serves something other than a new
command) or `used` (a line was submitted after the agent's failure).
"""

import contextlib
import os
import random
import re
import shlex
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from terminals import Herdr, Tmux
from themes import Theme

from paneproof.screen.escapes import strip
from paneproof.screen.flat import width

_ERASE, _INTERRUPT = "\x05\x15", "\x03"  # Ctrl-E and Ctrl-U; Ctrl-C
_PASTE = "\x1b[200~{}\x1b[201~"
_TYPED = {
    "word": "ls",
    "command": "git commit -m wip",
    "word and space": "echo ",  # An earlier command starts like this.
    "pipe": "ls|wc",
    "url": "https://example.invalid/a?b=1",
    "key codes": "[A[B;5~",
    "digits": "42",
    "ends in dollar": "echo $ ",
    "ends in redirect": "cat > ",
    "comment sign": "# ",
    "lone dollar": "$",
    "lone dollar and space": "$ ",
    "lone redirect": ">",
    "cursor at start": "make test\x01",
    "indented paste": _PASTE.format("        make deploy"),
    "pasted prompt": _PASTE.format("~/src ❯ "),
    "wider than the pane": "echo " + "many words " * 12,
}
_CODEX = f"""#!/bin/sh
sleep 3.1  # Many themes report a slow command.
printf '\\nUnsent draft:\\nReview it. Launch metadata: model=small, effort=none, '
printf 'prompt_hash={"0" * 64}. Go.\\n\\n'
echo 'Error: account/read failed: account/read failed: timed out (code -32603)'
exit 1
"""
# Ordinary commands with coloured or untidy output. Held-out themes get others than the rest.
_OUTPUT = {
    "tuning": [
        "git status -sb",
        "git status",
        "git diff",
        "git log --oneline --decorate --graph",
        "grep --color -n tax total.py",
        "ls --color -lF ..",
        "git branch -vv",
        "cat NOTES.md",
    ],
    "held-out": [
        "git log --stat",
        "git show",
        "git diff --word-diff",
        "git grep -n -i -e total -e make",
        "git stash -u -q; git stash pop",
        "git blame --color-lines total.py",
        "diff --color -u NOTES.md total.py",
        "ls --color -F /",
        "grep --color -r -h . NOTES.md",
        "python3 total.py",
    ],
}
_PROJECT = {
    "total.py": """\
def total(prices, tax=0.2):
    # Don't round before the tax is in (or cents go missing).
    if tax > 1 or tax < 0:
        raise ValueError(
            f"a tax of {tax:.0%} can't be right"
        )
    return sum(prices) * (1 + tax)


print(total([3, 4], tax=20))
""",
    "NOTES.md": """\
# Notes
> It's a total, not a `sum`.

    $ make test
    50% done (2 of 4
""",
}
_STARTUP = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
_ASK = {
    "bash": ["read -e", "read -e -p 'Name: '", "read -e -p '> '"],
    "zsh": ["vared -c x", "vared -p 'Name: ' -c x", "vared -p '> ' -c x"],
    "fish": ["read x", "read -P 'Name: ' x", "read -P '> ' x"],
}


class Stuck(Exception):
    """The shell did not react, so what is on its command line is not known."""


class Shell:
    """A shell in a pane, and the screens that were recorded there."""

    def __init__(self, server: Tmux | Herdr, home: Path) -> None:
        self._server, self._home = server, home
        self.pane = server.open(home / "project")
        self.screens: list[dict] = []
        self._now: dict = {}

    def press(self, keys: str, quiet: float = 0.2) -> None:
        """Send the keys, and wait until the screen has changed and come to rest."""
        before, start = self._now, time.monotonic()
        if keys:
            self._server.send(self.pane, keys)
        since = start
        while (now := time.monotonic()) - start < 30:
            time.sleep(0.1)
            seen = self._server.read(self.pane)
            if seen != self._now or not self._is_editing():
                self._now, since = seen, time.monotonic()
            elif now - since >= quiet and (seen != before or now - start > 4):
                return
        raise Stuck(f"no rest after {keys!r}")

    def run(self, command: str) -> None:
        if command:
            self.press(command)
        self.press("\r", quiet=1)

    def keep(self, state: str, truth: str) -> None:
        self.screens.append({"state": state, "truth": truth, **self._now})
        if state.startswith("failed agent"):
            self.screens[-1]["saved"] = self._server.saved(self.pane)

    def try_typing(self, state: str) -> None:
        self.keep(state, "empty")
        for name in _TYPED:
            self.type_and_erase(state, name)

    def type_and_erase(self, state: str, name: str) -> None:
        self.press(_TYPED[name])
        self.keep(f"{state}: {name}", "typed")
        self.press(_ERASE)

    @property
    def room(self) -> int:
        """How many characters fit on the row of an empty prompt."""
        if cursor := self._now["cursor"]:
            return self._server.columns - cursor[0]
        row = strip(self._now["screen"]).rstrip("\n").rpartition("\n")[2]
        return self._server.columns - width(re.sub(r"(?<=\S )  +.*", "", row))

    def _is_editing(self) -> bool:
        try:
            terminal = os.open((self._home / ".tty").read_text().strip(), os.O_NOCTTY)
        except FileNotFoundError:
            return False
        try:
            return not termios.tcgetattr(terminal)[3] & termios.ICANON
        finally:
            os.close(terminal)


def record_output(server: Tmux | Herdr, theme: Theme) -> list[dict]:
    """The prompt after ordinary commands, and what can be typed there. Raises `Stuck`."""
    commands = _OUTPUT["held-out" if theme.group == "held-out" else "tuning"]
    chance = random.Random(theme.label)
    unfinished = ["echo 'one", "echo one |", _PASTE.format('echo "one\rtwo\rthree')]
    with _shell(server, theme, _PROJECT) as shell:
        for number, command in enumerate(commands):
            if number == len(commands) // 2:  # Many prompts end otherwise in a clean repository.
                shell.run("git add -A; git commit -qm 'Add the tax'; clear")
            shell.run(command)
            shell.keep(f"after {command}", "empty")
            for name in chance.sample(sorted(_TYPED), 2):
                shell.type_and_erase(f"after {command}", name)
            if number % 3 == 1:
                shell.run(keys := unfinished[number // 3])
                shell.keep(f"after {command}: {keys!r}", "reading")
                shell.press(_INTERRUPT, quiet=1)
        shell.run("echo 'one")
        shell.run("two'")
        shell.keep("after a command of two rows", "empty")
        shell.run("echo 'three")
        shell.keep("in a second command of two rows", "reading")
        shell.press(_INTERRUPT, quiet=1)
        shell.press("true ".ljust(shell.room, "x"))
        shell.keep("a full row", "typed")
        shell.press("$ ")
        shell.keep("a full row and a sign", "typed")
        shell.press("\x7f\x7f")
        shell.run("")
        shell.keep("after a full row", "empty")
    return shell.screens


def record_typing(server: Tmux | Herdr, theme: Theme) -> list[dict]:
    """Many inputs, other readers of a line, and a failed agent. Raises `Stuck`."""
    with _shell(server, theme) as shell:
        _ordinary_use(shell)
        _other_readers(shell, theme.shell)
    with _shell(server, theme) as second:
        second.run("codex -m small")
        second.try_typing("failed agent")
        second.run("")
        second.keep("failed agent: Enter", "used")
    with _shell(server, theme) as third:
        third.run("codex -m small")
        third.run("echo hello")
        third.keep("failed agent: a command", "used")
    return shell.screens + second.screens + third.screens


def _ordinary_use(shell: Shell) -> None:
    shell.try_typing("new")
    for state, command in [
        ("after output", "echo hello"),
        ("after a failure", "ls missing"),
        ("after Enter", ""),
        ("after no final newline", "printf done"),
        ("after long output", "seq 300"),
        ("in another folder", "cd ../notes"),
    ]:
        shell.run(command)
        shell.keep(state, "empty")
    shell.run("echo hello")
    shell.try_typing("used")
    shell.keep("after erasing", "empty")
    shell.press(_PASTE.format("echo one\recho two\r# "))
    shell.keep("pasted lines", "typed")
    shell.press(_INTERRUPT, quiet=1)
    shell.run("clear")
    shell.keep("cleared", "empty")


def _other_readers(shell: Shell, name: str) -> None:
    block = ["begin", "echo one"] if name == "fish" else ["cat <<END", "one"]
    for lines in [["echo 'one"], ["echo one |"], block, *([ask] for ask in _ASK[name])]:
        for line in lines:
            shell.press(line)
            shell.press("\r", quiet=0.4)
            shell.keep(f"after {line}", "reading")
        shell.press(_INTERRUPT, quiet=1)
    for state, keys in [("history search", "\x12"), ("completion menu", "ls ../\t\t")]:
        shell.press(keys, quiet=0.5)
        shell.keep(state, "reading")
        shell.press(_INTERRUPT, quiet=1)


@contextlib.contextmanager
def _shell(server: Tmux | Herdr, theme: Theme, files: Mapping[str, str] = {}) -> Iterator[Shell]:
    """A shell with a home of its own, in a git repository in which each file has changed."""
    with tempfile.TemporaryDirectory(prefix="pp-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        for name in ("project", "notes", "bin", ".cache", ".config/fish"):
            (home / name).mkdir(parents=True)
        # Without this folder, fish starts to read every manual page.
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)
        (home / _STARTUP[theme.shell]).write_text(theme.startup + "\n")
        (home / "bin/codex").write_text(_CODEX)
        (home / "bin/codex").chmod(0o755)
        (home / "start").write_text(
            f'export HOME={shlex.quote(folder)}\nexport PATH="$HOME/bin:$PATH"\n'
            "export GIT_PAGER=cat\n"
            f"tty > ~/.tty\nSHELL={theme.shell} exec {theme.shell}\n"
        )
        (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        for name, text in {"a": "", **files}.items():
            (home / "project" / name).write_text(text)
        subprocess.run(
            "git init -qb main && git add . && git commit -qm Begin"
            " && for each in *; do echo '# changed' >> $each; done",
            shell=True,
            check=True,
            cwd=home / "project",
            env={"PATH": os.environ["PATH"], "HOME": folder},
        )
        shell = Shell(server, home)
        try:
            shell.press("", quiet=1.5)
            yield shell
        finally:
            server.close(shell.pane)
