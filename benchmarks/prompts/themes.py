"""The prompts that run.py tries, and how to start a shell with each."""

import argparse
import hashlib
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Debian's packages of the two plugins that draw on zsh's command line.
_ZSH_PLUGINS = """
source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh
source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh
"""
_PLAIN = [
    ("dollar", "bash", "PS1='$ '"),
    ("default", "bash", r"PS1='\s-\v\$ '"),
    ("root", "bash", r"PS1='\s-\v# '"),
    ("debian", "bash", r"PS1='\u@\h:\w\$ '"),
    ("debian-colour", "bash", r"PS1='\[\e[01;32m\]\u@\h\[\e[0m\]:\[\e[01;34m\]\w\[\e[0m\]\$ '"),
    ("fedora", "bash", r"PS1='[\u@\h \W]\$ '"),
    ("macos", "bash", r"PS1='\h:\W \u\$ '"),
    ("default", "zsh", ""),
    ("macos", "zsh", "PS1='%n@%m %1~ %# '"),
    ("clock", "zsh", "PS1='%~ %# ' RPS1='%*'"),
    ("arrow", "zsh", "PS1='❯ '"),
    ("default", "fish", ""),
]


class Theme(NamedTuple):
    """A prompt in one shell."""

    family: str
    name: str
    shell: str
    startup: str  # the shell's start-up file
    plugins: bool = False

    @property
    def label(self) -> str:
        return f"{self.family}.{self.name}.{self.shell}{'+plugins' * self.plugins}"

    @property
    def group(self) -> str:
        """Collections are halved by a hash of the name, so nobody picks what is held out."""
        if self.family in ("plain", "powerlevel10k") or self.name == "robbyrussell":
            return "common"
        if self.family in ("zsh", "prezto"):  # The reader was never changed to suit these.
            return "held-out"
        digest = hashlib.sha256(f"{self.family}/{self.name}".encode()).digest()
        return "held-out" if digest[0] % 2 else "tuning"


def find_themes(folders: argparse.Namespace) -> Iterator[Theme]:
    """Every theme in the given folders. Each of zsh's comes with and without the plugins."""
    for theme in _without_plugins(folders):
        yield theme
        if theme.shell == "zsh":
            yield theme._replace(startup=theme.startup + _ZSH_PLUGINS, plugins=True)


def _without_plugins(folders: argparse.Namespace) -> Iterator[Theme]:
    for name, shell, startup in _PLAIN:
        yield Theme("plain", name, shell, startup)
    for family, find in [
        (folders.oh_my_zsh, _oh_my_zsh),
        (folders.oh_my_bash, _oh_my_bash),
        (folders.powerlevel10k, _powerlevel10k),
        (folders.starship, _starship),
        (folders.fish_prompts, _fish),
        (folders.zsh_prompts, _zsh),
        (folders.prezto, _prezto),
    ]:
        if family:
            yield from find(family.resolve())


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _oh_my_zsh(folder: Path) -> Iterator[Theme]:
    for path in sorted(folder.glob("themes/*.zsh-theme")):
        startup = f"""
            ZSH={_quoted(folder)} ZSH_THEME={path.stem} ZSH_CACHE_DIR=~/.cache plugins=(git)
            ZSH_DISABLE_COMPFIX=true
            zstyle ':omz:update' mode disabled
            source $ZSH/oh-my-zsh.sh"""
        if path.stem != "random":  # It would show a theme of the other half.
            yield Theme("oh-my-zsh", path.stem, "zsh", startup)


def _oh_my_bash(folder: Path) -> Iterator[Theme]:
    for name in sorted({path.parent.name for path in folder.glob("themes/*/*.theme.*sh")}):
        startup = f"""
            OSH={_quoted(folder)} OSH_THEME={name} OSH_CACHE_DIR=~/.cache plugins=(git)
            DISABLE_AUTO_UPDATE=true OMB_USE_SUDO=false
            source "$OSH/oh-my-bash.sh" """
        if name != "random":
            yield Theme("oh-my-bash", name, "bash", startup)


def _powerlevel10k(folder: Path) -> Iterator[Theme]:
    styles = [(name, name, "") for name in ("lean", "classic", "rainbow", "pure")]
    one_row = "POWERLEVEL9K_LEFT_PROMPT_ELEMENTS=(dir vcs {})\n"
    one_row += "POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS=(status command_execution_time time)"
    styles += [
        ("transient", "lean", "POWERLEVEL9K_TRANSIENT_PROMPT=always"),
        ("rainbow-transient", "rainbow", "POWERLEVEL9K_TRANSIENT_PROMPT=always"),
        ("lean-one-row", "lean", one_row.format("prompt_char")),
        ("rainbow-one-row", "rainbow", one_row.format("")),
    ]
    for name, config, settings in styles:
        startup = f"""
            source {_quoted(folder)}/config/p10k-{config}.zsh
            POWERLEVEL9K_DISABLE_GITSTATUS=true  # It would download a program.
            {settings}
            source {_quoted(folder)}/powerlevel10k.zsh-theme"""
        yield Theme("powerlevel10k", name, "zsh", startup)


def _starship(program: Path) -> Iterator[Theme]:
    presets = subprocess.check_output([program, "preset", "--list"], text=True).split()
    run = _quoted(program)
    for name in ["default", *presets]:
        preset = "" if name == "default" else f"{run} preset {name} > ~/.config/starship.toml\n"
        for shell in ("bash", "zsh"):
            yield Theme("starship", name, shell, f'{preset}eval "$({run} init {shell})"')
        yield Theme("starship", name, "fish", f"{preset}{run} init fish | source")


def _zsh(folder: Path) -> Iterator[Theme]:
    for name in _prompt_functions(folder):
        if name not in ("default", "off", "restore"):
            yield Theme("zsh", name, "zsh", f"autoload -U promptinit; promptinit; prompt {name}")


def _prezto(folder: Path) -> Iterator[Theme]:
    for name in _prompt_functions(folder / "modules/prompt/functions"):
        startup = f"""
            zstyle ':prezto:*:*' color yes
            zstyle ':prezto:load' pmodule environment editor spectrum git prompt
            zstyle ':prezto:module:editor' key-bindings emacs
            zstyle ':prezto:module:prompt' theme {name}
            source {_quoted(folder)}/init.zsh"""
        yield Theme("prezto", name, "zsh", startup)


def _prompt_functions(folder: Path) -> list[str]:
    """The themes for zsh's `prompt` command. A link to a missing submodule is left out."""
    paths = filter(Path.exists, folder.glob("prompt_*_setup"))
    return sorted(path.name.removeprefix("prompt_").removesuffix("_setup") for path in paths)


def _fish(folder: Path) -> Iterator[Theme]:
    for path in sorted(folder.glob("*.fish")):
        yield Theme("fish", path.stem, "fish", f"source {_quoted(path)}")
