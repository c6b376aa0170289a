"""Finds the real programs without running them. An agent is used only when a variable names it."""

import json
import os
import shutil
from pathlib import Path


def herdr_binary():
    return _absolute(os.environ.get("PANEPROOF_TEST_HERDR") or shutil.which("herdr"))


def tmux_binary():
    return _absolute(os.environ.get("PANEPROOF_TEST_TMUX") or shutil.which("tmux"))


def codex_binaries():
    """Each Codex that PANEPROOF_TEST_CODEX lists, by version."""
    listed = os.environ.get("PANEPROOF_TEST_CODEX", "").split(os.pathsep)
    return {_npm_version(Path(path)): Path(path).absolute() for path in listed if path}


def claude_binary():
    return _absolute(os.environ.get("PANEPROOF_TEST_CLAUDE"))


def _absolute(found):
    return Path(found).absolute() if found else None


def _npm_version(program):
    for folder in program.resolve(strict=True).parents:
        if (manifest := folder / "package.json").exists():
            return json.loads(manifest.read_text())["version"].partition("-")[0]
    raise ValueError(f"{program} is not part of an npm package")
