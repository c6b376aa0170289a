"""Writes the start-up files that give each shell a quiet start and the prompt `$ `."""

import shlex

_STARTUP = {
    "bash": (".bashrc", "unset PROMPT_COMMAND\nPS1='$ '"),
    "zsh": (".zshrc", "PS1='$ '"),
    "fish": (
        ".config/fish/config.fish",
        "set fish_greeting\nfunction fish_prompt; echo -n '$ '; end",
    ),
}


def furnish(home, shell, rc, path):
    """Only `shell` gets `rc`."""
    for each, (name, defaults) in _STARTUP.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"{defaults}\n{rc * (each == shell)}\n", encoding="utf-8")
    # tmux starts login shells, whose PATH /etc/profile may replace.
    (home / ".bash_profile").write_text(f"PATH={shlex.quote(path)}\n. ~/.bashrc\n")
    # These keep the machine's own start-up files quiet, and fish from indexing the manual.
    (home / ".hushlogin").touch()
    (home / ".zshenv").write_text("unsetopt global_rcs\n")
    for folder in (".local/share", ".cache"):
        (home / folder / "fish/generated_completions").mkdir(parents=True, exist_ok=True)
